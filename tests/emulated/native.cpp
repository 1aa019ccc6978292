#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csetjmp>
#include <csignal>
#include <cstring>
#include <deque>
#include <stdexcept>

#include "ir/arithmetic.hpp"
#include "ir/text.hpp"
#include "tests/emulated/native.hpp"

namespace tilery::test {
namespace {

constexpr uint8_t kFiller = 0xa5;
constexpr std::array<int, 4> kSignals = {SIGSEGV, SIGBUS, SIGILL, SIGTRAP};

// A copy of some bytes, in pages that lie between two that fault.
class Guarded {
 public:
  Guarded(std::span<const uint8_t> bytes, bool at_end) {
    const auto size = static_cast<size_t>(core::round_up(std::ssize(bytes), page_));
    void* mapping = mmap(nullptr, size + 2 * page_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) throw std::bad_alloc();
    pages_ = {static_cast<uint8_t*>(mapping) + page_, size};
    protect(PROT_READ | PROT_WRITE);
    std::memset(pages_.data(), kFiller, size);
    bytes_ = at_end ? pages_.last(bytes.size()) : pages_.first(bytes.size());
    std::ranges::copy(bytes, bytes_.begin());
  }
  Guarded(const Guarded&) = delete;
  Guarded& operator=(const Guarded&) = delete;
  ~Guarded() { munmap(pages_.data() - page_, pages_.size() + 2 * page_); }

  std::span<uint8_t> bytes() const { return bytes_; }
  void protect(int protection) const {
    if (mprotect(pages_.data(), pages_.size(), protection) != 0) throw std::runtime_error("mprotect failed");
  }
  bool filler_is_intact() const {
    const size_t size = pages_.size() - bytes_.size();
    return std::ranges::all_of(bytes_.data() == pages_.data() ? pages_.last(size) : pages_.first(size),
                               [](uint8_t byte) { return byte == kFiller; });
  }

 private:
  int64_t page_ = sysconf(_SC_PAGESIZE);
  std::span<uint8_t> pages_;
  std::span<uint8_t> bytes_;
};

sigjmp_buf recovery;

// The signal that ended the call, or 0.
int call(const uint8_t* entry, const std::array<int64_t, 6>& words) {
  struct sigaction action = {};
  action.sa_handler = [](int signal) { siglongjmp(recovery, signal); };
  std::array<struct sigaction, kSignals.size()> before{};
  for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &action, &before[i]);
  const int signal = sigsetjmp(recovery, 1);
  if (signal == 0) {
    using Function = void (*)(int64_t, int64_t, int64_t, int64_t, int64_t, int64_t);
    reinterpret_cast<Function>(const_cast<uint8_t*>(entry))(words[0], words[1], words[2], words[3], words[4], words[5]);
  }
  for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &before[i], nullptr);
  return signal;
}

void run(Job& job) {
  // Code may lie at any multiple of 64, so it does not start a page here.
  std::vector<uint8_t> padded = job.code.bytes;
  padded.resize(core::round_up(std::ssize(padded), core::kCacheLine));
  const Guarded code(padded, true);
  code.protect(PROT_READ | PROT_EXEC);
  char* const start = reinterpret_cast<char*>(code.bytes().data());
  __builtin___clear_cache(start, start + padded.size());

  std::deque<Guarded> buffers;
  for (const JobBuffer& buffer : job.buffers) buffers.emplace_back(buffer.bytes, buffer.ends_at_guard);
  const auto resolve = [&](Word word) {
    return core::wrapping_add(word.buffer < 0 ? 0 : reinterpret_cast<int64_t>(buffers.at(word.buffer).bytes().data()),
                              word.value);
  };
  for (size_t i = 0; i < buffers.size(); ++i) {
    for (const JobBuffer::Pointer& pointer : job.buffers[i].pointers) {
      const int64_t address = resolve(pointer.to);
      std::memcpy(&buffers[i].bytes()[pointer.at], &address, sizeof address);
    }
  }
  for (const JobCall& next : job.calls) {
    std::array<int64_t, 6> words{};
    std::ranges::transform(next.arguments, words.begin(), resolve);
    if (const int signal = call(&code.bytes()[next.entry], words)) {
      job.fault = strsignal(signal);
      return;
    }
  }
  for (size_t i = 0; i < buffers.size(); ++i) {
    if (!buffers[i].filler_is_intact()) job.fault = core::text("a write beside buffer ", i);
    std::ranges::copy(buffers[i].bytes(), job.buffers[i].bytes.begin());
  }
}

}  // namespace

void run_on_host(std::span<Job> jobs) {
  for (Job& job : jobs) run(job);
}

}  // namespace tilery::test
