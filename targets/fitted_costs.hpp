// The cost model's prices, fitted on Zen 3, Zen 4 and Ice Lake to the times of some thousands of schedules for random
// shapes. Every row of the tables of CPUs starts from one set, and replaces what is known of its own core.
#pragma once

#include "ir/target.hpp"

namespace tilery::core {

constexpr Core kZen3Core = {
    .loads_per_cycle = 2,
    .shuffles_per_cycle = 2,
    .crossing_shuffle_cycles = 1.4,
    .two_source_shuffle_cycles = 3.3,
    .shuffle_fmas = 0.3,
    .half_vector_share = 1,
    .instructions_per_cycle = 4,
    .write_combining_lines = 8,
    .block_move_bytes = 0,
    .overlapping_fmas = 100,
    .latency_stretch_l1 = 1.01,
    .latency_stretch_far = 1.09,
    .port_contention = 0.2,
    .shuffle_contention = 0.3,
    .conversion_fmas = 0.7,
    .line_crossing_moves = 0.35,
    .ragged_piece_moves = 1.35,
    .masked_moves = 0.25,
    .masked_update_cycles = 2,
    .gather_moves = 1.3,
    .scatter_moves = 1.12,
    .tile_start_cycles = 1.4,
    .hidden_store_moves = 0.75,
    .update_factor = 1.45,
    .lane_sum_cycles = 1.3,
    .crowded_accumulator_cycles_l1 = 1.9,
    .crowded_accumulator_cycles_far = 0,
    .packing_start_cycles = 7.5,
    .packing_copy_cycles = 1.3,
    .packing_transpose_cycles = 2,
    .packing_interleave_cycles = 2.2,
};

constexpr Caches kZen3Caches = {
    .l1_bytes = 32 << 10,
    .l2_bytes = 512 << 10,
    .l3_bytes = 8 << 20,
    .l1_way_bytes = 4096,
    .l1_miss = {1, 2, 0.45, 4, 1, 0},
    .l2_miss = {0.9, 2.6, 2, 9, 0.5, 0},
    .l3_miss = {{{0.3, 4, 5, 20, 0.4, 0}, {0.7, 8, 9, 14, 0.4, 0}}},
    .l2_block_share = 0.42,
    .harmless_l1_ways = 4.8,
    .crowded_way_penalty = 0.04,
    .uneven_occupancy = 1.35,
    .output_traffic = 1.3,
    .output_waits = 0.5,
    .packing_traffic = 0.6,
    .buffer_write_traffic = 0.5,
    .buffer_read_traffic = 0.7,
};

constexpr Prefetcher kZen3Prefetcher = {
    .streams = 16,
    .burst_lines = 48,
    .lead_bytes = 1536,
    .left_by_prefetch = 1,
    .lone_stream_waits = 0,
    .idle_stream_penalty = 0.03,
    .long_row_penalty = 0.02,
    .partial_line_penalty = 0.1,
};

// For 512-bit code, whose instructions Zen 4 runs in two halves.
constexpr Core kZen4Core = [] {
  Core core = kZen3Core;
  core.port_contention = 0.13;
  core.shuffle_contention = 0.77;
  core.gather_moves = 1.48;
  core.scatter_moves = 1.2;
  core.hidden_store_moves = 0.3;
  core.update_factor = 1.45;
  core.lane_sum_cycles = 1.95;
  core.crowded_accumulator_cycles_l1 = 6.5;
  core.crowded_accumulator_cycles_far = 6;
  core.packing_copy_cycles = 4.2;
  core.packing_transpose_cycles = 4.6;
  core.packing_interleave_cycles = 4.4;
  return core;
}();

constexpr Caches kZen4Caches = [] {
  Caches caches = kZen3Caches;
  caches.l1_miss = {1, 2, 0.18, 1.6, 1, 0};
  caches.l2_miss = {1, 2.6, 1.25, 23, 0.5, 0};
  caches.l3_miss = {{{0.25, 4, 2.5, 30, 0.4, 8}, {0.9, 8, 4, 14, 0.4, 12}}};
  caches.uneven_occupancy = 1.56;
  return caches;
}();

constexpr Prefetcher kZen4Prefetcher = [] {
  Prefetcher prefetcher = kZen3Prefetcher;
  prefetcher.left_by_prefetch = 0.57;
  prefetcher.lone_stream_waits = 1.6;
  prefetcher.idle_stream_penalty = 0.048;
  prefetcher.long_row_penalty = 0.04;
  return prefetcher;
}();

// For 512-bit code.
constexpr Core kIceLakeCore = [] {
  Core core = kZen3Core;
  core.port_contention = 0.95;
  core.shuffle_contention = 0.69;
  core.gather_moves = 1.59;
  core.tile_start_cycles = 4.7;
  core.hidden_store_moves = 0.3;
  core.update_factor = 2.15;
  core.lane_sum_cycles = 1.95;
  core.crowded_accumulator_cycles_l1 = 0.57;
  core.packing_copy_cycles = 2.4;
  core.packing_transpose_cycles = 5.2;
  core.packing_interleave_cycles = 4.4;
  return core;
}();

constexpr Caches kIceLakeCaches = [] {
  Caches caches = kZen3Caches;
  caches.l1_miss = {0.91, 2, 0.28, 10, 1, 0};
  caches.l2_miss = {1, 2.6, 3.2, 9, 0.8, 0};
  caches.harmless_l1_ways = 7.7;
  caches.uneven_occupancy = 1.56;
  caches.output_traffic = 1.19;
  caches.buffer_write_traffic = 0.31;
  caches.buffer_read_traffic = 1.12;
  return caches;
}();

constexpr Prefetcher kIceLakePrefetcher = [] {
  Prefetcher prefetcher = kZen3Prefetcher;
  prefetcher.left_by_prefetch = 0.3;
  prefetcher.idle_stream_penalty = 0.012;
  return prefetcher;
}();

// FMA in f32 and in f64.
// Every instruction runs on the pipes of the FMA, and at its rate. But NEON takes three to multiply pairs, and the bf16
// dot product may be slower.
inline std::vector<Multiply> multiplies_of(Isa isa, Extensions extensions, double per_cycle, int latency,
                                           double bf16_share = 1) {
  using enum DType;
  const double pairs = isa == Isa::neon ? per_cycle / 3 : per_cycle;
  std::vector<Multiply> all = {{f32, f32, f32, 1, per_cycle, latency},
                               {f64, f64, f64, 1, per_cycle, latency},
                               {i16, i16, i32, 2, pairs, 1, false},
                               {i8, u4, i16, 4, pairs, 1, false}};
  const auto add_bytes = [&](DType a, DType b) { all.push_back({a, b, i32, 4, per_cycle, latency}); };
  if (extensions & (isa == Isa::avx512 ? kAvx512Vnni : kAvxVnni)) {
    add_bytes(u8, i8);
    add_bytes(i8, u8);
  }
  if (extensions & kDotprod) {
    add_bytes(i8, i8);
    add_bytes(u8, u8);
  }
  if (extensions & (kAvx512Bf16 | kBf16)) all.push_back({bf16, bf16, f32, 2, per_cycle * bf16_share, latency + 2});
  return all;
}

inline Target with_fitted_costs(Isa isa, const std::string& name, Features features) {
  return {isa,       name,        name,           name, features, multiplies_of(isa, features.extensions, 2, 4),
          kZen3Core, kZen3Caches, kZen3Prefetcher};
}

}  // namespace tilery::core
