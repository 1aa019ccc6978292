#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "ir/nest/nest.hpp"
#include "ir/schedule/schedule.hpp"
#include "ir/target.hpp"

namespace tilery::test {

// How many random cases a test takes: `full` where TILERY_TEST_FULL is 1.
inline int cases(int quick, int full) {
  const char* setting = std::getenv("TILERY_TEST_FULL");
  return setting != nullptr && std::string_view(setting) == "1" ? full : quick;
}

// A canonical program of one accumulating nest: any axes, strides, dtypes, places and epilogue that the IR allows.
core::Program random_sum(uint64_t seed);
// Likewise a complex sum, with conjugates and real operands.
core::Program random_complex_sum(uint64_t seed);

// One of the model's candidates for each phase, after a random number of mutations.
core::Plan random_plan(const core::Program& program, const core::Target& target, uint64_t seed);

}  // namespace tilery::test
