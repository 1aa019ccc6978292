#include "compiler/schedule/copy.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>

#include "compiler/schedule/copy_shape.hpp"
#include "compiler/schedule/loop_rules.hpp"
#include "ir/arithmetic.hpp"

namespace tilery::core {
namespace {

constexpr double kTaskBytes = 32 << 10;
constexpr double kEnoughTasks = 32;
constexpr int64_t kLongestRun = 1 << 16;

// The free choices in a nest's schedule. All sizes are in bytes.
struct Recipe {
  int64_t tile_row = kCacheLine;     // what a transposing tile writes in one piece
  int64_t tile_column = kCacheLine;  // and reads
  int64_t in_run = 0;                // what a block reads in one piece, if the strides allow
  int64_t out_run = 0;               // and writes
  bool blocks_by_input = false;      // the order of the blocks, or else the output's
  bool tiles_by_input = false;       // and of the tiles in one
  int64_t in_ahead = 0;              // steps of a loop by which prefetches run ahead
  int64_t out_ahead = 0;
  bool streams = false;
  bool compact = false;
};

class Planner {
 public:
  Planner(const Nest& nest, const Target& target) : nest_(nest), target_(target), shape_(copy_shape(nest, target)) {}

  const CopyShape& shape() const { return shape_; }

  Schedule plan(const Recipe& recipe) {
    schedule_ = {.tail = Tail::overlap};
    choose_tile(recipe);
    choose_loops(recipe);
    schedule_.streaming = recipe.streams;
    if (recipe.streams && streams_of(nest_, schedule_, target_) == Streams::none) schedule_.streaming = false;
    return std::move(schedule_);
  }

 private:
  int64_t extent(int axis) const { return nest_.extents[axis]; }
  bool can_tile(int axis) const { return axis != nest_.indirect_axis || can_tile_addresses(nest_); }

  // Each input of a run lies far from the others.
  int64_t distance(Role role, int axis) const {
    return axis == nest_.indirect_axis && nest_[role].indirect() ? INT64_MAX : std::abs(nest_[role].strides[axis]);
  }

  std::vector<int> outermost_first(Role role) const {
    std::vector<int> axes(nest_.rank());
    for (int axis = 0; axis < nest_.rank(); ++axis) axes[axis] = axis;
    std::ranges::sort(axes, {}, [&](int axis) { return std::pair(-distance(role, axis), axis); });
    return axes;
  }

  // An axis that is only a little longer is taken whole, which spares a loop and a variant of the tile.
  int64_t add_side(int axis, int64_t count, int64_t whole_up_to) {
    if (extent(axis) <= std::max(count, whole_up_to)) count = extent(axis);
    schedule_.tile.insert(schedule_.tile.begin(), {axis, count});
    return count;
  }

  void choose_tile(const Recipe& recipe) {
    if (shape_.unit != kNone) add_side(shape_.unit, extent(shape_.unit), 0);
    schedule_.vector_axis = shape_.unit != kNone ? shape_.unit : shape_.row;
    const int64_t lanes = shape_.lanes;
    int64_t moves = 1;
    if (shape_.row != kNone && shape_.column != kNone &&
        (nest_.moves(kA, shape_.row) || extent(shape_.row) < shape_.group)) {
      moves = choose_transposing_tile(recipe);
    } else if (shape_.dense && !recipe.compact && nest_[kA].type == nest_[kOut].type &&
               extent(shape_.row) * shape_.out_size >= (recipe.streams ? kShortestStreamedRun : 1024) &&
               extent(shape_.row) > kMostUnrolledVectors * lanes) {
      moves = add_side(shape_.row, kLongestRun / 2, kLongestRun);
    } else if (shape_.dense) {
      moves = ceil_div(add_side(shape_.row, 4 * lanes, (recipe.compact ? 8 : kMostUnrolledVectors) * lanes), lanes);
    } else if (shape_.row != kNone) {
      moves = add_side(shape_.row, 2 * lanes, 0);
    }
    // A small tile takes in the output's next axes, so that the loops around it cost little.
    constexpr int64_t kFewMoves = 4;
    if (moves >= kFewMoves) return;
    const std::vector<int> axes = outermost_first(kOut);
    for (auto axis = axes.rbegin(); axis != axes.rend() && moves < kFewMoves; ++axis)
      if (schedule_.side(*axis) == nullptr && can_tile(*axis))
        moves *= add_side(*axis, ceil_div(kFewMoves, moves), 2 * kFewMoves / moves);
  }

  int64_t choose_transposing_tile(const Recipe& recipe) {
    const int64_t lanes = shape_.lanes;
    const int64_t most_vectors = recipe.compact ? 16 : 32;
    int64_t rows = std::max(recipe.tile_row / shape_.out_size, lanes);
    int64_t columns = std::max<int64_t>(recipe.tile_column / shape_.in_size, shape_.group);
    // A short row is taken whole and interleaved, which fills vectors along the column.
    if (extent(shape_.row) < (recipe.streams ? rows : std::max(rows, 2 * lanes) + lanes / 2)) rows = extent(shape_.row);
    if (rows < lanes) columns = std::max(columns, lanes);
    const int64_t least_columns = rows < lanes ? lanes : shape_.group;
    // Each shuffle of narrow elements moves less, so their code is longer.
    const int64_t budget = most_vectors * lanes / (shape_.group > 8 ? 2 : 1);
    while (rows * std::min(columns, extent(shape_.column)) > budget && columns > least_columns) columns /= 2;
    add_side(shape_.row, rows, 0);
    columns = add_side(shape_.column, columns, std::min(2 * columns - 1, budget * 3 / 2 / rows));
    return ceil_div(rows * columns, shape_.group);
  }

  // Widens the block along an operand's innermost axes until it holds `bytes` of them.
  void grow(std::vector<int64_t>& block, Role role, int64_t bytes) const {
    int64_t wanted = bytes / size_of(nest_[role].type);
    const std::vector<int> axes = outermost_first(role);
    for (auto axis = axes.rbegin(); axis != axes.rend() && wanted > 1; ++axis) {
      const int64_t whole = extent(*axis);
      if (distance(role, *axis) == INT64_MAX) return;
      if (whole / 3 * 2 > wanted) {
        const int64_t even = ceil_div(whole, ceil_div(whole, wanted));
        block[*axis] = std::max(block[*axis], round_up(even, schedule_.tile_count(*axis)));
        return;
      }
      block[*axis] = round_up(whole, schedule_.tile_count(*axis));
      if (distance(role, *axis) != 0) wanted = (wanted + whole / 2) / whole;
    }
  }

  void choose_loops(const Recipe& recipe) {
    std::vector<int64_t> block(nest_.rank());
    for (int axis = 0; axis < nest_.rank(); ++axis) block[axis] = schedule_.tile_count(axis);
    grow(block, kA, recipe.in_run);
    grow(block, kOut, recipe.out_run);
    std::vector<Loop>& loops = schedule_.loops;
    for (const int axis : outermost_first(recipe.blocks_by_input ? kA : kOut))
      if (block[axis] < extent(axis) || nest_.is_counted(axis)) loops.push_back({axis, block[axis]});
    if (recipe.in_run + recipe.out_run > 0) {
      for (const int axis : outermost_first(recipe.tiles_by_input ? kA : kOut)) {
        const int64_t count = schedule_.tile_count(axis);
        if (count == block[axis]) continue;
        if (!loops.empty() && loops.back().axis == axis) loops.pop_back();
        loops.push_back({axis, count});
      }
    }
    add_prefetch(kA, recipe.in_ahead);
    add_prefetch(kOut, recipe.out_ahead);
  }

  // Asks for what the tile will touch about `tiles` tiles later.
  void add_prefetch(Role role, int64_t tiles) {
    if (tiles == 0 || (shape_.dense && schedule_.tile_count(shape_.row) > kMostUnrolledVectors * shape_.lanes)) return;
    int64_t inside = 1;
    for (int depth = static_cast<int>(schedule_.loops.size()) - 1; depth >= 0; --depth) {
      const Loop& loop = schedule_.loops[depth];
      const int64_t steps = ceil_div(tiles, inside);
      const int64_t trips = trip_count(nest_, schedule_, depth);
      if (trips >= 4 * steps || depth == 0) {
        if (nest_[role].strides[loop.axis] != 0) schedule_.prefetches.push_back({role, loop.axis, steps * loop.step});
        return;
      }
      inside *= trips;
    }
  }

  const Nest& nest_;
  const Target& target_;
  CopyShape shape_;
  Schedule schedule_;
};

// Marks outer loops parallel until there are enough tasks, and groups steps that are too small to be one.
void share_out(const Nest& nest, Schedule& schedule) {
  double bytes = written_bytes(nest);
  if (!is_worth_threads(bytes) || nest.count_argument != kNone) return;
  double tasks = 1;
  for (size_t depth = 0; depth < schedule.loops.size() && tasks < kEnoughTasks; ++depth) {
    const auto trips = static_cast<double>(trip_count(nest, schedule, static_cast<int>(depth)));
    Loop& loop = schedule.loops[depth];
    bytes /= trips;
    tasks *= trips;
    if (bytes >= kTaskBytes) {
      loop.parallel = true;
      continue;
    }
    const double steps = std::ceil(kTaskBytes / bytes);
    if (2 * steps <= trips &&
        block_size(nest, schedule, loop.axis, static_cast<int>(depth)) == nest.extents[loop.axis] &&
        std::count_if(schedule.loops.begin(), schedule.loops.begin() + depth,
                      [&](const Loop& outer) { return outer.axis == loop.axis; }) == 0)
      schedule.loops.insert(schedule.loops.begin() + depth, {loop.axis, loop.step * static_cast<int64_t>(steps), true});
    return;
  }
}

Recipe choose_recipe(const Nest&, const CopyShape& shape, bool streams) {
  Recipe recipe = {.streams = streams};
  if (streams && shape.column != kNone)
    recipe = {.in_run = 1024, .blocks_by_input = true, .tiles_by_input = true, .streams = true};
  return recipe;
}

bool outgrows_caches(double bytes, const Target& target) {
  return target.streaming_stores && bytes > static_cast<double>(target.l3_bytes) / 2;
}

Schedule choose_for_several(const Phase& phase, const Target& target) {
  const double bytes = written_bytes(phase);
  const int64_t extent = shared_axis(phase).extent;
  Schedule schedule;
  const double step_bytes = bytes / static_cast<double>(extent);
  const auto steps = static_cast<int64_t>(std::ceil(static_cast<double>(8192) / step_bytes));
  if (steps < extent) schedule.loops = {{0, ceil_div(extent, ceil_div(extent, steps)), is_worth_threads(bytes)}};
  schedule.streaming = outgrows_caches(bytes, target);
  return schedule;
}

}  // namespace

bool is_worth_threads(double written_bytes) { return written_bytes >= 4 * kTaskBytes; }

Schedule choose_nest_schedule(const Nest& nest, const Target& target, CopyFreedom freedom) {
  Planner planner(nest, target);
  Schedule schedule = planner.plan(choose_recipe(nest, planner.shape(), freedom.streams));
  if (freedom.parallel) share_out(nest, schedule);
  return schedule;
}

Schedule choose_staged_copy(const Nest& nest, const Target& target) {
  return Planner(nest, target).plan({.tile_row = 0, .blocks_by_input = true, .compact = true});
}

Schedule choose_copy_schedule(const Phase& phase, const Target& target) {
  if (phase.nests.size() != 1) return choose_for_several(phase, target);
  return choose_nest_schedule(phase.nests[0], target, {outgrows_caches(written_bytes(phase), target), true});
}

std::vector<Schedule> copy_candidates(const Phase& phase, const Target& target) {
  return {choose_copy_schedule(phase, target)};
}

}  // namespace tilery::core
