// The schedules of a sum that name a dot product.
#pragma once

#include <string>
#include <vector>

#include "compiler/schedule/breadth.hpp"
#include "compiler/schedule/estimate.hpp"
#include "ir/nest/nest.hpp"
#include "ir/schedule/schedule.hpp"
#include "ir/target.hpp"

namespace tilery::core {

// All valid, but without their tasks and the schedules of their copies. A coded sum has at least one.
std::vector<SumSchedule> dot_schedules(const Nest& nest, const Target& target, Breadth breadth);

// Beside the rules of every sum's loops.
std::string dot_error(const Nest& nest, const SumSchedule& schedule, const Target& target);

Estimate estimate_dot(const Nest& nest, const SumSchedule& schedule, const Target& target);

}  // namespace tilery::core
