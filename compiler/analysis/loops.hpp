// What a schedule's loops imply, whatever the body: blocks, trip counts, ragged tiles and tasks.
#pragma once

#include <array>
#include <cstdint>

#include "ir/schedule/schedule.hpp"
#include "ir/target.hpp"
#include "ir/vector/vector_ir.hpp"

namespace tilery::core {

constexpr int64_t kMostTileVariants = 12;

// The lanes that one step of the vector axis fills.
inline int row_lanes(const Nest& nest, const Schedule& schedule) {
  int lanes = 1;
  for (const int axis : schedule.row_axes) lanes *= static_cast<int>(nest.extents[axis]);
  return lanes;
}

// The steps of the vector axis that one vector holds.
inline int steps_in_vector(const Nest& nest, const Schedule& schedule, const Target& target) {
  if (schedule.vector_steps != 0) return schedule.vector_steps;
  const int lanes = target.lanes(nest.lane_type());
  return schedule.row_axes.empty() ? lanes : lanes / row_lanes(nest, schedule);
}

// `count` tiles of `size` elements each.
struct TileRun {
  int64_t count = 0;
  int64_t size = 0;
  bool operator==(const TileRun&) const = default;
};

// How tiles cover `extent` elements of an axis: whole tiles, then smaller ones, then at most one of what is left.
std::array<TileRun, 3> tile_runs(const Nest& nest, const Schedule& schedule, const Target& target, int axis,
                                 int64_t extent);

// The depth of an axis's innermost loop, or kNone.
int last_loop(const Schedule& schedule, int axis);

// The most elements of an axis that a block inside `depth` loops covers: at the typical sizes, and at any.
int64_t block_size(const Nest& nest, const Schedule& schedule, int axis, int depth);
int64_t largest_block(const Nest& nest, const Schedule& schedule, int axis, int depth);

// Of an operand's block inside `depth` loops, without padding. As doubles, they cannot overflow.
double block_elements(const Nest& nest, const Schedule& schedule, Role role, int depth);
double most_block_elements(const Nest& nest, const Schedule& schedule, Role role, int depth);
inline double block_bytes(const Nest& nest, const Schedule& schedule, Role role, int depth) {
  return block_elements(nest, schedule, role, depth) * size_of(nest[role].type);
}

// Every size that a block can have along an axis, largest first.
std::vector<int64_t> block_sizes(const Nest& nest, const Schedule& schedule, const Target& target, int axis, int depth);

// The most steps that a loop takes: at the typical sizes, and at any.
int64_t trip_count(const Nest& nest, const Schedule& schedule, int depth);
int64_t most_trips(const Nest& nest, const Schedule& schedule, int depth);

// How many copies of the tile's code the ends of its fixed axes call for. It stops counting past the limit.
int64_t tile_variants(const Nest& nest, const Schedule& schedule, const Target& target);

// How many times as much work a nest has at the bounds of its names as at their typical values.
double growth_to_bounds(const Nest& nest);

// Whether the indirect axis may be a side of the tile.
bool can_tile_addresses(const Nest& nest);

// The tasks that the schedule's parallel loops make. `cycles` is the cost of the nest at its stated extents.
PhaseTasks tasks_of(const Nest& nest, const Schedule& schedule, double cycles);

}  // namespace tilery::core
