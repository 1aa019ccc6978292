// Where sizes are named, the runtime cannot count a phase's tasks, and hands out ranges of equal shares instead.
// The axes with parallel loops span a block of elements, which the loops put in an order. A range of shares becomes a
// range of positions in that order, and a step of the innermost parallel loop belongs to the range in which it starts.
#pragma once

#include "compiler/lower/loops.hpp"

namespace tilery::core {

// Turns the whole nest's range of shares into one of positions.
void shares_to_positions(Builder& builder, const Schedule& schedule, Block& whole);

// Keeps the steps of one loop to the block's range.
class PositionRange {
 public:
  // Whether the loop at this depth takes part.
  static bool divides(const Schedule& schedule, int depth);

  // Gives the block registers of its own.
  PositionRange(Builder& builder, const Schedule& schedule, int depth, Block& block);

  // Emits `body` where the range meets the block's present step, and moves the range past that.
  void step(Block& block, FunctionRef<void()> body) const;

 private:
  Builder& builder_;
  int axis_;
  bool is_innermost_;
  Address others_;  // the elements in one step of the axis: a register's value, if there is one, times the offset
};

}  // namespace tilery::core
