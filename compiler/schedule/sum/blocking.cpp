#include "compiler/schedule/sum/blocking.hpp"

#include <algorithm>
#include <cmath>

#include "compiler/analysis/cache_sets.hpp"
#include "compiler/analysis/long_sum.hpp"
#include "compiler/analysis/loops.hpp"
#include "compiler/analysis/register_tile.hpp"
#include "compiler/schedule/prefetch.hpp"
#include "compiler/schedule/sum/prefetching.hpp"
#include "support/arithmetic.hpp"

namespace tilery::core {
namespace {

// The depths KC that are tried, as shares of L1. The micro-panels of A and B hold about 8, 20 or 32 elements for each
// step of K, and a KC at which they fill L1 makes adding the partial sums cheapest.
constexpr double kDeepShare = 1.0 / 8;
constexpr double kMiddleShare = 1.0 / 20;
constexpr double kShallowShare = 1.0 / 32;
// For an input that is read only once: a shallow block is wide, so its rows are long and a lookahead has room in L2.
constexpr double kReadOnceShare = 1.0 / 96;
// A packed block of the streamed input lies in L3, and may be this many times as large as the resident block in L2.
constexpr double kStreamedBlocks = 12;

class Blocker {
 public:
  Blocker(const Nest& nest, const AxisGroups& groups, const SumSchedule& tiled, const Target& target,
          FunctionRef<void(const SumSchedule&)> offer)
      : nest_(nest),
        groups_(groups),
        tiled_(tiled),
        target_(target),
        offer_(offer),
        element_bytes_(size_of(nest.sum_type)) {
    for (int axis = 0; axis < nest.rank(); ++axis) most_.push_back(nest.most(axis));
  }

  void offer_all() {
    const double l1 = static_cast<double>(target_.caches.l1_bytes) / element_bytes_;
    const double block = target_.caches.l2_block_share * static_cast<double>(target_.caches.l2_bytes) / element_bytes_;
    const double depth = deepest_block();
    const double largest_input =
        product(groups_.reductions, nest_.extents) *
        std::max(product(groups_.own[kA], nest_.extents), product(groups_.own[kB], nest_.extents));
    for (const Role resident : {kB, kA}) {
      const Role streamed = resident == kA ? kB : kA;
      offer_blocks(resident, depth, block);
      if (largest_input <= l1 / 2) continue;
      for (const double limit : {kDeepShare * l1, kMiddleShare * l1, kShallowShare * l1})
        if (depth > limit) offer_blocks(resident, limit, block);
      if (tiled_.packing(streamed) != nullptr)
        offer_blocks(resident, std::min(depth, kMiddleShare * l1), block, kStreamedBlocks * block);
      if (depth <= kShallowShare * l1) offer_blocks(resident, depth, l1 / 2);
      if (tiled_.packing(resident) != nullptr) offer_blocks(resident, std::min(depth, kReadOnceShare * l1), block / 2);
      // An input that is read in place and in lanes goes fastest as a few long rows at a time.
      const int axis = tiled_.vector_axis;
      if (axis != kNone && !nest_.is_reduction(axis) && nest_.moves(streamed, axis) &&
          tiled_.packing(streamed) == nullptr) {
        if (const int rows = long_rows(streamed); depth > rows) offer_blocks(resident, rows, block);
        // L2 serves more rows than that at once.
        if (depth > 4 * streams_ && largest_input <= block) offer_blocks(resident, 4 * streams_, block);
      }
    }
    if (groups_.own[kA].size() + groups_.own[kB].size() + groups_.batch.size() > 2) offer_output_order();
  }

 private:
  static double product(const std::vector<int>& axes, const std::vector<int64_t>& sizes) {
    double result = 1;
    for (const int axis : axes) result *= static_cast<double>(sizes[axis]);
    return result;
  }

  // All of K, unless its bound lies far beyond what is typical: the model could not tell what such blocks cost.
  double deepest_block() const {
    const double typical = product(groups_.reductions, nest_.extents);
    const double most = product(groups_.reductions, most_);
    return most <= 4 * typical || typical > kLongestChain ? most : 2 * typical;
  }

  // A KC x NC block of the resident input stays in cache, and the other input is streamed past it, MR rows at a time.
  // `depth` is KC, and `capacity` is KC x NC. The loops, outermost first:
  //   batch, NC blocks, KC blocks, [pack resident], MR tiles, [pack streamed], NR tiles, K
  // With a capacity MC x KC for the streamed input, that is packed once for all resident blocks:
  //   batch, MC blocks, KC blocks, [pack streamed], NC blocks, [pack resident], MR tiles, NR tiles, K
  void offer_blocks(Role resident, double depth, double capacity, double streamed_capacity = 0) {
    const Role streamed = resident == kA ? kB : kA;
    start();
    grow(groups_.reductions, depth);
    if (depth <= streams_ && depth < product(groups_.reductions, most_)) unroll_block(static_cast<int64_t>(depth));
    depth = product(groups_.reductions, block_);
    grow(groups_.own[resident], capacity / depth);
    if (streamed_capacity > 0) grow(groups_.own[streamed], streamed_capacity / depth);

    std::array<int, kRoles.size()> packing_depths{};
    add_tile_loops(groups_.batch);
    add_block_loops(groups_.own[streamed_capacity > 0 ? streamed : resident]);
    packing_depths[kOut] = loop_count();
    add_block_loops(groups_.reductions);
    packing_depths[streamed] = loop_count();
    if (streamed_capacity > 0) add_block_loops(groups_.own[resident]);
    packing_depths[resident] = loop_count();
    add_tile_loops(groups_.own[streamed], streamed);
    if (streamed_capacity == 0) packing_depths[streamed] = loop_count();
    add_tile_loops(groups_.own[resident]);
    add_reduction_loops();

    for (Packing& packing : schedule_.packings) packing.depth = packing_depths[packing.operand];
    finish(packing_depths[kOut]);
  }

  // Where the output dwarfs the inputs, it is best written from end to end.
  void offer_output_order() {
    start();
    schedule_.loops = tiled_.loops;
    for (Packing& packing : schedule_.packings) {
      while (packing.depth < loop_count() &&
             !fits(packing.operand, packing.depth, static_cast<double>(target_.caches.l2_bytes) / element_bytes_))
        ++packing.depth;
      while (packing.depth < loop_count() && !nest_.is_reduction(schedule_.loops[packing.depth].axis) &&
             nest_.moves(packing.operand, schedule_.loops[packing.depth].axis) &&
             !is_contiguous(packing.operand, schedule_.loops[packing.depth].axis))
        ++packing.depth;
    }
    finish(0);
  }

  // A block of only a few steps of K is unrolled whole: a loop of two or three steps costs more than it saves.
  void unroll_block(int64_t steps) {
    for (TileSide& side : schedule_.tile)
      if (nest_.is_reduction(side.axis)) side.count = block_[side.axis] = std::min(most_[side.axis], steps);
  }

  double places_in_way(Role role, int axis, double rows) const {
    return core::places_in_way(wrapping_multiply(nest_[role].strides[axis], size_of(nest_[role].type)), rows,
                               kCacheLine, target_);
  }

  // How many rows of an input to read at once. If they all fall into one set of L1, they must leave ways for the rest.
  int long_rows(Role input) const {
    constexpr int64_t kWaysLeft = 2;
    if (groups_.reductions.empty() || places_in_way(input, groups_.reductions.front(), streams_) >= 2) return streams_;
    return static_cast<int>(
        std::clamp<int64_t>(target_.caches.l1_bytes / target_.caches.l1_way_bytes - kWaysLeft, streams_ / 2, streams_));
  }

  // Short blocks of K come back to the output all the time. If its rows share sets of L1 with each other, and so most
  // likely with the input's too, they are evicted in between; packed, they lie apart.
  bool partial_sums_crowd() const {
    return product(groups_.reductions, block_) <= 4 * streams_ &&
           std::ranges::any_of(schedule_.tile, [&](const TileSide& side) {
             return side.axis != schedule_.vector_axis && !nest_.is_reduction(side.axis) &&
                    places_in_way(kOut, side.axis, streams_) <= 2;
           });
  }

  bool fits(Role role, int depth, double capacity) const {
    return most_block_elements(nest_, schedule_, role, depth) <= capacity;
  }
  bool is_contiguous(Role role, int axis) const { return nest_.has(role) && std::abs(nest_[role].strides[axis]) == 1; }
  int loop_count() const { return static_cast<int>(schedule_.loops.size()); }

  void start() {
    schedule_ = tiled_;
    schedule_.loops.clear();
    block_ = most_;
  }

  void finish(int outside_reduction) {
    const int indirect = nest_.indirect_axis;
    for (Packing& packing : schedule_.packings)
      if (indirect != kNone && nest_.moves(packing.operand, indirect))
        packing.depth = std::max(packing.depth, last_loop(schedule_, indirect) + 1);
    if (!nest_.named_extents.empty()) move_ladders_inward();
    if (partial_sum_loop(nest_, schedule_) != kNone && (!nest_.output_can_hold_partial_sums() || partial_sums_crowd()))
      schedule_.packings.push_back({kOut, outside_reduction, true});
    add_lookaheads(nest_, schedule_, target_);
    set_prefetches(nest_, schedule_, target_);
    offer_(schedule_);
  }

  // A ladder would repeat the code of each packing inside it. So its loop walks blocks of one tile, and the ladder
  // follows the last packing.
  void move_ladders_inward() {
    int deepest = 0;
    for (const Packing& packing : schedule_.packings) deepest = std::max(deepest, packing.depth);
    for (const TileSide& side : schedule_.tile)
      if (nest_.is_named(side.axis) && side.count > 1 && last_loop(schedule_, side.axis) < deepest)
        schedule_.loops.insert(schedule_.loops.begin() + deepest, {side.axis, side.count});
  }

  // Sizes a block of at most `budget` elements over the axes. Axes that are contiguous in some operand grow first,
  // and together, so that each operand is read in whole lines.
  void grow(const std::vector<int>& axes, double budget) {
    if (product(axes, most_) <= budget) return;
    for (const int axis : axes) block_[axis] = tiled_.tile_count(axis);
    const auto widen = [&](int axis, double factor) {
      const int64_t tile = tiled_.tile_count(axis);
      const double room = std::min(factor, budget / product(axes, block_));
      const double wanted = std::min(static_cast<double>(block_[axis]) * room, static_cast<double>(most_[axis]));
      const auto size = static_cast<int64_t>(wanted);
      const int64_t before = block_[axis];
      block_[axis] = std::max(before, size == most_[axis] ? size : size / tile * tile);
      return block_[axis] > before;
    };
    for (bool grew = true; grew;) {
      int smallest = kNone;
      for (const int axis : axes)
        if ((is_contiguous(kOut, axis) || is_contiguous(kA, axis) || is_contiguous(kB, axis)) &&
            block_[axis] < most_[axis] && (smallest == kNone || block_[axis] < block_[smallest]))
          smallest = axis;
      grew = smallest != kNone && widen(smallest, 2);
    }
    for (const int axis : axes)
      if (axis != nest_.indirect_axis) widen(axis, HUGE_VAL);
    for (const int axis : axes) block_[axis] = even_block(axis, block_[axis]);
  }

  // Threads get equal numbers of tasks, so a last block that is much shorter would leave one idle.
  int64_t even_block(int axis, int64_t most) const {
    if (nest_.is_named(axis)) return std::min(most, most_[axis]);
    const int64_t extent = nest_.extents[axis];
    const int64_t tile = tiled_.tile_count(axis);
    const int64_t largest = std::min(extent, round_up(ceil_div(extent, ceil_div(extent, most)), tile));
    if (nest_.is_reduction(axis) || largest == extent) return largest;
    constexpr int kTries = 4;
    for (int64_t size = largest; 2 * size > largest && size > largest - kTries * tile; size -= tile)
      if (round_up(extent, size) - extent <= extent / 16) return size;
    return largest;
  }

  void add_block_loops(const std::vector<int>& axes) {
    for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
      if (block_[*axis] >= most_[*axis] && !(*axis == nest_.indirect_axis && !tiled_.packings.empty())) continue;
      if (*axis == nest_.indirect_axis) block_[*axis] = 1;
      schedule_.loops.push_back({*axis, block_[*axis]});
      for (TileSide& side : schedule_.tile) side.balanced &= side.axis != *axis || block_[*axis] == side.count;
    }
  }

  bool needs_tile_loop(int axis) const {
    return block_[axis] > schedule_.tile_count(axis) || (nest_.varies(axis) && last_loop(schedule_, axis) == kNone);
  }

  // In the output's order; but a streamed input that is read in place wants its contiguous axis innermost.
  void add_tile_loops(const std::vector<int>& axes, Role streamed = kOut) {
    for (const bool contiguous : {false, true})
      for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis)
        if (needs_tile_loop(*axis) && is_contiguous(streamed, *axis) == contiguous)
          schedule_.loops.push_back({*axis, tiled_.tile_count(*axis)});
  }

  void add_reduction_loops() {
    for (const Loop& loop : tiled_.loops)
      if (nest_.is_reduction(loop.axis) && (needs_tile_loop(loop.axis) || nest_.is_named(loop.axis)))
        schedule_.loops.push_back({loop.axis, schedule_.tile_count(loop.axis)});
  }

  const Nest& nest_;
  const AxisGroups& groups_;
  const SumSchedule& tiled_;
  const Target& target_;
  FunctionRef<void(const SumSchedule&)> offer_;
  double element_bytes_;
  int streams_ = streams_per_input(target_);
  std::vector<int64_t> most_;  // of each axis
  // The arrangement in hand, and its block's size along each axis.
  SumSchedule schedule_;
  std::vector<int64_t> block_;
};

}  // namespace

void for_each_blocking(const Nest& nest, const AxisGroups& groups, const SumSchedule& tiled, const Target& target,
                       FunctionRef<void(const SumSchedule&)> offer) {
  Blocker(nest, groups, tiled, target, offer).offer_all();
}

}  // namespace tilery::core
