#include "compiler/schedule/sum/prefetching.hpp"

#include <algorithm>
#include <cstdlib>

#include "compiler/analysis/cache_sets.hpp"
#include "compiler/analysis/loops.hpp"
#include "compiler/analysis/register_tile.hpp"
#include "compiler/schedule/prefetch.hpp"
#include "support/arithmetic.hpp"

namespace tilery::core {
namespace {

// The core's out-of-order window runs ahead by itself over items of a batch that are smaller than this.
constexpr double kLeastItemBytes = 1024;
// A lookahead needs idle time on the memory bus, which there is if tiles use each element of the block this often:
// with prefetches at the start of each tile, and with prefetches spread over its K loop.
constexpr double kUsesThatHideAFetch = 4;
constexpr double kUsesThatHideASpreadFetch = 2;
// L3 is so near that prefetches repay their own instructions only if they are spread, and the FMAs take this long for
// each line.
constexpr double kLeastCyclesPerLineFromL3 = 32;
// A step of the microkernel's loop has time for so many prefetches.
constexpr double kLinesPerKStep = 4;
// The share of L2 that the next block may take, beside the present one.
constexpr double kNextBlockShare = 0.3;
// The shares of L1 that prefetched rows may take. Crowding L1 pays only against the latency of memory.
constexpr double kRowShareFromMemory = 0.45;
constexpr double kRowShareFromL3 = 0.2;

// L3 is shared with other cores, and holds the other operands too.
bool comes_from_memory(const Nest& nest, const Target& target, Role input) {
  return block_bytes(nest, {}, input, 0) > static_cast<double>(target.caches.l3_bytes) / 4;
}

// What the FMAs of a block take for each line of an input.
double cycles_per_line(const Nest& nest, const SumSchedule& schedule, const Target& target, Role input, int depth) {
  double fmas = 1.0 * nest.fmas_per_term() * kCacheLine / size_of(nest[input].type) / target.lanes(nest.sum_type);
  for (int axis = 0; axis < nest.rank(); ++axis)
    if (!nest.moves(input, axis)) fmas *= static_cast<double>(block_size(nest, schedule, axis, depth));
  return fmas / target.fma(nest.sum_type).per_cycle;
}

bool has_whole_lines(const Nest& nest, const SumSchedule& schedule, Role input, int depth) {
  for (int axis = 0; axis < nest.rank(); ++axis)
    if (std::abs(nest[input].strides[axis]) == 1 &&
        block_size(nest, schedule, axis, depth) >=
            std::min(nest.extents[axis], 4 * kCacheLine / size_of(nest[input].type)))
      return true;
  return false;
}

// The walk over the next block has constant strides and counts, so blocks must be of about one size.
bool can_look_ahead(const Nest& nest, const SumSchedule& schedule, Role role, int depth) {
  return nest[role].named_strides.empty() &&
         most_block_elements(nest, schedule, role, depth) <= 2 * block_elements(nest, schedule, role, depth);
}

// The hardware follows long rows well, but is late for each new one. So where a loop's steps each read a few short
// rows, a step asks for the rows of a later one.
void prefetch_short_rows(const Nest& nest, SumSchedule& schedule, const Target& target, Role input) {
  const bool in_memory = comes_from_memory(nest, target, input);
  const double most_bytes =
      (in_memory ? kRowShareFromMemory : kRowShareFromL3) * static_cast<double>(target.caches.l1_bytes);
  // A block that some outer loop reuses is already near.
  for (int depth = 0; depth < static_cast<int>(schedule.loops.size()); ++depth) {
    const double bytes = block_bytes(nest, schedule, input, depth);
    if (!nest.moves(input, schedule.loops[depth].axis) && bytes > most_bytes &&
        bytes <= static_cast<double>(target.caches.l2_bytes))
      return;
  }
  int outermost = kNone;
  double step_bytes = 0;
  for (int depth = static_cast<int>(schedule.loops.size()) - 1; depth >= 0; --depth) {
    const Loop& loop = schedule.loops[depth];
    const double bytes = block_bytes(nest, schedule, input, depth + 1);
    if (bytes > most_bytes) break;
    // A loop of one trip, as for the ragged end of a named axis, has no later step.
    if (most_trips(nest, schedule, depth) == 1) continue;
    if (!nest.moves(input, loop.axis)) {
      // Each step of this loop would ask for the same lines again.
      if (trip_count(nest, schedule, depth) > 4 && !in_memory) return;
    } else if (loop.axis != nest.indirect_axis && std::abs(nest[input].strides[loop.axis]) != 1 &&
               step_bytes < target.prefetcher.lead_bytes) {
      outermost = depth;
      step_bytes = bytes;
    }
  }
  if (outermost == kNone) return;
  // The prefetched rows must not evict the present ones from a set of L1.
  const int axis = schedule.loops[outermost].axis;
  const int64_t pitch = wrapping_multiply(nest[input].strides[axis], size_of(nest[input].type));
  if (offsets_in_way(pitch, target) <= 2 && schedule.tile_count(axis) > streams_per_input(target) / 2) return;
  schedule.prefetches.push_back(prefetch_along(nest, schedule, input, outermost, target.prefetcher.lead_bytes));
}

// No hardware can guess where the next item of a list of addresses lies.
void look_ahead_to_next_item(const Nest& nest, SumSchedule& schedule, const Target& target, int tile_depth) {
  const int depth = last_loop(schedule, nest.indirect_axis) + 1;
  if (depth == 0 || depth > tile_depth) return;
  double item_bytes = 0;
  double all_bytes = 0;
  for (const Role role : kRoles) {
    if (!nest.has(role) || !nest[role].indirect()) continue;
    item_bytes += block_bytes(nest, schedule, role, depth);
    all_bytes += block_bytes(nest, schedule, role, 0);
  }
  const auto l2 = static_cast<double>(target.caches.l2_bytes);
  if (all_bytes <= l2 || item_bytes < kLeastItemBytes || item_bytes > l2 / 4) return;
  for (const Role role : kRoles)
    if (nest.has(role) && nest[role].indirect() && can_look_ahead(nest, schedule, role, depth))
      schedule.lookaheads.push_back({role, depth});
}

}  // namespace

void add_lookaheads(const Nest& nest, SumSchedule& schedule, const Target& target) {
  const int tile_depth = microkernel_depth(nest, schedule);
  look_ahead_to_next_item(nest, schedule, target, tile_depth);
  for (const Role input : {kA, kB}) {
    if (!nest.has(input) || nest[input].indirect() ||
        block_bytes(nest, {}, input, 0) <= static_cast<double>(target.caches.l2_bytes))
      continue;
    const double k_steps = prefetching_steps(nest, schedule);
    const bool in_memory = comes_from_memory(nest, target, input);
    const Packing* packing = schedule.packing(input);
    // Tiles that read L3 in place overlap their waits with arithmetic anyway. A packing copy has none.
    if (!in_memory && (k_steps == 1 || packing == nullptr)) continue;
    const double least_uses = k_steps > 1 ? kUsesThatHideASpreadFetch : kUsesThatHideAFetch;
    const double lines_per_tile = std::max<double>(target.prefetcher.burst_lines, k_steps * kLinesPerKStep);
    double uses = 1;
    double tiles = 1;
    for (int depth = tile_depth; depth > 0; --depth) {
      const auto trips = static_cast<double>(trip_count(nest, schedule, depth - 1));
      if (!nest.moves(input, schedule.loops[depth - 1].axis)) {
        uses *= trips;
      } else if (trips > 1 &&
                 (in_memory ? uses >= least_uses
                            : cycles_per_line(nest, schedule, target, input, depth) >= kLeastCyclesPerLineFromL3) &&
                 (packing == nullptr || depth <= packing->depth) && has_whole_lines(nest, schedule, input, depth)) {
        const double room = kNextBlockShare * static_cast<double>(target.caches.l2_bytes);
        if (block_bytes(nest, schedule, input, depth) <= std::min(room, tiles * lines_per_tile * kCacheLine) &&
            can_look_ahead(nest, schedule, input, depth))
          schedule.lookaheads.push_back({input, depth});
        break;
      }
      tiles *= trips;
    }
  }
}

void set_prefetches(const Nest& nest, SumSchedule& schedule, const Target& target) {
  const auto l2 = static_cast<double>(target.caches.l2_bytes);
  schedule.prefetches.clear();
  // An output beyond L2 is prefetched as its tile starts, so that its lines arrive while the microkernel runs.
  if (block_bytes(nest, schedule, kOut, 0) > l2 / 2) schedule.prefetches.push_back({kOut, 0, 0});
  for (const Role input : {kA, kB})
    if (nest.has(input) && schedule.packing(input) == nullptr && schedule.lookahead(input) == nullptr &&
        block_bytes(nest, schedule, input, 0) > l2)
      prefetch_short_rows(nest, schedule, target, input);
}

}  // namespace tilery::core
