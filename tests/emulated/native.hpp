#pragma once

#include "tests/emulated/runner.hpp"

namespace tilery::test {

// The code must suit the processor that this runs on, real or emulated.
void run_on_host(std::span<Job> jobs);

}  // namespace tilery::test
