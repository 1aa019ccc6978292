#include <algorithm>

#include "compiler/analysis/copy_group.hpp"
#include "compiler/analysis/copy_tile.hpp"
#include "compiler/analysis/ladder.hpp"
#include "compiler/analysis/loops.hpp"
#include "compiler/schedule/validate.hpp"
#include "support/text.hpp"

namespace tilery::core {
namespace {

// In all copies of a tile together. One load stands for up to about ten ops.
constexpr double kMostLoads = 3072;
// Of the nests that could be rows of a table.
constexpr int kMostMembers = 32;

// Each way to align has its own tiles, and converting or prefetching takes more ops than moving.
double all_loads(const Nest& nest, const CopySchedule& schedule, const Target& target) {
  const int64_t ways = schedule.aligned ? 4 : schedule.streaming ? 2 : 1;
  const int64_t jobs = (nest[kA].type == nest[kOut].type ? 1 : 3) + std::ssize(schedule.prefetches);
  return copy_tile(nest, schedule, target).loads(!schedule.prefetches.empty()) *
         static_cast<double>(tile_variants(nest, schedule, target) * ways * jobs) *
         ladder_code(nest, schedule, target).growth;
}

}  // namespace

std::string validation_error(const Nest& nest, const CopySchedule& schedule, const Target& target) {
  if (std::string error = loop_error(nest, schedule, target); !error.empty()) return error;
  if (is_4_bit(nest[kA].type)) {
    const int axis = schedule.vector_axis;
    const bool is_row = schedule.tile.size() == 1 && axis != kNone && nest[kA].strides[axis] == 1 &&
                        schedule.tile_count(axis) <= kShuffleGroupBytes;
    if ((!schedule.tile.empty() && !is_row) || !schedule.prefetches.empty() || schedule.streaming)
      return "4-bit codes move one by one, or up to 16 neighbours at a time, with no prefetch and no stream";
  }
  if (std::ranges::any_of(schedule.tile, &TileSide::balanced)) return "a copy's tile cannot be balanced";
  if (schedule.vector_axis != kNone && nest[kOut].strides[schedule.vector_axis] != 1)
    return text("the output is not contiguous along the vector axis i", schedule.vector_axis);
  if (std::ranges::count_if(schedule.tile, [&](const TileSide& side) { return nest.has_named_stride(side.axis); }) >
      kMostNamedSteps)
    return text("more than ", kMostNamedSteps, " sides of the tile have named strides");
  if (all_loads(nest, schedule, target) > kMostLoads)
    return text("the tile is too large: with its ragged ends its code exceeds that of ", kMostLoads, " loads");
  if (schedule.aligned && !can_align(nest, schedule, target))
    return "to align, a tile must transpose rows of one cache line, and the output's strides be whole lines";
  if (schedule.streaming && streams_of(nest, schedule, target) == Streams::none)
    return "the tile's stores are not aligned alike in every step, so they cannot stream";
  return {};
}

std::string validation_error(const Phase& phase, const GroupSchedule& schedule, const Target& target) {
  if (schedule.streaming && !target.features.streaming_stores) return "the target has no streaming stores";
  if (const int64_t extent = shared_extent(phase); schedule.block < 0 || schedule.block >= extent)
    return extent == 1 ? "the copies share no axis, so they take no loop"
                       : text("the loop must walk the shared axis i0, in steps below its extent of ", extent);
  const GroupBlock block(phase, schedule.block);
  auto member = schedule.members.begin();
  int optional_members = 0;
  for (int index = 0; index < std::ssize(phase.nests); ++index) {
    const Nest& nest = phase.nests[index];
    if (schedule.parallel && schedule.block == 0 && nest.count_argument != kNone)
      return text("nest ", index, " is counted at call time, so the phase cannot be parallel");
    if (member == schedule.members.end() || member->nest != index) {
      if (schedule.tables && fits_table(nest)) continue;
      return text("nest ", index, " needs a schedule, in its turn", fits_table(nest) ? ", or the word tables" : "");
    }
    if (fits_table(nest) && ++optional_members > kMostMembers)
      return text("more than ", kMostMembers, " nests have schedules");
    if (const std::string error = validation_error(block.part_of(nest), member++->schedule, target); !error.empty())
      return text("nest ", index, ": ", error);
  }
  if (member != schedule.members.end()) return text("nest", member->nest, " is out of turn, or not in the phase");
  return {};
}

}  // namespace tilery::core
