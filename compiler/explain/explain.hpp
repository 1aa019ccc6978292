// Why a plan is as it is: its blocking in the field's terms, the model's prediction, and its rivals.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "ir/schedule/schedule.hpp"
#include "ir/target.hpp"
#include "support/function_ref.hpp"

namespace tilery::core {

using Json = nlohmann::ordered_json;

// Adds "measured_seconds" and "measured_cycles" of one run of a phase, under some schedule, to that schedule's facts.
using Measure = FunctionRef<void(size_t phase, const PhaseSchedule& schedule, Json& facts)>;

// An array with the facts of each phase, as docs/explain.md lists them. The program must have labels.
Json explain_phases(const Program& program, const Plan& plan, const Target& target, int threads, Measure measure);

// The sum over all runs of those phases' cycles, at these values of all sizes.
double explained_cycles(const Program& program, const Plan& plan, const Target& target,
                        std::span<const int64_t> values);

// For people. `explanation` has those phases, and the facts of the whole kernel.
std::string explanation_text(const Json& explanation);

// For an error in a schedule: what its names i0, i1 and so on stand for.
std::string axes_text(const Program& program);

}  // namespace tilery::core
