#include "runtime/execute/workspace.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <memory>
#include <new>

#include "runtime/os/of_thread.hpp"
#include "support/error.hpp"

namespace tilery::core {
namespace {

constexpr size_t kHugePage = 2 << 20;
// A packed block of this size must fill the sets of L2 evenly, which only contiguous physical memory ensures.
constexpr size_t kLeastForHugePages = 128 << 10;

[[noreturn]] void out_of_memory(size_t bytes) {
  throw Error(Fault::out_of_memory, text("out of memory for a workspace of ", bytes, " bytes"));
}

}  // namespace

Pages::Pages(size_t bytes) {
  if (bytes == 0) return;
  if (bytes > SIZE_MAX / 2) out_of_memory(bytes);
  const auto page = static_cast<size_t>(getpagesize());
  const size_t unit = bytes >= kLeastForHugePages ? kHugePage : page;
  const size_t kept = (bytes + unit - 1) / unit * unit;
  const size_t slack = unit - page;
  void* mapped = mmap(nullptr, kept + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) out_of_memory(bytes);
  const size_t head = (unit - reinterpret_cast<uintptr_t>(mapped) % unit) % unit;
  data_ = static_cast<std::byte*>(mapped) + head;
  bytes_ = kept;
  if (head > 0) munmap(mapped, head);
  if (head < slack) munmap(data_ + kept, slack - head);
  if (unit == kHugePage) madvise(data_, kept, MADV_HUGEPAGE);
}

Pages::~Pages() {
  if (data_ != nullptr) munmap(data_, bytes_);
}

Pages& thread_workspace(size_t bytes) {
  auto& pages = of_thread<Pages>();
  if (pages.size() < bytes) [[unlikely]]
    pages = Pages(bytes);
  return pages;
}

}  // namespace tilery::core
