#include "tests/vector/random/random_program.hpp"

#include <cstring>

#include "ir/element.hpp"
#include "tests/vector/random/program_writer.hpp"
#include "tests/vector/random/random_vectors.hpp"

namespace tilery::test {

using namespace core;

namespace {

constexpr int kBufferBytes = ProgramWriter::kBufferBytes;
constexpr int kDataWords = 8;
enum BufferIndex : uint8_t { kArgs, kEndsAtGuard, kStartsAtGuard, kWorkspace, kLog };

// Control flow and integers.
class Generator {
 public:
  explicit Generator(ProgramWriter& writer) : w_(writer), crowd_(w_.one_of({2, 5, 24})) {}

  void write() {
    read_parameters();
    RandomVectors vectors(w_);
    for (int left = w_.below(crowd_); left > 0; --left) integer_step();
    fill_block(vectors, 5 + w_.below(60), 0);
    vectors.close_block(0);
    for (const Reg number : numbers_) record(number);
  }

 private:
  void read_parameters() {
    const auto parameter = [&](Parameter which) {
      return w_.define({.code = Opcode::parameter, .imm = static_cast<int>(which)});
    };
    for (const Parameter which : {Parameter::end_task, Parameter::phase, Parameter::first_task}) {
      if (w_.program().has_task_entry && !w_.one_in(4)) numbers_.push_back(parameter(which));
    }
    for (const Parameter which : {Parameter::private_workspace, Parameter::shared_workspace}) {
      if (w_.one_in(2)) w_.pointers.push_back({parameter(which)});
    }
    const Reg args = parameter(Parameter::args);
    table_ = w_.load_integer({args, 0});
    other_ = w_.load_integer({args, 8});
    w_.log = w_.load_integer({args, 16});
    w_.pointers.insert(w_.pointers.end(), {{table_}, {other_}});
    numbers_.push_back(w_.integer(w_.number()));
  }

  Reg any_number() { return numbers_[w_.below(std::ssize(numbers_))]; }

  void record_byte(Address from) {
    // There may be no vector register to spare.
    w_.record(1, [&](Address to) { move_bytes(to, from, w_.integer(1)); });
  }

  void move_bytes(Address to, Address from, Reg count) {
    const Reg a = to.offset == 0 ? to.base : w_.pointer(to);
    const Reg b = from.offset == 0 ? from.base : w_.pointer(from);
    w_.emit({.code = Opcode::move_bytes, .a = a, .b = b, .c = count});
  }

  // No op stores an integer, so its bits choose what is copied.
  void record(Reg number) {
    record_byte({w_.with_register(Opcode::offset, table_, w_.with_constant(Opcode::mask, number, 0xff))});
    const auto bit = static_cast<int64_t>(uint64_t{1} << w_.below(64));
    w_.when(w_.with_constant(Opcode::mask, number, bit), Comparison::equal, 0, [&] { record_byte({table_}); });
  }

  Reg new_number(Reg dst) {
    const Opcode code = w_.one_of({Opcode::offset, Opcode::offset, Opcode::scale, Opcode::mask, Opcode::least});
    const DType type = w_.one_of({DType::i64, DType::u32});
    const Reg a = dst != kNoReg && w_.one_in(2) ? dst : any_number();
    switch (w_.below(9)) {
      case 0:
        return w_.integer(w_.number(), dst);
      case 1: {
        const Address from = w_.somewhere(size_of(type));
        return w_.define({.code = Opcode::load_integer,
                          .type = type,
                          .dst = dst,
                          .a = from.base,
                          .c = from.index,
                          .shift = from.shift,
                          .imm = from.offset});
      }
      case 2:
        return w_.load_integer({w_.define({.code = Opcode::data_address, .imm = w_.below(kDataWords - 1)}), 8}, type);
      case 7:
        return w_.define({.code = Opcode::offset,
                          .dst = dst,
                          .a = a,
                          .b = any_number(),
                          .shift = static_cast<uint8_t>(w_.below(4))});
      case 8: {
        const Reg dividend = w_.with_constant(Opcode::mask, a, INT64_MAX);
        if (w_.one_in(2))
          return w_.with_constant(Opcode::quotient, dividend, std::max<int64_t>(w_.number() & INT64_MAX, 1), dst);
        return w_.with_register(Opcode::quotient, dividend,
                                w_.pointer({w_.with_constant(Opcode::mask, any_number(), 0xffff), 1}), dst);
      }
      case 3:
      case 4:
        return w_.with_register(code, a, any_number(), dst);
      default:
        return w_.with_constant(code, a, w_.number(), dst);
    }
  }

  void integer_step() {
    const int choice = w_.below(10);
    if (choice < 2 && std::ssize(w_.pointers) < crowd_ + 2) {
      const Address old = w_.pointers[w_.below(std::ssize(w_.pointers))];
      const int64_t bias = w_.number();
      w_.pointers.push_back(Address{w_.pointer({old.base, bias}), old.offset} + wrapping_multiply(bias, -1));
    } else if (choice < 3) {
      w_.prefetch({any_number(), w_.number()}, 1 + w_.below(2));
    } else if (choice < 4) {
      const int count = 1 + w_.below(kBufferBytes);
      move_bytes({other_, w_.below(kBufferBytes - count + 1)}, {table_, kBufferBytes - count}, w_.integer(count));
    } else if (choice < 7 && std::ssize(numbers_) < crowd_) {
      numbers_.push_back(new_number(kNoReg));
    } else {
      record(new_number(w_.one_in(3) ? kNoReg : any_number()));
    }
  }

  void fill_block(RandomVectors& vectors, int steps, int depth) {
    for (; steps > 0; --steps) {
      if (depth < 3 && w_.one_in(12)) {
        control(vectors, depth + 1);
      } else if (w_.one_in(4)) {
        integer_step();
      } else {
        vectors.step();
      }
    }
  }

  void control(RandomVectors& vectors, int depth) {
    const auto block = [&] {
      const size_t numbers = numbers_.size();
      const size_t pointers = w_.pointers.size();
      const size_t outer = vectors.open_block();
      fill_block(vectors, w_.below(10), depth);
      vectors.close_block(outer);
      numbers_.resize(numbers);
      w_.pointers.resize(pointers);
    };
    if (w_.one_in(2)) return loop(block);
    const Reg value = w_.one_in(2) ? any_number() : w_.with_constant(Opcode::mask, any_number(), 1);
    const auto comparison = static_cast<Comparison>(w_.below(4));
    const int64_t bound = w_.one_in(2) ? w_.below(2) : w_.number();
    w_.one_in(2) ? w_.when(value, comparison, bound, block) : w_.when(value, comparison, bound, block, block);
  }

  template <class Block>
  void loop(const Block& block) {
    constexpr int kMostTrips = 3;
    const auto step = w_.one_of<int64_t>({1, 1, 7, 128, int64_t{1} << 31, int64_t{1} << 40});
    const bool runs_once = w_.one_in(2);
    const Reg counter = runs_once ? w_.integer(step * w_.below(kMostTrips) + 1)
                                  : w_.with_constant(Opcode::least, any_number(), step * kMostTrips);
    w_.runs *= kMostTrips;
    w_.count_down(counter, step, runs_once, -1, [&] {
      if (w_.one_in(3)) record(counter);
      block();
    });
    w_.runs /= kMostTrips;
    if (w_.one_in(2)) numbers_.push_back(counter);
  }

  ProgramWriter& w_;
  int crowd_;  // how many numbers, and how many pointers, to keep live
  std::vector<Reg> numbers_;
  Reg table_ = kNoReg;
  Reg other_ = kNoReg;
};

// Random bits, with stretches of floats that are close enough for their sums to round.
std::vector<uint8_t> random_bytes(ProgramWriter& writer, int size) {
  std::vector<uint8_t> bytes(size);
  for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(writer.bits());
  for (int stretch = 0; stretch < size; stretch += 64) {
    const DType type = writer.one_of({DType::f64, DType::f32, DType::f32, DType::u8});
    for (int at = stretch; is_float(type) && at < stretch + 64; at += size_of(type)) {
      store_element(type, &bytes[at], writer.one_in(4) ? writer.below(3) : writer.below(2000) / 7.0 - 100);
    }
  }
  return bytes;
}

}  // namespace

RandomProgram random_program(const Target& target, uint64_t seed) {
  RandomProgram result;
  VectorProgram& program = result.program;
  ProgramWriter writer(program, target, seed);
  program.has_task_entry = writer.one_in(2);
  program.shared_bytes = program.private_bytes = kBufferBytes;
  for (int word = 0; word < kDataWords; ++word) program.data.push_back(writer.number());
  Generator(writer).write();

  result.job.buffers = {
      {std::vector<uint8_t>(24), true, {{0, {kEndsAtGuard}}, {8, {kStartsAtGuard}}, {16, {kLog}}}},
      {random_bytes(writer, kBufferBytes), true},
      {random_bytes(writer, kBufferBytes), false},
      {random_bytes(writer, 2 * kBufferBytes), writer.one_in(2)},
      {std::vector<uint8_t>(writer.log_bytes, 0xcd), true},
  };
  result.calls_task_entry = program.has_task_entry && writer.one_in(2);
  const Word low = {kWorkspace};
  const Word high = {kWorkspace, kBufferBytes};
  if (result.calls_task_entry) {
    result.job.calls = {
        {0, {{{kArgs}, high, low, {-1, writer.number()}, {-1, writer.number()}, {-1, writer.number()}}}}};
  } else {
    result.job.calls = {{0, {{{kArgs}, low, high, {-1, -1}, {-1, 0}, {-1, kAllTasks}}}}};
  }
  return result;
}

}  // namespace tilery::test
