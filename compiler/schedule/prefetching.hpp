#pragma once

#include "ir/nest.hpp"
#include "ir/schedule.hpp"
#include "ir/target.hpp"

namespace tilery::core {

// Adds the prefetches that a sum's schedule needs where the hardware's own fall short. It stays valid.
void add_prefetches(const Nest& nest, Schedule& schedule, const Target& target);

}  // namespace tilery::core
