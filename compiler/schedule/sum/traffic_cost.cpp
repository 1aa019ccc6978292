// Cache traffic by footprints: a loop reuses what its steps share if one step's data fits the cache.
#include <algorithm>
#include <cmath>

#include "compiler/analysis/cache_sets.hpp"
#include "compiler/analysis/loops.hpp"
#include "compiler/analysis/register_tile.hpp"
#include "compiler/schedule/dot/dot.hpp"
#include "compiler/schedule/prefetch.hpp"
#include "compiler/schedule/sum/cost.hpp"
#include "support/arithmetic.hpp"

namespace tilery::core {
namespace {

constexpr double kLine = kCacheLine;

// A kernel may run on more threads than it was compiled for, so a packing that every thread would repeat counts this
// many times.
constexpr double kUndividedPackings = 1.5;

// A run starts anywhere in a line, so it touches about this much more than its length.
constexpr double kLinesAtEnds = 0.75;
// The penalties for long rows and for crowded sets grow only so far.
constexpr double kMostPenalizedLines = 4;
constexpr double kMostPenalizedWays = 8;
// So many runs cannot overflow more than a few sets.
constexpr double kFewRuns = 16;

struct Footprint {
  double bytes = 0;     // in whole lines
  double runs = 0;      // of neighbouring lines
  double occupied = 0;  // more than `bytes` where the runs crowd into few sets
};

double cube(double value) { return value * value * value; }
double total(const std::array<double, 3>& parts) { return parts[0] + parts[1] + parts[2]; }

class TrafficCost {
 public:
  TrafficCost(const Nest& nest, const SumSchedule& schedule, const Target& target, double computing)
      : nest_(nest), schedule_(schedule), target_(target), sum_bytes_(size_of(nest.sum_type)), computing_(computing) {
    for (const Role role : kRoles) {
      order_[role].reserve(nest.rank());
      for (int axis = 0; axis < nest.rank(); ++axis)
        if (nest.moves(role, axis)) order_[role].push_back(axis);
      std::ranges::sort(order_[role], {}, [&](int axis) { return stride_bytes(role, axis); });
    }
    std::vector<int64_t> sizes = nest.extents;
    depths_.reserve(schedule.loops.size() + 1);
    add_depth(sizes, kNone, 1);
    for (const Loop& loop : schedule.loops) {
      const int64_t extent = nest.extents[loop.axis];
      const int64_t size = std::min(loop.step, sizes[loop.axis]);
      const double trips =
          static_cast<double>(ceil_div(extent, size)) / static_cast<double>(ceil_div(extent, sizes[loop.axis]));
      sizes[loop.axis] = size;
      add_depth(sizes, loop.axis, trips);
    }
  }

  double cycles() {
    add_misses(target_.caches.l1_bytes, target_.caches.l1_miss, overlapped_[0]);
    add_misses(target_.caches.l2_bytes, target_.caches.l2_miss, overlapped_[1]);
    for (const MissCost& miss : target_.caches.l3_miss) add_misses(target_.caches.l3_bytes, miss, overlapped_[2]);
    for (const Packing& packing : schedule_.packings)
      if (packing.operand != kOut) copying_[packing.operand] += repeats(packing) * packing_cycles(packing);
    // A smooth maximum over arithmetic and each cache's traffic: they overlap worst where they are equal.
    const double tiles = computing_ * crowding();
    const double traffic = total(overlapped_);
    return (traffic > 0 ? std::cbrt(cube(tiles) + traffic) : tiles) + waiting_ + total(copying_);
  }

  void add_causes(Estimate& causes) {
    const double exposed_traffic = cycles() - computing_ * crowding() - waiting_ - total(copying_);
    for (int level = 0; level < std::ssize(overlapped_); ++level) {
      if (overlapped_[level] == 0) continue;
      causes.exposed[kL2Bandwidth + level] = exposed_traffic * overlapped_[level] / total(overlapped_);
      causes.alone[kL2Bandwidth + level] = std::cbrt(overlapped_[level]);
    }
    causes.add(kSetConflicts, computing_ * (crowding() - 1));
    causes.add(kMissLatency, waiting_);
    causes.add(kPacking, total(copying_));
    causes.packing = copying_;
  }

 private:
  struct Depth {
    double visits = 1;
    std::array<Footprint, kRoles.size()> in_place;
    std::array<double, kRoles.size()> elements{};
  };

  double stride_bytes(Role role, int axis) const {
    const auto stride = static_cast<double>(nest_[role].strides[axis]);
    return stride == 0 ? HUGE_VAL : std::abs(stride) * size_of(nest_[role].type);
  }

  // Only the operands that move along the loop's axis have another footprint than outside it.
  void add_depth(const std::vector<int64_t>& sizes, int loop_axis, double trips) {
    Depth& depth = depths_.emplace_back(depths_.empty() ? Depth{} : depths_.back());
    depth.visits *= trips;
    for (const Role role : kRoles) {
      if (!nest_.has(role) || (loop_axis != kNone && !nest_.moves(role, loop_axis))) continue;
      double run = size_of(nest_[role].type);
      double runs = 1;
      double places = 1;  // within a way, at which runs start
      depth.elements[role] = 1;
      for (const int axis : order_[role]) {
        const auto size = static_cast<double>(sizes[axis]);
        const double stride = stride_bytes(role, axis);
        depth.elements[role] *= size;
        if (size == 1) continue;
        if (runs == 1 && stride <= std::max(run, kLine)) {
          run += stride * (size - 1);
          continue;
        }
        runs *= size;
        const int64_t pitch = wrapping_multiply(nest_[role].strides[axis], size_of(nest_[role].type));
        places *= stride == HUGE_VAL ? size : std::min(size, places_in_way(pitch, size, run, target_));
      }
      run = std::max(run + kLinesAtEnds * kLine, kLine);
      const double share_of_sets = std::min(1.0, places * run / way_bytes_);
      const bool is_uneven = runs > kFewRuns && run < way_bytes_ / 4;
      const double spread = runs * run * (is_uneven ? target_.caches.uneven_occupancy : 1);
      // A few runs in one set do no harm until they outnumber its ways.
      depth.in_place[role] = {runs * run, runs, std::max(spread, (runs * run / share_of_sets) - way_bytes_)};
    }
  }

  Footprint buffer(Role role, int depth) const {
    const double bytes = depths_[depth].elements[role] * sum_bytes_;
    return {bytes, 0, bytes};
  }

  double occupied(int depth) const {
    double bytes = 0;
    for (const Role role : kRoles) {
      if (role == kOut && depth > microkernel_depth_) continue;  // it is in registers
      const Packing* packing = schedule_.packing(role);
      if (packing != nullptr) bytes += buffer(role, std::max(depth, packing->depth)).bytes;
      // The source of a packing at this very depth is read once, and need not stay.
      if (packing == nullptr || depth < packing->depth) bytes += depths_[depth].in_place[role].occupied;
    }
    return bytes;
  }

  // Lines that are neighbours make one run only if the loops reach them in turn, among few other runs.
  double runs_as_walked(Role role, int depth) const {
    const Footprint& tile = depths_.back().in_place[role];
    double runs = tile.runs;
    double run = tile.bytes / runs;
    for (int inner = static_cast<int>(schedule_.loops.size()) - 1; inner >= depth; --inner) {
      const Loop& loop = schedule_.loops[inner];
      if (!nest_.moves(role, loop.axis)) continue;
      const double trips = depths_[inner + 1].visits / depths_[inner].visits;
      const double step = stride_bytes(role, loop.axis) * static_cast<double>(loop.step);
      if (const Footprint& all = depths_[inner].in_place[role]; all.bytes <= kPageBytes) {
        // Within a page the order hardly matters.
        runs = all.runs;
        run = all.bytes / runs;
      } else if (runs <= streams_ && step <= run) {
        run += step * (trips - 1);
      } else {
        runs *= trips;
      }
    }
    return runs;
  }

  // Distant lines come fastest from several streams at once, if a tile takes one whole line of each.
  double stream_penalty(Role role) const {
    const Prefetcher& prefetcher = target_.prefetcher;
    const Depth& tile = depths_.back();
    const double runs = tile.in_place[role].runs;
    const double row = tile.elements[role] / runs * size_of(nest_[role].type);
    const double too_few = 1 + prefetcher.idle_stream_penalty * std::max(0.0, streams_ - runs);
    if (2 * runs <= streams_ || row < kLine) return too_few;
    return too_few + prefetcher.long_row_penalty * std::min(row / kLine - 1, kMostPenalizedLines) +
           (std::fmod(row, kLine) != 0 ? prefetcher.partial_line_penalty : 0);
  }

  // A splat input that is read in place uses each line over many steps of K. If its rows fill most ways of one set of
  // L1, their lines are evicted before that.
  double crowding() const {
    double factor = 1;
    for (const Role role : {kA, kB}) {
      const Footprint& tile = depths_.back().in_place[role];
      const bool is_splat =
          schedule_.vector_axis != kNone && nest_.has(role) && !nest_.moves(role, schedule_.vector_axis);
      if (is_splat && schedule_.packing(role) == nullptr)
        factor += target_.caches.crowded_way_penalty *
                  std::clamp(tile.occupied / way_bytes_ - target_.caches.harmless_l1_ways, 0.0, kMostPenalizedWays);
    }
    return factor;
  }

  // How often the loops from `depth` on go over the operand's block.
  double passes(Role role, int depth) const {
    double count = 1;
    for (; depth < microkernel_depth_; ++depth)
      if (!nest_.moves(role, schedule_.loops[depth].axis)) count *= depths_[depth + 1].visits / depths_[depth].visits;
    return count;
  }

  // For an input with no lookahead. From beyond L3, a tile's rows must be many to keep enough lines in flight.
  double waits_in_place(Role input, int64_t cache_bytes, const MissCost& miss, double moving, double waiting) const {
    const Prefetcher& prefetcher = target_.prefetcher;
    if (cache_bytes > target_.caches.l2_bytes) {
      const double lines_in_a_row = moving / miss.cycles_per_line / depths_.back().in_place[input].runs;
      waiting += lines_in_a_row * prefetcher.lone_stream_waits * miss.cycles_per_wait;
    }
    const bool is_prefetched = std::ranges::count(schedule_.prefetches, input, &Prefetch::operand) > 0;
    return is_prefetched ? prefetcher.left_by_prefetch * waiting : waiting;
  }

  void add_misses(int64_t cache_bytes, const MissCost& miss, double& overlapped) {
    const double capacity = miss.usable_share * static_cast<double>(cache_bytes);
    if (occupied(0) <= capacity) return;
    int depth = 0;
    while (depth + 1 < std::ssize(depths_) && occupied(depth + 1) > capacity) ++depth;
    double streaming = 0;
    std::array<double, kRoles.size()> copying{};
    for (const Role role : kRoles) {
      if (!nest_.has(role)) continue;
      const Packing* packing = schedule_.packing(role);
      const int read_at = packing != nullptr ? std::min(depth, packing->depth) : depth;
      const Depth& read = depths_[read_at];
      const double moving = read.visits * read.in_place[role].bytes / kLine * miss.cycles_per_line;
      // A packing copy reads its block in the best order.
      const double runs = packing != nullptr ? read.in_place[role].runs : runs_as_walked(role, read_at);
      const double waits = std::min(read.in_place[role].bytes / kLine, runs * miss.waits_per_run);
      const double waiting = read.visits * waits * miss.cycles_per_wait;
      const double exposed = schedule_.lookahead(role) != nullptr ? miss.left_by_lookahead : 1;
      if (role != kOut) waiting_ += std::sqrt(exposed) * read.visits * runs * miss.cycles_per_run;
      if (role == kOut) {
        streaming += target_.caches.output_traffic * moving;
        waiting_ += target_.caches.output_waits * waiting;
      } else if (packing == nullptr) {
        const double fetching = moving * (cache_bytes > target_.caches.l1_bytes ? stream_penalty(role) : 1);
        // Only the first pass over a block fetches it, so only that pass's arithmetic can hide the fetch.
        const double later = exposed < 1 ? 0 : 1 - 1 / passes(role, depth);
        const double uncovered = later * std::max(0.0, fetching - (1 - later) * computing_);
        streaming += fetching - uncovered;
        waiting_ += uncovered;
        waiting_ +=
            exposed < 1 ? std::sqrt(exposed) * waiting : waits_in_place(role, cache_bytes, miss, moving, waiting);
      } else {
        streaming += (1 - exposed) * moving;
        copying[role] += exposed * repeats(*packing) * (target_.caches.packing_traffic * moving + waiting);
      }
      if (packing == nullptr || depth < packing->depth) continue;
      // A packed block that overflows this cache is written and read in the next.
      const auto buffer_cycles = [&](int at) {
        return depths_[at].visits * buffer(role, at).bytes / kLine * miss.cycles_per_line;
      };
      copying[role] += target_.caches.buffer_write_traffic * buffer_cycles(packing->depth);
      streaming += target_.caches.buffer_read_traffic * buffer_cycles(depth);
    }
    overlapped += cube(streaming);
    if (total(copying) > total(copying_)) copying_ = copying;
  }

  // Each thread repeats a packing that lies outside all loops over the output.
  double repeats(const Packing& packing) const {
    const bool divided = depths_[packing.depth].elements[kOut] < depths_[0].elements[kOut];
    return divided || packing.is_shared || fits_l1(nest_, target_) ? 1 : kUndividedPackings;
  }

  double packing_cycles(const Packing& packing) const {
    const Role role = packing.operand;
    const Depth& depth = depths_[packing.depth];
    const double lanes = static_cast<double>(target_.features.vector_bytes) / sum_bytes_;
    const int axis = schedule_.vector_axis;
    const bool in_lanes = axis != kNone && nest_.moves(role, axis);
    const bool keeps_rows = in_lanes ? nest_[role].strides[axis] == 1 : !packing.panels;
    const bool has_rows = depth.elements[role] >= 2 * depth.in_place[role].runs;
    const Core& core = target_.core;
    const double reordering = in_lanes ? core.packing_transpose_cycles : core.packing_interleave_cycles;
    const double per_vector = !has_rows ? lanes : keeps_rows ? core.packing_copy_cycles : reordering;
    return depth.visits * (core.packing_start_cycles + depth.elements[role] / lanes * per_vector);
  }

  const Nest& nest_;
  const SumSchedule& schedule_;
  const Target& target_;
  double sum_bytes_;
  double way_bytes_ = static_cast<double>(target_.caches.l1_way_bytes);
  double streams_ = streams_per_input(target_);
  std::array<std::vector<int>, kRoles.size()> order_;  // the axes along which each moves, by rising stride
  std::vector<Depth> depths_;
  int microkernel_depth_ = microkernel_depth(nest_, schedule_);
  double computing_;
  std::array<double, 3> overlapped_{};  // from L2, L3 and memory: sums of cubes
  double waiting_ = 0;
  std::array<double, kRoles.size()> copying_{};
};

}  // namespace

double cycles_with_traffic(const Nest& nest, const SumSchedule& schedule, const Target& target, double computing) {
  return TrafficCost(nest, schedule, target, computing).cycles();
}

double estimate_cycles(const Nest& nest, const SumSchedule& schedule, const Target& target) {
  if (schedule.dot) return estimate_dot(nest, schedule, target).cycles();
  return cycles_with_traffic(nest, schedule, target, tile_cycles(nest, schedule, target, fits_l1(nest, target)));
}

Estimate estimate(const Nest& nest, const SumSchedule& schedule, const Target& target) {
  if (schedule.dot) return estimate_dot(nest, schedule, target);
  Estimate tiles;
  tile_cycles(nest, schedule, target, fits_l1(nest, target), &tiles);
  return with_traffic(nest, schedule, target, tiles);
}

Estimate with_traffic(const Nest& nest, const SumSchedule& schedule, const Target& target, Estimate tiles) {
  TrafficCost(nest, schedule, target, tiles.cycles()).add_causes(tiles);
  return tiles;
}

}  // namespace tilery::core
