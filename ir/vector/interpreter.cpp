#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <vector>

#include "ir/element.hpp"
#include "ir/vector/op_traits.hpp"
#include "ir/vector/vector_ir.hpp"
#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace tilery::core {
namespace {

// An integer lives in the first lane.
struct Register {
  std::array<uint8_t, 64> bytes;

  static Register filled(uint8_t byte) {
    Register result;  // NOLINT(*-member-init)
    result.bytes.fill(byte);
    return result;
  }
  static Register unspecified() { return filled(0xff); }

  template <class T>
  T get(size_t lane = 0) const {
    T value;
    std::memcpy(&value, &bytes[lane * sizeof(T)], sizeof(T));
    return value;
  }
  template <class T>
  void set(size_t lane, T value) {
    std::memcpy(&bytes[lane * sizeof(T)], &value, sizeof(T));
  }
  uint8_t* at(size_t lane, size_t size) { return &bytes[lane * size]; }
};

// Sizes known at compile time become single moves.
void move(void* to, const void* from, size_t bytes) {
  if (bytes == 4) {
    std::memcpy(to, from, 4);
  } else if (bytes == 8) {
    std::memcpy(to, from, 8);
  } else if (bytes == 32) {
    std::memcpy(to, from, 32);
  } else {
    std::memcpy(to, from, bytes);
  }
}

template <class T>
bool holds(int comparison, T a, T b) {
  switch (static_cast<Comparison>(comparison)) {
    case Comparison::equal:
      return a == b;
    case Comparison::not_equal:
      return a != b;
    case Comparison::less:
      return a < b;
    default:
      return a > b;
  }
}

// The op that ends the block which `opener` starts: its end, or its else.
const Op* end_of_block(const Op* opener) {
  for (int depth = 0;;) {
    const Opcode code = (++opener)->code;
    if (!is_control(code)) continue;
    if (code == Opcode::loop || code == Opcode::if_) {
      ++depth;
    } else if (depth == 0) {
      return opener;
    } else if (code != Opcode::else_) {
      --depth;
    }
  }
}

class Interpreter {
 public:
  using Parameters = std::array<int64_t, 6>;

  Interpreter(const VectorProgram& program, const Target& target, const Parameters& parameters, Register* registers)
      : program_(program), target_(target), parameters_(parameters), registers_(registers) {}

  void run(std::vector<const Op*>& open_loops) {
    const Op* const end = program_.ops.data() + program_.ops.size();
    for (const Op* op = program_.ops.data(); op != end; ++op) {
      if (is_control(op->code)) {
        op = jump(op, open_loops);
      } else if (traits_of(op->code).kind == OpKind::integer) {
        registers_[op->dst].set(0, integer_result(*op));
      } else if (op->dst == kNoReg) {
        write_memory(*op);
      } else {
        registers_[op->dst] = vector_result(*op);
      }
    }
  }

 private:
  int64_t integer(Reg reg) const { return registers_[reg].get<int64_t>(); }
  static uint8_t* pointer(int64_t address) { return std::bit_cast<uint8_t*>(address); }
  uint8_t* address(const Op& op) const {
    const int64_t index = op.c == kNoReg ? 0 : wrapping_multiply(integer(op.c), 1 << op.shift);
    return pointer(wrapping_add(wrapping_add(integer(op.a), op.imm), index));
  }
  int64_t moved_bytes(const Op& op) const {
    ensure(!op.masked || (mask_lanes_ >= 1 && mask_lanes_ <= op.lanes), "a mask has too few or too many lanes");
    return op.masked ? mask_lanes_ * size_of(op.type) : bytes_of(op);
  }

  // Runs a control op, and returns the op after which execution continues.
  const Op* jump(const Op* op, std::vector<const Op*>& open_loops) {
    switch (op->code) {
      case Opcode::loop:
        ensure(op->lanes == 0 || integer(op->a) > 0, "a loop that must run has no trips");
        if (integer(op->a) <= 0) return end_of_block(op);
        open_loops.push_back(op);
        return op;
      case Opcode::end_loop:
        registers_[op->a].set(0, wrapping_add(integer(op->a), -op->imm));
        if (integer(op->a) > 0) return open_loops.back();
        open_loops.pop_back();
        return op;
      case Opcode::if_:
        return holds(op->lane, integer(op->a), op->imm) ? op : end_of_block(op);
      case Opcode::else_:
        return end_of_block(op);
      default:
        return op;
    }
  }

  int64_t integer_result(const Op& op) const {
    const int64_t b = op.b == kNoReg ? op.imm : integer(op.b);
    switch (op.code) {
      case Opcode::parameter:
        return parameters_[op.imm];
      case Opcode::data_address:
        return std::bit_cast<int64_t>(program_.data.data() + op.imm);
      case Opcode::load_integer: {
        int64_t value = 0;
        std::memcpy(&value, address(op), op.type == DType::u32 ? 4 : 8);
        return value;
      }
      case Opcode::offset:
        return wrapping_add(integer(op.a), wrapping_multiply(b, 1 << op.shift));
      case Opcode::scale:
        return wrapping_multiply(integer(op.a), b);
      case Opcode::mask:
        return integer(op.a) & b;
      case Opcode::least:
        return std::min(integer(op.a), b);
      case Opcode::quotient:
        ensure(integer(op.a) >= 0 && b > 0, "a quotient of a negative number, or by none");
        return integer(op.a) / b;
      default:
        return op.imm;
    }
  }

  void write_memory(const Op& op) {
    switch (op.code) {
      case Opcode::stream:
        ensure(std::bit_cast<uintptr_t>(address(op)) % bytes_of(op) == 0, "a stream is not aligned");
        [[fallthrough]];
      case Opcode::store:
        return move(address(op), &registers_[op.b], moved_bytes(op));
      case Opcode::store_part:
        return move(address(op), registers_[op.b].at(op.lane, size_of(op.type)), bytes_of(op));
      case Opcode::increment:
        std::atomic_ref(*std::bit_cast<int64_t*>(address(op))).fetch_add(1, std::memory_order_relaxed);
        return;
      case Opcode::set_mask:
        mask_lanes_ = integer(op.a);
        return;
      case Opcode::move_bytes:
        ensure(integer(op.c) > 0, "a move of no bytes");
        return move(pointer(integer(op.a)), pointer(integer(op.b)), integer(op.c));
      default:
        return;
    }
  }

  Register vector_result(const Op& op) const {
    switch (op.code) {
      case Opcode::load:
      case Opcode::load_part: {
        const bool part = op.code == Opcode::load_part;
        Register result = part ? registers_[op.b] : Register::filled(0);
        move(result.at(part ? op.lane : 0, size_of(op.type)), address(op), moved_bytes(op));
        return result;
      }
      case Opcode::splat:
        return repeated(op, address(op));
      case Opcode::constant:
        return op.imm == 0 ? Register::filled(0) : repeated(op, &op.imm);
      case Opcode::bit_and:
        return bitwise(op, std::bit_and());
      case Opcode::bit_or:
        return bitwise(op, std::bit_or());
      case Opcode::bit_xor:
        return bitwise(op, std::bit_xor());
      case Opcode::dot:
      case Opcode::dot_lane:
        return dot(op);
      case Opcode::multiply_pairs:
        if (op.type == DType::i16) return pair_sums<int16_t, uint8_t, int8_t>(op);
        return pair_sums<int32_t, int16_t, int16_t>(op);
      case Opcode::convert:
        return converted(op);
      case Opcode::shuffle:
        return shuffled(op);
      default:
        if (op.type == DType::f32) return real_result<float, uint32_t>(op);
        if (op.type == DType::f64) return real_result<double, uint64_t>(op);
        if (size_of(op.type) <= 2) return size_of(op.type) == 1 ? word_result<uint8_t>(op) : word_result<uint16_t>(op);
        return size_of(op.type) == 4 ? word_result<uint32_t>(op) : word_result<uint64_t>(op);
    }
  }

  static Register repeated(const Op& op, const void* element) {
    Register result = Register::unspecified();
    const size_t size = size_of(op.type);
    for (int lane = 0; lane < op.lanes; ++lane) move(result.at(lane, size), element, size);
    return result;
  }

  template <class Function>
  static Register each_lane(int lanes, const Function& function) {
    Register result = Register::unspecified();
    for (int lane = 0; lane < lanes; ++lane) result.set(lane, function(lane));
    return result;
  }
  template <class T, class Function>
  Register unary(const Op& op, const Function& function) const {
    return each_lane(op.lanes, [&](int lane) { return function(registers_[op.a].get<T>(lane)); });
  }
  template <class T, class Function>
  Register binary(const Op& op, const Function& function) const {
    return each_lane(op.lanes,
                     [&](int lane) { return function(registers_[op.a].get<T>(lane), registers_[op.b].get<T>(lane)); });
  }
  template <class Function>
  Register bitwise(const Op& op, const Function& function) const {
    return each_lane(bytes_of(op), [&](int byte) {
      return static_cast<uint8_t>(function(registers_[op.a].bytes[byte], registers_[op.b].bytes[byte]));
    });
  }

  template <class T, class Bits>
  Register real_result(const Op& op) const {
    switch (op.code) {
      case Opcode::add:
        return binary<T>(op, std::plus());
      case Opcode::subtract:
        return binary<T>(op, std::minus());
      case Opcode::multiply:
        return binary<T>(op, std::multiplies());
      case Opcode::divide:
        return binary<T>(op, std::divides());
      case Opcode::maximum:
        return binary<T>(op, [](T a, T b) { return a > b ? a : b; });
      case Opcode::minimum:
        return binary<T>(op, [](T a, T b) { return a < b ? a : b; });
      case Opcode::compare:
        return binary<T>(op, [&](T a, T b) { return holds(op.lane, a, b) ? ~Bits{0} : Bits{0}; });
      default:
        return each_lane(op.lanes, [&](int lane) {
          const T b = registers_[op.b].get<T>(op.code == Opcode::fma_lane ? op.lane : lane);
          return std::fma(registers_[op.a].get<T>(lane), b, registers_[op.dst].get<T>(lane));
        });
    }
  }

  template <class Sum, class A, class B>
  Register pair_sums(const Op& op) const {
    return each_lane(op.lanes, [&](int lane) {
      const auto product = [&](int index) {
        return int64_t{registers_[op.a].get<A>(index)} * registers_[op.b].get<B>(index);
      };
      return static_cast<Sum>(product(2 * lane) + product(2 * lane + 1));
    });
  }

  // For bf16 as x86 does it: the upper product first, and subnormals are zero.
  Register dot(const Op& op) const {
    const auto factor = [&](bool of_b, int lane, int index) {
      const DType type = of_b ? dot_type_b(op.imm) : dot_type_a(op.imm);
      if (of_b && op.code == Opcode::dot_lane) lane = op.lane;
      return load_element(type, &registers_[of_b ? op.b : op.a].bytes[4 * static_cast<size_t>(lane)], index);
    };
    if (op.type == DType::i32) {
      return each_lane(op.lanes, [&](int lane) {
        auto sum = registers_[op.dst].get<uint32_t>(lane);
        for (int index = 0; index < 4; ++index)
          sum += static_cast<int>(factor(false, lane, index) * factor(true, lane, index));
        return sum;
      });
    }
    const auto flushed = [](double value) {
      return static_cast<float>(std::abs(value) < std::numeric_limits<float>::min() ? std::copysign(0.0, value)
                                                                                    : value);
    };
    return each_lane(op.lanes, [&](int lane) {
      float sum = flushed(registers_[op.dst].get<float>(lane));
      for (const int index : {1, 0})
        sum = flushed(std::fma(flushed(factor(false, lane, index)), flushed(factor(true, lane, index)), sum));
      return sum;
    });
  }

  // `T` is unsigned, so that it wraps.
  template <class T>
  Register word_result(const Op& op) const {
    const auto wrapping = [&](auto function) {
      return binary<T>(op, [&](uint64_t a, uint64_t b) { return static_cast<T>(function(a, b)); });
    };
    switch (op.code) {
      case Opcode::add:
        return wrapping(std::plus());
      case Opcode::subtract:
        return wrapping(std::minus());
      case Opcode::multiply:
        return wrapping(std::multiplies());
      case Opcode::maximum:
        return wrapping([](uint64_t a, uint64_t b) { return std::max(a, b); });
      case Opcode::shift_left:
        return unary<T>(op, [&](uint64_t a) { return static_cast<T>(a << op.imm); });
      case Opcode::shift_right:
        if (op.type == DType::i16 || op.type == DType::i32)
          return unary<std::make_signed_t<T>>(op, [&](int64_t a) { return static_cast<T>(a >> op.imm); });
        return unary<T>(op, [&](uint64_t a) { return static_cast<T>(a >> op.imm); });
      default:
        broken("the interpreter has no integer form of ", traits_of(op.code).name);
    }
  }

  Register converted(const Op& op) const {
    switch (static_cast<DType>(op.lane)) {
      case DType::f16:
        return unary<uint16_t>(op, [](uint16_t a) { return static_cast<float>(load_element(DType::f16, &a)); });
      case DType::f64:
        return unary<double>(op, [](double a) { return static_cast<float>(a); });
      case DType::i8:
        return unary<int8_t>(op, [](int8_t a) { return static_cast<float>(a); });
      case DType::u8:
        return unary<uint8_t>(op, [](uint8_t a) { return static_cast<float>(a); });
      case DType::u16:
        return unary<uint16_t>(op, [](uint16_t a) { return uint32_t{a}; });
      case DType::u32:
        return unary<uint32_t>(op, [](uint32_t a) { return static_cast<uint16_t>(std::min(a, 0xffffU)); });
      case DType::i32:
        if (op.type == DType::f32) return unary<int32_t>(op, [](int32_t a) { return static_cast<float>(a); });
        if (op.type == DType::i16) return unary<int32_t>(op, [](int32_t a) { return static_cast<int16_t>(a); });
        return unary<int32_t>(op, [](int32_t a) { return static_cast<uint8_t>(a); });
      default:
        if (op.type == DType::f64) return unary<float>(op, [](float a) { return double{a}; });
        if (op.type == DType::i32)
          return unary<float>(
              op, [](float a) { return std::abs(a) < 0x1p31F ? static_cast<int32_t>(std::nearbyint(a)) : INT32_MIN; });
        return unary<float>(op, [](float a) {
          uint16_t half = 0;
          store_element(DType::f16, &half, a);
          return half;
        });
    }
  }

  Register shuffled(const Op& op) const {
    Register result = Register::unspecified();
    const size_t size = size_of(op.type);
    const int whole = target_.lanes(op.type);
    for (int lane = 0; lane < op.lanes; ++lane) {
      const int index = program_.shuffles[op.imm + lane];
      if (index < 0) continue;
      move(result.at(lane, size), registers_[index < whole ? op.a : op.b].at(index & (whole - 1), size), size);
    }
    return result;
  }

  const VectorProgram& program_;
  const Target& target_;
  Parameters parameters_;
  Register* registers_;
  int64_t mask_lanes_ = 0;
};

}  // namespace

void interpret(const VectorProgram& program, const Target& target, void* const* args, void* shared_workspace,
               void* private_workspace, int64_t phase, int64_t first_task, int64_t end_task) {
  // Kept from run to run, so that only a thread's largest program allocates.
  thread_local std::vector<Register> registers;
  thread_local std::vector<const Op*> open_loops;
  registers.assign(program.register_count, Register::unspecified());
  open_loops.clear();
  const auto number = [](const void* address) { return std::bit_cast<int64_t>(address); };
  const Interpreter::Parameters parameters = {
      number(args), number(shared_workspace), number(private_workspace), phase, first_task, end_task};
  Interpreter(program, target, parameters, registers.data()).run(open_loops);
}

}  // namespace tilery::core
