// Sees, and can fail, the calls that this thread makes for memory and locks.
#pragma once

#include <cstdint>

namespace tilery::test {

struct Spies {
  int64_t allocations = 0;  // operator new and mmap
  int64_t locks = 0;
  int64_t writable_and_executable = 0;
  int64_t fail_from = INT64_MAX;  // this allocation fails, and all after it
};

Spies& spies();

}  // namespace tilery::test
