#pragma once

#include "compiler/lower/loops.hpp"

namespace tilery::core {

// Packs an input's block into `buffer`, while no vector register is live.
void lower_packing(Builder& builder, const Nest& nest, const SumSchedule& schedule, const Packing& packing,
                   const Block& block, Address buffer, const Frame& frame);

Address shared_buffer(const Nest& nest, const SumSchedule& schedule, Role operand, const Frame& frame,
                      const Target& target);

// All of a sum's shared packings, as a phase of their own before it. The tasks of their copies follow each other.
PhaseTasks shared_packing_tasks(const Nest& nest, const SumSchedule& schedule, const Target& target);
void lower_shared_packings(Builder& builder, const Nest& nest, const SumSchedule& schedule, Frame frame);

}  // namespace tilery::core
