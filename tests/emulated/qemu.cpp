#include "tests/emulated/job_file.hpp"
#include "tests/emulated/runner.hpp"
#include "tests/emulated/shell.hpp"

namespace tilery::test {

void run_under_qemu(std::span<Job> jobs) {
  const TemporaryFolder folder;
  const std::string file = folder.path() + "/jobs";
  JobFile::write(file, {jobs.begin(), jobs.end()});
  // This core has nothing past Armv8.0.
  shell("qemu-aarch64 -cpu cortex-a72 " + quoted(TILERY_QEMU_GUEST) + " " + quoted(file));
  std::vector<Job> results = JobFile::read(file);
  for (size_t i = 0; i < jobs.size(); ++i) {
    jobs[i].buffers = std::move(results.at(i).buffers);
    jobs[i].fault = std::move(results[i].fault);
  }
}

}  // namespace tilery::test
