#include "compiler/schedule/copy.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "compiler/schedule/loop_rules.hpp"
#include "ir/arithmetic.hpp"

namespace tilery::core {

Schedule choose_cached_copy(const Nest& nest, const Target& target) {
  const Operand& in = nest[kA];
  const Operand& out = nest[kOut];
  const int size = in.type == out.type ? size_of(in.type) : std::max({size_of(in.type), size_of(out.type), 4});
  const int64_t lanes = target.vector_bytes / size;
  int row = kNone;
  int column = kNone;
  for (int axis = 0; axis < nest.rank(); ++axis) {
    if (axis == nest.indirect_axis) continue;
    if (out.strides[axis] == 1) {
      row = axis;
    } else if (std::abs(in.strides[axis]) == 1) {
      column = axis;
    }
  }
  Schedule schedule{.vector_axis = row, .tail = Tail::overlap};
  const auto add = [&](int axis, int64_t count) {
    schedule.tile.push_back({axis, nest.extents[axis] <= 2 * count ? nest.extents[axis] : count});
  };
  if (row != kNone && (column == kNone || in.strides[row] == 1)) {
    add(row, 4 * lanes);
  } else if (row != kNone) {
    add(column, std::max<int64_t>(lanes, 8));
    add(row, lanes);
  }
  for (int axis = 0; axis < nest.rank(); ++axis)
    if (schedule.tile_count(axis) < nest.extents[axis] || nest.is_counted(axis))
      schedule.loops.push_back({axis, schedule.tile_count(axis)});
  const auto distance = [&](const Loop& loop) {
    return loop.axis == nest.indirect_axis ? INT64_MAX : std::abs(in.strides[loop.axis]);
  };
  std::ranges::sort(schedule.loops, [&](const Loop& a, const Loop& b) { return distance(a) > distance(b); });
  return schedule;
}

Schedule choose_copy_schedule(const Phase& phase, const Target& target) {
  return phase.nests.size() == 1 ? choose_cached_copy(phase.nests[0], target) : Schedule{};
}

std::vector<Schedule> copy_candidates(const Phase& phase, const Target& target) {
  return {choose_copy_schedule(phase, target)};
}

std::string copy_objection(const Phase& phase, const Schedule& schedule, const Target& target) {
  if (phase.nests.size() != 1) return schedule == Schedule{} ? "" : "several copies take no loops";
  if (std::string objection = loop_objection(phase.nests[0], schedule, target); !objection.empty()) return objection;
  if (schedule.splits != 1 || !schedule.stages.empty()) return "a copy has no splits and no stages";
  double elements = 1;
  for (const TileSide& side : schedule.tile) {
    if (side.balanced) return "a copy's tile cannot be balanced";
    elements *= static_cast<double>(side.count);
  }
  return elements > 4096 ? "the tile is too large" : "";
}

}  // namespace tilery::core
