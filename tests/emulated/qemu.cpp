#include "tests/emulated/job_file.hpp"
#include "tests/emulated/runner.hpp"
#include "tests/emulated/shell.hpp"

namespace tilery::test {

void run_under_qemu(std::span<Job> jobs, core::Extensions extensions) {
  const TemporaryFolder folder;
  const std::string file = folder.path() + "/jobs";
  JobFile::write(file, {jobs.begin(), jobs.end()});
  const std::string model = extensions == 0 ? "cortex-a72" : extensions == core::kDotprod ? "neoverse-n1" : "max";
  shell("qemu-aarch64 -cpu " + model + " " + quoted(TILERY_QEMU_GUEST) + " " + quoted(file));
  std::vector<Job> results = JobFile::read(file);
  for (size_t i = 0; i < jobs.size(); ++i) {
    jobs[i].buffers = std::move(results.at(i).buffers);
    jobs[i].fault = std::move(results[i].fault);
  }
}

}  // namespace tilery::test
