#include "tests/emulated/runner.hpp"

#include "targets/targets.hpp"
#include "tests/emulated/native.hpp"

namespace tilery::test {

void run_jobs(core::Isa isa, std::span<Job> jobs, core::Extensions extensions) {
  if (core::host_runs(isa) && (extensions & ~core::describe(isa).features.extensions) == 0) return run_on_host(jobs);
  isa == core::Isa::neon ? run_under_qemu(jobs, extensions) : run_under_bochs(isa, jobs, extensions);
}

}  // namespace tilery::test
