#include "compiler/schedule/sum/code_size.hpp"

#include <algorithm>
#include <array>

#include "compiler/analysis/ladder.hpp"
#include "compiler/analysis/long_sum.hpp"
#include "compiler/analysis/loops.hpp"
#include "support/arithmetic.hpp"

namespace tilery::core {
namespace {

// In instructions.

constexpr double kAroundTiles = 100;
constexpr double kAroundEachVariant = 26;
constexpr double kPacking = 190;
constexpr double kCompensation = 11;
constexpr double kLaneSum = 4;
constexpr double kJoiningParts = 2;
constexpr double kComplexFactor = 4;
constexpr int64_t kDeepestUnblocked = 256;

// Sums over the variants of a tile.
struct Totals {
  double variants = 1;
  std::array<double, kRoles.size()> vectors = {1, 1, 1};  // of each operand, in one step of K
};

class CodeEstimator {
 public:
  CodeEstimator(const Nest& nest, const SumSchedule& schedule, const Target& target)
      : nest_(nest), schedule_(schedule), target_(target) {
    for (const TileSide& side : schedule.tile) add_side(side);
  }

  double instructions(bool has_blocking) const {
    double typical_depth = 1;
    double most_depth = 1;
    for (int axis = 0; axis < nest_.rank(); ++axis) {
      typical_depth *= static_cast<double>(nest_.is_reduction(axis) ? nest_.extents[axis] : 1);
      most_depth *= static_cast<double>(nest_.is_reduction(axis) ? nest_.most(axis) : 1);
    }
    const bool has_partial_sums =
        has_blocking ? partial_sum_loop(nest_, schedule_) != kNone : most_depth > kDeepestUnblocked;
    const bool has_residuals = has_blocking && residual_depth(nest_, schedule_) != kNone;
    const bool folds =
        has_blocking ? folding_of(nest_, schedule_, tile_).depth != kNone : typical_depth > kLongestChain;
    const int sets = schedule_.splits * tile_.parts;
    double each_sum = (folds ? kCompensation : 0) * sets + 2 * sets - 1 + (tile_.parts - 1) * kJoiningParts +
                      (tile_.reduces_lanes ? kLaneSum : 0);
    double finishing = moves(kOut) * (has_partial_sums ? 3.5 : 1) + (has_residuals ? kCompensation : 0);
    for (const EpilogueOp& op : nest_.epilogue)
      finishing += op.kind == EpilogueOp::Kind::add_output ? moves(kOut) + 0.5 : 2;
    if (is_complex(tile_.type)) finishing += kComplexFactor * static_cast<double>(nest_.epilogue.size());
    if (tile_.reduces_lanes) finishing /= 2;
    return kAroundTiles + kPacking * static_cast<double>(schedule_.packings.size()) +
           kAroundEachVariant * all_.variants + (each_sum + finishing) * all_.vectors[kOut] +
           step(all_) * brief_steps_ + step(unrolled_) * (steps_ - brief_steps_);
  }

 private:
  void add_side(const TileSide& side) {
    const int axis = side.axis;
    const int64_t unit = axis == schedule_.vector_axis ? tile_.steps_in_vector : 1;
    std::vector<Rung> rungs;
    if (nest_.is_named(axis)) {
      rungs = ladder_of(nest_, schedule_, target_, axis);
    } else {
      for (const TileRun& run : tile_runs(nest_, schedule_, target_, axis, nest_.extents[axis]))
        if (run.count > 0) rungs.push_back({.size = run.size});
    }
    for (Totals* totals : {&all_, &unrolled_}) {
      double count = 0;
      double vectors = 0;
      for (const Rung& rung : rungs) {
        if (rung.is_brief && totals == &unrolled_) continue;
        count += 1;
        vectors += static_cast<double>(ceil_div(rung.size, unit));
      }
      if (nest_.is_reduction(axis)) {
        steps_ *= vectors;
        brief_steps_ *= nest_.is_named(axis) && unit == 1 ? 1 : vectors;
        return;
      }
      totals->variants *= count;
      for (const Role role : kRoles) totals->vectors[role] *= nest_.moves(role, axis) ? vectors : count;
    }
  }

  // For one vector, with its addresses.
  double moves(Role role) const {
    if (!nest_.has(role)) return 0;
    const int axis = schedule_.vector_axis;
    if (role != kOut && schedule_.packing(role) != nullptr) return 1;
    const double converting = nest_[role].type == nest_.packed_type(role)       ? 0
                              : nest_[role].type == DType::bf16 && role == kOut ? 10
                                                                                : 1.5;
    if (axis == kNone || !nest_.moves(role, axis)) return 1.2 + converting;
    if (tile_.reduces_lanes && role == kOut) return 2;
    const double prefetching =
        role != kOut && std::ranges::count(schedule_.prefetches, role, &Prefetch::operand) > 0 ? 1 : 0;
    return (nest_[role].strides[axis] == 1 && schedule_.row_axes.empty() ? 1.4 : 2.2 * tile_.lanes) + converting +
           prefetching;
  }

  double step(const Totals& totals) const {
    const double parting =
        tile_.parted == kOut ? 0
                             : totals.vectors[tile_.parted] * (tile_.parts_by_shuffle ? tile_.parts : tile_.parts - 1);
    return totals.vectors[kOut] * tile_.parts + parting + totals.vectors[kA] * moves(kA) +
           totals.vectors[kB] * moves(kB) + 2 * totals.variants;
  }

  const Nest& nest_;
  const SumSchedule& schedule_;
  const Target& target_;
  RegisterTile tile_ = register_tile(nest_, schedule_, target_);
  Totals all_;
  Totals unrolled_;   // of the variants that are not brief
  double steps_ = 1;  // of K, that the code of such a variant holds
  double brief_steps_ = 1;
};

}  // namespace

double estimate_code(const Nest& nest, const SumSchedule& schedule, const Target& target, bool has_blocking) {
  const double instruction_bytes = target.features.vector_bytes > 32 ? 6.5 : 6;
  return instruction_bytes * CodeEstimator(nest, schedule, target).instructions(has_blocking);
}

}  // namespace tilery::core
