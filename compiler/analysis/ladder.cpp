#include "compiler/analysis/ladder.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "compiler/analysis/copy_shape.hpp"
#include "support/arithmetic.hpp"

namespace tilery::core {
namespace {

using enum Rung::Kind;

int64_t power_of_two_below(int64_t size) {
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(size - 1)));
}

class LadderMaker {
 public:
  LadderMaker(const Nest& nest, const Schedule& schedule, const Target& target, int axis)
      : nest_(nest), schedule_(schedule), target_(target), axis_(axis) {
    rungs_.reserve(8);
  }

  std::vector<Rung> make() && {
    if (nest_.body == Body::copy) {
      add_copies();
      return std::move(rungs_);
    }
    if (nest_.most(axis_) >= tile_) rungs_.push_back({repeated, tile_});
    if (multiple_ < tile_) nest_.is_reduction(axis_) ? add_steps() : in_lanes_ ? add_vectors() : add_rows();
    return std::move(rungs_);
  }

 private:
  void add_copies() {
    const bool is_dense = nest_[kA].strides[axis_] == 1 && nest_[kOut].strides[axis_] == 1;
    if (is_dense && in_lanes_ && schedule_.tile.size() == 1 && tile_ > kMostUnrolledVectors * lanes_)
      return rungs_.push_back({runs, tile_, 1});
    // The ladders of several sides multiply.
    const auto is_other_ladder = [&](const TileSide& side) {
      return side.axis != axis_ && side.count > 1 && nest_.is_named(side.axis);
    };
    const int64_t descent = std::ranges::any_of(schedule_.tile, is_other_ladder) ? 2 : 1;
    for (int64_t size = tile_;; size = std::max<int64_t>(power_of_two_below(size) / descent, 1)) {
      rungs_.push_back({multiple_ % size == 0 ? repeated : overlapping, size});
      if (size <= multiple_) return;
    }
  }

  void add_steps() {
    const int64_t unit = in_lanes_ ? lanes_ : 1;
    if (unit < tile_) add(repeated, unit, unit);
    if (multiple_ % unit == 0) return;
    masks_ragged_vector(nest_, schedule_, target_) ? add(last, unit, 1) : add_halves(unit);
  }

  void add_vectors() {
    for (int64_t size = tile_; size > lanes_; size -= lanes_) add(last, size, size - lanes_ + 1);
    if (lanes_ == 1 || masks_ragged_vector(nest_, schedule_, target_)) return add(last, lanes_, 1);
    for (int64_t size = lanes_; size > 1; size /= 2) add(last, size, size > 2 ? size / 2 + 1 : 1);
  }

  void add_rows() {
    if (!is_exact_) return add_halves(tile_);
    for (int64_t size = largest_rest_; size > 0; size -= multiple_) add(last, size, size);
  }

  void add_halves(int64_t whole) {
    for (int64_t size = power_of_two_below(whole); size >= (multiple_ & -multiple_); size /= 2) add(once, size, size);
  }

  // Unless no call would reach it.
  void add(Rung::Kind kind, int64_t size, int64_t least) {
    if (kind == last) {
      least = round_up(least, multiple_);
      if (least > size) return;
      if (least + multiple_ > std::min(size, largest_rest_)) size = least;
    }
    if (least <= largest_rest_)
      rungs_.push_back({kind, size, least, !is_exact_ && nest_.most(axis_) > 2 * tile_ && !nest_.is_reduction(axis_)});
  }

  const Nest& nest_;
  const Schedule& schedule_;
  const Target& target_;
  int axis_;
  int64_t tile_ = schedule_.tile_count(axis_);
  int64_t lanes_ = target_.lanes(nest_.lane_type());
  bool in_lanes_ = axis_ == schedule_.vector_axis;
  int64_t multiple_ = std::gcd(nest_.extent(axis_).factor, tile_);  // it divides whatever whole tiles leave
  int64_t largest_rest_ = std::min(tile_ - 1, nest_.most(axis_)) / multiple_ * multiple_;
  bool is_exact_ = tile_ > 1 && schedule_.side(axis_)->exact;
  std::vector<Rung> rungs_;
};

}  // namespace

std::vector<Rung> ladder_of(const Nest& nest, const Schedule& schedule, const Target& target, int axis) {
  return LadderMaker(nest, schedule, target, axis).make();
}

bool masks_ragged_vector(const Nest& nest, const Schedule& schedule, const Target& target) {
  const int axis = schedule.vector_axis;
  // No mask has lanes of 16 bytes.
  if (nest.sum_type == DType::c128) return false;
  if (!target.features.masked_moves || schedule.tail != Tail::partial) return false;
  for (int index = 0; index < std::ssize(nest.operands); ++index) {
    const int64_t stride = nest.operands[index].strides[axis];
    const bool is_input = index != kOut && index <= nest.inputs;
    // A splat would fill the lanes past the end of a sum with terms.
    if (stride == 0
            ? is_input && nest.is_reduction(axis)
            : stride != 1 && !(is_input && static_cast<const SumSchedule&>(schedule).packing(kRoles[index]) != nullptr))
      return false;
  }
  return true;
}

LadderCode ladder_code(const Nest& nest, const Schedule& schedule, const Target& target) {
  LadderCode code;
  for (const TileSide& side : schedule.tile) {
    if (!nest.is_named(side.axis) || (schedule.dot && nest.is_reduction(side.axis))) continue;
    const int64_t unit = side.axis == schedule.vector_axis ? target.lanes(nest.lane_type()) : 1;
    const std::vector<Rung> rungs = ladder_of(nest, schedule, target, side.axis);
    int64_t units = 0;
    for (const Rung& rung : rungs) units += ceil_div(rung.size, unit);
    if (!nest.is_reduction(side.axis)) code.variants *= static_cast<double>(rungs.size());
    code.growth *= static_cast<double>(units) / static_cast<double>(ceil_div(side.count, unit));
  }
  return code;
}

}  // namespace tilery::core
