// A part of a phase's work that runs at the speed of the whole, so that a slow kernel can be timed quickly.
#pragma once

#include <vector>

#include "ir/schedule/schedule.hpp"
#include "ir/target.hpp"

namespace tilery::core {

struct Excerpt {
  Phase phase;  // with the strides of the whole, and the first steps of its outer loops
  PhaseSchedule schedule;
  std::vector<int> cut_axes;  // of the phase's one nest, outermost first
};

// For a phase without names. It has at least `share` of the work. It is the whole phase where no smaller part would
// keep the schedule's reuse of packed blocks, for a dot product, and for a group of copies.
Excerpt excerpt_of(const Phase& phase, const PhaseSchedule& schedule, const Target& target, double share, int threads);

}  // namespace tilery::core
