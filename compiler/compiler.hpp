// From canonical nests to vector IR: choose a plan, or validate a given one, then lower it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "compiler/lower/program.hpp"
#include "compiler/schedule/breadth.hpp"
#include "compiler/schedule/excerpt.hpp"
#include "ir/nest/nest.hpp"
#include "ir/schedule/schedule.hpp"
#include "ir/target.hpp"
#include "ir/vector/vector_ir.hpp"

namespace tilery::core {

// The cost model's choice. It is always valid. It runs on any number of threads, best on so many; and its result has
// the same bits whatever that number.
Plan choose_plan(const Program& program, const Target& target, int threads = 1);

// Whether a program with names suits all shapes of its kind well enough to stand in for their own kernels: it needs no
// temporaries, and no sum has several reductions.
bool can_stand_in(const Program& named);

// A plan that gives `fixed` the very bits that `named` gives at these values, if there is a good one. Both are the same
// problem, and no stride is negative.
std::optional<Plan> plan_with_same_bits(const Program& fixed, const Program& named, const Plan& named_plan,
                                        std::span<const int64_t> given, const Target& target, int threads);

// Valid schedules for a phase, the model's best first.
std::vector<PhaseSchedule> candidate_schedules(const Phase& phase, const Target& target,
                                               Breadth breadth = Breadth::promising);

// The kind of a schedule, in words: its vector axis and tile, and what it packs or streams.
std::string family_of(const Phase& phase, const PhaseSchedule& schedule, const Target& target);

// A rough cost of one run of the phase.
double cycles_of(const Phase& phase, const PhaseSchedule& schedule, const Target& target);

// A valid schedule one seeded random change away from a valid one, or the same if none is found. Chains of changes
// reach all that a schedule can say: the tuner and the tests both walk them.
PhaseSchedule mutate(const Phase& phase, const PhaseSchedule& schedule, const Target& target, uint64_t seed);

// Refuses, with the reason, a plan that `lower` could not turn into right code of bounded size.
void validate(const Program& program, const Plan& plan, const Target& target);

// Parses and validates. Where the text leaves out the schedules of packing copies or of a group's nests, the model
// chooses them.
Plan read_plan(std::string_view line, const Program& program, const Target& target);

VectorProgram lower(const Program& program, const Plan& plan, const Target& target);

}  // namespace tilery::core
