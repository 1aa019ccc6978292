#include "compiler/schedule/sum/threads.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "compiler/analysis/long_sum.hpp"
#include "compiler/analysis/loops.hpp"
#include "compiler/schedule/division.hpp"
#include "compiler/schedule/sum/cost.hpp"
#include "compiler/schedule/sum/prefetching.hpp"
#include "compiler/schedule/tasks.hpp"
#include "compiler/schedule/validate.hpp"
#include "support/arithmetic.hpp"

namespace tilery::core {
namespace {

// The search stops at this efficiency, and a change must gain this much: the model can tell no more.
constexpr double kGoodEfficiency = 0.92;
constexpr double kLeastGain = 1.02;

SumSchedule with_tasks(const Nest& nest, const SumSchedule& schedule, double cycles, const Target& target,
                       int threads) {
  SumSchedule divided = schedule;
  const int added = divide_into_tasks(nest, divided, microkernel_depth(nest, divided), cycles, threads);
  if (added != kNone) divided.for_each_depth([&](int& depth) { depth += depth > added ? 1 : 0; });
  return error_outside_copies(nest, divided, target).empty() ? divided : schedule;
}

class ThreadFitter {
 public:
  ThreadFitter(const Nest& nest, const SumSchedule& schedule, double cycles, const Target& target, int threads)
      : nest_(nest), original_(schedule), target_(target), threads_(threads), cycles_(cycles), best_(schedule) {
    offer(schedule);
  }

  SumSchedule fit() {
    resize_blocks();
    if (is_good()) return best_;
    for (const SumSchedule& base : {best_, original_})
      for (int changes = 1; changes < kChanges * kChanges; ++changes) {
        SumSchedule changed = base;
        if (change_packing(changed, kA, changes % kChanges) && change_packing(changed, kB, changes / kChanges))
          offer(std::move(changed));
      }
    resize_blocks();
    // The rungs of another tile would add in another order.
    if (!is_good() && !nest_.has_names()) shrink_tile();
    return best_;
  }

 private:
  enum Change : uint8_t { kKeep, kShare, kDrop, kChanges };

  bool is_good() const {
    const int useful = std::min(threads_, useful_threads({kAllTasks, cycles_}));
    return cycles_ >= kGoodEfficiency * useful * busiest_;
  }

  // Returns whether there was such a packing to change.
  bool change_packing(SumSchedule& schedule, Role input, int change) const {
    const auto packing = std::ranges::find(schedule.packings, input, &Packing::operand);
    if (change == kKeep || packing == schedule.packings.end()) return change == kKeep;
    if (change == kShare) *packing = {.operand = input, .panels = packing->panels, .is_shared = true};
    if (change == kDrop) schedule.packings.erase(packing);
    return true;
  }

  // Tries 2, 3, 4, 6, 8 and so on blocks along each axis of the output.
  void resize_blocks() {
    for (int axis = 0; axis < nest_.rank(); ++axis) {
      if (nest_.is_reduction(axis) || axis == nest_.indirect_axis || nest_.is_named(axis)) continue;
      const SumSchedule base = best_;
      const int64_t tile = base.tile_count(axis);
      int64_t last_step = 0;
      for (int blocks = 2; blocks <= 2 * threads_ && !is_good();
           blocks += static_cast<int>(std::bit_floor(static_cast<unsigned>(blocks))) / 2) {
        const int64_t step = round_up(ceil_div(nest_.extents[axis], blocks), tile);
        if (std::exchange(last_step, step) != step && step < nest_.extents[axis]) offer(with_block(base, axis, step));
      }
    }
  }

  // Where there are only a few tiles for each thread, smaller ones may divide more evenly.
  void shrink_tile() {
    const SumSchedule base = best_;
    for (size_t side = 0; side < base.tile.size(); ++side) {
      const auto [axis, count, balanced, exact] = base.tile[side];
      if (nest_.is_reduction(axis) || base.is_row_axis(axis) || last_loop(base, axis) == kNone) continue;
      const int64_t unit = axis == base.vector_axis ? steps_in_vector(nest_, base, target_) : 1;
      for (int64_t smaller = (count - 1) / unit * unit; smaller > 0 && 3 * smaller >= count; smaller -= unit) {
        SumSchedule changed = base;
        changed.tile[side].count = smaller;
        for (Loop& loop : changed.loops)
          if (loop.axis == axis) loop.step = loop.step == count ? smaller : round_up(loop.step, smaller);
        offer(std::move(changed));
      }
    }
  }

  // The axis's blocks become the outermost loop, unless it has blocks already.
  static SumSchedule with_block(SumSchedule schedule, int axis, int64_t step) {
    const auto erase = [&](int depth) {
      schedule.loops.erase(schedule.loops.begin() + depth);
      schedule.for_each_depth([&](int& each) { each -= each > depth ? 1 : 0; });
    };
    const auto first = static_cast<int>(std::ranges::find(schedule.loops, axis, &Loop::axis) - schedule.loops.begin());
    if (first < last_loop(schedule, axis)) {
      schedule.loops[first].step = step;
    } else {
      schedule.loops.insert(schedule.loops.begin(), {axis, step});
      schedule.for_each_depth([](int& depth) { ++depth; });
    }
    if (step == schedule.tile_count(axis)) erase(last_loop(schedule, axis));
    for (TileSide& side : schedule.tile) side.balanced &= side.axis != axis;
    return schedule;
  }

  // Packing inside a loop over K ends the microkernel there, so moving it could change the order of the additions.
  bool adds_as_the_original(const SumSchedule& schedule) const {
    const auto summing_loops = [&](const SumSchedule& each) {
      return std::ssize(each.loops) - microkernel_depth(nest_, each);
    };
    return summing_loops(schedule) == summing_loops(original_);
  }

  void offer(SumSchedule schedule) {
    if (schedule != original_) {
      schedule.lookaheads.clear();
      if (!error_outside_copies(nest_, schedule, target_).empty() || !adds_as_the_original(schedule)) return;
      add_lookaheads(nest_, schedule, target_);
      set_prefetches(nest_, schedule, target_);
    }
    const Estimate alone = estimate(nest_, schedule, target_);
    const double busiest =
        division_of(nest_, with_tasks(nest_, schedule, cycles_, target_, threads_), alone, threads_).cycles;
    if (busiest * kLeastGain >= busiest_) return;
    busiest_ = busiest;
    best_ = std::move(schedule);
  }

  const Nest& nest_;
  const SumSchedule& original_;
  const Target& target_;
  int threads_;
  double cycles_;
  SumSchedule best_;
  double busiest_ = HUGE_VAL;  // the cycles of the thread that has most to do
};

}  // namespace

SumSchedule for_threads(const Nest& nest, const SumSchedule& schedule, double cycles, const Target& target,
                        int threads) {
  const bool is_shared =
      threads > 1 && cycles >= 2 * kLeastCyclesPerThread && nest.count_argument == kNone && !schedule.dot;
  return with_tasks(nest, is_shared ? ThreadFitter(nest, schedule, cycles, target, threads).fit() : schedule, cycles,
                    target, threads);
}

}  // namespace tilery::core
