#include "compiler/lower/builder.hpp"
#include "ir/vector/op_traits.hpp"

#include <algorithm>
#include <bit>

namespace tilery::core {

Reg Builder::reused(const Op& op) {
  for (; !reusable_.empty() && ops_seen_ < program_.ops.size(); ++ops_seen_) {
    const Op& later = program_.ops[ops_seen_];
    if (is_control(later.code)) reusable_.clear();
    if (traits_of(later.code).dst == RegisterKind::integer)
      std::erase_if(reusable_, [&](const Op& each) {
        return later.dst == each.a || later.dst == each.b || later.dst == each.dst;
      });
  }
  for (const Op& each : reusable_)
    if (each.code == op.code && each.a == op.a && each.b == op.b && each.shift == op.shift && each.imm == op.imm)
      return each.dst;
  const Reg result = define(op);
  reusable_.push_back(program_.ops.back());
  ops_seen_ = program_.ops.size();
  return result;
}

// Four rows lie at 0, 1, 2 and 3 strides from one base, and the next base lies 4 strides on.
Address Builder::stepped(Address at, Reg stride, int64_t count) {
  constexpr int64_t kMostRows = 32;
  if (count == 0) return at;
  at = without_index(at);
  if (at.base == kNoReg) at.base = reused({.code = Opcode::integer});
  if (count < 0 || count > kMostRows)
    return {at.base, at.offset, reused({.code = Opcode::scale, .a = stride, .imm = count})};
  for (; count >= 4; count -= 4) at = without_index({at.base, at.offset, stride, 2});
  if (count == 3) return {at.base, at.offset, without_index({stride, 0, stride, 1}).base};
  return count == 0 ? at : Address{at.base, at.offset, stride, static_cast<uint8_t>(count - 1)};
}

void Builder::advance(Reg reg, Reg stride, int64_t count) {
  const bool shifts = count == 1 || count == 2 || count == 4 || count == 8;
  emit({.code = Opcode::offset,
        .dst = reg,
        .a = reg,
        .b = shifts ? stride : reused({.code = Opcode::scale, .a = stride, .imm = count}),
        .shift = static_cast<uint8_t>(shifts ? std::countr_zero(static_cast<unsigned>(count)) : 0)});
}

Reg Builder::constant(Lanes lanes, double value) {
  return constant_bits(lanes, part_type(lanes.type) == DType::f64 ? std::bit_cast<uint64_t>(value)
                                                                  : std::bit_cast<uint32_t>(static_cast<float>(value)));
}

Reg Builder::shuffle(DType type, Reg a, Reg b, std::span<const int16_t> indices) {
  const auto start = static_cast<int64_t>(program_.shuffles.size());
  program_.shuffles.insert(program_.shuffles.end(), indices.begin(), indices.end());
  return define(vector(Opcode::shuffle, {type, static_cast<int>(indices.size())}, kNoReg, a, b, 0, start));
}

}  // namespace tilery::core
