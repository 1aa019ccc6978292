// How an accumulating tile uses the vector registers. Validation, the cost model and lowering all read this one budget.
#pragma once

#include <cstdint>

#include "ir/nest/nest.hpp"
#include "ir/schedule/schedule.hpp"
#include "ir/target.hpp"

namespace tilery::core {

constexpr int kMostTileSides = 6;

struct RegisterTile {
  DType type = DType::f32;  // of the accumulators
  int lanes = 1;            // of a whole vector
  int row_lanes = 1;
  int steps_in_vector = 1;
  bool reduces_lanes = false;  // the vector axis is a reduction
  int64_t accumulators = 1;    // in one set, and for one part
  int64_t steps = 1;           // of the reduction, unrolled
  // In each step of K, one input's values are held in registers, and the other's are streamed past them one at a time.
  Role held = kA;
  Role streamed = kB;
  // In a complex sum of products, each real part of this input multiplies both parts of the other, into an accumulator
  // of its own. kOut stands for none.
  Role parted = kOut;
  int parts = 1;                  // of that input
  bool parts_by_shuffle = false;  // it differs from lane to lane, so no splat can load a part
  int lane_axis = kNone;          // the held input is loaded along this axis, for FMA by lane
  int64_t registers = 0;  // the most that are live, if lanes that are not neighbours in memory are loaded one by one
  // If not negative, such lanes are shuffled together from windows of memory instead, and so many windows can stay in
  // registers from one step of K to the next.
  int64_t spare_windows = 0;
};

RegisterTile register_tile(const Nest& nest, const SumSchedule& schedule, const Target& target);

// The registers that the epilogue and the stores need besides the accumulators.
int finishing_registers(const Nest& nest, const Target& target);

// The microkernel is the tile with the loops from this depth on: they are reductions, and sum in the accumulators.
int microkernel_depth(const Nest& nest, const SumSchedule& schedule);

// The outermost loop over blocks of K, between whose steps partial sums lie in memory; or kNone.
int partial_sum_loop(const Nest& nest, const SumSchedule& schedule);

// The steps of the microkernel's loops over which a lookahead may spread one tile's prefetches. Dot products have
// only one: their loads leave no slots free.
double prefetching_steps(const Nest& nest, const SumSchedule& schedule);

}  // namespace tilery::core
