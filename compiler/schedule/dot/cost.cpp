// The cost model of dot products: it counts what the tile issues, and what is packed and fetched for it.
#include <algorithm>
#include <cmath>

#include "compiler/analysis/dot.hpp"
#include "compiler/analysis/loops.hpp"
#include "compiler/analysis/register_tile.hpp"
#include "compiler/schedule/dot/dot.hpp"
#include "support/arithmetic.hpp"

namespace tilery::core {
namespace {

// The share of the other limits that shows beside the one that binds.
constexpr double kContention = 0.1;
// For each vector of f32 that passes through, and for the sums across lanes of each run.
constexpr double kRecodingCycles = 2.5;
constexpr double kRunRecordCycles = 12;
constexpr double kWideningCycles = 1.5;
constexpr double kCyclesPerHalfByte = 3;
constexpr double kTileStartCycles = 12;

class DotCost {
 public:
  DotCost(const Nest& nest, const SumSchedule& schedule, const Target& target)
      : nest_(nest), schedule_(schedule), target_(target) {}

  Estimate estimate() && {
    for (const TileRun& rows : runs_along(shape_.row_axis))
      for (const TileRun& columns : runs_along(shape_.column_axis))
        if (rows.count > 0 && columns.count > 0)
          add_tiles(items_ * static_cast<double>(rows.count) * static_cast<double>(columns.count), rows.size,
                    ceil_div(columns.size, lanes_));
    add_packing();
    add_traffic();
    return estimate_;
  }

 private:
  std::array<TileRun, 3> runs_along(int axis) const {
    return axis == kNone ? std::array<TileRun, 3>{{{1, 1}}}
                         : tile_runs(nest_, schedule_, target_, axis, nest_.extents[axis]);
  }
  double extent(int axis) const { return axis == kNone ? 1 : static_cast<double>(nest_.extents[axis]); }

  double count_items() const {
    double items = 1;
    for (int axis = 0; axis < shape_.k_axis; ++axis)
      items *= axis == shape_.row_axis || axis == shape_.column_axis ? 1 : extent(axis);
    return items;
  }

  // How often each part of an input is visited at a depth, because of the loops outside that do not move it.
  double passes(Role input, int depth) const {
    double count = 1;
    for (int outer = 0; outer < depth; ++outer)
      if (schedule_.loops[outer].axis == (input == kA ? shape_.column_axis : shape_.row_axis))
        count *= static_cast<double>(trip_count(nest_, schedule_, outer));
    return count;
  }

  // The vector ops that get one field out of a word.
  double extracting_ops() const {
    const Dot& dot = shape_.dot;
    if (!shape_.extracts()) return 0;
    if (shape_.words == DType::bf16) return 1;
    if (is_code(dot.b))
      return (shape_.shift_b != 0 ? 1 : 0) + (!is_4_bit(shape_.words) ? 0 : target_.features.fma_by_lane ? 1 : 1.5);
    const double fields = static_cast<double>(bits_of(dot.b)) / bits_of(shape_.words);
    return 2 - (is_signed_code(shape_.words) ? 1 : 2) / fields + (dot.b == DType::f32 ? 1 : 0);
  }

  void add_tiles(double tiles, int64_t tile_rows, int64_t tile_vectors) {
    const Core& core = target_.core;
    const Multiply& multiply = *shape_.multiply;
    const double fmas = target_.fma(DType::f32).per_cycle;
    const auto vectors = static_cast<double>(tile_vectors);
    const double rows = static_cast<double>(tile_rows) + (shape_.sums_columns ? 1 : 0);
    const double outputs = static_cast<double>(tile_rows) * vectors;
    const double words = static_cast<double>(round_up(nest_.extents.back(), shape_.unit)) / multiply.k_steps;
    const double runs = std::ceil(extent(shape_.k_axis) / static_cast<double>(shape_.run));
    const auto count = [](bool does) { return does ? 1.0 : 0.0; };

    const double products = words * rows * vectors;
    const double rescaling_multiplies = count(multiply.sum == DType::i16) + count(shape_.sums_columns) +
                                        count(shape_.has_row_sum) + count(shape_.has_row_scale) +
                                        count(shape_.has_column_scale);
    const double rescaling =
        runs * outputs * (rescaling_multiplies + count(shape_.is_integer()) + count(shape_.has_offset));
    const double ops = products * (fmas / multiply.per_cycle + count(!multiply.accumulates)) +
                       words * vectors * extracting_ops() + rescaling;
    const double masks = target_.features.fma_by_lane ? 0 : std::min(extracting_ops(), 1.0);
    const double loads =
        words * (vectors * (1 + masks) + rows / (shape_.by_lane ? lanes_ : 1)) +
        runs * outputs * (count(shape_.has_offset) + count(shape_.has_row_scale) + count(shape_.has_row_sum));
    const std::array<std::pair<Cause, double>, 5> limits = {{
        {kFmas, products / multiply.per_cycle + runs * outputs * rescaling_multiplies / fmas},
        {kConversions,
         (ops + core.port_contention * loads) / (fmas + core.shuffles_per_cycle * (1 - core.shuffle_fmas))},
        {kLoads, loads / core.loads_per_cycle},
        {kIssue, (ops + loads - words * vectors * masks) / (core.instructions_per_cycle + 1)},
        {kFmaLatency, words * multiply.latency},
    }};
    const auto* binding = std::ranges::max_element(limits, {}, &std::pair<Cause, double>::second);
    for (const auto& [cause, cycles] : limits) {
      estimate_.alone[cause] += tiles * cycles;
      estimate_.exposed[cause] += tiles * cycles * (cause == binding->first ? 1 : cause == kFmas ? 0 : kContention / 4);
    }
    const bool is_dense = shape_.column_axis == kNone || nest_[kOut].strides[shape_.column_axis] == 1;
    estimate_.add(kStores, tiles * blocks_ *
                               (kTileStartCycles +
                                outputs * (is_dense ? 1 : lanes_ * core.scatter_moves) * (blocks_ > 1 ? 2 : 1)));
  }

  void add_packing(Role input, double cycles) {
    estimate_.add(kPacking, cycles);
    estimate_.packing[input] += cycles;
  }

  void add_packing() {
    const Core& core = target_.core;
    const double steps = extent(shape_.k_axis);
    if (const Packing* packing = schedule_.packing(kA)) {
      const double copying = nest_[kA].strides.back() == 1 ? core.packing_copy_cycles : core.packing_transpose_cycles;
      double each_row = steps / lanes_ * ((shape_.stages ? copying : 0) + (shape_.recodes ? kRecodingCycles : 0));
      if (shape_.has_records()) each_row += kRunRecordCycles * std::ceil(steps / static_cast<double>(shape_.run));
      add_packing(kA, items_ * extent(shape_.row_axis) * passes(kA, packing->depth) * each_row);
    }
    const double weights = items_ * extent(shape_.column_axis) * steps;
    if (const Packing* packing = schedule_.packing(kB)) {
      const bool by_halves = is_4_bit(nest_[kB].type) && !is_4_bit(shape_.words);
      add_packing(kB, weights * passes(kB, packing->depth) *
                          (by_halves ? kCyclesPerHalfByte
                                     : core.packing_transpose_cycles / lanes_ / steps_in_word(shape_.words)));
    }
    if (shape_.dot.widens)
      add_packing(kB, weights / lanes_ * passes(kB, shape_.widening_depth) * kWideningCycles *
                          (shape_.dot.b == DType::bf16 ? 3 : 1.0 / shape_.multiply->k_steps));
  }

  // The tiles of one block of rows share a tile of b, which is read from L2 if it does not stay in L1.
  void add_traffic() {
    const Caches& caches = target_.caches;
    const auto depth = static_cast<int>(schedule_.loops.size()) - 1;
    const double computing = estimate_.cycles() - estimate_.exposed[kPacking];
    const auto add = [&](Cause cause, double bytes, const MissCost& miss) {
      const double cycles = bytes / kCacheLine * miss.cycles_per_line;
      estimate_.alone[cause] += cycles;
      estimate_.exposed[cause] += std::max(cycles - computing, 0.0) + 2 * kContention * std::min(cycles, computing);
    };
    const auto block_steps = static_cast<double>(block_size(nest_, schedule_, shape_.k_axis, depth));
    const double weights = items_ * extent(shape_.column_axis) * extent(shape_.k_axis);
    const double word_bytes = bits_of(shape_.dot.widens ? in_whole_bytes(shape_.dot.b) : shape_.words) / 8.0;
    const double tile_bytes = block_steps * (static_cast<double>(shape_.vectors * lanes_) * word_bytes +
                                             static_cast<double>(shape_.rows * size_of(shape_.dot.a)));
    const bool stays = tile_bytes < 0.75 * static_cast<double>(caches.l1_bytes);
    add(kL2Bandwidth,
        items_ * extent(shape_.row_axis) * extent(shape_.k_axis) * size_of(shape_.dot.a) * passes(kA, depth) +
            (stays ? 0 : weights * word_bytes * passes(kB, depth)),
        caches.l1_miss);

    const double stored_bytes = weights * bits_of(nest_[kB].type) / 8;
    const double output_bytes = items_ * extent(shape_.row_axis) * extent(shape_.column_axis) * kWordBytes;
    const double row_blocks =
        shape_.row_axis == kNone ? 1 : passes(kB, std::max(last_loop(schedule_, shape_.row_axis), 0));
    if (stored_bytes / items_ + output_bytes / items_ > static_cast<double>(caches.l2_bytes))
      add(kL3Bandwidth, stored_bytes * row_blocks + caches.output_traffic * output_bytes * blocks_, caches.l2_miss);
    if (stored_bytes > static_cast<double>(caches.l3_bytes))
      add(kMemoryBandwidth, stored_bytes * row_blocks, caches.l3_miss[1]);
  }

  const Nest& nest_;
  const SumSchedule& schedule_;
  const Target& target_;
  DotShape shape_{nest_, schedule_, target_};
  int lanes_ = target_.lanes(DType::f32);
  double items_ = count_items();
  double blocks_ = std::ceil(extent(shape_.k_axis) / static_cast<double>(shape_.block_steps));
  Estimate estimate_;
};

}  // namespace

Estimate estimate_dot(const Nest& nest, const SumSchedule& schedule, const Target& target) {
  return DotCost(nest, schedule, target).estimate();
}

}  // namespace tilery::core
