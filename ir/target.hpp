// A machine as the compiler sees it. The numbers come from the tables of CPUs in targets/, and from the hardware.
// Scheduling and lowering never read the names.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "ir/dtype.hpp"

namespace tilery::core {

enum class Isa : uint8_t { interpreter, avx2, avx512, neon };

// Shuffles are cheapest where each byte stays in its own 16-byte group of the vector.
constexpr int kShuffleGroupBytes = 16;

// Optional instructions, as a set of bits. All of these are dot products.
using Extensions = uint32_t;
constexpr Extensions kAvx512Bf16 = 1, kAvx512Vnni = 2, kAvxVnni = 4, kDotprod = 8, kBf16 = 16, kI8mm = 32;

// What may be emitted.
struct Features {
  int vector_bytes;
  int vector_registers;
  // Free registers that a shuffle may need. None for one that interleaves, or picks 4- or 8-byte lanes, in the same
  // way in every group, with each source filling half of it; nor for one that moves whole groups. No other op needs
  // any.
  int shuffle_temporaries;
  bool fma_by_lane;
  bool masked_moves;  // a load or store of any number of lanes is one instruction
  bool streaming_stores;
  Extensions extensions = 0;
};

// An instruction that adds `k_steps` products of A's and B's types to each lane of an accumulator. FMA has one step.
struct Multiply {
  DType a;
  DType b;
  DType sum;
  int k_steps;
  double per_cycle;  // on whole vectors
  int latency;
  bool accumulates = true;  // if not, it is a `multiply_pairs`, and an addition follows it
};

// The pipes of a core, and the prices that the cost model charges for an MR x NR register tile. A "move" is the time of
// one load of a vector.
struct Core {
  double loads_per_cycle;            // of whole vectors
  double shuffles_per_cycle;         // within 16-byte groups
  double crossing_shuffle_cycles;    // for one that moves lanes between groups
  double two_source_shuffle_cycles;  // and takes them from two vectors
  double shuffle_fmas;               // the FMA slots that a shuffle takes
  double half_vector_share;          // what an FMA or a load of half a vector takes, over one of a whole vector
  double instructions_per_cycle;
  int write_combining_lines;  // how many lines can be open for non-temporal stores at once
  int64_t block_move_bytes;   // from this length on, `move_bytes` beats a loop of vectors; 0 for never

  double overlapping_fmas;     // tiles with fewer FMAs overlap in the out-of-order window, which hides their latency
  double latency_stretch_l1;   // what a chain of FMAs takes, over its bare latency, with the operands in L1
  double latency_stretch_far;  // and with the operands further away
  double port_contention;      // the share of the loads' cycles that shows even where loads are not the limit
  double shuffle_contention;   // likewise for shuffles
  double conversion_fmas;      // the FMA slots that widening one vector takes
  double line_crossing_moves;  // extra, for each 32 bytes moved at an unknown alignment
  double ragged_piece_moves;   // for each further piece of a partial vector, where there are no masks
  double masked_moves;         // extra, for a partial vector where there are masks
  // A masked load cannot take its data from a store that is still in flight, as in repeated updates of a small output.
  double masked_update_cycles;
  double gather_moves;   // for each lane that is loaded on its own
  double scatter_moves;  // for each lane that is stored on its own

  double tile_start_cycles;
  double hidden_store_moves;  // the part of a store that drains while the next tile computes
  double update_factor;       // a store that first reads the output, over one that does not
  double lane_sum_cycles;     // for each accumulator that is summed across its lanes
  // A tile with accumulators in more than half the registers hardly overlaps the next one. It pays this much for
  // each of those, with its operands in L1 and with them further away.
  double crowded_accumulator_cycles_l1;
  double crowded_accumulator_cycles_far;

  double packing_start_cycles;  // the tile's first loads wait for the packing's stores
  // For each vector that is packed: as it lies, transposed into lanes, or interleaved into panels for splats.
  double packing_copy_cycles;
  double packing_transpose_cycles;
  double packing_interleave_cycles;
};

// What it costs to miss a cache.
struct MissCost {
  double usable_share;       // of the cache, before misses begin
  double cycles_per_line;    // bandwidth, which overlaps with arithmetic
  double cycles_per_wait;    // latency, for a line that was not prefetched
  double waits_per_run;      // lines of a contiguous run that miss before the hardware prefetcher gets ahead
  double left_by_lookahead;  // the share of a packing copy's cost that prefetching the next block cannot hide
  double cycles_per_run;     // for each run of an input, even if a tile prefetches it: it opens another page
};

struct Caches {
  int64_t l1_bytes;
  int64_t l2_bytes;      // one core's share
  int64_t l3_bytes;      // the part that up to eight cores share
  int64_t l1_way_bytes;  // addresses this far apart share a set

  MissCost l1_miss;
  MissCost l2_miss;
  std::array<MissCost, 2> l3_miss;  // other cores share L3, so it fails by degrees
  double l2_block_share;            // pages fall at random in L2, so a larger packed block overflows some sets
  double harmless_l1_ways;          // the ways of one L1 set that the MR rows of a splat input may fill
  double crowded_way_penalty;       // the slowdown for each further way
  double uneven_occupancy;          // many short rows fill the sets unevenly, and so act this many times as large

  // These weigh one kind of traffic against the plain reading of an input.
  double output_traffic;        // its lines are read and then written back
  double output_waits;          // they are prefetched while the microkernel runs
  double packing_traffic;       // no arithmetic overlaps with a packing copy
  double buffer_write_traffic;  // a packed block is aligned, and written and read from end to end
  double buffer_read_traffic;
};

struct Prefetcher {
  int streams;                  // runs of lines that the hardware follows at once
  int burst_lines;              // software prefetches that one tile can issue without stalling
  double lead_bytes;            // how far a software prefetch should run ahead of the loads
  double left_by_prefetch;      // the share of the waits for an input's short rows that prefetching them leaves
  double lone_stream_waits;     // for each line from beyond L3, if a tile reads a single row of the input
  double idle_stream_penalty;   // the bandwidth lost for each stream that an input leaves unused
  double long_row_penalty;      // for each line beyond the first that a tile takes from each of many rows
  double partial_line_penalty;  // where such rows end inside a line
};

struct Target {
  Isa isa = Isa::interpreter;
  std::string row;    // in the tables of CPUs
  std::string cpu;    // the brand, for reports and for tuning records of format 1
  std::string model;  // the maker, family and model, for tuning records

  Features features{};
  std::vector<Multiply> multiplies;  // the FMAs of f32 and f64 come first
  Core core{};
  Caches caches{};
  Prefetcher prefetcher{};

  int lanes(DType type) const { return features.vector_bytes / size_of(type); }
  // Null if the target has none.
  const Multiply* multiply(DType a, DType b) const {
    const auto found =
        std::ranges::find_if(multiplies, [&](const Multiply& each) { return each.a == a && each.b == b; });
    return found == multiplies.end() ? nullptr : &*found;
  }
  const Multiply& fma(DType type) const { return multiplies[part_type(type) == DType::f64 ? 1 : 0]; }
};

}  // namespace tilery::core
