// Cache traffic by footprints: a loop reuses what its steps share if one step's data fits the cache.
#include <algorithm>
#include <cmath>

#include "compiler/schedule/cost.hpp"
#include "compiler/schedule/loop_rules.hpp"
#include "compiler/schedule/register_tile.hpp"
#include "ir/arithmetic.hpp"

namespace tilery::core {
namespace {

constexpr std::array<Role, 3> kTensors = {kOut, kA, kB};
constexpr double kLine = kCacheLine;
// Addresses this far apart share a set of the first cache, and lie in different pages.
constexpr int64_t kWayBytes = 4096;

// What it costs to miss a cache.
struct Miss {
  double capacity;
  double cycles_per_line;  // bandwidth, which overlaps with arithmetic
  double cycles_per_run;   // the wait before the hardware prefetches a run of lines
};

struct Footprint {
  double bytes = 0;     // in whole lines
  double runs = 0;      // of neighbouring lines
  double occupied = 0;  // more than `bytes` where the runs crowd into few sets
};

class TrafficCost {
 public:
  TrafficCost(const Nest& nest, const Schedule& schedule, const Target& target)
      : nest_(nest), schedule_(schedule), target_(target), sum_bytes_(size_of(sum_type(nest[kOut].type))) {
    for (const Role role : kTensors) {
      for (int axis = 0; axis < nest.rank(); ++axis)
        if (nest.moves(role, axis)) order_[role].push_back(axis);
      std::ranges::sort(order_[role], {}, [&](int axis) { return stride_bytes(role, axis); });
    }
    std::vector<int64_t> sizes = nest.extents;
    depths_.reserve(schedule.loops.size() + 1);
    add_depth(sizes, 1);
    for (const Loop& loop : schedule.loops) {
      const int64_t extent = nest.extents[loop.axis];
      const int64_t size = std::min(loop.step, sizes[loop.axis]);
      const double trips =
          static_cast<double>(ceil_div(extent, size)) / static_cast<double>(ceil_div(extent, sizes[loop.axis]));
      sizes[loop.axis] = size;
      add_depth(sizes, depths_.back().visits * trips);
    }
  }

  double cycles() {
    add_misses({0.9 * static_cast<double>(target_.l1_bytes), 2, 0.5});
    add_misses({0.8 * static_cast<double>(target_.l2_bytes), 1.5, 4});
    add_misses({0.5 * static_cast<double>(target_.l3_bytes), 6, 25});
    for (const Stage& stage : schedule_.stages)
      if (stage.operand != kOut) serial_ += copy_cycles(stage);
    // A smooth maximum: the overlap is worst where the two are equal.
    const double computing = tile_cycles(nest_, schedule_, target_);
    return std::cbrt(computing * computing * computing + overlapped_ * overlapped_ * overlapped_) + serial_;
  }

 private:
  struct Depth {
    double visits = 1;
    std::array<Footprint, kTensors.size()> in_place;
    std::array<double, kTensors.size()> elements{};
  };

  double stride_bytes(Role role, int axis) const {
    const auto stride = static_cast<double>(nest_[role].strides[axis]);
    return stride == 0 ? HUGE_VAL : std::abs(stride) * size_of(nest_[role].type);
  }

  void add_depth(const std::vector<int64_t>& sizes, double visits) {
    Depth& depth = depths_.emplace_back(Depth{.visits = visits});
    for (const Role role : kTensors) {
      if (!nest_.has(role)) continue;
      double run = size_of(nest_[role].type);
      double runs = 1;
      int64_t spacing = kWayBytes;  // the largest power of 2 that divides every distance between runs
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
        const uint64_t bits = static_cast<uint64_t>(nest_[role].strides[axis]) * size_of(nest_[role].type) | spacing;
        spacing = stride == HUGE_VAL ? 1 : static_cast<int64_t>(bits & -bits);
      }
      // Runs start anywhere in a line.
      run = std::max(run + kLine / 4, kLine);
      depth.in_place[role] = {runs * run, runs, runs * std::max(run, runs > 1 ? static_cast<double>(spacing) : 0)};
    }
  }

  Footprint buffer(Role role, int depth) const {
    const double bytes = depths_[depth].elements[role] * sum_bytes_;
    return {bytes, 0, bytes};
  }

  double occupied(int depth) const {
    double bytes = 0;
    for (const Role role : kTensors) {
      const Stage* stage = schedule_.stage(role);
      if (stage != nullptr) bytes += buffer(role, std::max(depth, stage->depth)).bytes;
      // What is copied at this very depth only passes through.
      if (stage == nullptr || depth < stage->depth) bytes += depths_[depth].in_place[role].occupied;
    }
    return bytes;
  }

  void add_misses(const Miss& miss) {
    if (occupied(0) <= miss.capacity) return;
    int depth = 0;
    while (depth + 2 < std::ssize(depths_) && occupied(depth + 1) > miss.capacity) ++depth;
    for (const Role role : kTensors) {
      const Stage* stage = schedule_.stage(role);
      const int read_at = stage != nullptr ? std::min(depth, stage->depth) : depth;
      const Depth& read = depths_[read_at];
      const double moving = read.visits * read.in_place[role].bytes / kLine * miss.cycles_per_line;
      const double waiting = read.visits * read.in_place[role].runs * miss.cycles_per_run;
      if (stage != nullptr && role != kOut) {
        serial_ += 0.7 * moving + 0.5 * waiting;
      } else {
        // The output's lines come in, and go out again.
        overlapped_ += role == kOut && !schedule_.streaming ? 1.7 * moving : moving;
        serial_ += waiting;
      }
      if (stage != nullptr && depth >= stage->depth)
        overlapped_ += depths_[depth].visits * buffer(role, depth).bytes / kLine * miss.cycles_per_line;
    }
  }

  double copy_cycles(const Stage& stage) const {
    const Role role = stage.operand;
    const Depth& depth = depths_[stage.depth];
    const double lanes = static_cast<double>(target_.vector_bytes) / sum_bytes_;
    const int axis = schedule_.vector_axis;
    const bool in_lanes = axis != kNone && nest_.moves(role, axis);
    const bool keeps_rows = in_lanes ? nest_[role].strides[axis] == 1 : !stage.panels;
    const bool has_rows = !order_[role].empty() && nest_[role].strides[order_[role].front()] == 1;
    const double per_vector = !has_rows ? lanes : keeps_rows ? 1 : 2;
    // The first loads wait for the copy's stores.
    constexpr double kStartCycles = 12;
    return depth.visits * (kStartCycles + depth.elements[role] / lanes * per_vector);
  }

  const Nest& nest_;
  const Schedule& schedule_;
  const Target& target_;
  double sum_bytes_;
  std::array<std::vector<int>, kTensors.size()> order_;  // the axes along which each moves, by rising stride
  std::vector<Depth> depths_;
  double overlapped_ = 0;
  double serial_ = 0;
};

}  // namespace

double estimate_cycles(const Nest& nest, const Schedule& schedule, const Target& target) {
  return TrafficCost(nest, schedule, target).cycles();
}

}  // namespace tilery::core
