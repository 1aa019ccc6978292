// Named sizes for the random programs, and the values at which their code changes course.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/nest/nest.hpp"
#include "ir/schedule/schedule.hpp"

namespace tilery::test {

struct NamedProgram {
  core::Program program;
  core::Ints limits;  // of each name: the largest extent that the layouts have room for, or a stride's value
};

// Names some extents and strides of a program that has no temporaries. The extents have any typical values and bounds.
NamedProgram with_names(core::Program program, uint64_t seed);

// Sets of values: the limits, and then extents of 0, of 1, and on each side of the ends of tiles, blocks and versions.
// None of those takes a phase more than `most_points` steps.
std::vector<core::Ints> values_at_boundaries(const NamedProgram& named, const core::Plan& plan, int count,
                                             uint64_t seed, double most_points = 1e5);

}  // namespace tilery::test
