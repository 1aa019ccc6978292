#include "compiler/schedule/tasks.hpp"

#include <algorithm>
#include <bit>

#include "compiler/analysis/loops.hpp"

namespace tilery::core {
namespace {

// With so many for each thread, one more or less hardly matters.
constexpr double kTasksPerThread = 16;
// A kernel may run on more threads than it was compiled for.
constexpr int kLeastThreads = 4;
// With fewer, a loop is made parallel even if its steps are small.
constexpr int64_t kFewTasks = 8;
// A task's range check should vanish beside its work.
constexpr double kLeastTaskCycles = 600;

}  // namespace

// A range of tasks runs as the serial loops would, so nothing is lost on one thread.
int divide_into_tasks(const Nest& nest, Schedule& schedule, int loops, double cycles, int threads) {
  const bool counted = nest.count_argument != kNone && !nest.is_reduction(nest.indirect_axis);
  if (cycles * growth_to_bounds(nest) < kLeastCyclesPerThread && !counted) return kNone;
  double tasks = 1;
  for (int depth = 0; depth < loops && tasks < kTasksPerThread * std::max(threads, kLeastThreads); ++depth) {
    Loop& loop = schedule.loops[depth];
    const int64_t trips = trip_count(nest, schedule, depth);
    cycles /= static_cast<double>(trips);
    if (nest.is_reduction(loop.axis)) continue;
    if (cycles >= kLeastTaskCycles) {
      loop.parallel = true;
      tasks *= static_cast<double>(trips);
      continue;
    }
    const auto steps = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(kLeastTaskCycles / cycles) + 1));
    const TileSide* side = schedule.side(loop.axis);
    const bool can_group =
        largest_block(nest, schedule, loop.axis, depth) == nest.most(loop.axis) && (side == nullptr || !side->balanced);
    if (can_group && (most_trips(nest, schedule, depth) >= kFewTasks * steps || nest.is_counted(loop.axis))) {
      schedule.loops.insert(schedule.loops.begin() + depth, {loop.axis, loop.step * steps, true});
      return depth;
    }
    loop.parallel = tasks < static_cast<double>(kFewTasks * threads);
    break;
  }
  return kNone;
}

}  // namespace tilery::core
