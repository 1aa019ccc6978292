// Lays jobs out as an image of physical memory, which bochs_rom.s runs and Bochs's debugger dumps.
#include <algorithm>
#include <cstring>
#include <fstream>
#include <stdexcept>

#include "support/arithmetic.hpp"
#include "support/text.hpp"
#include "tests/emulated/runner.hpp"
#include "tests/emulated/shell.hpp"

namespace tilery::test {
namespace {

using core::text;

constexpr int64_t kPage = 4096;
constexpr int64_t kImageAddress = 2 << 20;
constexpr int64_t kMemoryMegabytes = 128;
constexpr int64_t kBatchBytes = 48 << 20;
constexpr char kFiller = '\xa5';

struct Header {
  int64_t calls, calls_end, guards, guards_end;
};

struct Call {
  static constexpr int64_t kNotRun = -2;
  static constexpr int64_t kReturned = -1;

  int64_t entry = 0;
  std::array<int64_t, 6> arguments{};
  int64_t outcome = kNotRun;  // or the number of an exception
};

class Image {
 public:
  int64_t size() const { return std::ssize(bytes_); }

  void add(Job& job) {
    Placed placed = {&job, place(job.code.bytes, false), {}, calls_.size()};
    for (const JobBuffer& buffer : job.buffers) placed.buffers.push_back(place(buffer.bytes, buffer.ends_at_guard));
    const auto resolve = [&](Word word) {
      return core::wrapping_add(word.buffer < 0 ? 0 : kImageAddress + placed.buffers.at(word.buffer), word.value);
    };
    for (size_t i = 0; i < job.buffers.size(); ++i) {
      for (const JobBuffer::Pointer& pointer : job.buffers[i].pointers) {
        const int64_t address = resolve(pointer.to);
        std::memcpy(&bytes_[placed.buffers[i] + pointer.at], &address, sizeof address);
      }
    }
    for (const JobCall& call : job.calls) {
      calls_.push_back({kImageAddress + placed.code + static_cast<int64_t>(call.entry)});
      std::ranges::transform(call.arguments, calls_.back().arguments.begin(), resolve);
    }
    placed_.push_back(std::move(placed));
  }

  // Runs the jobs, and gives them their results.
  void run(const char* model) {
    add_guard();
    Header header = {};
    header.calls = append(calls_);
    header.calls_end = header.guards = append(guards_);
    header.guards_end = kImageAddress + size();
    std::memcpy(bytes_.data(), &header, sizeof header);
    if (header.guards_end > kMemoryMegabytes << 20) throw std::runtime_error("a job is too large for Bochs");
    bytes_ = emulate(model);
    std::memcpy(calls_.data(), &bytes_[header.calls - kImageAddress], calls_.size() * sizeof(Call));
    for (const Placed& placed : placed_) collect(placed);
  }

 private:
  // Offsets into the image.
  struct Placed {
    Job* job;
    int64_t code;
    std::vector<int64_t> buffers;
    size_t first_call;
  };

  void add_guard() {
    guards_.push_back(kImageAddress + size());
    bytes_.append(kPage, kFiller);
  }

  int64_t place(const std::vector<uint8_t>& content, bool at_end) {
    add_guard();
    const int64_t start = size();
    bytes_.append(core::round_up(std::ssize(content), kPage), kFiller);
    const int64_t offset = at_end ? size() - std::ssize(content) : start;
    std::ranges::copy(content, bytes_.begin() + offset);
    return offset;
  }

  template <class Entry>
  int64_t append(const std::vector<Entry>& table) {
    const int64_t address = kImageAddress + size();
    bytes_.append(reinterpret_cast<const char*>(table.data()), table.size() * sizeof(Entry));
    return address;
  }

  std::string emulate(const char* model) const {
    const TemporaryFolder folder;
    folder.write("image", bytes_);
    folder.write("commands", text("c\nwritemem \"dump\" ", kImageAddress, ' ', size(), "\nq\n"));
    folder.write("bochsrc", text("romimage: file=rom\n"
                                 "vgaromimage: file=/usr/share/bochs/VGABIOS-lgpl-latest\n"
                                 "display_library: term\n"
                                 "magic_break: enabled=1\n"
                                 "speaker: enabled=0\n"
                                 "sound: driver=dummy\n"
                                 "clock: sync=none\n"
                                 "log: log\n"
                                 "panic: action=fatal\n"
                                 "cpu: reset_on_triple_fault=0, model=",
                                 model, "\nmemory: guest=", kMemoryMegabytes, ", host=", kMemoryMegabytes,
                                 "\noptramimage1: file=image, address=", kImageAddress, '\n'));
    folder.run("x86_64-linux-gnu-as " + quoted(TILERY_BOCHS_ROM) + " -o rom.o");
    folder.run("x86_64-linux-gnu-objcopy -O binary -j .text rom.o rom");
    // Bochs ignores SIGTERM, and its exit status means nothing.
    const std::string output =
        folder.run("ulimit -t 900; TERM=dumb bochs-bin -q -f bochsrc -rc commands </dev/null; true");
    std::string dump(bytes_.size(), 0);
    if (!std::ifstream(folder.path() + "/dump", std::ios::binary).read(dump.data(), size())) {
      throw std::runtime_error("Bochs did not finish:\n" + output);
    }
    return dump;
  }

  void collect(const Placed& placed) const {
    Job& job = *placed.job;
    if (std::memcmp(&bytes_[placed.code], job.code.bytes.data(), job.code.bytes.size()) != 0) {
      job.fault = "the code changed in memory";
    }
    for (size_t i = 0; i < job.buffers.size(); ++i) {
      std::vector<uint8_t>& content = job.buffers[i].bytes;
      const int64_t used = std::ssize(content);
      std::copy_n(bytes_.begin() + placed.buffers[i], used, content.begin());
      const int64_t spare = core::round_up(used, kPage) - used;
      const auto filler =
          std::string_view(bytes_).substr(placed.buffers[i] + (job.buffers[i].ends_at_guard ? -spare : used), spare);
      if (filler.find_first_not_of(kFiller) != std::string_view::npos) job.fault = text("a write beside buffer ", i);
    }
    for (const Call& call : std::span(calls_).subspan(placed.first_call, job.calls.size())) {
      if (call.outcome == Call::kNotRun) throw std::runtime_error("Bochs stopped early");
      if (call.outcome != Call::kReturned) job.fault = text("processor exception ", call.outcome);
    }
  }

  std::string bytes_ = std::string(kPage, 0);  // starts with the header
  std::vector<int64_t> guards_;
  std::vector<Call> calls_;
  std::vector<Placed> placed_;
};

}  // namespace

void run_under_bochs(core::Isa isa, std::span<Job> jobs, core::Extensions extensions) {
  for (auto job = jobs.begin(); job != jobs.end();) {
    Image image;
    while (job != jobs.end() && image.size() < kBatchBytes) image.add(*job++);
    image.run(extensions != 0 ? "tigerlake" : isa == core::Isa::avx512 ? "corei7_skylake_x" : "corei7_haswell_4770");
  }
}

}  // namespace tilery::test
