// The form of the tables of CPUs in targets/x86/ and targets/arm/.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>

#include "targets/fitted_costs.hpp"

namespace tilery::core {

// Instructions a cycle, on vectors of one width.
struct Pipes {
  double fmas = 0;
  double loads = 0;
  double shuffles = 0;           // within 16-byte groups
  double crossing_shuffles = 0;  // between groups
  double shuffle_fmas = 0;       // the FMA slots that one takes
};

// The CPU on which a row's other prices were fitted.
enum class Fit : uint8_t { zen3, zen4, ice_lake };

// A family of cores.
struct CpuRow {
  std::string_view name;
  Isa isa;      // its best
  Pipes pipes;  // for `avx2` or `neon`
  Pipes pipes_512;
  int fma_latency;
  int issue_width;
  int64_t l1_kib, l1_way_kib, l2_kib, l3_mib;  // what one core of a typical chip can count on
  double l2_cycles_per_line, l3_cycles_per_line;
  int64_t block_move_kib;
  double masked_update_cycles;
  Extensions extensions;
  Fit fit = Fit::zen3;
  double bf16_share = 1;  // the rate of the bf16 dot product, over the FMA's
};

inline const CpuRow* find_row(std::span<const CpuRow> table, std::string_view name) {
  const auto row = std::ranges::find(table, name, &CpuRow::name);
  return row == table.end() ? nullptr : &*row;
}

inline Core core_prices_512(const CpuRow& row) {
  Core core = kZen3Core;
  if (row.fit == Fit::ice_lake) {
    core = kIceLakeCore;
  } else if (row.fit == Fit::zen4) {
    core = kZen4Core;
    // These are bound by loads and stores, of which Zen 4 runs one a cycle at most.
    core.packing_copy_cycles /= row.pipes_512.loads;
    core.crowded_accumulator_cycles_l1 /= row.pipes_512.loads;
    core.crowded_accumulator_cycles_far /= row.pipes_512.loads;
  } else {
    // Zen 3's vectors have two groups. One of four takes twice the loads to transpose, and one more round of shuffles
    // to sum.
    core.packing_transpose_cycles *= 2;
    core.packing_interleave_cycles *= 2;
    core.lane_sum_cycles *= 1.5;
  }
  core.half_vector_share = row.pipes_512.fmas / row.pipes.fmas;
  return core;
}

// A typical chip of the family. No hardware has its name or model, so no host's tuning records apply to it.
inline Target typical_target(const CpuRow& row, Isa isa, Features features) {
  Target target = with_fitted_costs(isa, std::string(row.name), features);
  target.cpu = target.model = "typical " + target.row;
  if (isa == Isa::avx512) target.core = core_prices_512(row);
  if (row.fit == Fit::zen4) {
    target.caches = kZen4Caches;
    target.prefetcher = kZen4Prefetcher;
  } else if (row.fit == Fit::ice_lake) {
    target.caches = kIceLakeCaches;
    target.prefetcher = kIceLakePrefetcher;
    constexpr double kIceLakeL1Kib = 48;  // a smaller L1 has fewer ways
    target.caches.harmless_l1_ways *= static_cast<double>(row.l1_kib) / kIceLakeL1Kib;
  }
  const Pipes& pipes = isa == Isa::avx512 ? row.pipes_512 : row.pipes;
  target.multiplies = multiplies_of(isa, features.extensions, pipes.fmas, row.fma_latency, row.bf16_share);
  target.core.loads_per_cycle = pipes.loads;
  target.core.shuffles_per_cycle = pipes.shuffles;
  target.core.crossing_shuffle_cycles = 1 / pipes.crossing_shuffles;
  // AVX2 shuffles each source on its own, and blends them.
  target.core.two_source_shuffle_cycles =
      isa == Isa::avx2 ? 2 / pipes.crossing_shuffles + 0.5 : 1 / pipes.crossing_shuffles;
  target.core.shuffle_fmas = pipes.shuffle_fmas;
  target.core.masked_update_cycles = row.masked_update_cycles;
  target.core.instructions_per_cycle = row.issue_width;
  target.core.block_move_bytes = row.block_move_kib << 10;
  target.caches.l1_bytes = row.l1_kib << 10;
  target.caches.l1_way_bytes = row.l1_way_kib << 10;
  target.caches.l1_miss.cycles_per_line = row.l2_cycles_per_line;
  target.caches.l2_miss.cycles_per_line = row.l3_cycles_per_line;
  target.caches.l2_bytes = row.l2_kib << 10;
  target.caches.l3_bytes = row.l3_mib << 20;
  return target;
}

}  // namespace tilery::core
