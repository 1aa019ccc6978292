#include "tests/emulated/runner.hpp"

#include "targets/targets.hpp"
#include "tests/emulated/native.hpp"

namespace tilery::test {

void run_jobs(core::Isa isa, std::span<Job> jobs) {
  if (core::host_runs(isa)) return run_on_host(jobs);
  isa == core::Isa::neon ? run_under_qemu(jobs) : run_under_bochs(isa, jobs);
}

}  // namespace tilery::test
