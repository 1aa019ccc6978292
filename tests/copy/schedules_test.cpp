#include <doctest/doctest.h>

#include "compiler/compiler.hpp"
#include "targets/targets.hpp"
#include "tests/copy/random_copies.hpp"
#include "tests/schedules/check.hpp"
#include "tests/support/random_names.hpp"
#include "tests/support/random_nest.hpp"

namespace tilery::test {

using namespace core;

namespace {

constexpr size_t kMostOps = 40'000;

template <class Make>
void check_random(int count, const Make& make) {
  for (const Isa isa : {Isa::avx2, Isa::avx512, Isa::neon}) {
    // LLVM takes milliseconds for each kernel.
    const int quick = isa == Isa::neon && host_runs(isa) ? count / 8 : count;
    for (int seed = 0; seed < cases(quick, 20 * quick); ++seed) {
      RandomCopies random(seed * 4 + static_cast<int>(isa));
      const Program program = make(random);
      Target target = describe(isa);
      // Small caches bring what the model does with large copies within reach.
      if (random.below(2) == 0) target.caches.l1_bytes = target.caches.l2_bytes = target.caches.l3_bytes = 1024;
      target.core.block_move_bytes = random.below(2) * 1500;
      const Plan plan = {random.schedule(program.phases[0], target)};
      REQUIRE_EQ(fault_of(program, plan, target, seed), "");
      INFO(to_string(program), to_string(plan));
      REQUIRE_LT(lower(program, plan, target).ops.size(), kMostOps);
    }
  }
}

}  // namespace

TEST_CASE("permutations are right under any valid schedule") {
  check_random(2000, [](RandomCopies& random) { return random.permutation(); });
}

TEST_CASE("the model's schedule is valid and short at any size") {
  constexpr size_t kMostChosenOps = 8000;
  for (int seed = 0; seed < cases(10'000, 300'000); ++seed) {
    RandomCopies random(seed);
    const Program program = random.permutation(int64_t{1} << (10 + seed % 31));
    const Target& target = describe(std::array{Isa::avx2, Isa::avx512, Isa::neon}[seed % 3]);
    const Plan plan = choose_plan(program, target);
    INFO(to_string(program), to_string(plan));
    REQUIRE_NOTHROW(validate(program, plan, target));
    REQUIRE_LT(lower(program, plan, target).ops.size(), kMostChosenOps);
  }
}

TEST_CASE("copies with named sizes are right under any valid schedule") {
  for (const Isa isa : {Isa::avx2, Isa::avx512, Isa::neon})
    for (int seed = 0; seed < (isa == Isa::neon && host_runs(isa) ? cases(100, 2000) : cases(600, 12'000)); ++seed) {
      RandomCopies random(seed);
      const NamedProgram named = with_names(seed % 5 == 0   ? random.concatenation(3)
                                            : seed % 5 == 1 ? random.permutation_of_cells()
                                                            : random.permutation(),
                                            seed);
      const Target& target = describe(isa);
      const Plan plan = seed % 3 == 0 ? choose_plan(named.program, target) : random_plan(named.program, target, seed);
      REQUIRE_EQ(fault_of(named.program, plan, target, seed, values_at_boundaries(named, plan, 4, seed, 1e7)), "");
    }
}

TEST_CASE("small cells are right under any valid schedule") {
  check_random(600, [](RandomCopies& random) { return random.permutation_of_cells(); });
}

TEST_CASE("whole lines are streamed at any alignment") {
  check_random(800, [](RandomCopies& random) { return random.transposition_of_lines(); });
}

TEST_CASE("concatenations are right under any valid schedule") {
  check_random(600, [](RandomCopies& random) { return random.concatenation(1 + static_cast<int>(random.below(4))); });
}

TEST_CASE("concatenations of many inputs are right") {
  check_random(80, [](RandomCopies& random) { return random.concatenation(25 + static_cast<int>(random.below(40))); });
}

}  // namespace tilery::test
