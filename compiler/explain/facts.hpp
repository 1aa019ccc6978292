// The parts of a phase's explanation.
#pragma once

#include <nlohmann/json.hpp>

#include "compiler/explain/explain.hpp"

namespace tilery::core {

// Each axis with the user's labels, its extent, and whether it is summed.
Json axes_of(const Nest& nest, const SizeTable& sizes);
// Where each tensor comes from, or goes: an argument, or another phase.
Json operands_of(const Program& program, size_t phase);
// Such as `out[m,n] = sum input0[m,k] * input1[k,n]`.
std::string formula_of(const Program& program, size_t phase);

Json blocking_of(const Nest& nest, const SumSchedule& schedule, const Target& target);
Json blocking_of(const Nest& nest, const CopySchedule& schedule, const Target& target);
Json blocking_of(const Phase& phase, const GroupSchedule& schedule, const Target& target);

}  // namespace tilery::core
