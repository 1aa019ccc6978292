#include "compiler/analysis/loops.hpp"

#include <algorithm>
#include <utility>

#include "support/arithmetic.hpp"

namespace tilery::core {

std::array<TileRun, 3> tile_runs(const Nest& nest, const Schedule& schedule, const Target& target, int axis,
                                 int64_t extent) {
  const TileSide* side = schedule.side(axis);
  const int64_t size = side != nullptr ? side->count : 1;
  if (side != nullptr && side->balanced) {
    const int64_t unit = axis == schedule.vector_axis ? steps_in_vector(nest, schedule, target) : 1;
    const int64_t tiles = ceil_div(extent, size);
    const int64_t short_tiles = (tiles * size - round_up(extent, unit)) / unit;
    if (size % unit == 0 && short_tiles > 0 && short_tiles <= tiles) {
      const int64_t missing = round_up(extent, unit) - extent;
      const int64_t ragged = missing > 0 ? 1 : 0;
      return {{{tiles - short_tiles, size}, {short_tiles - ragged, size - unit}, {ragged, size - unit - missing}}};
    }
  }
  return {{{extent / size, size}, {}, {extent % size > 0 ? 1 : 0, extent % size}}};
}

double growth_to_bounds(const Nest& nest) {
  double growth = 1;
  for (int axis = 0; axis < nest.rank(); ++axis)
    if (nest.is_named(axis)) growth *= static_cast<double>(nest.most(axis)) / static_cast<double>(nest.extents[axis]);
  return growth;
}

bool can_tile_addresses(const Nest& nest) {
  return nest.body == Body::copy && !nest[kOut].indirect() && nest.count_argument == kNone;
}

int last_loop(const Schedule& schedule, int axis) {
  for (int depth = static_cast<int>(schedule.loops.size()) - 1; depth >= 0; --depth)
    if (schedule.loops[depth].axis == axis) return depth;
  return kNone;
}

int64_t largest_block(const Nest& nest, const Schedule& schedule, int axis, int depth) {
  for (int outer = depth - 1; outer >= 0; --outer) {
    const Loop& loop = schedule.loops[outer];
    if (loop.axis == axis) return nest.is_counted(axis) ? loop.step : std::min(loop.step, nest.most(axis));
  }
  return nest.most(axis);
}

int64_t block_size(const Nest& nest, const Schedule& schedule, int axis, int depth) {
  const int64_t largest = largest_block(nest, schedule, axis, depth);
  return nest.is_named(axis) ? std::min(largest, nest.extents[axis]) : largest;
}

double block_elements(const Nest& nest, const Schedule& schedule, Role role, int depth) {
  double elements = 1;
  for (int axis = 0; axis < nest.rank(); ++axis)
    if (nest.moves(role, axis)) elements *= static_cast<double>(block_size(nest, schedule, axis, depth));
  return elements;
}

double most_block_elements(const Nest& nest, const Schedule& schedule, Role role, int depth) {
  double elements = 1;
  for (int axis = 0; axis < nest.rank(); ++axis)
    if (nest.moves(role, axis)) elements *= static_cast<double>(largest_block(nest, schedule, axis, depth));
  return elements;
}

std::vector<int64_t> block_sizes(const Nest& nest, const Schedule& schedule, const Target& target, int axis,
                                 int depth) {
  const int64_t extent = nest.extents[axis];
  const int64_t size = block_size(nest, schedule, axis, depth);
  const auto runs = last_loop(schedule, axis) < depth
                        ? tile_runs(nest, schedule, target, axis, extent)
                        : std::array<TileRun, 3>{{{1, size}, {extent % size, extent % size}}};
  std::vector<int64_t> sizes;
  for (const TileRun& run : runs)
    if (run.count > 0) sizes.push_back(run.size);
  return sizes;
}

int64_t trip_count(const Nest& nest, const Schedule& schedule, int depth) {
  const Loop& loop = schedule.loops[depth];
  return ceil_div(block_size(nest, schedule, loop.axis, depth), loop.step);
}

int64_t most_trips(const Nest& nest, const Schedule& schedule, int depth) {
  const Loop& loop = schedule.loops[depth];
  return ceil_div(largest_block(nest, schedule, loop.axis, depth), loop.step);
}

int64_t tile_variants(const Nest& nest, const Schedule& schedule, const Target& target) {
  int64_t variants = 1;
  for (const TileSide& side : schedule.tile) {
    if (nest.is_named(side.axis) || (schedule.dot && nest.is_reduction(side.axis))) continue;
    const auto runs = tile_runs(nest, schedule, target, side.axis, nest.extents[side.axis]);
    variants *= std::ranges::count_if(runs, [](const TileRun& run) { return run.count > 0; });
    if (variants > kMostTileVariants) break;
  }
  return variants;
}

PhaseTasks tasks_of(const Nest& nest, const Schedule& schedule, double cycles) {
  PhaseTasks tasks = {.cycles = cycles};
  bool outermost_of_count = true;
  for (int depth = 0; depth < static_cast<int>(schedule.loops.size()); ++depth) {
    const Loop& loop = schedule.loops[depth];
    const bool counted = nest.is_counted(loop.axis) && std::exchange(outermost_of_count, false);
    if (loop.parallel && counted) {
      tasks.count_argument = nest.count_argument;
      tasks.count_step = loop.step;
      tasks.cycles *= static_cast<double>(loop.step) / static_cast<double>(nest.extents[loop.axis]);
    } else if (loop.parallel) {
      tasks.tasks *= trip_count(nest, schedule, depth);
    }
  }
  return tasks;
}

}  // namespace tilery::core
