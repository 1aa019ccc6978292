#include "compiler/schedule/copy/group.hpp"

#include <algorithm>
#include <cmath>

#include "compiler/analysis/copy_group.hpp"
#include "compiler/analysis/loops.hpp"
#include "compiler/schedule/copy/recipe.hpp"
#include "compiler/schedule/validate.hpp"
#include "ir/vector/vector_ir.hpp"

namespace tilery::core {
namespace {

// Beyond so many nests, only those that hold a large share of the bytes get code of their own.
constexpr size_t kMostOwnNests = 24;
constexpr double kLargeShare = 1.0 / 16;

bool is_worth_threads(double bytes) { return copy_cycles(bytes) >= kLeastCyclesPerThread; }

// Blocks of the shared axis that hold about `block_bytes` of the output, and are as even as can be.
GroupSchedule in_blocks(const Phase& phase, double block_bytes, bool streams, const Target& target) {
  const double bytes = written_bytes(phase);
  const int64_t extent = shared_extent(phase);
  double steps = std::ceil(block_bytes / bytes * static_cast<double>(extent));
  // An input that is contiguous along the axis is transposed, and needs whole lines of it.
  for (const Nest& nest : phase.nests)
    if (extent > 1 && nest[kA].strides[outermost_direct_axis(nest)] == 1 &&
        nest.extents[outermost_direct_axis(nest)] == extent)
      steps = std::max(steps, static_cast<double>(kCacheLine) / size_of(nest[kA].type));
  GroupSchedule schedule = {.parallel = is_worth_threads(bytes), .streaming = streams};
  if (steps < static_cast<double>(extent))
    schedule.block = ceil_div(extent, ceil_div(extent, static_cast<int64_t>(steps)));
  choose_members(phase, schedule, target);
  return schedule;
}

}  // namespace

void choose_members(const Phase& phase, GroupSchedule& schedule, const Target& target) {
  const double bytes = written_bytes(phase);
  const auto is_counted = [](const Nest& nest) { return nest.count_argument != kNone; };
  const auto may_be_large = [](const Nest& nest) {
    return is_worth_threads(written_bytes(nest) * growth_to_bounds(nest));
  };
  if (schedule.block == 0)
    schedule.parallel = (is_worth_threads(bytes) || std::ranges::any_of(phase.nests, may_be_large)) &&
                        std::ranges::none_of(phase.nests, is_counted);
  const CopyFreedom freedom = {.is_large = schedule.streaming,
                               .threads = schedule.parallel && schedule.block == 0 ? 1 : 0};
  const GroupBlock block(phase, schedule.block);
  schedule.members.clear();
  for (int index = 0; index < std::ssize(phase.nests); ++index) {
    const Nest& nest = phase.nests[index];
    if (phase.nests.size() <= kMostOwnNests || written_bytes(nest) >= bytes * kLargeShare || !fits_table(nest))
      schedule.members.push_back({index, choose_copy(block.part_of(nest), target, freedom)});
  }
  schedule.tables = schedule.members.size() < phase.nests.size();
}

// A block stays in L1 while its inputs fill it. Non-temporal stores cannot wait for that: such a block is one step, if
// every input's part of a step is whole 16-byte groups.
GroupSchedule choose_group(const Phase& phase, const Target& target) {
  const auto extent = static_cast<double>(shared_extent(phase));
  const auto is_whole_groups = [&](const Nest& nest) {
    const double part = written_bytes(nest) / extent;
    return part >= kCacheLine && std::fmod(part, kShuffleGroupBytes) == 0;
  };
  const bool streams = target.features.streaming_stores && outgrows_caches(written_bytes(phase), target);
  const bool in_steps = streams && std::ranges::all_of(phase.nests, is_whole_groups);
  // Each input's part must repay the cost of finding it.
  const int64_t block_bytes = std::max(target.caches.l1_bytes / 4, std::ssize(phase.nests) * 8 * kCacheLine);
  return in_blocks(phase, in_steps ? 1 : static_cast<double>(block_bytes), streams, target);
}

std::vector<GroupSchedule> group_candidates(const Phase& phase, const Target& target, Breadth breadth) {
  std::vector<GroupSchedule> candidates = {choose_group(phase, target)};
  for (const bool streams : {false, true}) {
    for (const double bytes : {1, 2 << 10, 8 << 10, 32 << 10, 256 << 10}) {
      GroupSchedule schedule = in_blocks(phase, bytes, streams, target);
      if (std::ranges::count(candidates, schedule) == 0 && validation_error(phase, schedule, target).empty())
        candidates.push_back(std::move(schedule));
    }
  }
  // The chosen blocks, with each other tile for one of the nests.
  const GroupSchedule chosen = candidates.front();
  const GroupBlock block(phase, chosen.block);
  for (size_t index = 0; breadth == Breadth::every_family && !chosen.tables && index < chosen.members.size(); ++index) {
    for (CopySchedule& own :
         copy_candidates(block.part_of(phase.nests[chosen.members[index].nest]), target, Breadth::promising)) {
      GroupSchedule schedule = chosen;
      schedule.members[index].schedule = std::move(own);
      if (schedule != chosen && validation_error(phase, schedule, target).empty())
        candidates.push_back(std::move(schedule));
    }
  }
  return candidates;
}

}  // namespace tilery::core
