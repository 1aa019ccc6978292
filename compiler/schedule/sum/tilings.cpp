#include "compiler/schedule/sum/tilings.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

#include "compiler/analysis/loops.hpp"
#include "compiler/analysis/register_tile.hpp"
#include "compiler/schedule/prefetch.hpp"
#include "compiler/schedule/sum/code_size.hpp"
#include "compiler/schedule/sum/cost.hpp"
#include "support/arithmetic.hpp"

namespace tilery::core {
namespace {

// A reduction is unrolled whole if all variants of the tile then hold no more FMAs than this, which with their loads
// fit any core's cache of decoded instructions; and one tile no more than half as many, beyond which a loop costs
// nothing.
constexpr int64_t kWhollyUnrolledFmas = 768;
// Otherwise a loop's step holds about this many, which hides the loop's own instructions.
constexpr int64_t kFmasPerLoopStep = 48;
// A longer row needs a loop, since the hardware prefetches for a load instruction that it sees again and again.
constexpr int64_t kLongRowBytes = 512;
constexpr int64_t kStreamedStepBytes = 256;

// Along a named axis that typically takes more tiles, their rest is a small part of the work.
constexpr int64_t kFewTiles = 12;

// An output stride of 0 on the indirect axis does not make it near.
int64_t distance(const Nest& nest, Role role, int axis) {
  const int64_t stride = nest.has(role) ? nest[role].strides[axis] : 0;
  return stride == 0 ? INT64_MAX : std::abs(stride);
}

class TilingFinder {
 public:
  TilingFinder(const Nest& nest, const AxisGroups& groups, const Target& target, size_t tiles_each, Breadth breadth)
      : nest_(nest),
        groups_(groups),
        target_(target),
        type_(nest.sum_type),
        lanes_(target.lanes(type_)),
        tiles_each_(tiles_each),
        breadth_(breadth) {}

  std::vector<Tiling> find() {
    for (const Form& form : find_forms(nest_, groups_, target_, breadth_))
      form.row_axes.empty() ? add_tiles(form) : add_tiles_of_rows(form);
    std::ranges::stable_sort(tilings_, {}, &Tiling::cycles);
    return std::move(tilings_);
  }

 private:
  void add_tiles(const Form& form) {
    std::vector<int> columns = groups_.own[form.wide];
    for (const int axis : groups_.batch)
      if (axis != nest_.indirect_axis) columns.push_back(axis);
    if (const auto found = std::ranges::find(columns, form.vector_axis); found != columns.end())
      std::rotate(columns.begin(), found, found + 1);
    const std::vector<int>& rows = groups_.own[other(form.wide)];

    const size_t first = tilings_.size();
    const int64_t registers = target_.features.vector_registers / nest_.fmas_per_term();
    int64_t most_accumulators = registers - 2 / nest_.fmas_per_term();
    for (int64_t width = 1; width <= std::max<int64_t>(registers / 2, streams_per_input(target_)); ++width) {
      int64_t height = std::max<int64_t>(most_accumulators / width, 1);
      bool lacks_code = false;
      while (height > 0 && !set_tile(form, columns, width, rows, height)) {
        lacks_code |= lacks_code_;
        height = std::min(height, rows_taken_);
        height = lacks_code_ ? height * 3 / 4 : height - 1;
      }
      // Code grows about as the accumulators do, whatever the tile's shape.
      if (lacks_code && height == 0) break;
      if (lacks_code) most_accumulators = std::min(most_accumulators, 2 * height * width);
      if (height > 0 && columns_taken_ == width) {
        keep_if_among_best(first);
        // Where K is short, a tile in half the registers can win, since it overlaps with the next tile.
        const int64_t half = registers / 2 / width;
        if (half > 0 && half < rows_taken_ && set_tile(form, columns, width, rows, half)) keep_if_among_best(first);
      }
      if (columns_all_taken_) break;
    }
  }

  // Both inputs may differ for every vector, so the tile just goes on along the output.
  void add_tiles_of_rows(const Form& form) {
    std::vector<int> axes;
    for (int axis = form.vector_axis; axis >= 0 && axis != nest_.indirect_axis; --axis) axes.push_back(axis);
    const size_t first = tilings_.size();
    for (int64_t vectors = 2; vectors <= target_.features.vector_registers / 2 && set_tile(form, axes, vectors, {}, 1);
         vectors *= 2) {
      keep_if_among_best(first);
      if (columns_all_taken_) break;
    }
  }

  void keep_if_among_best(size_t first) {
    const double cycles = tile_cycles(nest_, schedule_, target_, in_l1_);
    if (tilings_.size() - first < tiles_each_) return tilings_.push_back({schedule_, cycles});
    Tiling& worst = *std::max_element(tilings_.begin() + static_cast<int64_t>(first), tilings_.end(),
                                      [](const Tiling& a, const Tiling& b) { return a.cycles < b.cycles; });
    if (cycles < worst.cycles) worst = {schedule_, cycles};
  }

  // Returns whether the tile fits the registers, and its code the nest's share.
  bool set_tile(const Form& form, const std::vector<int>& columns, int64_t width, const std::vector<int>& rows,
                int64_t height) {
    schedule_.vector_axis = form.vector_axis;
    schedule_.row_axes = form.row_axes;
    schedule_.vector_steps = form.vector_steps;
    schedule_.tail = form.tail;
    schedule_.splits = 1;
    lacks_code_ = false;
    schedule_.tile.clear();
    schedule_.packings.clear();
    if (form.packs_wide) schedule_.packings.push_back({form.wide, 0, true});
    if (form.packs_narrow)
      schedule_.packings.push_back({other(form.wide), 0, !has_rows_along_reduction(nest_, other(form.wide))});
    for (const int axis : form.row_axes) schedule_.tile.push_back({axis, nest_.extents[axis]});
    rows_taken_ = add_sides(rows, height);
    columns_taken_ = add_sides(columns, width);
    columns_all_taken_ =
        std::ranges::all_of(columns, [&](int axis) { return schedule_.tile_count(axis) >= nest_.extents[axis]; });
    const int64_t accumulators = rows_taken_ * columns_taken_ * nest_.fmas_per_term();
    unroll_reduction(form, accumulators);
    set_loops();
    while (register_tile(nest_, schedule_, target_).registers > target_.features.vector_registers)
      if (--schedule_.splits == 0) return false;
    lacks_code_ = !fit_code();
    return !lacks_code_;
  }

  bool end_matters(const TileSide& side) const {
    return nest_.is_named(side.axis) && !nest_.is_reduction(side.axis) &&
           nest_.extents[side.axis] <= kFewTiles * side.count;
  }

  // Makes the sides exact whose ends matter, as far as the nest's share of code allows: rows before vectors.
  bool fit_code() {
    if (nest_.named_extents.empty()) return true;
    bool changes = true;
    for (const int exact_sides : {2, 1, 0}) {
      for (TileSide& side : schedule_.tile) {
        const bool exact = end_matters(side) && exact_sides > (side.axis == schedule_.vector_axis ? 1 : 0);
        changes |= std::exchange(side.exact, exact) != exact;
      }
      if (std::exchange(changes, false) &&
          (nest_.code_bytes == 0 || estimate_code(nest_, schedule_, target_, false) <= nest_.code_bytes))
        return true;
    }
    return false;
  }

  // A named axis takes whole vectors.
  int64_t side_count(int axis, int64_t count) const {
    return nest_.is_named(axis) ? count : std::min(count, nest_.extents[axis]);
  }

  // Spends up to `budget` registers on the axes, innermost first, in tiles of nearly equal size.
  int64_t add_sides(const std::vector<int>& axes, int64_t budget) {
    constexpr int kMostSidesOfAGroup = 2;
    int64_t taken = 1;
    for (int i = 0; i < std::min<int>(static_cast<int>(axes.size()), kMostSidesOfAGroup); ++i) {
      const int axis = axes[i];
      const int64_t unit = axis == schedule_.vector_axis ? steps_in_vector(nest_, schedule_, target_) : 1;
      const int64_t units = ceil_div(nest_.extents[axis], unit);
      const int64_t tiles = ceil_div(units, budget / taken);
      const int64_t count = ceil_div(units, tiles);
      if (count > 1 || axis == schedule_.vector_axis)
        schedule_.tile.push_back({axis, side_count(axis, count * unit), units % count != 0 && !nest_.is_named(axis)});
      taken *= count;
      if (tiles > 1 || nest_.is_named(axis)) break;
    }
    return taken;
  }

  // A ladder has about so many times the code of its whole tile.
  int64_t copies_of_code() const {
    constexpr int64_t kLadderCopies = 4;
    int64_t copies = tile_variants(nest_, schedule_, target_);
    for (const TileSide& side : schedule_.tile) copies *= nest_.is_named(side.axis) ? kLadderCopies : 1;
    return copies;
  }

  void unroll_reduction(const Form& form, int64_t accumulators) {
    const int axis = innermost_reduction(form);
    if (axis == kNone) return;
    const int64_t unit = axis == form.vector_axis ? lanes_ : 1;
    const int64_t extent = nest_.extents[axis];
    const int64_t steps = ceil_div(extent, unit);
    int64_t unrolled = steps;
    // Code that gathers lanes is many times as long.
    const int64_t most_fmas = form.row_axes.empty() ? kWhollyUnrolledFmas : kWhollyUnrolledFmas / 4;
    const bool is_long = extent > kLongRowBytes / size_of(type_);
    if (is_long || nest_.is_named(axis) ||
        steps > most_fmas / (accumulators * std::max<int64_t>(copies_of_code(), 2))) {
      const bool has_many_rungs =
          std::ranges::count_if(schedule_.tile, [&](const TileSide& side) { return end_matters(side); }) > 1;
      // FMA by lane loads a whole vector of steps at once.
      const int64_t most = std::clamp<int64_t>(kFmasPerLoopStep / (has_many_rungs ? 2 : 1) / accumulators,
                                               (target_.features.fma_by_lane || !form.row_axes.empty()) && unit == 1
                                                   ? kShuffleGroupBytes / size_of(type_)
                                                   : 2,
                                               nest_.is_named(axis) ? 4 : 8);
      unrolled = static_cast<int64_t>(
          std::bit_floor(static_cast<uint64_t>(std::min({most, steps, steps_in_order(form, axis)}))));
      for (const int64_t divisor : {unrolled, unrolled + 1, unrolled - 1})
        if (divisor > 1 && unrolled > 1 && !nest_.is_named(axis) && extent % (divisor * unit) == 0 &&
            (divisor == unrolled || !target_.features.fma_by_lane)) {
          unrolled = divisor;
          break;
        }
    }
    if (unrolled > 1 || axis == form.vector_axis) schedule_.tile.push_back({axis, side_count(axis, unrolled * unit)});
    // Enough independent accumulators to fill the FMA pipelines, if the reduction is long enough to repay joining them.
    const int64_t wanted =
        ceil_div(static_cast<int64_t>(target_.fma(type_).latency * target_.fma(type_).per_cycle), accumulators);
    schedule_.splits = static_cast<int>(std::max<int64_t>(std::min({wanted, unrolled, steps / 8}), 1));
  }

  // Where the tile streams one contiguous input that it uses only once, a loop's step should take a few lines: from L2,
  // longer steps ran a fifth slower on Zen 5.
  int64_t steps_in_order(const Form& form, int axis) const {
    const int64_t row = schedule_.tile_count(form.vector_axis);
    if (in_l1_ || rows_taken_ > 1 || form.packs_wide || axis == form.vector_axis ||
        distance(nest_, form.wide, axis) != row)
      return INT64_MAX;
    return std::max<int64_t>(kStreamedStepBytes / size_of(nest_[form.wide].type) / row, 1);
  }

  // The vector axis if it is one; else that along which an input that is read in place lies closest.
  int innermost_reduction(const Form& form) const {
    int best = kNone;
    const auto nearness = [&](int axis) {
      return std::min(form.packs_wide ? INT64_MAX : distance(nest_, form.wide, axis),
                      form.packs_narrow ? INT64_MAX : distance(nest_, other(form.wide), axis));
    };
    for (const int axis : groups_.reductions) {
      if (axis == form.vector_axis) return axis;
      if (axis != nest_.indirect_axis && (best == kNone || nearness(axis) < nearness(best))) best = axis;
    }
    return best;
  }

  void set_loops() {
    schedule_.loops.clear();
    for (int pass = 0; pass < 3; ++pass) {
      for (int axis = 0; axis < nest_.rank(); ++axis) {
        const int place = !nest_.is_reduction(axis) ? 0 : schedule_.side(axis) == nullptr ? 1 : 2;
        const int64_t count = schedule_.tile_count(axis);
        if (place == pass && (count < nest_.extents[axis] || nest_.varies(axis)))
          schedule_.loops.push_back({axis, count});
      }
    }
  }

  const Nest& nest_;
  const AxisGroups& groups_;
  const Target& target_;
  DType type_;
  int64_t lanes_;
  size_t tiles_each_;
  Breadth breadth_;
  bool in_l1_ = fits_l1(nest_, target_);
  std::vector<Tiling> tilings_;
  // The tile in hand.
  SumSchedule schedule_;
  int64_t rows_taken_ = 1;
  int64_t columns_taken_ = 1;
  bool columns_all_taken_ = false;
  bool lacks_code_ = false;
};

}  // namespace

std::vector<Tiling> find_tilings(const Nest& nest, const AxisGroups& groups, const Target& target, size_t tiles_each,
                                 Breadth breadth) {
  return TilingFinder(nest, groups, target, tiles_each, breadth).find();
}

}  // namespace tilery::core
