// A machine as the compiler sees it: a table of numbers. Scheduling and lowering never read the names.
#pragma once

#include <cstdint>
#include <string>

#include "ir/dtype.hpp"

namespace tilery::core {

enum class Isa : uint8_t { interpreter, avx2, avx512, neon };

// Shuffles are cheapest where each byte stays in its own 16-byte group of the vector.
constexpr int kShuffleGroupBytes = 16;

struct Target {
  Isa isa = Isa::interpreter;
  std::string cpu;  // the model's name, for tuning records and reports

  int vector_bytes = 32;
  int vector_registers = 16;
  // Free registers that a shuffle may need. None for one that interleaves, or picks 4- or 8-byte lanes, in the same
  // way in every group, with each source filling half of it; nor for one that moves whole groups. No other op needs
  // any.
  int shuffle_temporaries = 2;
  bool fma_by_lane = false;
  bool masked_moves = false;  // a load or store of any number of lanes is one instruction
  bool streaming_stores = false;
  int64_t block_move_bytes = 0;  // from this length on `move_bytes` is preferred to a loop of vectors; 0 for never

  int fmas_per_cycle = 2;
  int fma_latency = 4;
  int loads_per_cycle = 2;
  int64_t l1_bytes = 32 << 10;
  int64_t l2_bytes = 512 << 10;
  int64_t l3_bytes = 8 << 20;

  int lanes(DType type) const { return vector_bytes / size_of(type); }
};

}  // namespace tilery::core
