// Jobs as a file, between a test and its guest program under QEMU. Both sides are little-endian and 64-bit.
#pragma once

#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "tests/emulated/runner.hpp"

namespace tilery::test {

class JobFile {
 public:
  static void write(const std::string& path, std::vector<Job> jobs) { JobFile(path, true).transfer(jobs); }
  static std::vector<Job> read(const std::string& path) {
    std::vector<Job> jobs;
    JobFile(path, false).transfer(jobs);
    return jobs;
  }

 private:
  JobFile(const std::string& path, bool writing)
      : file_(std::fopen(path.c_str(), writing ? "w" : "r"), std::fclose), writing_(writing) {
    if (!file_) throw std::runtime_error("cannot open " + path);
  }

  void transfer_bytes(void* data, size_t size) {
    if (size == 0) return;
    const size_t done = writing_ ? std::fwrite(data, size, 1, file_.get()) : std::fread(data, size, 1, file_.get());
    if (done != 1) throw std::runtime_error("a file of jobs is cut short");
  }

  template <class List>
  void transfer(List& list) {
    size_t size = list.size();
    transfer_bytes(&size, sizeof size);
    list.resize(size);
    if constexpr (std::is_trivially_copyable_v<typename List::value_type>) {
      transfer_bytes(list.data(), size * sizeof list[0]);
    } else {
      for (auto& item : list) transfer(item);
    }
  }

  void transfer(JobBuffer& buffer) {
    transfer(buffer.bytes);
    transfer_bytes(&buffer.ends_at_guard, sizeof buffer.ends_at_guard);
    transfer(buffer.pointers);
  }

  void transfer(Job& job) {
    transfer(job.code.bytes);
    transfer(job.buffers);
    transfer(job.calls);
    transfer(job.fault);
  }

  std::unique_ptr<FILE, int (*)(FILE*)> file_;
  bool writing_;
};

}  // namespace tilery::test
