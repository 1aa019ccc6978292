#include "compiler/analysis/long_sum.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "compiler/analysis/loops.hpp"
#include "support/arithmetic.hpp"

namespace tilery::core {
namespace {

// A fold takes about ten instructions for each accumulator, which is then 1% of the FMAs between two folds.
constexpr double kStepsBetweenFolds = 1024;

double trips_at_most(const Nest& nest, const SumSchedule& schedule, int depth) {
  return nest.is_counted(schedule.loops[depth].axis) ? HUGE_VAL
                                                     : static_cast<double>(most_trips(nest, schedule, depth));
}

}  // namespace

Folding folding_of(const Nest& nest, const SumSchedule& schedule, const RegisterTile& tile) {
  if (schedule.dot) return {};
  const int first = microkernel_depth(nest, schedule);
  const auto end = static_cast<int>(schedule.loops.size());
  auto chain = static_cast<double>(ceil_div(tile.steps, schedule.splits));
  Folding folding;
  for (int depth = end; depth > first; --depth) {
    if (depth == end || chain <= kStepsBetweenFolds)
      folding = {depth, std::bit_floor(static_cast<unsigned>(std::max(1.0, kStepsBetweenFolds / chain)))};
    chain *= trips_at_most(nest, schedule, depth - 1);
  }
  return chain > kLongestChain ? folding : Folding{};
}

int residual_depth(const Nest& nest, const SumSchedule& schedule) {
  double blocks = 1;
  for (int depth = microkernel_depth(nest, schedule) - 1; depth >= 0; --depth)
    if (nest.is_reduction(schedule.loops[depth].axis)) blocks *= trips_at_most(nest, schedule, depth);
  return blocks > kLongestChain && !schedule.dot ? partial_sum_loop(nest, schedule) : kNone;
}

}  // namespace tilery::core
