#include "compiler/schedule/copy/recipe.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>

#include "compiler/analysis/copy_tile.hpp"
#include "compiler/schedule/prefetch.hpp"
#include "compiler/schedule/validate.hpp"

namespace tilery::core {
namespace {

// A shorter row gains less from aligned stores than the run's overlapping ends cost.
constexpr int64_t kShortestRunBytes = 1024;
// In elements. A longer row is cut, so that threads can share it.
constexpr int64_t kLongestRun = 1 << 16;

class Planner {
 public:
  Planner(const Nest& nest, const CopyShape& shape, const CopyRecipe& recipe, const Target& target)
      : nest_(nest), shape_(shape), recipe_(recipe), target_(target) {}

  CopySchedule plan() {
    choose_tile();
    choose_loops();
    if (recipe_.prefetches_in && !is_compound_) add_prefetch(kA);
    if (recipe_.prefetches_out && !is_compound_) add_prefetch(kOut);
    schedule_.aligned = recipe_.aligns && !is_compound_ && can_align(nest_, schedule_, target_);
    schedule_.streaming = recipe_.streams && !is_compound_;
    schedule_.streaming = streams_of(nest_, schedule_, target_) != Streams::none;
    return std::move(schedule_);
  }

 private:
  int64_t extent(int axis) const { return nest_.extents[axis]; }

  // The operands of a list lie far from each other.
  int64_t distance(Role role, int axis) const {
    return axis == nest_.indirect_axis && nest_[role].indirect() ? INT64_MAX : std::abs(nest_[role].strides[axis]);
  }

  std::vector<int> innermost_first(Role role) const {
    std::vector<int> axes(nest_.rank());
    std::iota(axes.begin(), axes.end(), 0);
    std::ranges::sort(axes, {}, [&](int axis) { return std::pair(distance(role, axis), -axis); });
    return axes;
  }

  // Taking a short axis whole spares a loop, and a variant of the tile.
  int64_t add_side(int axis, int64_t count, int64_t whole_up_to = 0) {
    if (nest_.is_named(axis)) {
      count = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::min(count, nest_.most(axis)))));
    } else if (extent(axis) <= std::max(count, whole_up_to)) {
      count = extent(axis);
    }
    schedule_.tile.insert(schedule_.tile.begin(), {axis, count});
    return count;
  }

  void choose_tile() {
    if (shape_.unit != kNone) add_side(shape_.unit, extent(shape_.unit));
    schedule_.vector_axis = shape_.unit != kNone ? shape_.unit : shape_.row;
    if (add_gathered_sides() || add_triples() || add_compound_sides()) return;
    int64_t moves = shape_.row == kNone ? 1 : transposes(nest_, shape_) ? add_row_and_column() : add_row();
    // A small tile takes in the output's next axes, so that the loops around it cost little.
    constexpr int64_t kFewMoves = 4;
    if (moves >= kFewMoves) return;
    for (const int axis : innermost_first(kOut))
      if (moves < kFewMoves && schedule_.side(axis) == nullptr && !(nest_.is_named(axis) && has_ladder()) &&
          (axis != nest_.indirect_axis || can_tile_addresses(nest_)))
        moves *= add_side(axis, ceil_div(kFewMoves, moves), 2 * kFewMoves / moves);
  }

  bool has_ladder() const {
    return std::ranges::any_of(schedule_.tile, [&](const TileSide& side) { return nest_.is_named(side.axis); });
  }

  // Where a row is shorter than a group and the output's next elements lie nearby in the input too, the tile is a few
  // whole groups of the output.
  bool add_gathered_sides() {
    if (shape_.next == kNone || extent(shape_.row) >= shape_.group || nest_[kA].type != nest_[kOut].type) return false;
    const int size = size_of(nest_[kOut].type);
    const std::vector<TileSide> before = schedule_.tile;
    int64_t bytes = shape_.out_size;
    for (const int axis : innermost_first(kOut)) {
      if (axis == shape_.unit) continue;
      if (nest_[kOut].strides[axis] != bytes / size || distance(kA, axis) > kMostGatheredBytes) break;
      int64_t count = kShuffleGroupBytes / std::gcd<int64_t>(bytes, kShuffleGroupBytes);
      count = std::min(count * ceil_div(kCacheLine, count * bytes), kMostGatheredBytes / bytes);
      count = add_side(axis, count, kCacheLine / bytes);
      bytes *= count;
      if (count < extent(axis) || bytes >= kCacheLine) break;
    }
    if (bytes >= 2 * kShuffleGroupBytes && copy_tile(nest_, schedule_, target_).method == CopyMethod::gather)
      return true;
    schedule_.tile = before;
    return false;
  }

  bool add_triples() {
    if (!transposes_triples(nest_, shape_)) return false;
    const int64_t pixels = kCacheLine / 4 / shape_.in_size;  // three quarters of a line
    add_side(shape_.row, 3);
    // A ragged end of less than 16 bytes would move one pixel at a time.
    for (const Role role : {kOut, kA}) {
      const int axis = axis_with_stride(nest_, role, 3);
      add_side(axis, nest_.is_named(axis) ? pixels : ceil_div(extent(axis), ceil_div(extent(axis), pixels)));
    }
    return true;
  }

  // The axes that continue a short row in the output, or a short column in the input, until there are about `wanted`
  // elements. Returns their number.
  int64_t add_chain(Role role, int axis, int64_t wanted, int excluded) {
    const int64_t unit = std::abs(nest_[role].strides[axis]);
    int64_t elements = 1;
    while (axis != kNone && axis != excluded && schedule_.side(axis) == nullptr && elements < wanted) {
      const int64_t count = std::min(wanted / std::gcd(elements, wanted), ceil_div(2 * wanted, elements));
      elements *= add_side(axis, count, 2 * wanted / elements);
      axis = schedule_.tile_count(axis) == extent(axis) ? axis_with_stride(nest_, role, elements * unit) : kNone;
    }
    return elements;
  }

  // Where the row or the column is too short for a square, the lanes of a transposition span several axes.
  bool add_compound_sides() {
    if (!transposes(nest_, shape_) || (extent(shape_.row) >= shape_.group && extent(shape_.column) >= shape_.group) ||
        recipe_.compact)
      return false;
    const std::vector<TileSide> before = schedule_.tile;
    add_chain(kOut, shape_.row, std::max<int64_t>(shape_.lanes, std::min<int64_t>(kCacheLine / shape_.out_size, 16)),
              shape_.column);
    add_chain(kA, shape_.column, std::max(shape_.group, 8), kNone);
    const CopyTile tile = copy_tile(nest_, schedule_, target_);
    is_compound_ = tile.is_compound() && validation_error(nest_, with_plain_loops(), target_).empty();
    if (!is_compound_) schedule_.tile = before;
    return is_compound_;
  }

  CopySchedule with_plain_loops() const {
    CopySchedule schedule = schedule_;
    for (int axis = 0; axis < nest_.rank(); ++axis) schedule.loops.push_back({axis, schedule.tile_count(axis)});
    return schedule;
  }

  // Both return about how many moves the tile makes.
  int64_t add_row() {
    const int64_t lanes = shape_.lanes;
    if (!shape_.dense && nest_.moves(kA, shape_.row)) return add_side(shape_.row, 2 * lanes);
    const int64_t shortest_run = recipe_.streams ? kShortestStreamedRun : kShortestRunBytes;
    if (!recipe_.compact && shape_.is_run(extent(shape_.row)) && nest_[kA].type == nest_[kOut].type &&
        extent(shape_.row) >= shortest_run / shape_.out_size)
      return add_side(shape_.row, kLongestRun / 2, kLongestRun);
    return ceil_div(add_side(shape_.row, 4 * lanes, kMostUnrolledVectors / (recipe_.compact ? 2 : 1) * lanes), lanes);
  }

  int64_t add_row_and_column() {
    const int64_t lanes = shape_.lanes;
    int64_t rows = std::max(recipe_.tile_row / shape_.out_size, lanes / 2);
    const bool may_align = recipe_.aligns && extent(shape_.row) % rows == 0;
    if (nest_.most(shape_.row) < (may_align ? rows : std::max(rows + lanes / 2, 2 * lanes)))
      rows = nest_.most(shape_.row);
    // Where the row is too short to fill vectors, the column must.
    const int64_t least_columns = rows < lanes && rows == nest_.most(shape_.row) ? lanes : shape_.group;
    int64_t columns = std::max(recipe_.tile_column / shape_.in_size, least_columns);
    // Bytes take twice the loads and shuffles.
    const int64_t most_elements = (recipe_.compact ? 32 : 64) * shape_.group / (shape_.group > 8 ? 2 : 1);
    while (rows * std::min(columns, nest_.most(shape_.column)) > most_elements && columns > least_columns) columns /= 2;
    add_side(shape_.row, rows);
    columns = add_side(shape_.column, columns, std::min(2 * columns - 1, most_elements * 3 / 2 / rows));
    return ceil_div(rows * columns, shape_.group);
  }

  // Widens the block along an operand's innermost axes until it holds about `bytes` of them.
  void grow(std::vector<int64_t>& block, Role role, int64_t bytes) const {
    int64_t wanted = bytes / size_of(nest_[role].type);
    if (wanted <= 1) return;
    for (const int axis : innermost_first(role)) {
      if (wanted <= 1 || distance(role, axis) == INT64_MAX) return;
      const int64_t whole = nest_.most(axis);
      const int64_t blocks = whole <= wanted + wanted / 4 ? 1 : ceil_div(whole, wanted);
      block[axis] = std::max(block[axis], round_up(ceil_div(whole, blocks), schedule_.tile_count(axis)));
      if (blocks > 1) return;
      if (distance(role, axis) != 0) wanted = (wanted + whole / 2) / whole;
    }
  }

  void choose_loops() {
    std::vector<int64_t> block(nest_.rank());
    for (int axis = 0; axis < nest_.rank(); ++axis) block[axis] = schedule_.tile_count(axis);
    grow(block, kA, recipe_.in_run);
    grow(block, kOut, recipe_.out_run);
    std::vector<Loop>& loops = schedule_.loops;
    if (recipe_.in_run + recipe_.out_run > 0)
      for (const int axis : innermost_first(recipe_.tiles_by_input ? kA : kOut))
        if (block[axis] > schedule_.tile_count(axis)) loops.push_back({axis, schedule_.tile_count(axis)});
    for (const int axis : innermost_first(recipe_.blocks_by_input ? kA : kOut)) {
      const bool continues = !loops.empty() && loops.back().axis == axis;
      const bool lacks_loop = nest_.is_named(axis) && std::ranges::count(loops, axis, &Loop::axis) == 0;
      if (!continues && (block[axis] < nest_.most(axis) || nest_.is_counted(axis) || lacks_loop))
        loops.push_back({axis, block[axis]});
    }
    std::ranges::reverse(loops);
  }

  // Asks for what the tile will touch some tiles later, along a loop so long that little lies past its end.
  void add_prefetch(Role role) {
    constexpr double kTilesAhead = 8;
    constexpr int64_t kLongLoop = 12;
    if (shape_.row != kNone && shape_.is_run(schedule_.tile_count(shape_.row))) return;
    const auto loops = static_cast<int>(schedule_.loops.size());
    const double lead_bytes = kTilesAhead * block_bytes(nest_, schedule_, role, loops);
    for (int depth = loops - 1; depth >= 0; --depth) {
      Prefetch prefetch = prefetch_along(nest_, schedule_, role, depth, lead_bytes);
      // Less than a line ahead, it would ask for what the tile itself is loading.
      if (distance(role, prefetch.axis) == 1)
        prefetch.distance = std::max(prefetch.distance, kCacheLine / size_of(nest_[role].type));
      const int64_t steps = prefetch.distance / schedule_.loops[depth].step;
      if (trip_count(nest_, schedule_, depth) >= kLongLoop * steps && nest_[role].strides[prefetch.axis] != 0)
        return schedule_.prefetches.push_back(prefetch);
    }
  }

  const Nest& nest_;
  const CopyShape& shape_;
  const CopyRecipe& recipe_;
  const Target& target_;
  bool is_compound_ = false;  // such a tile has no room for the code of prefetches or alignment
  CopySchedule schedule_ = {{.tail = Tail::overlap}};
};

}  // namespace

CopySchedule plan_copy(const Nest& nest, const CopyShape& shape, const CopyRecipe& recipe, const Target& target) {
  return Planner(nest, shape, recipe, target).plan();
}

}  // namespace tilery::core
