#include "compiler/lower/shares.hpp"

#include <algorithm>

namespace tilery::core {
namespace {

bool is_divided(const Schedule& schedule, int axis) {
  return std::ranges::any_of(schedule.loops, [&](const Loop& loop) { return loop.axis == axis && loop.parallel; });
}

bool has_parallel_loop_from(const Schedule& schedule, int depth) {
  return std::any_of(schedule.loops.begin() + depth, schedule.loops.end(),
                     [](const Loop& loop) { return loop.parallel; });
}

// A product is kept as a register, if it has one, times a constant.
Address times(Builder& builder, Address product, const Span& span) {
  if (span.reg == kNoReg) return {product.base, wrapping_multiply(product.offset, span.size)};
  return {product.base == kNoReg ? span.reg : builder.with_register(Opcode::scale, product.base, span.reg),
          product.offset};
}

Address divided_elements(Builder& builder, const Schedule& schedule, const Block& block, int without_axis) {
  Address product = {kNoReg, 1};
  for (int axis = 0; axis < std::ssize(block.spans); ++axis)
    if (axis != without_axis && is_divided(schedule, axis)) product = times(builder, product, block.spans[axis]);
  return product;
}

Reg value_of(Builder& builder, Address product, int64_t sign) {
  const int64_t factor = wrapping_multiply(product.offset, sign);
  return product.base == kNoReg ? builder.integer(factor) : builder.with_constant(Opcode::scale, product.base, factor);
}

}  // namespace

// Ragged tiles count as whole ones, so positions run past the end of a block. They all belong to the range that has
// the block's last element.
void shares_to_positions(Builder& builder, const Schedule& schedule, Block& whole) {
  const Reg first = builder.integer(0);
  const Reg end = builder.integer(kAllTasks);
  const auto convert = [&](Reg share, Reg position) {
    const Reg elements = value_of(builder, divided_elements(builder, schedule, whole, kNone), 1);
    // In two parts, which do not overflow.
    const Reg low =
        builder.with_register(Opcode::scale, builder.with_constant(Opcode::mask, elements, kShares - 1), share);
    const Reg high =
        builder.with_register(Opcode::scale, builder.with_constant(Opcode::quotient, elements, kShares), share);
    builder.with_register(Opcode::offset, high, builder.with_constant(Opcode::quotient, low, kShares), position);
  };
  builder.when(whole.first_task, Comparison::greater, 0, [&] { convert(whole.first_task, first); });
  builder.when(whole.end_task, Comparison::less, kShares, [&] { convert(whole.end_task, end); });
  whole.first_task = first;
  whole.end_task = end;
  whole.has_shares = true;
}

bool PositionRange::divides(const Schedule& schedule, int depth) {
  return is_divided(schedule, schedule.loops[depth].axis) && has_parallel_loop_from(schedule, depth);
}

PositionRange::PositionRange(Builder& builder, const Schedule& schedule, int depth, Block& block)
    : builder_(builder),
      axis_(schedule.loops[depth].axis),
      is_innermost_(!has_parallel_loop_from(schedule, depth + 1)),
      others_(divided_elements(builder, schedule, block, axis_)) {
  block.first_task = builder.pointer({block.first_task});
  block.end_task = builder.pointer({block.end_task});
}

void PositionRange::step(Block& block, FunctionRef<void()> body) const {
  const Reg first = block.first_task;
  const Reg end = block.end_task;
  const auto minus_elements = [&] { return value_of(builder_, times(builder_, others_, block.spans[axis_]), -1); };
  builder_.when(end, Comparison::greater, 0, [&] {
    if (is_innermost_) return builder_.when(first, Comparison::less, 1, body);
    const Reg back = minus_elements();
    builder_.when(builder_.with_register(Opcode::offset, first, back), Comparison::less, 0, [&] {
      block.end_task = builder_.pointer({end});
      builder_.when(builder_.with_register(Opcode::offset, end, back), Comparison::greater, -1,
                    [&] { builder_.integer(kAllTasks, block.end_task); });
      body();
      block.end_task = end;
    });
  });
  const Reg back = minus_elements();
  builder_.advance(first, back, 1);
  builder_.advance(end, back, 1);
}

}  // namespace tilery::core
