#include "tests/copy/harness.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <deque>
#include <optional>

#include "ir/arithmetic.hpp"
#include "ir/element.hpp"
#include "ir/error.hpp"
#include "runtime/code_memory.hpp"
#include "targets/targets.hpp"

namespace tilery::core {
namespace {

// The bytes that an argument's elements span, from its address.
struct Reach {
  DType type = DType::u8;
  int64_t low = INT64_MAX;
  int64_t high = INT64_MIN;
};

std::vector<Reach> reaches(const Program& program) {
  std::vector<Reach> result(program.argument_count);
  for (const Nest& nest : program.phases[0].nests) {
    for (const Role role : {kOut, kA}) {
      const Operand& operand = nest[role];
      int64_t low = operand.offset;
      int64_t high = operand.offset + 1;
      for (int axis = 0; axis < nest.rank(); ++axis)
        (operand.strides[axis] < 0 ? low : high) += (nest.extents[axis] - 1) * operand.strides[axis];
      for (int64_t item = 0; item < (operand.indirect() ? nest.extents[nest.indirect_axis] : 1); ++item) {
        Reach& reach = result[operand.index + item];
        const int size = size_of(operand.type);
        reach = {operand.type, std::min(reach.low, low * size), std::max(reach.high, high * size)};
      }
    }
  }
  return result;
}

// Random bytes between two pages that fault.
class Pages {
 public:
  Pages(int64_t least_bytes, RandomCopies& random) : page_(sysconf(_SC_PAGESIZE)), size_(round_up(least_bytes, page_)) {
    void* mapped = mmap(nullptr, size_ + 2 * page_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ensure(mapped != MAP_FAILED, "no memory for a test");
    data_ = static_cast<uint8_t*>(mapped) + page_;
    ensure(mprotect(data_, size_, PROT_READ | PROT_WRITE) == 0, "no memory for a test");
    std::generate_n(reinterpret_cast<uint64_t*>(data_), size_ / 8, [&] { return random.bits(); });
  }
  ~Pages() { munmap(data_ - page_, size_ + 2 * page_); }
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;

  uint8_t* data() const { return data_; }
  int64_t size() const { return size_; }

 private:
  int64_t page_;
  int64_t size_;
  uint8_t* data_ = nullptr;
};

}  // namespace

const std::vector<Machine>& machines() {
  static const std::vector<Machine> all = [] {
    std::vector<Machine> found;
    for (const Isa isa : {Isa::avx2, Isa::avx512, Isa::neon}) {
      found.push_back({describe(isa), false});
      if (host_runs(isa)) found.push_back({describe(isa), true});
    }
    return found;
  }();
  return all;
}

void run(const VectorProgram& lowered, const Machine& machine, void* const* args, RandomCopies& random) {
  const MachineCode code = machine.native ? emit(lowered, machine.target) : MachineCode{};
  std::optional<CodeBlock> block;
  if (machine.native) block.emplace(code.bytes);
  if (!lowered.has_task_entry || random.below(4) == 0) {
    if (block) return reinterpret_cast<void (*)(void* const*, void*)>(block->address())(args, nullptr);
    return interpret(lowered, machine.target, args, nullptr, nullptr, -1, 0, kAllTasks);
  }
  for (int64_t end = lowered.phases[0].tasks; end > 0;) {
    const int64_t first = random.below(2) == 0 ? end - 1 : random.below(end);
    if (block) {
      reinterpret_cast<TaskFunction>(block->address() + code.task_entry)(args, nullptr, nullptr, 0, first, end);
    } else {
      interpret(lowered, machine.target, args, nullptr, nullptr, 0, first, end);
    }
    end = first;
  }
}

std::string difference(const Program& program, const VectorProgram& lowered, const Machine& machine,
                       RandomCopies& random) {
  std::deque<Pages> pages;
  std::vector<void*> args;
  int64_t start = 0;
  for (const Reach& reach : reaches(program)) {
    const Pages& own = pages.emplace_back(reach.high - reach.low + kCacheLine, random);
    // A complex number is aligned like its parts.
    const int step = std::min(size_of(reach.type), 8);
    const std::array<int64_t, 6> starts = {0,
                                           0,
                                           own.size() - (reach.high - reach.low),
                                           own.size() - (reach.high - reach.low),
                                           16 * random.below(4),
                                           step * random.below(kCacheLine / step)};
    start = starts[random.below(starts.size())];
    args.push_back(own.data() + start - reach.low);
  }
  const Pages& out = pages.back();
  std::vector<uint8_t> wanted(out.data(), out.data() + out.size());
  std::vector<void*> reference_args = args;
  reference_args.back() = wanted.data() + (static_cast<uint8_t*>(args.back()) - out.data());
  interpret(program, reference_args.data(), nullptr);
  run(lowered, machine, args.data(), random);

  const DType to = program.phases[0].nests[0][kOut].type;
  const bool converts = to != program.phases[0].nests[0][kA].type;
  for (int64_t byte = 0; byte < out.size(); ++byte) {
    if (out.data()[byte] == wanted[byte]) continue;
    const int64_t element = byte - byte % size_of(to);
    if (converts && std::isnan(load_element(to, out.data() + element)) &&
        std::isnan(load_element(to, &wanted[element])))
      continue;
    return text("byte ", byte - start, " of an output that starts ", start % kCacheLine, " past a line");
  }
  return {};
}

}  // namespace tilery::core
