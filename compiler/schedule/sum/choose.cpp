// Scores each blocking of each tiling, then gives the best ones their tasks and packing copies.
#include "compiler/schedule/sum/choose.hpp"

#include <algorithm>
#include <cmath>

#include "compiler/analysis/long_sum.hpp"
#include "compiler/analysis/loops.hpp"
#include "compiler/analysis/packing.hpp"
#include "compiler/analysis/register_tile.hpp"
#include "compiler/schedule/copy/choose.hpp"
#include "compiler/schedule/dot/dot.hpp"
#include "compiler/schedule/sum/blocking.hpp"
#include "compiler/schedule/sum/code_size.hpp"
#include "compiler/schedule/sum/cost.hpp"
#include "compiler/schedule/sum/prefetching.hpp"
#include "compiler/schedule/sum/threads.hpp"
#include "compiler/schedule/validate.hpp"
#include "support/error.hpp"

namespace tilery::core {
namespace {

// How many register tiles of each family get blockings. Beyond L1, a tile's shape also sets how many rows it streams.
constexpr size_t kTilesInL1 = 2;
size_t tiles_beyond_l1(const Target& target) { return target.features.vector_registers / 4 + 1; }

// A nest with a small share of the code is one of many versions, which also share the time of a compile.
size_t tiles_to_try(const Nest& nest, const Target& target, bool in_l1) {
  constexpr int kCodeForEachTile = 4 << 10;
  const size_t tiles = in_l1 ? kTilesInL1 : tiles_beyond_l1(target);
  return nest.code_bytes == 0 ? tiles : std::clamp<size_t>(nest.code_bytes / kCodeForEachTile, 1, tiles);
}

// The tile was fitted to the nest's share of code before its blocking added to it.
constexpr double kCodeOverrun = 1.1;

// One element at a time: valid for any nest.
SumSchedule scalar_schedule(const Nest& nest) {
  SumSchedule schedule;
  for (const bool reductions : {false, true})
    for (int axis = 0; axis < nest.rank(); ++axis)
      if (nest.is_reduction(axis) == reductions) schedule.loops.push_back({axis, 1});
  return schedule;
}

// A long sum's accumulators are folded now and then. A loop around the steps between two folds keeps the test for that
// out of the innermost loop.
void add_folding_loop(const Nest& nest, SumSchedule& schedule, const Target& target) {
  const Folding folding = folding_of(nest, schedule, register_tile(nest, schedule, target));
  if (folding.depth != std::ssize(schedule.loops) || folding.period == 1) return;
  const Loop last = schedule.loops.back();
  if (last.axis != nest.indirect_axis && trip_count(nest, schedule, folding.depth - 1) > folding.period &&
      std::ranges::count(schedule.loops, last.axis, &Loop::axis) == 1)
    schedule.loops.insert(schedule.loops.end() - 1, {last.axis, last.step * folding.period});
}

// Gives a valid blocking its tasks, the prefetches that suit those, and the schedules of its packing copies.
SumSchedule finished(const Nest& nest, Tiling blocking, const Target& target, int threads = 1) {
  SumSchedule& schedule = blocking.schedule;
  if (blocking.cycles > kLongestChain) add_folding_loop(nest, schedule, target);
  if (blocking.cycles * growth_to_bounds(nest) >= kLeastCyclesPerThread || nest.count_argument != kNone)
    schedule = for_threads(nest, schedule, blocking.cycles, target, threads);
  if (!schedule.dot) set_prefetches(nest, schedule, target);
  choose_packing_copies(nest, schedule, target, threads);
  return std::move(schedule);
}

Tiling scored(const Nest& nest, const SumSchedule& schedule, const Target& target) {
  return {schedule, estimate_cycles(nest, schedule, target)};
}

}  // namespace

void choose_packing_copies(const Nest& nest, SumSchedule& schedule, const Target& target, int threads) {
  for (Packing& packing : schedule.packings) {
    if (packing.operand == kOut || !packing.copies.empty()) continue;
    for (const Nest& copy : copies_of(nest, schedule, packing, target))
      packing.copies.push_back(choose_packing_copy(copy, target, packing.is_shared ? threads : 0));
  }
}

SumSchedule choose_sum(const Nest& nest, const Target& target, int threads) {
  // Few calls have a sum of no terms, so its code should be short.
  if (!nest.has(kA) && nest.has_names()) return scalar_schedule(nest);
  Tiling best = {.cycles = HUGE_VAL};
  for (const SumSchedule& schedule : dot_schedules(nest, target, Breadth::promising))
    if (Tiling own = scored(nest, schedule, target); own.cycles < best.cycles) best = std::move(own);
  if (nest.is_coded()) {
    ensure(best.cycles < HUGE_VAL, "no dot product suits a coded sum");
    return finished(nest, std::move(best), target, threads);
  }
  double to_beat = best.cycles;
  const AxisGroups groups = group_axes(nest);
  const bool in_l1 = fits_l1(nest, target);
  for (const Tiling& tiling :
       find_tilings(nest, groups, target, tiles_to_try(nest, target, in_l1), Breadth::promising)) {
    const double factor = handicap(nest, tiling.schedule);
    if (tiling.cycles * factor >= to_beat) continue;
    for_each_blocking(nest, groups, tiling.schedule, target, [&](const SumSchedule& schedule) {
      // Blocks of the output leave the tiles' own cycles as they are.
      const bool keeps_tiles = schedule.tile == tiling.schedule.tile && partial_sum_loop(nest, schedule) == kNone;
      const double computing = keeps_tiles ? tiling.cycles : tile_cycles(nest, schedule, target, in_l1);
      if (computing * factor >= to_beat) return;
      const double cycles = cycles_with_traffic(nest, schedule, target, computing);
      if (cycles * factor >= to_beat || !error_outside_copies(nest, schedule, target).empty()) return;
      if (nest.code_bytes > 0 && estimate_code(nest, schedule, target, true) > kCodeOverrun * nest.code_bytes) return;
      best = {schedule, cycles};
      to_beat = cycles * factor;
    });
  }
  return finished(nest, best.cycles < HUGE_VAL ? std::move(best) : scored(nest, scalar_schedule(nest), target), target,
                  threads);
}

std::vector<SumSchedule> sum_candidates(const Nest& nest, const Target& target, Breadth breadth) {
  std::vector<Tiling> all;
  const AxisGroups groups = group_axes(nest);
  const size_t tiles_each = tiles_beyond_l1(target) * (breadth == Breadth::promising ? 1 : 2);
  // Dot products have so few schedules that all are worth a trial.
  for (const SumSchedule& schedule : dot_schedules(nest, target, Breadth::every_family))
    all.push_back(scored(nest, schedule, target));
  for (const Tiling& tiling :
       nest.is_coded() ? std::vector<Tiling>() : find_tilings(nest, groups, target, tiles_each, breadth)) {
    const auto first = std::ssize(all);
    for_each_blocking(nest, groups, tiling.schedule, target, [&](const SumSchedule& schedule) {
      if (std::ranges::find(all.begin() + first, all.end(), schedule, &Tiling::schedule) == all.end() &&
          error_outside_copies(nest, schedule, target).empty())
        all.push_back(scored(nest, schedule, target));
    });
  }
  if (all.empty()) all.push_back(scored(nest, scalar_schedule(nest), target));
  std::ranges::stable_sort(all, {}, &Tiling::cycles);
  std::vector<SumSchedule> schedules;
  for (Tiling& each : all) schedules.push_back(finished(nest, std::move(each), target));
  return schedules;
}

}  // namespace tilery::core
