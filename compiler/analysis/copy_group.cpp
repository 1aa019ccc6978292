#include "compiler/analysis/copy_group.hpp"

#include <algorithm>
#include <bit>

#include "compiler/analysis/loops.hpp"

namespace tilery::core {

int outermost_direct_axis(const Nest& nest) {
  const int axis = nest.indirect_axis == 0 ? 1 : 0;
  return axis < nest.rank() ? axis : kNone;
}

int64_t shared_extent(const Phase& phase) {
  if (phase.depends_on_sizes()) return 1;
  int64_t extent = 1;
  int64_t shared_stride = 0;
  int64_t lowest = INT64_MAX;
  int64_t highest = INT64_MIN;
  for (const Nest& nest : phase.nests) {
    const int axis = outermost_direct_axis(nest);
    if (axis == kNone || nest[kOut].strides[axis] <= 0) return 1;
    if (nest[kOut].strides[axis] > shared_stride) {
      extent = nest.extents[axis];
      shared_stride = nest[kOut].strides[axis];
    }
    lowest = std::min(lowest, nest[kOut].offset);
    highest = std::max(highest, nest[kOut].offset);
  }
  const auto has_it = [&](const Nest& nest) {
    const int axis = outermost_direct_axis(nest);
    const int64_t stride = nest[kOut].strides[axis];
    return shared_stride % stride == 0 && nest.extents[axis] == wrapping_multiply(extent, shared_stride / stride);
  };
  return !phase.nests.empty() && highest - lowest < shared_stride && std::ranges::all_of(phase.nests, has_it) ? extent
                                                                                                              : 1;
}

int64_t GroupBlock::extent(const Nest& nest, int axis) const {
  return steps_ > 0 && axis == outermost_direct_axis(nest) ? nest.extents[axis] / extent_ * steps_ : nest.extents[axis];
}

int64_t GroupBlock::stride(const Nest& nest, Role role) const {
  const int axis = outermost_direct_axis(nest);
  return wrapping_multiply(nest[role].strides[axis], nest.extents[axis] / extent_ * size_of(nest[role].type));
}

Nest GroupBlock::part_of(Nest nest) const {
  if (steps_ == 0) return nest;
  const int axis = outermost_direct_axis(nest);
  nest.extents[axis] = extent(nest, axis);
  return canonicalize(std::move(nest));
}

bool ends_in_run(const Nest& nest) {
  const int last = nest.rank() - 1;
  return last >= 0 && last != nest.indirect_axis && nest[kA].strides[last] == 1 && nest[kOut].strides[last] == 1;
}

int run_class(const Nest& nest, const GroupBlock& block, const Target& target) {
  const int64_t count = block.extent(nest, nest.rank() - 1);
  // Single rows stay in one table, so that the output is written in order.
  if (nest.rank() == 1 || count >= int64_t{kRunUnroll} * target.lanes(work_type(nest[kA].type, nest[kOut].type)))
    return kAnyRun;
  return static_cast<int>(std::bit_width(static_cast<uint64_t>(count)));
}

bool fits_table(const Nest& nest) {
  if (nest.has_names() || is_4_bit(nest[kA].type)) return false;
  return nest.indirect_axis == kNone || (nest.indirect_axis == 0 && nest[kA].place == Place::argument_run &&
                                         !nest[kOut].indirect() && nest.count_argument == kNone);
}

std::map<int, std::vector<const Nest*>> tables_of(const Phase& phase, const GroupSchedule& schedule,
                                                  const Target& target) {
  const GroupBlock block(phase, schedule.block);
  std::map<int, std::vector<const Nest*>> tables;
  for (int index = 0; index < std::ssize(phase.nests); ++index) {
    if (std::ranges::binary_search(schedule.members, index, {}, &GroupSchedule::Member::nest)) continue;
    const Nest& nest = phase.nests[index];
    int kind = ends_in_run(nest) ? 1 + run_class(nest, block, target) : 0;
    for (const Role role : {kOut, kA})
      kind =
          (kind * kDTypeCount + static_cast<int>(nest[role].type)) * 2 + (nest[role].place == Place::temporary ? 1 : 0);
    tables[kind].push_back(&nest);
  }
  return tables;
}

int64_t task_count(const Phase& phase, const GroupSchedule& schedule) {
  if (!schedule.parallel) return 1;
  if (schedule.block > 0) return GroupBlock(phase, schedule.block).count();
  int64_t tasks = std::ssize(phase.nests) - std::ssize(schedule.members);
  for (const auto& member : schedule.members) tasks += tasks_of(phase.nests[member.nest], member.schedule, 0).tasks;
  return tasks;
}

}  // namespace tilery::core
