// Runs machine code in batches, on the host or under an emulator, with an unmapped page on each side of every buffer.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ir/machine_code.hpp"
#include "ir/target.hpp"

namespace tilery::test {

// The address `value` bytes into a buffer of the job, or without a buffer the number itself.
struct Word {
  int buffer = -1;
  int64_t value = 0;
};

struct JobBuffer {
  struct Pointer {
    size_t at = 0;  // the runner writes the 8 bytes of `to` here before the first call
    Word to;
  };

  std::vector<uint8_t> bytes;  // before the run, and after it
  bool ends_at_guard = true;   // otherwise it starts right after one
  std::vector<Pointer> pointers;
};

struct JobCall {
  size_t entry = 0;  // an offset into the code
  std::array<Word, 6> arguments;
};

struct Job {
  core::MachineCode code;
  std::vector<JobBuffer> buffers;
  std::vector<JobCall> calls;
  std::string fault;  // set if a call crashed; the buffers then mean nothing
};

// Each emulates the first processor that had the target and the extensions, and throws if its emulator is missing or
// fails. Of the extensions, Bochs has only AVX-512 VNNI.
void run_under_bochs(core::Isa isa, std::span<Job> jobs, core::Extensions extensions = 0);  // AVX2 or AVX-512
void run_under_qemu(std::span<Job> jobs, core::Extensions extensions = 0);                  // NEON

// On the host if it runs `isa`, and else under that target's emulator.
void run_jobs(core::Isa isa, std::span<Job> jobs, core::Extensions extensions = 0);

// A block that is packed up to the bound of a name may need more workspace than Bochs has memory.
constexpr int64_t kMostEmulatedWorkspace = 1 << 23;

}  // namespace tilery::test
