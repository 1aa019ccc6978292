// Runs under QEMU: runs the jobs in a file, and writes them back.
#include "tests/emulated/job_file.hpp"
#include "tests/emulated/native.hpp"

int main(int count, char** arguments) {
  if (count != 2) return 2;
  std::vector<tilery::test::Job> jobs = tilery::test::JobFile::read(arguments[1]);
  tilery::test::run_on_host(jobs);
  tilery::test::JobFile::write(arguments[1], std::move(jobs));
}
