// Appends ops to a vector program.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "ir/target.hpp"
#include "ir/vector/vector_ir.hpp"
#include "support/arithmetic.hpp"

namespace tilery::core {

constexpr int kLargestIndexScale = 8;

struct Address {
  Reg base = kNoReg;
  int64_t offset = 0;
  Reg index = kNoReg;  // shifted left, it adds to the base
  uint8_t shift = 0;

  Address operator+(int64_t bytes) const { return {base, wrapping_add(offset, bytes), index, shift}; }
  bool operator==(const Address&) const = default;
};

// How an op reads its vector registers.
struct Lanes {
  DType type = DType::f32;
  int count = 1;
  int bytes() const { return count * size_of(type); }
  // Arithmetic takes a complex lane as two real ones.
  Lanes parts() const { return {part_type(type), count * parts_of(type)}; }
};

class Builder {
 public:
  Builder(VectorProgram& program, const Target& target) : program_(program), target_(target) {}

  const Target& target() const { return target_; }
  VectorProgram& program() { return program_; }

  Reg fresh() { return program_.register_count++; }
  // Inlined, the op's fields go straight to their place: a copy of a struct that was just built stalls the core.
  [[gnu::always_inline]] void emit(const Op& op) { program_.ops.emplace_back() = op; }
  // Emits the op into its `dst`, or into a fresh register if it has none.
  Reg define(Op op) {
    if (op.dst == kNoReg) op.dst = fresh();
    emit(op);
    return op.dst;
  }

  // As `define`, for an integer op whose result no one changes. Within straight code, an equal op is emitted only once.
  Reg reused(const Op& op);
  // Ends the lives of such results.
  void forget() { reusable_.clear(); }

  // while (counter > 0) { body(); counter -= step; }
  template <class Body>
  void count_down(Reg counter, int64_t step, bool runs_once, int axis, const Body& body) {
    const auto label = static_cast<uint8_t>(axis < 0 ? kNoAxis : axis);
    emit({.code = Opcode::loop, .lanes = static_cast<uint8_t>(runs_once), .lane = label, .a = counter, .imm = step});
    body();
    emit({.code = Opcode::end_loop, .a = counter, .imm = step});
  }
  template <class Body>
  void repeat(int64_t count, int axis, const Body& body) {
    if (count > 0) count_down(integer(count), 1, true, axis, body);
  }
  template <class Then>
  void when(Reg value, Comparison comparison, int64_t bound, const Then& then) {
    emit({.code = Opcode::if_, .lane = static_cast<uint8_t>(comparison), .a = value, .imm = bound});
    then();
    emit({.code = Opcode::end_if});
  }
  template <class Then, class Otherwise>
  void when(Reg value, Comparison comparison, int64_t bound, const Then& then, const Otherwise& otherwise) {
    when(value, comparison, bound, [&] {
      then();
      emit({.code = Opcode::else_});
      otherwise();
    });
  }

  Reg integer(int64_t value, Reg dst = kNoReg) { return define({.code = Opcode::integer, .dst = dst, .imm = value}); }
  Reg load_integer(Address at, DType type = DType::i64) {
    return define(
        {.code = Opcode::load_integer, .type = type, .a = at.base, .c = at.index, .shift = at.shift, .imm = at.offset});
  }
  // offset, scale, mask or least, with a constant or with a register.
  Reg with_constant(Opcode code, Reg a, int64_t value, Reg dst = kNoReg) {
    return define({.code = code, .dst = dst, .a = a, .imm = value});
  }
  Reg with_register(Opcode code, Reg a, Reg b, Reg dst = kNoReg) {
    return define({.code = code, .dst = dst, .a = a, .b = b});
  }
  Reg greatest(Reg a, int64_t value) {
    return with_constant(Opcode::scale, with_constant(Opcode::least, with_constant(Opcode::scale, a, -1), -value), -1);
  }
  // A new register that holds the address.
  Reg pointer(Address at) { return with_constant(Opcode::offset, without_index(at).base, at.offset); }
  // Likewise, where it may be a constant alone.
  Reg materialize(Address value) { return value.base == kNoReg ? integer(value.offset) : pointer(value); }
  Address without_index(Address at) {
    if (at.index == kNoReg) return at;
    return {reused({.code = Opcode::offset, .a = at.base, .b = at.index, .shift = at.shift}), at.offset};
  }
  // The address `count` times a register's value further on. Neighbouring counts share their registers.
  Address stepped(Address at, Reg stride, int64_t count);
  // The address `bytes` further on, with a new register. `at` may lack one.
  Address displaced(Address at, Reg bytes) {
    return {at.base == kNoReg ? pointer({bytes}) : with_register(Opcode::offset, at.base, bytes), at.offset, at.index,
            at.shift};
  }
  // The bytes from an address up to a multiple of a power of 2.
  Reg distance_to_multiple(Address at, int64_t alignment) {
    return with_constant(Opcode::mask, with_constant(Opcode::scale, pointer(at), -1), alignment - 1);
  }
  void advance(Reg reg, int64_t amount) {
    if (amount != 0) with_constant(Opcode::offset, reg, amount, reg);
  }
  // By `count` times a register's value.
  void advance(Reg reg, Reg stride, int64_t count);

  Reg load(Lanes lanes, Address from, bool masked = false) {
    return define(memory(Opcode::load, lanes, from, kNoReg, 0, masked));
  }
  Reg splat(Lanes lanes, Address from) { return define(memory(Opcode::splat, lanes, from)); }
  Reg load_part(Lanes lanes, int lane, Address from, Reg into) {
    return define(memory(Opcode::load_part, lanes, from, into, lane));
  }
  void store(Lanes lanes, Address to, Reg value, bool masked = false) {
    emit(memory(Opcode::store, lanes, to, value, 0, masked));
  }
  void store_part(Lanes lanes, int lane, Address to, Reg value) {
    emit(memory(Opcode::store_part, lanes, to, value, lane));
  }
  void stream(Lanes lanes, Address to, Reg value) { emit(memory(Opcode::stream, lanes, to, value)); }
  void prefetch(Address at, int level = 1) { emit(memory(Opcode::prefetch, {DType::u8, 1}, at, kNoReg, level)); }

  Reg constant_bits(Lanes lanes, uint64_t bits, Reg dst = kNoReg) {
    return define(vector(Opcode::constant, lanes, dst, kNoReg, kNoReg, 0, static_cast<int64_t>(bits)));
  }
  // A number in f32 or f64 lanes, or in both parts of complex ones.
  Reg constant(Lanes lanes, double value);
  Reg zero(Lanes lanes, Reg dst = kNoReg) { return constant_bits(lanes, 0, dst); }
  Reg binary(Opcode code, Lanes lanes, Reg a, Reg b, Reg dst = kNoReg) {
    return define(vector(code, lanes, dst, a, b));
  }
  Reg with_bits(Opcode code, Lanes lanes, Reg a, uint64_t bits) {
    return binary(code, lanes, a, constant_bits(lanes, bits));
  }
  void fma(Lanes lanes, Reg sum, Reg a, Reg b) { emit(vector(Opcode::fma, lanes, sum, a, b)); }
  void fma_lane(Lanes lanes, Reg sum, Reg a, Reg b, int lane) {
    emit(vector(Opcode::fma_lane, lanes, sum, a, b, lane));
  }
  // With `lane`, that lane of b stands for all.
  void dot(Lanes lanes, Reg sum, DType a_type, Reg a, DType b_type, Reg b, int lane = -1) {
    emit(vector(lane < 0 ? Opcode::dot : Opcode::dot_lane, lanes, sum, a, b, std::max(lane, 0),
                dot_types(a_type, b_type)));
  }
  Reg shift(Opcode code, Lanes lanes, Reg a, int bits) {
    return define(vector(code, lanes, kNoReg, a, kNoReg, 0, bits));
  }
  Reg compare(Lanes lanes, Reg a, Comparison comparison, Reg b) {
    return define(vector(Opcode::compare, lanes, kNoReg, a, b, static_cast<int>(comparison)));
  }
  // One `convert` op; convert.hpp has all pairs of types.
  Reg convert_once(Lanes to, DType from, Reg a) {
    return define(vector(Opcode::convert, to, kNoReg, a, kNoReg, static_cast<int>(from)));
  }
  Reg shuffle(DType type, Reg a, Reg b, std::span<const int16_t> indices);

 private:
  static Op vector(Opcode code, Lanes lanes, Reg dst, Reg a, Reg b, int lane = 0, int64_t imm = 0) {
    if (code != Opcode::shuffle) lanes = lanes.parts();
    return {code,  lanes.type, static_cast<uint8_t>(lanes.count), static_cast<uint8_t>(lane), dst, a, b, kNoReg, 0,
            false, imm};
  }
  static Op memory(Opcode code, Lanes lanes, Address at, Reg value = kNoReg, int lane = 0, bool masked = false) {
    return {code,
            lanes.type,
            static_cast<uint8_t>(lanes.count),
            static_cast<uint8_t>(lane),
            kNoReg,
            at.base,
            value,
            at.index,
            at.shift,
            masked,
            at.offset};
  }

  VectorProgram& program_;
  const Target& target_;
  std::vector<Op> reusable_;
  size_t ops_seen_ = 0;  // `reusable_` is right after so many
};

}  // namespace tilery::core
