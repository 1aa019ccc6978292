// Lowers one copy nest under its schedule: the loops, the prefetches, and the ways to stream.
#pragma once

#include "compiler/lower/loops.hpp"

namespace tilery::core {

// `place` says where the nest lies, given its walker. The caller fences what is streamed.
void lower_copy_nest(Builder& builder, const Nest& nest, const CopySchedule& schedule,
                     FunctionRef<Block(LoopWalker&)> place);

// For a nest whose operands lie where their places say.
void lower_copy_phase(Builder& builder, const Nest& nest, const CopySchedule& schedule, const Frame& frame);

}  // namespace tilery::core
