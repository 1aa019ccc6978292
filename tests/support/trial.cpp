#include "tests/support/trial.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include "ir/element.hpp"
#include "ir/problem/problem.hpp"
#include "support/function_ref.hpp"
#include "support/text.hpp"
#include "tests/support/guarded.hpp"

namespace tilery::test {

using namespace core;

namespace {

constexpr size_t kAddressBytes = 8;

using Resolve = FunctionRef<void*(Word)>;

// Lends the buffers real addresses for the length of `run`. Returns whether all bytes beside them are intact.
bool with_addresses(std::vector<JobBuffer>& buffers, FunctionRef<void(Resolve)> run) {
  std::deque<Guarded> placed;
  for (const JobBuffer& buffer : buffers) placed.emplace_back(buffer.bytes, buffer.ends_at_guard);
  const auto resolve = [&](Word word) -> void* { return placed[word.buffer].bytes().data() + word.value; };
  for (size_t i = 0; i < buffers.size(); ++i) {
    for (const JobBuffer::Pointer& pointer : buffers[i].pointers) {
      void* address = resolve(pointer.to);
      std::memcpy(&placed[i].bytes()[pointer.at], &address, sizeof address);
    }
  }
  run(resolve);
  for (size_t i = 0; i < buffers.size(); ++i) std::ranges::copy(placed[i].bytes(), buffers[i].bytes.begin());
  return std::ranges::all_of(placed, &Guarded::filler_is_intact);
}

int64_t byte_of(const Operand& operand, int64_t offset) {
  return is_4_bit(operand.type) ? offset >> 1 : offset * size_of(operand.type);
}

void for_each_element(const Nest& nest, const Operand& operand, int axis, int64_t offset,
                      FunctionRef<void(int64_t)> visit) {
  if (axis == nest.rank()) return visit(byte_of(operand, offset));
  for (int64_t i = 0; i < (operand.strides[axis] == 0 && !operand.jumps_along(axis) ? 1 : nest.extents[axis]); ++i)
    for_each_element(nest, operand, axis + 1, offset + operand.distance(axis, i), visit);
}

// Each operand that lies in an argument, with that argument.
void for_each_use(const Program& program, FunctionRef<void(const Nest&, const Operand&, int64_t)> visit) {
  for (const Phase& phase : program.phases)
    for (const Nest& nest : phase.nests)
      for (const Operand& operand : nest.operands) {
        if (operand.place == Place::temporary) continue;
        const bool is_run = operand.place == Place::argument_run && nest.indirect_axis != kNone;
        for (int64_t i = 0; i < (is_run ? nest.extents[nest.indirect_axis] : 1); ++i)
          visit(nest, operand, operand.index + i);
      }
}

// What runs at these values, without names.
Program at_values(const Program& named, const Ints& sizes) {
  const Ints values = named.sizes.values(sizes);
  Program program = {std::vector<Phase>(named.phases.size()), named.argument_count, named.temporary_bytes,
                     named.shared_loop};
  for (size_t phase = 0; phase < named.phases.size(); ++phase)
    for (const Nest& nest : named.phases[phase].nests)
      if (Nest fixed = with_values(nest, values);
          runs_at(named, phase, values) && std::ranges::count(fixed.extents, 0) == 0)
        program.phases[phase].nests.push_back(std::move(fixed));
  return program;
}

double last_place(DType type, double value) {
  const int bits = type == DType::f64 ? 52 : type == DType::f32 ? 23 : type == DType::f16 ? 10 : 7;
  return std::ldexp(std::abs(value), -bits);
}

}  // namespace

Trial::Trial(const Program& named, uint64_t seed, const Ints& sizes)
    : random_(seed), count_(static_cast<int64_t>(random_() % 7)) {
  const Program program = at_values(named, sizes);
  for (const Phase& phase : program.phases)
    for (const Nest& nest : phase.nests) has_sums_ |= nest.body == Body::sum;
  add_buffer(program.argument_count * int64_t{kAddressBytes}, {});
  if (!sizes.empty()) {
    const int buffer = add_buffer(std::ssize(sizes) * int64_t{sizeof(int64_t)}, {});
    std::memcpy(buffers_[buffer].bytes.data(), sizes.data(), buffers_[buffer].bytes.size());
    buffers_[0].pointers.push_back({(program.argument_count - 1) * kAddressBytes, {buffer}});
  }
  for_each_use(program, [&](const Nest& nest, const Operand& operand, int64_t argument) {
    int64_t low = operand.offset;
    int64_t high = operand.offset;
    for (int axis = 0; axis < nest.rank(); ++axis) {
      const int64_t reach = operand.distance(axis, nest.extents[axis] - 1);
      (reach < 0 ? low : high) += reach;
    }
    const Extent used = {byte_of(operand, low), byte_of(operand, high) + size_of(operand.type)};
    if (nest.is_coded()) coded_ = {is_code(nest[kA].type), nest.precision == Precision::i8};
    Extent& extent = extents_.try_emplace(argument, used).first->second;
    extent = {std::min(extent.low, used.low), std::max(extent.high, used.high)};
  });
  int count_argument = program.shared_loop ? program.shared_loop->count_argument : kNone;
  if (program.shared_loop && count_argument == kNone) count_ = program.shared_loop->count;
  for (const Phase& phase : named.phases)
    for (const Nest& nest : phase.nests) {
      if (nest.count_argument == kNone) continue;
      count_argument = nest.count_argument;
      count_ = std::min(count_, nest.extents[nest.indirect_axis]);
    }
  if (count_argument != kNone) {
    const int buffer = add_buffer(sizeof count_, {});
    std::memcpy(buffers_[buffer].bytes.data(), &count_, sizeof count_);
    buffers_[0].pointers.push_back({count_argument * kAddressBytes, {buffer}});
  }
  for_each_use(program, [&](const Nest& nest, const Operand& operand, int64_t argument) {
    // A shared loop walks along an array of addresses, or of numbers.
    const int step = program.shared_loop ? program.shared_loop->steps[argument] : 0;
    const int64_t numbers = step != 0 && operand.place == Place::argument ? std::max<int64_t>(count_, 1) : 1;
    Extent& extent = extents_[argument];
    if (extent.buffers.empty()) {
      extent.high += step * (numbers - 1);
      allocate(nest, operand, argument, step != 0 ? count_ : items(nest));
    }
    for (const int buffer : extent.buffers)
      for (int64_t item = 0; item < numbers; ++item) fill(nest, operand, buffer, item * step - extent.low);
  });
  // A result may reach its argument by way of a temporary and a copy.
  Contents result = {.summed = has_sums_};
  for (const Phase& phase : program.phases)
    for (const Nest& nest : phase.nests) {
      for (const EpilogueOp& op : nest.epilogue)
        result.approximate |= op.activation == Activation::gelu || op.activation == Activation::silu;
    }
  for_each_use(program, [&](const Nest& nest, const Operand& operand, int64_t argument) {
    if (&operand != &nest[kOut]) return;
    for (const int buffer : extents_[argument].buffers)
      contents_[buffer] = {part_type(operand.type), result.summed, result.approximate};
  });
  expected_ = buffers_;
  std::vector<uint8_t> temporaries(program.temporary_bytes);
  with_addresses(expected_,
                 [&](Resolve resolve) { interpret(program, static_cast<void**>(resolve({0})), temporaries.data()); });
}

int64_t Trial::items(const Nest& nest) const {
  return nest.count_argument != kNone ? count_ : nest.indirect_axis != kNone ? nest.extents[nest.indirect_axis] : 1;
}

int Trial::add_buffer(int64_t bytes, Contents contents) {
  buffers_.push_back({std::vector<uint8_t>(bytes, 0xff), random_() % 2 == 0});
  contents_.push_back(contents);
  return static_cast<int>(buffers_.size()) - 1;
}

void Trial::allocate(const Nest& nest, const Operand& operand, int64_t argument, int64_t listed) {
  Extent& extent = extents_[argument];
  // An output of whole lines that touched a guard page would always be aligned.
  if (&operand == &nest[kOut] && random_() % 3 == 0)
    extent.low -= static_cast<int64_t>(random_() % 16) * (random_() % 2 == 0 ? 16 : size_of(operand.type));
  JobBuffer::Pointer slot = {argument * kAddressBytes};
  int holder = 0;
  const bool is_list = operand.place == Place::address_list;
  if (is_list) {
    holder = add_buffer(listed * int64_t{kAddressBytes}, {});
    buffers_[0].pointers.push_back({std::exchange(slot.at, 0), {holder}});
  }
  for (int64_t item = 0; item < (is_list ? listed : 1); ++item, slot.at += kAddressBytes) {
    const int buffer = add_buffer(extent.high - extent.low, {operand.type});
    // Another NaN, so that an input's gap shows in an output's.
    for (size_t i = 0; &operand != &nest[kOut] && i < buffers_[buffer].bytes.size(); ++i)
      buffers_[buffer].bytes[i] = i % 2 == 0 ? 0xf9 : 0x7f;
    extent.buffers.push_back(buffer);
    buffers_[holder].pointers.push_back({slot.at, {buffer, -extent.low}});
  }
}

// Beside codes, these keep every sum below 2^24, every weight within bf16, and every quantized element exact.
double Trial::random_number(const Operand& operand, bool is_output) {
  const double number = static_cast<double>(random_() % 7) - 3;
  if (!coded_ || is_output) return number;
  if (operand.name.starts_with("scale"))
    return std::copysign(coded_->has_integer_a || std::abs(number) < 2 ? 1 : 2, number);
  if (operand.name.starts_with("zero")) return std::abs(number);
  return coded_->quantizes && operand.name.empty() ? std::trunc(number / 2) * 127 / 128 : number;
}

void Trial::fill(const Nest& nest, const Operand& operand, int buffer, int64_t origin) {
  if (&operand == &nest[kOut] && !reads_output(nest.epilogue)) return;
  for_each_element(nest, operand, 0, operand.offset, [&](int64_t offset) {
    uint8_t* element = &buffers_[buffer].bytes[origin + offset];
    if (is_complex(operand.type) && has_sums_)
      return store_complex(operand.type, element, {random_number(operand, false), random_number(operand, false)});
    if (is_float(operand.type))
      return store_element(operand.type, element, random_number(operand, &operand == &nest[kOut]));
    if (constexpr std::array<uint8_t, 6> kExtremes = {0, 0x77, 0x7f, 0x80, 0x88, 0xff};
        coded_ && is_code(operand.type) && random_() % 2 == 0) {
      *element = kExtremes[random_() % kExtremes.size()];
      return;
    }
    std::generate_n(element, size_of(operand.type), [&] { return static_cast<uint8_t>(random_()); });
  });
}

Job Trial::job(const VectorProgram& lowered, MachineCode code, bool in_ranges) {
  Job job = {std::move(code), buffers_};
  const auto workspace = [&](int64_t bytes) {
    job.buffers.push_back({std::vector<uint8_t>(bytes, 0xff), random_() % 2 == 0});
    return Word{static_cast<int>(job.buffers.size()) - 1};
  };
  if (!in_ranges || !lowered.has_task_entry) {
    const Word both = workspace(lowered.shared_bytes + lowered.private_bytes);
    job.calls.push_back({0, {{{0}, both, {both.buffer, lowered.shared_bytes}, {-1, -1}, {-1, 0}, {-1, kAllTasks}}}});
    return job;
  }
  const Word shared = workspace(lowered.shared_bytes);
  for (int64_t phase = 0; phase < std::ssize(lowered.phases); ++phase) {
    const PhaseTasks& tasks = lowered.phases[phase];
    const int64_t total = tasks.tasks * (tasks.count_argument < 0 || !tasks.versions.empty()
                                             ? 1
                                             : std::max<int64_t>(ceil_div(count_, tasks.count_step), 1));
    std::array<int64_t, 4> cuts = {0, static_cast<int64_t>(random_() % (total + 1)),
                                   static_cast<int64_t>(random_() % (total + 1)), total};
    std::ranges::sort(cuts);
    for (const int range : {2, 0, 1})
      if (cuts[range] < cuts[range + 1])
        job.calls.push_back(
            {job.code.task_entry,
             {{{0}, shared, workspace(lowered.private_bytes), {-1, phase}, {-1, cuts[range]}, {-1, cuts[range + 1]}}}});
  }
  return job;
}

std::string Trial::mismatch(const Job& job) const {
  if (!job.fault.empty()) return job.fault;
  for (size_t buffer = 0; buffer < expected_.size(); ++buffer) {
    const std::vector<uint8_t>& got = job.buffers[buffer].bytes;
    const std::vector<uint8_t>& want = expected_[buffer].bytes;
    if (buffer == 0 || !expected_[buffer].pointers.empty() || got == want) continue;
    const auto [type, summed, approximate] = contents_[buffer];
    for (size_t at = 0; at < want.size(); at += size_of(type)) {
      if (std::memcmp(&got[at], &want[at], size_of(type)) == 0) continue;
      const double value = load_element(type, &got[at]);
      const double right = load_element(type, &want[at]);
      // The contract's 16 u max(|x|, 1), where a negative x that leaves any trace is below 40; and one more rounding.
      // An epilogue that goes on to multiply by at most 3 stays within it, since the activations err by 5 u.
      const double error =
          approximate ? 8 * last_place(sum_type(type), std::max(std::abs(right), 40.0)) + last_place(type, right) : 0;
      if (!summed || !(std::abs(value - right) <= error))
        return text("element ", at / size_of(type), " of buffer ", buffer, " is ", value, ", not ", right);
    }
  }
  return {};
}

void interpret_job(const VectorProgram& lowered, const Target& target, Job& job) {
  const bool intact = with_addresses(job.buffers, [&](Resolve resolve) {
    for (const auto& [entry, words] : job.calls)
      interpret(lowered, target, static_cast<void**>(resolve(words[0])), resolve(words[1]), resolve(words[2]),
                words[3].value, words[4].value, words[5].value);
  });
  if (!intact) job.fault = "a write beside a buffer";
}

}  // namespace tilery::test
