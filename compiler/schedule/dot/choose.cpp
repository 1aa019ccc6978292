// Lists a dot product's schedules: each instruction, with a few tiles and depths of K. Their loops, outermost first:
//   items, MC rows, KC steps, [pack a], [pack b], NR columns, [widen b], MR rows, K
#include <algorithm>
#include <bit>
#include <numeric>
#include <tuple>

#include "compiler/analysis/dot.hpp"
#include "compiler/analysis/long_sum.hpp"
#include "compiler/analysis/loops.hpp"
#include "compiler/schedule/dot/dot.hpp"
#include "compiler/schedule/validate.hpp"
#include "support/arithmetic.hpp"

namespace tilery::core {
namespace {

constexpr int64_t kMostRows = 14;
constexpr int64_t kMostUnrolledProducts = 192;
constexpr int64_t kDeepestIntegerBlock = 8192;
// Of partial sums that the output cannot hold.
constexpr int64_t kPartialSumColumns = 1024;
// Where all of b stays in the caches, blocks of so many row tiles write the output nearly in order.
constexpr int64_t kFewRowTiles = 4;

class DotPlanner {
 public:
  DotPlanner(const Nest& nest, const Dot& dot, const Target& target, std::vector<SumSchedule>& all)
      : nest_(nest),
        target_(target),
        form_(nest, dot, target),
        all_(all),
        column_axis_(longest_axis(kA, kNone)),
        row_axis_(longest_axis(kB, column_axis_)) {}

  void offer_all(Breadth breadth) {
    const int64_t deepest = form_.is_integer() ? kDeepestIntegerBlock : static_cast<int64_t>(kLongestChain);
    for (const int64_t vectors : {1, 2, 3, 4, 8}) {
      if (vectors > 1 && (vectors - 1) * lanes_ >= most(column_axis_) && (vectors & (vectors - 1)) != 0) continue;
      if (vectors > 1 && vectors / 2 * lanes_ >= most(column_axis_)) break;
      const int64_t tile_bits =
          vectors * lanes_ * bits_of(form_.dot.widens ? in_whole_bytes(form_.dot.b) : form_.words);
      const int64_t in_l1 = 4 * target_.caches.l1_bytes / tile_bits;
      for (int64_t fewer = 0; fewer < (breadth == Breadth::promising ? 1 : 3); ++fewer) {
        offer(vectors, deepest, fewer);
        if (in_l1 < std::min(deepest, nest_.extents.back()) && extent(row_axis_) > kMostRows)
          offer(vectors, in_l1, fewer);
      }
    }
  }

 private:
  int64_t extent(int axis) const { return axis == kNone ? 1 : nest_.extents[axis]; }
  int64_t most(int axis) const { return axis == kNone ? 1 : nest_.most(axis); }
  bool is_named(int axis) const { return axis != kNone && nest_.is_named(axis); }

  // Among the output's axes along which the input stays.
  int longest_axis(Role still, int taken) const {
    int best = kNone;
    const auto worth = [&](int axis) {
      const bool fills_vectors = still == kA && nest_[kOut].strides[axis] == 1 && extent(axis) >= lanes_;
      return std::tuple(still == kA && nest_.moves(kB, axis), fills_vectors, extent(axis));
    };
    for (int axis = 0; axis < k_axis_; ++axis) {
      if (axis == taken || axis == nest_.indirect_axis || side_moves(nest_, still, axis)) continue;
      if (still == kA && form_.is_prepacked && !nest_.moves(kB, axis)) continue;
      if (best == kNone || worth(axis) > worth(best)) best = axis;
    }
    return best;
  }

  // 0 if a whole block of K can be one.
  int64_t run_within(int64_t deepest) const {
    const bool is_short = form_.multiply->sum == DType::i16;
    if (!form_.follows_groups) return is_short ? kLongestShortRun : 0;
    const int64_t multiple = std::max(kLeastRun, form_.least_steps);
    int64_t run =
        std::max(std::min(nest_.group, is_short ? kLongestShortRun : deepest) / multiple, int64_t{1}) * multiple;
    while (nest_.group % run != 0) run -= multiple;
    return run;
  }

  // A run is unrolled whole if it can be. Otherwise four words of a are, unless that pads K in vain.
  int64_t unit_for(int64_t run, int64_t accumulators) const {
    const int64_t in_word = form_.multiply->k_steps;
    const int64_t least = form_.least_unit();
    int64_t unit = run > 0 ? std::gcd(run, kPaddedSteps) : std::max(4 * in_word, least);
    const auto pads = [&] {
      return !is_named(k_axis_) && !form_.by_lane && extent(k_axis_) % unit != 0 && extent(k_axis_) < 16 * unit;
    };
    while (unit > least && (unit / in_word * accumulators > kMostUnrolledProducts || pads())) unit /= 2;
    return unit;
  }

  // The largest multiple of `unit` up to `size`, evened out over the blocks of a fixed axis.
  int64_t block_along(int axis, int64_t size, int64_t unit) const {
    size = std::max(size / unit, int64_t{1}) * unit;
    if (size >= most(axis)) return most(axis);
    return is_named(axis) ? size : round_up(ceil_div(extent(axis), ceil_div(extent(axis), size)), unit);
  }

  void offer(int64_t vectors, int64_t deepest, int64_t fewer_rows) {
    const int64_t run = run_within(deepest);
    const int64_t steps = block_along(k_axis_, deepest, run > 0 ? run : kPaddedSteps);
    int64_t rows = std::min(kMostRows, most(row_axis_));
    while (rows > 0 && form_.registers(rows, vectors, run > 0 && run < steps) > target_.features.vector_registers)
      --rows;
    rows -= fewer_rows;
    if (rows < 1) return;
    if (!is_named(row_axis_)) rows = ceil_div(extent(row_axis_), ceil_div(extent(row_axis_), rows));
    const int64_t columns =
        std::min(vectors * lanes_, is_named(column_axis_) ? round_up(most(column_axis_), lanes_) : most(column_axis_));

    schedule_ = {};
    schedule_.dot = form_.dot;
    schedule_.dot->run = run;
    schedule_.vector_axis = column_axis_;
    if (row_axis_ != kNone)
      schedule_.tile.push_back(
          {.axis = row_axis_, .count = rows, .exact = is_named(row_axis_) && !is_named(column_axis_)});
    if (column_axis_ != kNone) schedule_.tile.push_back({column_axis_, columns});
    schedule_.tile.push_back({k_axis_, unit_for(run, rows * vectors)});
    add_loops(rows, columns, steps);
    SumSchedule in_place = schedule_;
    in_place.packings.erase(std::ranges::find(in_place.packings, kA, &Packing::operand));
    if (!form_.recodes && error_outside_copies(nest_, in_place, target_).empty())
      return all_.push_back(std::move(in_place));
    if (error_outside_copies(nest_, schedule_, target_).empty()) all_.push_back(schedule_);
  }

  void add_loop(int axis, int64_t step) {
    if (axis == kNone) return;
    const int outer = last_loop(schedule_, axis);
    const bool is_tile = step == schedule_.tile_count(axis);
    const bool divides = step < (outer == kNone ? most(axis) : schedule_.loops[outer].step);
    if (divides || (is_named(axis) && is_tile)) schedule_.loops.push_back({axis, step});
  }
  void pack(Role operand) { schedule_.packings.push_back({operand, static_cast<int>(schedule_.loops.size())}); }

  void add_loops(int64_t rows, int64_t columns, int64_t steps) {
    const auto l2_block =
        static_cast<int64_t>(target_.caches.l2_block_share * static_cast<double>(target_.caches.l2_bytes));
    const bool has_blocks = steps < most(k_axis_);
    const bool b_stays =
        !form_.dot.widens && !has_blocks && most(column_axis_) <= 8 * l2_block / (steps * bits_of(form_.words));
    const int64_t row_bytes = steps * size_of(form_.dot.a) * (form_.has_records() ? 3 : 2) / 2;
    const int64_t block_rows =
        block_along(row_axis_, b_stays ? kFewRowTiles * rows : std::min<int64_t>(l2_block / row_bytes, 1024), rows);
    // Lines of b that hold several tiles are packed together.
    const bool has_rows_of_columns = column_axis_ != kNone && std::abs(nest_[kB].strides[column_axis_]) == 1;
    const int64_t packed_columns =
        has_rows_of_columns ? round_up(kCacheLine / size_of(nest_[kB].type), columns) : columns;

    for (int axis = 0; axis < k_axis_; ++axis)
      if (axis != row_axis_ && axis != column_axis_) schedule_.loops.push_back({axis, 1});
    const bool packs_out = has_blocks && !nest_.output_can_hold_partial_sums();
    if (packs_out) add_loop(column_axis_, round_up(kPartialSumColumns, packed_columns));
    if (b_stays && !form_.is_prepacked) pack(kB);
    if (block_rows < most(row_axis_)) add_loop(row_axis_, block_rows);
    if (packs_out) pack(kOut);
    if (has_blocks) schedule_.loops.push_back({k_axis_, steps});
    pack(kA);
    if (!b_stays && !form_.is_prepacked) {
      add_loop(column_axis_, packed_columns);
      pack(kB);
    }
    add_loop(column_axis_, columns);
    add_loop(row_axis_, rows);
    const int64_t unit = schedule_.tile_count(k_axis_);
    if (has_blocks && steps == unit && !is_named(k_axis_)) schedule_.tile.back().count /= 2;
    schedule_.loops.push_back({k_axis_, schedule_.tile_count(k_axis_)});

    if (row_axis_ != kNone && !is_named(row_axis_))
      schedule_.tile.front().balanced = std::ranges::count(schedule_.loops, row_axis_, &Loop::axis) == 1;
    if (form_.is_prepacked && !b_stays && column_axis_ != kNone)
      schedule_.prefetches.push_back({kB, column_axis_, round_up(columns, kPanelColumns)});
    if (column_axis_ != kNone && extent(row_axis_) > rows && !b_stays && !packs_out)
      schedule_.prefetches.push_back({kOut, column_axis_, 0});
  }

  const Nest& nest_;
  const Target& target_;
  DotForm form_;
  std::vector<SumSchedule>& all_;
  int k_axis_ = nest_.rank() - 1;
  int64_t lanes_ = target_.lanes(DType::f32);
  int column_axis_;
  int row_axis_;
  SumSchedule schedule_;
};

}  // namespace

std::vector<SumSchedule> dot_schedules(const Nest& nest, const Target& target, Breadth breadth) {
  std::vector<SumSchedule> all;
  for (const Multiply& multiply : target.multiplies) {
    for (const bool widens : {false, true}) {
      const Dot dot = {multiply.a, multiply.b, 0, widens};
      if (dot_type_error(nest, dot, target) == nullptr) DotPlanner(nest, dot, target, all).offer_all(breadth);
    }
  }
  return all;
}

}  // namespace tilery::core
