#include <doctest/doctest.h>

#include <cstdlib>

#include "compiler/compiler.hpp"
#include "ir/text.hpp"
#include "targets/targets.hpp"
#include "tests/copy/harness.hpp"

namespace tilery::core {
namespace {

constexpr size_t kMostOps = 60000;

template <class Make>
void check_random(int count, const Make& make) {
  if (std::getenv("TILERY_TEST_FULL") != nullptr) count *= 20;
  for (int seed = 0; seed < count; ++seed) {
    RandomCopies random(seed);
    const Program program = make(random);
    for (Machine machine : machines()) {
      // Small caches bring what the model does with large copies within reach.
      if (random.below(2) == 0) machine.target.l2_bytes = machine.target.l3_bytes = 1024;
      const Plan plan = {random.schedule(program.phases[0], machine.target)};
      INFO(text("seed ", seed, " on ", name_of(machine.target.isa), machine.native ? ", native: " : ": ",
                to_string(plan), '\n', to_string(program)));
      validate(program, plan, machine.target);
      const VectorProgram lowered = lower(program, plan, machine.target);
      verify(lowered, machine.target);
      REQUIRE(lowered.ops.size() < kMostOps);
      REQUIRE(difference(program, lowered, machine, random) == "");
    }
  }
}

TEST_CASE("permutations are right under any valid schedule") {
  check_random(2000, [](RandomCopies& random) { return random.permutation(); });
}

TEST_CASE("whole lines are streamed at any alignment") {
  check_random(600, [](RandomCopies& random) { return random.transposition_of_lines(); });
}

TEST_CASE("concatenations are right under any valid schedule") {
  check_random(800, [](RandomCopies& random) { return random.concatenation(1 + static_cast<int>(random.below(4))); });
}

TEST_CASE("concatenations of many inputs are right") {
  check_random(100, [](RandomCopies& random) { return random.concatenation(25 + static_cast<int>(random.below(40))); });
}

}  // namespace
}  // namespace tilery::core
