#include "compiler/lower/convert.hpp"

#include "compiler/analysis/conversion.hpp"

namespace tilery::core {
namespace {

// Rounds f64 lanes to odd at 14 bits: enough that rounding again to 11 or 8 gives what rounding once would, and few
// enough that f32 holds them exactly wherever a bf16 subnormal could depend on it.
Reg round_to_odd(Builder& builder, Reg value, int count) {
  constexpr uint64_t kDropped = (uint64_t{1} << (53 - 14)) - 1;
  const Lanes bits{DType::u64, count};
  const Reg dropped = builder.constant_bits(bits, kDropped);
  const Reg sticky = builder.binary(Opcode::add, bits, builder.binary(Opcode::bit_and, bits, value, dropped), dropped);
  const Reg odd = builder.binary(Opcode::bit_or, bits, value, sticky);
  return builder.binary(Opcode::bit_and, bits, odd, builder.constant_bits(bits, ~kDropped));
}

Reg narrow_to_bf16(Builder& builder, Reg value, int count) {
  const Lanes bits{DType::u32, count};
  const Reg odd = builder.shift(Opcode::shift_right, bits, builder.shift(Opcode::shift_left, bits, value, 15), 31);
  const Reg half = builder.binary(Opcode::add, bits, odd, builder.constant_bits(bits, 0x7fff));
  const Reg rounded = builder.binary(Opcode::add, bits, value, half);
  // Rounding may carry a NaN into infinity or zero; all ones is a NaN again.
  const Reg nan = builder.compare({DType::f32, count}, value, Comparison::not_equal, value);
  const Reg high = builder.shift(Opcode::shift_right, bits, builder.binary(Opcode::bit_or, bits, rounded, nan), 16);
  return builder.convert_once({DType::u16, count}, DType::u32, high);
}

Reg narrow_to_code(Builder& builder, Reg value, Lanes to) {
  const Lanes floats{DType::f32, to.count};
  value = builder.binary(Opcode::bit_and, floats, value, builder.compare(floats, value, Comparison::equal, value));
  value = builder.binary(Opcode::maximum, floats, value, builder.constant(floats, least_code(to.type)));
  value = builder.binary(Opcode::minimum, floats, value, builder.constant(floats, greatest_code(to.type)));
  return builder.convert_once(to, DType::i32, builder.convert_once({DType::i32, to.count}, DType::f32, value));
}

Reg to_f32(Builder& builder, Reg value, DType from, int count) {
  if (from == DType::f32) return value;
  if (from != DType::bf16) return builder.convert_once({DType::f32, count}, from, value);
  const Lanes bits{DType::u32, count};
  return builder.shift(Opcode::shift_left, bits, builder.convert_once(bits, DType::u16, value), 16);
}

}  // namespace

Reg convert(Builder& builder, Reg value, DType from, Lanes to) {
  if (from == to.type) return value;
  if (rounds_twice(from, to.type)) value = round_to_odd(builder, value, to.count);
  value = to_f32(builder, value, from, to.count);
  if (to.type == DType::f32) return value;
  if (to.type == DType::bf16) return narrow_to_bf16(builder, value, to.count);
  if (is_code(to.type)) return narrow_to_code(builder, value, to);
  return builder.convert_once(to, DType::f32, value);
}

}  // namespace tilery::core
