// What a register tile costs with its operands in L1. The prices are those of the target's `Core`.
#include <algorithm>
#include <bit>
#include <ranges>

#include "compiler/analysis/lane_windows.hpp"
#include "compiler/analysis/long_sum.hpp"
#include "compiler/analysis/loops.hpp"
#include "compiler/schedule/sum/cost.hpp"
#include "support/arithmetic.hpp"

namespace tilery::core {
namespace {

// Two additions to addresses, and a branch.
constexpr double kLoopInstructions = 3;
// The last rounds of a sum across lanes depend on each other, so no other work hides them.
constexpr double kLaneSumLatency = 2;
// Such a sum leaves few vectors, so reading the old output adds little to it.
constexpr double kLaneSumUpdateFactor = 1.2;
// The stores of so many tiles may still be in flight when the next call reads them.
constexpr double kTilesInFlight = 4;
// The tiles reuse a part of the operands at a time, so somewhat more than L1 still behaves as if it fitted.
constexpr double kL1Stretch = 1.5;
// For each accumulator, where partial sums have residuals.
constexpr double kCompensationInstructions = 10;
// A gathered lane may pass through a temporary. Where no register is free, one is saved and restored around it.
constexpr double kBorrowingMoves = 1;

// For each tile, where K is named: its loops start and end with tests that a constant count would not need.
constexpr double kNamedDepthCycles = 24;
// What the end of a named axis loses on average, in whole tiles.
constexpr double kExactEndTiles = 0.1;
constexpr double kBriefEndTiles = 0.2;
constexpr double kHalvedEndTiles = 0.5;

// Of one size of tile.
struct Counts {
  double tiles = 1;
  double accumulators = 1;
  std::array<double, kRoles.size()> values = {1, 1, 1};
  double ragged_moves = 0;  // what partial vectors add to the mean one
  double masked_share = 0;  // of the vectors
  double width = 1;         // what an instruction on the mean vector takes, over one on a whole vector
  double lanes = 1;         // in the mean vector
};

// What it takes to load one vector of an operand whose lanes are not neighbours in memory.
struct Gathering {
  bool is_needed = false;
  double loads = 0;  // 0 if they are loaded one by one
  double shuffles = 0;
  double shuffle_cycles = 0;
};

class TileCost {
 public:
  TileCost(const Nest& nest, const SumSchedule& schedule, const Target& target, bool in_l1, Estimate* causes)
      : nest_(nest),
        schedule_(schedule),
        target_(target),
        tile_(register_tile(nest, schedule, target)),
        in_l1_(in_l1),
        causes_(causes) {}

  double cycles() {
    for (const Role role : kRoles) classify(role);
    Counts counts;
    const int depth = microkernel_depth(nest_, schedule_);
    for (int axis = 0; axis < nest_.rank(); ++axis) {
      const int64_t extent = nest_.extents[axis];
      if (nest_.is_reduction(axis)) {
        const int64_t steps = axis == schedule_.vector_axis ? ceil_div(extent, tile_.lanes) : extent;
        steps_ *= static_cast<double>(steps);
        if (nest_.is_named(axis)) ladder_cycles_ = kNamedDepthCycles;
        finishes_ *= static_cast<double>(ceil_div(extent, block_size(nest_, schedule_, axis, depth)));
        if (axis == schedule_.vector_axis) count_lanes(counts, extent);
      } else if (schedule_.side(axis) == nullptr) {
        counts.tiles *= static_cast<double>(extent);
      }
    }
    const double whole_tiles = over_sizes(0, counts);
    if (nest_.named_extents.empty()) return whole_tiles;
    const double ends = whole_tiles * share_of_ends();
    if (causes_ != nullptr) causes_->add(kEmptyLanes, ends);
    return whole_tiles + ends;
  }

 private:
  // What the rungs of the ladders add, which a typical extent may not reach.
  double share_of_ends() const {
    double share = 0;
    for (const TileSide& side : schedule_.tile) {
      if (!nest_.is_named(side.axis) || nest_.is_reduction(side.axis)) continue;
      const double tiles = side.exact                           ? kExactEndTiles
                           : side.axis == schedule_.vector_axis ? kBriefEndTiles
                                                                : kHalvedEndTiles;
      share += tiles * static_cast<double>(side.count - 1) /
               static_cast<double>(std::max(nest_.extents[side.axis], side.count));
    }
    return share;
  }

  double over_sizes(size_t side, const Counts& counts) const {
    while (side < schedule_.tile.size() &&
           (nest_.is_reduction(schedule_.tile[side].axis) || schedule_.is_row_axis(schedule_.tile[side].axis)))
      ++side;
    if (side == schedule_.tile.size()) {
      const double finishing = counts.tiles * finishes_ * finish_cycles(counts);
      if (causes_ != nullptr) causes_->add(kStores, finishing);
      return counts.tiles * steps_ * step_cycles(counts) + finishing;
    }
    const int axis = schedule_.tile[side].axis;
    double cycles = 0;
    for (const TileRun& run : tile_runs(nest_, schedule_, target_, axis, nest_.extents[axis])) {
      if (run.count == 0) continue;
      Counts inner = counts;
      const bool in_lanes = axis == schedule_.vector_axis;
      const auto vectors = static_cast<double>(in_lanes ? ceil_div(run.size, tile_.steps_in_vector) : run.size);
      if (in_lanes) count_lanes(inner, run.size);
      inner.tiles *= static_cast<double>(run.count);
      inner.accumulators *= vectors;
      for (const Role role : {kA, kB}) inner.values[role] *= nest_.moves(role, axis) ? vectors : 1;
      cycles += over_sizes(side + 1, inner);
    }
    return cycles;
  }

  void count_lanes(Counts& counts, int64_t size) const {
    const int64_t step = tile_.steps_in_vector;
    const int64_t full = size / step;
    auto rest = static_cast<uint64_t>(size % step);
    if (schedule_.tail == Tail::overlap && full > 0 && rest > 0 && !tile_.reduces_lanes)
      rest = std::min<uint64_t>(std::bit_ceil(rest), step);
    const auto vectors = static_cast<double>(full + (rest > 0 ? 1 : 0));
    const bool has_masks = target_.features.masked_moves;
    const auto further_pieces = [&](uint64_t steps) {
      return std::clamp(std::popcount(steps * tile_.row_lanes) - 1, 0, has_masks ? 1 : kMostSumLanes);
    };
    const double ragged = static_cast<double>(full * further_pieces(step) + further_pieces(rest)) / vectors;
    counts.lanes = static_cast<double>(size * tile_.row_lanes) / vectors;
    const auto width = [&](int64_t steps) {
      return 2 * steps * tile_.row_lanes <= tile_.lanes ? core_.half_vector_share : 1;
    };
    counts.width =
        (static_cast<double>(full) * width(step) + (rest > 0 ? width(static_cast<int64_t>(rest)) : 0)) / vectors;
    counts.ragged_moves = ragged * (has_masks ? core_.masked_moves : core_.ragged_piece_moves);
    counts.masked_share = has_masks ? ragged : 0;
  }

  // Finds whether an operand's lanes are one element, neighbours, or neither.
  void classify(Role role) {
    if (!nest_.has(role)) return;
    const std::vector<int64_t>& strides = nest_[role].strides;
    const int axis = schedule_.vector_axis;
    if (schedule_.row_axes.empty()) {
      is_splat_[role] = axis == kNone || strides[axis] == 0;
      if (is_splat_[role] || strides[axis] == 1 || (role != kOut && schedule_.packing(role) != nullptr)) return;
      gathering_[role].is_needed = true;
      if (tile_.reduces_lanes || nest_[role].is_named(axis) || std::abs(strides[axis]) > LaneWindows::kMostWindows)
        return;
    }
    const int64_t steps = std::min<int64_t>(schedule_.tile_count(axis), tile_.steps_in_vector);
    const std::vector<int64_t> offsets =
        lane_offsets(nest_, schedule_, strides, static_cast<int>(steps) * tile_.row_lanes);
    is_splat_[role] = std::ranges::count(offsets, 0) == std::ssize(offsets);
    gathering_[role].is_needed =
        !is_splat_[role] && !std::ranges::equal(offsets, std::views::iota(int64_t{0}, std::ssize(offsets)));
    if (gathering_[role].is_needed && role != kOut && tile_.spare_windows >= 0) plan_windows(role, offsets);
  }

  // The tile's first vector, in its first step of K, stands for all.
  void plan_windows(Role role, const std::vector<int64_t>& offsets) {
    Readable readable = {.anchor = std::ranges::min(offsets)};
    double sharing_steps = 1;
    for (const TileSide& side : schedule_.tile) {
      const int64_t stride = nest_[role].strides[side.axis];
      (stride < 0 ? readable.lowest : readable.highest) += stride * (side.count - 1);
      if (nest_.is_reduction(side.axis) && stride != 0 && std::abs(stride) < tile_.lanes)
        sharing_steps = static_cast<double>(side.count);
    }
    const LaneWindows plan = lane_windows(offsets, readable, tile_.type, target_);
    if (plan.count == 0) return;
    const bool keeps_windows = tile_.spare_windows > plan.count * tile_.accumulators && plan.shuffles > 0;
    sharing_steps = keeps_windows ? std::min<double>(sharing_steps, 1.0 * kShuffleGroupBytes / size_of(tile_.type)) : 1;
    const bool is_ragged = !std::has_single_bit(static_cast<unsigned>(plan.windows[0].width));
    const double each = 1 + (!is_ragged                      ? core_.line_crossing_moves
                             : target_.features.masked_moves ? core_.masked_moves
                                                             : core_.ragged_piece_moves);
    gathering_[role] = {true, plan.loads() * each / sharing_steps, static_cast<double>(plan.shuffles),
                        plan.shuffle_cycles};
  }

  // The instructions that move one vector of an operand.
  double moves(Role role, const Counts& counts) const {
    if (is_splat_[role]) return tile_.lane_axis != kNone && role == tile_.held ? 1.0 / tile_.lanes : 1;
    if (const Gathering& gathering = gathering_[role]; gathering.is_needed) {
      if (gathering.loads > 0) return gathering.loads;
      if (role == kOut) return counts.lanes * core_.scatter_moves;
      const bool is_full = tile_.registers == target_.features.vector_registers;
      return counts.lanes * (core_.gather_moves + (is_full ? kBorrowingMoves : 0));
    }
    if (role != kOut && schedule_.packing(role) != nullptr) return 1 + counts.ragged_moves;
    return 1 + counts.ragged_moves + core_.line_crossing_moves * counts.lanes * size_of(nest_[role].type) / 32;
  }

  double step_cycles(const Counts& counts) const {
    double loads = 0;
    double conversions = 0;
    double shuffles = 0;
    double shuffling = 0;
    for (const Role role : {kA, kB}) {
      if (!nest_.has(role)) continue;
      const double parts = role == tile_.parted ? counts.values[role] * tile_.parts : 0;
      loads += (parts > 0 && !tile_.parts_by_shuffle ? parts : counts.values[role]) * moves(role, counts);
      if (tile_.parts_by_shuffle) {
        shuffles += parts;
        shuffling += parts * (tile_.parts == 1 ? core_.crossing_shuffle_cycles : 1 / core_.shuffles_per_cycle);
      }
      shuffles += counts.values[role] * gathering_[role].shuffles;
      shuffling += counts.values[role] * gathering_[role].shuffle_cycles;
      if (nest_[role].type != nest_.packed_type(role) && schedule_.packing(role) == nullptr)
        conversions += counts.values[role];
    }
    const double accumulators = counts.accumulators * tile_.parts;
    const double fmas = accumulators * counts.width / fma_.per_cycle;
    const double arithmetic =
        fmas + (conversions * core_.conversion_fmas + shuffles * core_.shuffle_fmas) / fma_.per_cycle;
    const double loading = loads * counts.width / core_.loads_per_cycle;
    const double issuing =
        (accumulators + loads + conversions + shuffles + kLoopInstructions / static_cast<double>(tile_.steps)) /
        core_.instructions_per_cycle;
    const double exposed = std::min(1.0, accumulators * steps_ / finishes_ / core_.overlapping_fmas);
    const double waiting =
        exposed * (in_l1_ ? core_.latency_stretch_l1 : core_.latency_stretch_far) * fma_.latency / schedule_.splits;
    const double slowest = std::max({arithmetic, loading, issuing, waiting, shuffling});
    if (causes_ != nullptr) {
      const double steps = counts.tiles * steps_;
      const double useful = fmas * std::min(1.0, counts.lanes / tile_.lanes / counts.width);
      causes_->add(kFmas, steps * useful);
      causes_->add(kEmptyLanes, steps * (fmas - useful));
      causes_->add(shuffles > 0 ? kShuffles : kConversions, steps * (arithmetic - fmas));
      causes_->alone[kShuffles] += steps * shuffling;
      causes_->alone[kFmas] += steps * (arithmetic - useful);
      causes_->alone[kLoads] += steps * loading;
      causes_->alone[kIssue] += steps * issuing;
      causes_->alone[kFmaLatency] += steps * waiting;
      causes_->exposed[slowest == loading     ? kLoads
                       : slowest == shuffling ? kShuffles
                       : slowest == issuing   ? kIssue
                                              : kFmaLatency] += steps * (slowest - arithmetic);
      causes_->exposed[kLoads] += steps * core_.port_contention * loading;
      causes_->exposed[kShuffles] += steps * core_.shuffle_contention * shuffling;
    }
    return slowest + core_.port_contention * loading + core_.shuffle_contention * shuffling;
  }

  double finish_cycles(const Counts& counts) const {
    const bool updates = finishes_ > 1 || reads_output_;
    // Joining the sums of a complex product's two parts takes a shuffle and an FMA.
    const double joins = (schedule_.splits - 1) * tile_.parts + (tile_.parts - 1) * (1 + core_.shuffle_fmas);
    const double joining = counts.accumulators * joins / fma_.per_cycle;
    const double compensating = finishes_ > kLongestChain ? counts.accumulators * kCompensationInstructions : 0;
    const double start =
        core_.tile_start_cycles + ladder_cycles_ + joining + compensating / core_.instructions_per_cycle;
    if (tile_.reduces_lanes)
      return start + kLaneSumLatency +
             counts.accumulators * core_.lane_sum_cycles * (updates ? kLaneSumUpdateFactor : 1);
    const double crowding = (in_l1_ ? core_.crowded_accumulator_cycles_l1 : core_.crowded_accumulator_cycles_far) *
                            std::max(0.0, counts.accumulators * tile_.parts - target_.features.vector_registers / 2.0);
    const double store = moves(kOut, counts) - core_.hidden_store_moves;
    const double unforwarded = reads_output_ && in_l1_ && counts.tiles <= kTilesInFlight
                                   ? counts.masked_share * core_.masked_update_cycles
                                   : 0;
    return start + crowding + counts.accumulators * (store * (updates ? core_.update_factor : 1) + unforwarded);
  }

  const Nest& nest_;
  const SumSchedule& schedule_;
  const Target& target_;
  const Core& core_ = target_.core;
  RegisterTile tile_;
  const Multiply& fma_ = target_.fma(tile_.type);
  bool in_l1_;
  Estimate* causes_;
  bool reads_output_ = reads_output(nest_.epilogue);
  std::array<bool, kRoles.size()> is_splat_{};
  std::array<Gathering, kRoles.size()> gathering_{};
  double steps_ = 1;  // of the whole reduction
  double ladder_cycles_ = 0;
  double finishes_ = 1;  // how often each accumulator is stored: once for each block of K
};

}  // namespace

bool fits_l1(const Nest& nest, const Target& target) {
  double total = 0;
  for (const Role role : kRoles) {
    double bytes = nest.has(role) ? size_of(nest[role].type) : 0;
    for (int axis = 0; axis < nest.rank(); ++axis) {
      const bool is_batch = nest.moves(kOut, axis) && nest.moves(kA, axis) && nest.moves(kB, axis);
      if (nest.moves(role, axis) && !is_batch) bytes *= static_cast<double>(nest.extents[axis]);
    }
    total += bytes;
  }
  return total <= kL1Stretch * static_cast<double>(target.caches.l1_bytes);
}

double tile_cycles(const Nest& nest, const SumSchedule& schedule, const Target& target, bool in_l1, Estimate* causes) {
  return TileCost(nest, schedule, target, in_l1, causes).cycles();
}

}  // namespace tilery::core
