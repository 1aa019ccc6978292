// The ladders of a nest with names multiply its tile's code, so there the scheduler must know how long that is.
#pragma once

#include "ir/nest/nest.hpp"
#include "ir/schedule/schedule.hpp"
#include "ir/target.hpp"

namespace tilery::core {

// An estimate, in bytes. Before a tile has its blocking, K is taken to get blocks unless it is short or very long.
double estimate_code(const Nest& nest, const SumSchedule& schedule, const Target& target, bool has_blocking);

}  // namespace tilery::core
