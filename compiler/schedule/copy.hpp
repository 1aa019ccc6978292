// The schedules of a phase of copies.
#pragma once

#include <string>
#include <vector>

#include "ir/nest.hpp"
#include "ir/schedule.hpp"
#include "ir/target.hpp"

namespace tilery::core {

Schedule choose_copy_schedule(const Phase& phase, const Target& target);

// A serial schedule with compact code and no workspace, for a copy whose output stays in the caches.
Schedule choose_cached_copy(const Nest& nest, const Target& target);

// All valid, the chosen one first.
std::vector<Schedule> copy_candidates(const Phase& phase, const Target& target);

// Why the schedule is invalid, or nothing. It includes the rules of `loop_objection`.
std::string copy_objection(const Phase& phase, const Schedule& schedule, const Target& target);

}  // namespace tilery::core
