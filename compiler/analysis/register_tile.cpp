#include "compiler/analysis/register_tile.hpp"

#include <algorithm>
#include <tuple>

#include "compiler/analysis/conversion.hpp"
#include "compiler/analysis/dot.hpp"
#include "compiler/analysis/loops.hpp"
#include "compiler/analysis/packing.hpp"
#include "support/arithmetic.hpp"

namespace tilery::core {
namespace {

// Keeps products of tile sides from overflowing; far above any register file.
constexpr int64_t kCountless = 1 << 24;

int64_t vectors_of(const TileSide& side, const SumSchedule& schedule, const RegisterTile& tile) {
  if (side.axis == schedule.vector_axis) return ceil_div(side.count, tile.steps_in_vector);
  return tile.row_lanes > 1 && schedule.is_row_axis(side.axis) ? 1 : side.count;
}

DType loaded_type(const Nest& nest, const SumSchedule& schedule, Role role) {
  return schedule.packing(role) != nullptr ? nest.packed_type(role) : nest[role].type;
}

int lane_axis_of(const Nest& nest, const SumSchedule& schedule, const Target& target, const RegisterTile& tile,
                 Role role) {
  if (schedule.vector_axis == kNone || tile.reduces_lanes || !schedule.row_axes.empty() ||
      nest.moves(role, schedule.vector_axis) || loaded_type(nest, schedule, role) != tile.type ||
      (tile.parted != kOut && tile.parted != role))
    return kNone;
  const Packing* packing = schedule.packing(role);
  const auto strides =
      packing != nullptr ? packed_layout(nest, schedule, *packing, target).strides : nest[role].strides;
  for (const TileSide& side : schedule.tile)
    if (side.count > 1 && strides[side.axis] == 1) return side.axis;
  return kNone;
}

// The registers that an input's values of one step fill.
int64_t values_of(const Nest& nest, const SumSchedule& schedule, const RegisterTile& tile, Role role) {
  int64_t values = 1;
  for (const TileSide& side : schedule.tile) {
    if (nest.is_reduction(side.axis) || !nest.moves(role, side.axis)) continue;
    const int64_t count =
        side.axis == tile.lane_axis ? ceil_div(side.count, tile.lanes) : vectors_of(side, schedule, tile);
    values = std::min(values * count, kCountless);
  }
  return values;
}

// A real input has one part, and a splat takes either part for the price of a load. Any other needs shuffles, so the
// one with fewer values is taken apart.
void choose_parted(const Nest& nest, const SumSchedule& schedule, RegisterTile& tile) {
  const auto in_lanes = [&](Role role) {
    const auto moves = [&](int axis) { return axis != kNone && nest.moves(role, axis); };
    return moves(schedule.vector_axis) || std::ranges::any_of(schedule.row_axes, moves) || tile.reduces_lanes;
  };
  tile.parted = std::ranges::min({kA, kB}, {}, [&](Role role) {
    return std::tuple(is_complex(nest[role].type), in_lanes(role), values_of(nest, schedule, tile, role));
  });
  tile.parts = nest.fmas_per_term();
  tile.parts_by_shuffle = in_lanes(tile.parted);
}

// Chooses the held input, and returns the registers that a step needs besides the accumulators.
int64_t assign_inputs(const Nest& nest, const SumSchedule& schedule, const Target& target, RegisterTile& tile) {
  if (!nest.has(kA)) return 0;
  const int converting = convert_temporaries(loaded_type(nest, schedule, kA), tile.type);
  if (!nest.has(kB)) {
    std::swap(tile.held, tile.streamed);
    return 1 + converting;
  }
  if (is_complex(tile.type)) choose_parted(nest, schedule, tile);
  const auto each_value = [&](Role role) { return role == tile.parted && tile.lane_axis == kNone ? tile.parts : 1; };
  const auto if_held = [&](Role role) { return (values_of(nest, schedule, tile, role) - 1) * each_value(role); };
  if (if_held(kB) < if_held(kA)) std::swap(tile.held, tile.streamed);
  for (int attempt = 0; target.features.fma_by_lane && attempt < 2; ++attempt) {
    tile.lane_axis = lane_axis_of(nest, schedule, target, tile, tile.held);
    if (tile.lane_axis != kNone) break;
    std::swap(tile.held, tile.streamed);
  }
  const int64_t held = values_of(nest, schedule, tile, tile.held);
  const bool used_once = tile.lane_axis == kNone && held == tile.accumulators;
  // Spreading a real input over complex lanes moves it between groups.
  const int spreading = tile.parts_by_shuffle && tile.parts == 1 ? target.features.shuffle_temporaries : 0;
  return (used_once ? 1 : held) * each_value(tile.held) + each_value(tile.streamed) + spreading +
         std::max(converting, convert_temporaries(loaded_type(nest, schedule, kB), tile.type));
}

}  // namespace

int finishing_registers(const Nest& nest, const Target& target) {
  // A store may need a narrowed copy of an accumulator, and one more register to scatter it or to sum its lanes.
  int registers = 1 + std::max(1, convert_temporaries(nest.sum_type, nest[kOut].type));
  for (const EpilogueOp& op : nest.epilogue) registers = std::max(registers, op.registers());
  if (!is_complex(nest.sum_type) || nest.epilogue.empty()) return registers;
  // A complex factor's two parts, their signs, and a value with its parts swapped.
  constexpr int kComplexFactor = 4;
  return std::max(kComplexFactor, 2 + target.features.shuffle_temporaries);
}

RegisterTile register_tile(const Nest& nest, const SumSchedule& schedule, const Target& target) {
  RegisterTile tile;
  tile.type = nest.sum_type;
  tile.lanes = target.lanes(tile.type);
  tile.row_lanes = row_lanes(nest, schedule);
  tile.steps_in_vector = steps_in_vector(nest, schedule, target);
  tile.reduces_lanes = schedule.vector_axis != kNone && nest.is_reduction(schedule.vector_axis);
  for (const TileSide& side : schedule.tile) {
    int64_t& product = nest.is_reduction(side.axis) ? tile.steps : tile.accumulators;
    product = std::min(product * vectors_of(side, schedule, tile), kCountless);
  }
  if (schedule.dot) {
    const DotShape shape(nest, schedule, target);
    tile.registers = shape.registers(shape.rows, shape.vectors, shape.has_runs);
    tile.spare_windows = -1;
    return tile;
  }
  // Compensating a long sum takes two registers, between the steps that use the inputs'.
  const int64_t summing = tile.accumulators * schedule.splits * nest.fmas_per_term() +
                          std::max<int64_t>(assign_inputs(nest, schedule, target, tile), 2);
  tile.registers = std::max(summing, tile.accumulators + finishing_registers(nest, target));
  // Shuffling lanes together takes a register for a window, and those that the shuffle itself may need.
  tile.spare_windows = target.features.vector_registers - tile.registers - 1 - target.features.shuffle_temporaries;
  return tile;
}

int microkernel_depth(const Nest& nest, const SumSchedule& schedule) {
  int depth = static_cast<int>(schedule.loops.size());
  if (schedule.dot) return depth - 1;
  while (depth > 0 && nest.is_reduction(schedule.loops[depth - 1].axis)) --depth;
  for (const Packing& packing : schedule.packings) depth = std::max(depth, packing.depth);
  return depth;
}

int partial_sum_loop(const Nest& nest, const SumSchedule& schedule) {
  const int end = microkernel_depth(nest, schedule);
  for (int depth = 0; depth < end; ++depth)
    if (const Loop& loop = schedule.loops[depth];
        nest.is_reduction(loop.axis) &&
        (most_trips(nest, schedule, depth) > 1 ||
         // The rungs of a ladder are steps too.
         (nest.is_named(loop.axis) && loop.step > 1 && last_loop(schedule, loop.axis) == depth)))
      return depth;
  return kNone;
}

double prefetching_steps(const Nest& nest, const SumSchedule& schedule) {
  double steps = 1;
  if (schedule.vector_axis != kNone && nest.is_reduction(schedule.vector_axis)) return steps;
  for (int depth = microkernel_depth(nest, schedule); depth < std::ssize(schedule.loops); ++depth)
    steps *= static_cast<double>(trip_count(nest, schedule, depth));
  return steps;
}

}  // namespace tilery::core
