#include "compiler/schedule/validate.hpp"

#include <algorithm>

#include "compiler/analysis/ladder.hpp"
#include "compiler/analysis/loops.hpp"
#include "support/arithmetic.hpp"
#include "support/text.hpp"

namespace tilery::core {
namespace {

constexpr int64_t kLargestTileSide = 1 << 16;
constexpr int64_t kLargestStep = int64_t{1} << 62;
constexpr size_t kMostPrefetches = 6;
constexpr int kMostLoopsOfAnAxis = 4;
constexpr double kMostLadderVariants = 64;

std::string tile_error(const Nest& nest, const Schedule& schedule, const Target& target) {
  for (const TileSide& side : schedule.tile) {
    if (schedule.side(side.axis) != &side) return text("the tile names i", side.axis, " twice");
    if (side.axis == nest.indirect_axis && !can_tile_addresses(nest))
      return text("i", side.axis, " walks addresses, so it cannot be in the tile");
    const bool in_whole_vectors =
        nest.is_named(side.axis) && nest.body == Body::sum && side.axis == schedule.vector_axis;
    const int unit = in_whole_vectors ? target.lanes(nest.sum_type) : 1;
    const bool is_padded = schedule.dot && nest.is_reduction(side.axis);
    if (side.count < 1 ||
        side.count > (is_padded ? kLargestTileSide : std::min(round_up(nest.most(side.axis), unit), kLargestTileSide)))
      return text("the tile takes ", side.count, " steps of i", side.axis, ", whose extent is ",
                  nest.is_named(side.axis) ? "at most " : "", nest.most(side.axis));
    if (side.count % unit != 0) return text("i", side.axis, " is named, so the tile must take whole vectors of it");
    if (side.exact && (nest.body != Body::sum || !nest.is_named(side.axis) || nest.is_reduction(side.axis)))
      return text("i", side.axis, " is not a named axis of a sum's output, so it cannot be exact");
    if (side.balanced && nest.is_named(side.axis)) return text("i", side.axis, " is named, so it cannot be balanced");
  }
  if (schedule.vector_axis != kNone && schedule.side(schedule.vector_axis) == nullptr)
    return text("the vector axis i", schedule.vector_axis, " is not in the tile");
  return {};
}

std::string lane_error(const Nest& nest, const Schedule& schedule, const Target& target) {
  if (schedule.vector_steps == 0 && schedule.row_axes.empty()) return {};
  if (nest.body != Body::sum || schedule.vector_axis == kNone || nest.is_reduction(schedule.vector_axis))
    return "only a sum's vectors along the output can take several axes, or fewer steps";
  const auto has_name = [&](int axis) {
    return axis >= 0 && axis < nest.rank() && (nest.is_named(axis) || nest.has_named_stride(axis));
  };
  if (has_name(schedule.vector_axis) || std::ranges::any_of(schedule.row_axes, has_name))
    return "vectors along an axis with a name take no other axis, and no fewer steps";
  const int lanes = target.lanes(nest.sum_type);
  int64_t filled = std::max(schedule.vector_steps, 1);
  for (const int axis : schedule.row_axes) {
    if (axis < 0 || axis >= nest.rank() || axis == schedule.vector_axis ||
        std::ranges::count(schedule.row_axes, axis) > 1 || nest.is_reduction(axis))
      return text("i", axis, " is not a further axis of the output, so it cannot share the lanes");
    if (schedule.side(axis) == nullptr || schedule.tile_count(axis) != nest.extents[axis])
      return text("i", axis, " lies within a vector, so the tile must cover it");
    if (filled <= lanes) filled *= nest.extents[axis];
  }
  return filled > lanes || schedule.vector_steps < 0 ? text("a vector has from 1 to ", lanes, " lanes") : "";
}

std::string axis_error(const Nest& nest, const Schedule& schedule, int axis) {
  int64_t step = 0;
  int loops = 0;
  bool after_parallel = false;
  for (const Loop& loop : schedule.loops) {
    if (loop.axis == axis) {
      if (loop.step < 1 || loop.step > kLargestStep) return text("i", axis, " has the step ", loop.step);
      // A named axis may have blocks of one tile, so that a packing lies outside its ladder.
      if (loops > 0 && (step % loop.step != 0 || (loop.step == step && !nest.is_named(axis))))
        return text("the step ", loop.step, " of i", axis, " must be smaller than, and divide, the step ", step);
      if (loop.parallel && nest.is_reduction(axis)) return text("i", axis, " is a reduction, so it cannot be parallel");
      if (loop.parallel && loops == 0 && nest.is_counted(axis) && after_parallel)
        return text("i", axis, " is counted at call time, so it must be the first parallel loop");
      step = loop.step;
      ++loops;
    }
    after_parallel |= loop.parallel;
  }
  const int64_t count = schedule.tile_count(axis);
  if (loops > kMostLoopsOfAnAxis) return text("i", axis, " has more than ", kMostLoopsOfAnAxis, " loops");
  if (loops == 0 && (count != nest.extents[axis] || nest.varies(axis)))
    return text("i", axis, " has no loop, and the tile does not cover it");
  if (loops > 0 && step != count)
    return text("the last loop of i", axis, " must step by ", count, ", as the tile does");
  if (loops != 1 && schedule.side(axis) != nullptr && schedule.side(axis)->balanced)
    return text("i", axis, " is balanced, so it must have one loop");
  return {};
}

}  // namespace

std::string loop_error(const Nest& nest, const Schedule& schedule, const Target& target) {
  const auto unknown = [&](const auto& part) { return part.axis < 0 || part.axis >= nest.rank(); };
  if (std::ranges::any_of(schedule.loops, unknown) || std::ranges::any_of(schedule.tile, unknown) ||
      std::ranges::any_of(schedule.prefetches, unknown))
    return text("it names an axis that the nest, of rank ", nest.rank(), ", lacks");
  if (std::string error = tile_error(nest, schedule, target); !error.empty()) return error;
  if (std::string error = lane_error(nest, schedule, target); !error.empty()) return error;
  for (int axis = 0; axis < nest.rank(); ++axis)
    if (std::string error = axis_error(nest, schedule, axis); !error.empty()) return error;
  if (tile_variants(nest, schedule, target) > kMostTileVariants)
    return text("the tile's ragged ends need more than ", kMostTileVariants, " copies of its code");
  if (!nest.named_extents.empty() &&
      ladder_code(nest, schedule, target).variants * static_cast<double>(tile_variants(nest, schedule, target)) >
          kMostLadderVariants)
    return text("the ends of the named axes need more than ", kMostLadderVariants, " copies of the tile's code");
  if (schedule.streaming && !target.features.streaming_stores) return "the target has no streaming stores";
  double tasks = 1;
  for (size_t depth = 0; depth < schedule.loops.size(); ++depth)
    if (schedule.loops[depth].parallel)
      tasks *= static_cast<double>(trip_count(nest, schedule, static_cast<int>(depth)));
  if (tasks > static_cast<double>(kLargestStep)) return "it has too many tasks";
  if (schedule.prefetches.size() > kMostPrefetches) return text("it has more than ", kMostPrefetches, " prefetches");
  for (const Prefetch& prefetch : schedule.prefetches)
    if (prefetch.operand > kB || !nest.has(prefetch.operand))
      return text(name_of(prefetch.operand), " cannot be prefetched");
  return {};
}

}  // namespace tilery::core
