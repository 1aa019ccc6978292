#include <algorithm>

#include "compiler/analysis/dot.hpp"
#include "compiler/analysis/ladder.hpp"
#include "compiler/analysis/loops.hpp"
#include "compiler/schedule/dot/dot.hpp"
#include "support/text.hpp"

namespace tilery::core {
namespace {

constexpr double kMostPackedBytes = 1 << 26;
constexpr double kMostUnrolledProducts = 8192;

std::string side_error(const Nest& nest, const SumSchedule& schedule) {
  if (!schedule.row_axes.empty() || schedule.vector_steps != 0 || schedule.tail != Tail::partial ||
      schedule.splits != 1 || schedule.streaming || !schedule.lookaheads.empty())
    return "a dot product has whole vectors along one axis, and no overlap, splits, stream or ahead";
  const int k_axis = nest.rank() - 1;
  if (schedule.loops.empty() || schedule.loops.back().axis != k_axis ||
      std::ranges::count(schedule.loops, k_axis, &Loop::axis) > 2)
    return text("the last loop of a dot product walks i", k_axis, ", which may have one more");
  int row_sides = 0;
  for (const TileSide& side : schedule.tile) {
    const bool in_lanes = side.axis == schedule.vector_axis;
    if (side.axis == k_axis ? in_lanes || side.balanced : side_moves(nest, in_lanes ? kA : kB, side.axis))
      return text("i", side.axis, " cannot be such a side of a dot product's tile");
    row_sides += side.axis != k_axis && !in_lanes ? 1 : 0;
  }
  return row_sides > 1 ? "a dot product's tile has one axis of rows" : "";
}

std::string packing_error(const Nest& nest, const SumSchedule& schedule, const Packing& packing) {
  const std::string_view name = name_of(packing.operand);
  if (schedule.packing(packing.operand) != &packing || packing.is_shared || packing.depth < 0 ||
      packing.depth >= std::ssize(schedule.loops))
    return text(name, " is packed at most once, outside the last loop, and not shared");
  if (packing.operand == kOut) return "";
  if (!packing.panels) return text(name, " has only one layout");
  for (int depth = packing.depth; depth + 1 < std::ssize(schedule.loops); ++depth) {
    const int axis = schedule.loops[depth].axis;
    if (nest.is_reduction(axis) || (side_moves(nest, packing.operand, axis) && schedule.side(axis) == nullptr))
      return text(name, " must be packed inside loop ", depth);
  }
  const int axis = schedule.vector_axis;
  const bool is_in_ladder =
      packing.operand == kB && axis != kNone && nest.is_named(axis) && last_loop(schedule, axis) < packing.depth;
  return is_in_ladder ? text("b must be packed outside the last loop of i", axis, ", which is named") : "";
}

std::string step_error(const Nest& nest, const SumSchedule& schedule, const DotShape& shape) {
  const int64_t least = shape.least_unit();
  if (shape.unit % least != 0 || kPaddedSteps % shape.unit != 0)
    return text("the tile's steps of K must be a multiple of ", least, " that divides ", kPaddedSteps);
  // It would read past the last group.
  if (shape.dequantizes() && shape.unit > kLeastRun)
    return text("a tile takes at most ", kLeastRun, " steps of weights that are widened to floats");
  const int64_t multiple = std::max({kLeastRun, shape.unit, shape.least_steps});
  if (shape.dot.run < 0 || shape.dot.run % multiple != 0) return text("a run must be a multiple of ", multiple);
  const bool has_blocks = shape.block_steps < nest.most(shape.k_axis);
  if (has_blocks && (shape.block_steps % multiple != 0 || shape.block_steps % shape.run != 0))
    return text("a block of K must be a multiple of ", multiple, ", and of the run");
  const int64_t longest = shape.multiply->sum == DType::i16 ? kLongestShortRun : kLongestRun;
  if (shape.run > longest) return text("a run, or without one a block of K, has at most ", longest, " steps");
  if (shape.follows_groups && nest.group % shape.run != 0) return text("a run must divide the group of ", nest.group);
  const bool lies_in_words = !shape.recodes && nest[kA].type == shape.dot.a &&
                             nest[kA].stride(shape.k_axis) == Size{1} &&
                             nest.extent(shape.k_axis).factor % shape.unit == 0;
  return schedule.packing(kA) == nullptr && !lies_in_words ? "a does not lie in whole tiles of words: pack it" : "";
}

std::string panel_error(const Nest& nest, const SumSchedule& schedule, const DotShape& shape) {
  if ((schedule.packing(kB) == nullptr) != shape.is_prepacked)
    return "b must be packed, unless it lies in words already";
  for (const Prefetch& each : schedule.prefetches)
    if (each.operand == kA || (each.operand == kB && !shape.is_prepacked))
      return "only out and packed weights are prefetched";
  for (int axis = 0; shape.is_prepacked && axis < shape.k_axis; ++axis) {
    if (axis == shape.column_axis && !nest.moves(kB, axis))
      return "the lanes must lie along the columns of packed weights";
    if (!nest.moves(kB, axis)) continue;
    const int64_t count = schedule.tile_count(axis);
    if (axis != shape.column_axis || schedule.side(axis)->balanced ||
        (count % kPanelColumns != 0 && kPanelColumns % count != 0 && count != nest.extents[axis]))
      return text("the lanes must lie along i", axis, ", in tiles that are whole panels of ", kPanelColumns,
                  " or divide one");
  }
  return "";
}

}  // namespace

std::string dot_error(const Nest& nest, const SumSchedule& schedule, const Target& target) {
  if (!schedule.dot) return "this sum needs a dot product, such as dot=i16*i16";
  if (const char* error = dot_type_error(nest, *schedule.dot, target)) return error;
  if (std::string error = side_error(nest, schedule); !error.empty()) return error;
  for (const Packing& packing : schedule.packings) {
    if (std::string error = packing_error(nest, schedule, packing); !error.empty()) return error;
    double bytes = kWordBytes;
    for (int axis = 0; axis < nest.rank(); ++axis)
      if (packing.operand == kOut
              ? !nest.is_reduction(axis)
              : axis == nest.rank() - 1 ||
                    (schedule.side(axis) != nullptr && (axis == schedule.vector_axis) == (packing.operand == kB)))
        bytes *= static_cast<double>(largest_block(nest, schedule, axis, packing.depth));
    if (bytes > kMostPackedBytes) return text("the packed block of ", name_of(packing.operand), " is too large");
  }
  if (largest_block(nest, schedule, nest.rank() - 1, static_cast<int>(schedule.loops.size()) - 1) > kLongestRun)
    return text("a block of K has at most ", kLongestRun, " steps");
  const DotShape shape(nest, schedule, target);
  if (std::string error = step_error(nest, schedule, shape); !error.empty()) return error;
  if (std::string error = panel_error(nest, schedule, shape); !error.empty()) return error;
  const int64_t registers = shape.registers(shape.rows, shape.vectors, shape.has_runs);
  if (registers > target.features.vector_registers)
    return text("the tile needs ", registers, " registers, and the target has ", target.features.vector_registers);
  const int64_t products =
      shape.rows * shape.vectors * shape.unit / shape.multiply->k_steps * tile_variants(nest, schedule, target);
  return static_cast<double>(products) * ladder_code(nest, schedule, target).growth > kMostUnrolledProducts
             ? "the tile is unrolled too far"
             : "";
}

}  // namespace tilery::core
