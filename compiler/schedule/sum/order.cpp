#include "compiler/schedule/sum/order.hpp"

#include "compiler/analysis/long_sum.hpp"
#include "compiler/analysis/loops.hpp"
#include "compiler/schedule/sum/choose.hpp"
#include "compiler/schedule/validate.hpp"

namespace tilery::core {
namespace {

// kNone unless there is just one.
int only_reduction(const Nest& nest) {
  int found = kNone;
  for (int axis = 0; axis < nest.rank(); ++axis) {
    if (!nest.is_reduction(axis)) continue;
    if (found != kNone) return kNone;
    found = axis;
  }
  return found;
}

}  // namespace

bool adds_in_order(const Nest& nest, const SumSchedule& schedule, const Target& target,
                   std::span<const int64_t> values) {
  const int axis = only_reduction(nest);
  if (axis == kNone || axis == schedule.vector_axis || schedule.splits != 1 || schedule.dot) return false;
  // Without a loop, an accumulator starts as its first product, which may be -0 where the FMA gives +0.
  const int depth = microkernel_depth(nest, schedule);
  return last_loop(schedule, axis) >= depth &&
         nest.extent(axis).at(values) <= largest_block(nest, schedule, axis, depth) &&
         folding_of(nest, schedule, register_tile(nest, schedule, target)).depth == kNone;
}

std::optional<SumSchedule> choose_sum_in_order(const Nest& nest, const Target& target) {
  const int axis = only_reduction(nest);
  if (axis == kNone) return std::nullopt;
  SumSchedule schedule = choose_sum(nest, target, 1);
  schedule.splits = 1;
  if (last_loop(schedule, axis) == kNone) schedule.loops.push_back({axis, schedule.tile_count(axis)});
  const bool serves = validation_error(nest, schedule, target).empty() && adds_in_order(nest, schedule, target);
  return serves ? std::optional(schedule) : std::nullopt;
}

}  // namespace tilery::core
