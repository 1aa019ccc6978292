#include <algorithm>
#include <bit>
#include <optional>

#include "compiler/analysis/loops.hpp"
#include "compiler/lower/sum/compensation.hpp"
#include "compiler/lower/sum/complex.hpp"
#include "compiler/lower/sum/tile.hpp"

namespace tilery::core {
namespace {

int power_of_two_above(int64_t count) { return static_cast<int>(std::bit_ceil(static_cast<uint64_t>(count))); }

// An input's value for one output. Only the parted input of a complex sum has two different registers.
using Factor = std::array<Reg, 2>;
constexpr Factor kNoFactor = {kNoReg, kNoReg};

// Outer products, dot products and lane-by-lane products are one loop here: they differ in which inputs move along
// the vector axis, and in whether that axis is a reduction.
class Microkernel {
 public:
  Microkernel(const TileContext& context, const Block& block)
      : context_(context),
        builder_(context.builder),
        nest_(context.nest),
        schedule_(context.schedule),
        tile_(context.tile),
        block_(block),
        outputs_(points(block, false)),
        accumulators_(outputs_.size() * tile_.parts * schedule_.splits, kNoReg) {
    for (const Point& point : outputs_) width_ = std::max(width_, point.lanes);
    if (tile_.reduces_lanes)
      width_ = std::clamp(power_of_two_above(schedule_.tile_count(schedule_.vector_axis)),
                          kShuffleGroupBytes / size_of(tile_.type), tile_.lanes);
  }

  Accumulators sum() {
    look_ahead(false);
    prefetch_output();
    const int end = static_cast<int>(schedule_.loops.size());
    // Straight code starts each accumulator with its first product instead.
    if (context_.microkernel_depth < end || !nest_.has(kA) || tile_.lane_axis != kNone)
      for (size_t i = 0; i < accumulators_.size(); ++i) accumulators_[i] = builder_.zero(lanes_of(i % outputs_.size()));
    if (nest_.has(kA)) {
      find_shared_values();
      context_.folding.depth == kNone ? add_loops(context_.microkernel_depth, block_) : add_loops_with_folds();
    }
    join_splits();
    if (is_complex(tile_.type) && nest_.has(kA)) join_complex_parts();
    if (tile_.reduces_lanes) return sum_across_lanes();
    Accumulators result = {{}, schedule_.vector_axis};
    result.vectors.reserve(outputs_.size());
    for (size_t i = 0; i < outputs_.size(); ++i) result.vectors.push_back({outputs_[i], accumulators_[i]});
    return result;
  }

 private:
  // The points of the tile's output sides, or of its reduction sides. The lane axis varies fastest.
  std::vector<Point> points(const Block& block, bool reductions) const {
    std::vector<Point> result(1);
    for (const bool lane_axis : {false, true})
      for (size_t side = 0; side < schedule_.tile.size(); ++side)
        if (const int axis = schedule_.tile[side].axis; nest_.is_reduction(axis) == reductions &&
                                                        (axis == tile_.lane_axis) == lane_axis &&
                                                        !schedule_.is_row_axis(axis))
          result = spread(result, side, block.spans[axis]);
    return result;
  }

  std::vector<Point> spread(const std::vector<Point>& points, size_t side, const Span& span) const {
    const auto size = static_cast<int>(span.size);
    const bool in_lanes = schedule_.tile[side].axis == schedule_.vector_axis;
    const int step = in_lanes ? tile_.steps_in_vector : 1;
    const bool overlaps = schedule_.tail == Tail::overlap && !tile_.reduces_lanes;
    std::vector<Point> result;
    result.reserve(points.size() * ceil_div(size, step));
    for (Point point : points) {
      for (int start = 0; start < size; start += step) {
        int count = std::min(step, size - start);
        if (overlaps && start > 0) count = std::min(power_of_two_above(count), step);
        point.index[side] = std::min(start, size - count);
        if (in_lanes) point.lanes = count * tile_.row_lanes;
        if (in_lanes) point.end = start + step >= size ? span.end : RaggedEnd{};
        result.push_back(point);
      }
    }
    return result;
  }

  Lanes lanes_of(size_t output) const { return {tile_.type, tile_.reduces_lanes ? width_ : outputs_[output].lanes}; }

  int side_of(int axis) const { return static_cast<int>(schedule_.side(axis) - schedule_.tile.data()); }

  // For each output, the first one that takes the same value of each input.
  void find_shared_values() {
    for (const Role role : {kA, kB}) {
      if (!nest_.has(role)) continue;
      std::vector<Point> sources = outputs_;
      for (size_t side = 0; side < schedule_.tile.size(); ++side) {
        const int axis = schedule_.tile[side].axis;
        const bool moves = nest_.moves(role, axis);
        for (Point& source : sources) {
          if (!moves) source.index[side] = 0;
          if (role == tile_.held && axis == tile_.lane_axis) source.index[side] -= source.index[side] % tile_.lanes;
        }
      }
      for (const Point& source : sources)
        first_user_[role].push_back(std::ranges::find(sources, source.index, &Point::index) - sources.begin());
    }
  }

  void add_loops(int depth, const Block& block) {
    context_.walker.walk(depth, static_cast<int>(schedule_.loops.size()), block,
                         [&](const Block& inner) { add_steps(inner); });
  }

  void add_loops_with_folds() {
    const Folding& folding = context_.folding;
    const Lanes lanes = {tile_.type, power_of_two_above(width_)};
    const AccumulatorFolder folder(builder_, lanes, accumulators_, folding.period, context_.totals);
    context_.walker.walk(context_.microkernel_depth, folding.depth, block_, [&](const Block& inner) {
      add_loops(folding.depth, inner);
      folder.step();
    });
    folder.finish();
  }

  void add_steps(const Block& block) {
    look_ahead(true);
    prefetched_.clear();
    // The back end keeps a shuffle's indices in a register too, if one is free.
    windows_.emplace(builder_, tile_.spare_windows > 1 ? tile_.spare_windows - 1 : tile_.spare_windows);
    std::vector<Factor> held(outputs_.size(), kNoFactor);
    const bool lanes_span_steps = tile_.lane_axis != kNone && nest_.is_reduction(tile_.lane_axis);
    size_t split = 0;
    for (const Point& step : points(block, true)) {
      if (!lanes_span_steps || step.index[side_of(tile_.lane_axis)] % tile_.lanes == 0)
        std::ranges::fill(held, kNoFactor);
      add_step(block, step, std::span(accumulators_).subspan(split * set_size(), set_size()), held);
      split = (split + 1) % schedule_.splits;
    }
  }

  void add_step(const Block& block, const Point& step, std::span<Reg> accumulators, std::vector<Factor>& held) {
    const auto& streamed_user = first_user_[tile_.streamed];
    for (size_t first = 0; first < outputs_.size(); ++first) {
      if (streamed_user[first] != first) continue;
      Factor streamed = kNoFactor;
      for (size_t output = first; output < outputs_.size(); ++output) {
        if (streamed_user[output] != first) continue;
        const size_t holder = nest_.has(kB) ? first_user_[tile_.held][output] : 0;
        if (nest_.has(kB) && held[holder][0] == kNoReg) held[holder] = load(block, tile_.held, outputs_[holder], step);
        if (streamed[0] == kNoReg) streamed = load(block, tile_.streamed, outputs_[first], step);
        for (int part = 0; part < tile_.parts; ++part)
          add_product(accumulators[part * outputs_.size() + output], output, step, part, streamed[part],
                      held[holder][part]);
      }
    }
  }

  void add_product(Reg& sum, size_t output, const Point& step, int part, Reg streamed, Reg held) {
    const Lanes lanes = lanes_of(output);
    if (held == kNoReg) {
      if (sum == kNoReg) sum = builder_.zero(lanes);
      builder_.binary(Opcode::add, lanes, sum, streamed, sum);
    } else if (tile_.lane_axis != kNone) {
      const int side = side_of(tile_.lane_axis);
      const int lane = (outputs_[output].index[side] + step.index[side]) % tile_.lanes;
      builder_.fma_lane(lanes, sum, streamed, held, lane * tile_.parts + part);
    } else if (sum == kNoReg) {
      sum = builder_.binary(Opcode::multiply, lanes, held, streamed);
    } else {
      builder_.fma(lanes, sum, held, streamed);
    }
  }

  Factor load(const Block& block, Role role, Point point, const Point& step) {
    for (size_t side = 0; side < schedule_.tile.size(); ++side) point.index[side] += step.index[side];
    if (tile_.reduces_lanes) point.end = step.end;
    const Cursor& cursor = block.cursors[role];
    const LaneAddresses from = context_.elements(cursor, point, schedule_.vector_axis);
    prefetch(role, cursor, point);
    const auto whole = [](Reg value) { return Factor{value, value}; };
    if (role == tile_.held && tile_.lane_axis != kNone) {
      const int64_t left = block.spans[tile_.lane_axis].size - point.index[side_of(tile_.lane_axis)];
      return whole(builder_.load({tile_.type, static_cast<int>(std::min<int64_t>(left, tile_.lanes))}, from.at));
    }
    const Lanes lanes = {tile_.type, tile_.reduces_lanes || from.is_splat() ? width_ : point.lanes};
    if (role == tile_.parted && from.is_splat() && !tile_.reduces_lanes) {
      const Reg real = splat_part(builder_, lanes, from.at, 0);
      return {real, tile_.parts == 1 ? real : splat_part(builder_, lanes, from.at, 1)};
    }
    const Lanes own = {nest_.packed_type(role), lanes.count};
    const Reg value = tile_.reduces_lanes ? load_lanes(builder_, from, step.lanes, own)
                      : from.is_contiguous() || from.is_splat()
                          ? load_lanes(builder_, from, own.count, own)
                          : windows_->load(from, own, readable(block, cursor, point, step));
    if (role != tile_.parted) return whole(value);
    if (tile_.parts == 1) return whole(spread_real(builder_, lanes, value));
    const Reg real = spread_part(builder_, lanes, value, 0);
    return {real, spread_part(builder_, lanes, value, 1)};
  }

  // All that the tile spans of an operand, in bytes from a point. Windows line up with the tile's first step of K.
  Readable readable(const Block& block, const Cursor& cursor, const Point& point, const Point& step) const {
    Readable range;
    if (nest_.has_names()) return range;
    for (size_t side = 0; side < schedule_.tile.size(); ++side) {
      const int axis = schedule_.tile[side].axis;
      const int64_t stride = cursor.layout->strides[axis];
      const int64_t first = -point.index[side] * stride;
      const int64_t last = first + (block.spans[axis].size - 1) * stride;
      range = {range.lowest + std::min(first, last), range.highest + std::max(first, last),
               range.anchor - step.index[side] * stride};
    }
    return range;
  }

  void look_ahead(bool in_k_loop) const {
    for (const BlockPrefetcher& prefetcher : context_.prefetchers)
      if (prefetcher.steps_in_k_loop() == in_k_loop) prefetcher.step();
  }

  void prefetch_output() {
    const Cursor& out = block_.cursors[kOut];
    if (!schedule_.prefetches.empty())
      for (const Point& point : outputs_) prefetch(kOut, out, point);
  }

  // One request for each line's worth of what the tile touches.
  void prefetch(Role role, const Cursor& cursor, const Point& point) {
    for (const Prefetch& each : schedule_.prefetches) {
      if (each.operand != role) continue;
      Cursor later = cursor;
      later.at = tile_along(builder_, cursor.at, *cursor.layout, schedule_, each.axis, each.distance);
      const Address ahead = context_.elements(later, point, kNone).at;
      const auto covers = [&](Address earlier) {
        return earlier.base == ahead.base && earlier.index == ahead.index && earlier.shift == ahead.shift &&
               static_cast<uint64_t>(ahead.offset) - earlier.offset < kCacheLine;
      };
      if (std::ranges::any_of(prefetched_, covers)) continue;
      prefetched_.push_back(ahead);
      builder_.prefetch(ahead);
    }
  }

  size_t set_size() const { return outputs_.size() * tile_.parts; }

  void join_complex_parts() {
    const std::span<const Reg> set = std::span(accumulators_).first(set_size());
    join_parts(builder_, {tile_.type, width_},
               {set.first(outputs_.size()), set.subspan(outputs_.size()),
                nest_[tile_.parted == kA ? kB : kA].is_conjugated, nest_[tile_.parted].is_conjugated});
  }

  void join_splits() {
    const size_t count = set_size();
    for (size_t sets = schedule_.splits; sets > 1; sets = (sets + 1) / 2) {
      const size_t kept = (sets + 1) / 2 * count;
      for (size_t i = kept; i < sets * count; ++i)
        if (accumulators_[i] != kNoReg)
          builder_.binary(Opcode::add, lanes_of(i % outputs_.size()), accumulators_[i - kept], accumulators_[i],
                          accumulators_[i - kept]);
    }
  }

  // Gathers dot products into vectors along the side on which the output's elements lie closest.
  Accumulators sum_across_lanes() {
    Accumulators result;
    const std::vector<int64_t>& strides = nest_[kOut].strides;
    for (const TileSide& side : schedule_.tile)
      if (!nest_.is_reduction(side.axis) && block_.spans[side.axis].size > 1 &&
          (result.lane_axis == kNone || strides[side.axis] < strides[result.lane_axis]))
        result.lane_axis = side.axis;
    const int side = result.lane_axis == kNone ? kNone : side_of(result.lane_axis);
    std::vector<Reg> row;
    for (size_t first = 0; first < outputs_.size(); ++first) {
      if (side != kNone && outputs_[first].index[side] % width_ != 0) continue;
      row.assign(1, accumulators_[first]);
      Point next = outputs_[first];
      for (size_t other = first + 1; side != kNone && other < outputs_.size() && std::ssize(row) < width_; ++other) {
        next.index[side] = outputs_[first].index[side] + static_cast<int>(row.size());
        if (outputs_[other].index == next.index) row.push_back(accumulators_[other]);
      }
      const Point point = {outputs_[first].index, static_cast<int>(row.size())};
      result.vectors.push_back({point, sum_lanes(builder_, {tile_.type, width_}, row)});
    }
    return result;
  }

  const TileContext& context_;
  Builder& builder_;
  const Nest& nest_;
  const SumSchedule& schedule_;
  const RegisterTile& tile_;
  const Block& block_;
  std::vector<Point> outputs_;
  std::vector<Reg> accumulators_;  // of each split, of each part, of each output
  int width_ = 1;                  // the lanes of the widest accumulator
  std::array<std::vector<size_t>, kRoles.size()> first_user_;
  std::vector<Address> prefetched_;
  std::optional<WindowLoader> windows_;
};

}  // namespace

Accumulators lower_microkernel(const TileContext& context, const Block& block) {
  return Microkernel(context, block).sum();
}

}  // namespace tilery::core
