#pragma once

#include <cstdint>

#include "ir/function_ref.hpp"
#include "ir/nest.hpp"
#include "ir/schedule.hpp"
#include "ir/target.hpp"

namespace tilery::core {

// Makes seeded random changes to a schedule until one is `valid`; returns it unchanged if none is.
Schedule mutate(const Nest& nest, const Schedule& schedule, const Target& target, uint64_t seed,
                FunctionRef<bool(const Schedule&)> valid);

}  // namespace tilery::core
