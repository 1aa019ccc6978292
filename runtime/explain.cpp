#include "runtime/explain.hpp"

#include <nlohmann/json.hpp>
#include <optional>

#include "compiler/compiler.hpp"
#include "compiler/explain/explain.hpp"
#include "compiler/frontend/frontend.hpp"
#include "runtime/tuning/contest.hpp"
#include "runtime/tuning/tuner.hpp"
#include "targets/targets.hpp"

namespace tilery::core {
namespace {

// Of one schedule.
constexpr double kMeasuredSeconds = 0.05;
constexpr double kLongestCallCycles = 50e6;

void add_measured(const Contest& contest, Workbench& bench, const PhaseSchedule& schedule, Json& facts) {
  const Entrant entrant = contest.enter_alone(bench, schedule, kLongestCallCycles, kMeasuredSeconds / 100);
  double seconds = median(interleave({&entrant.timer, 1}, 3, now() + kMeasuredSeconds)[0]);
  if (const auto& loop = contest.program.shared_loop; loop && loop->holds(contest.phase))
    seconds /= static_cast<double>(loop->count);
  facts["measured_seconds"] = seconds;
  facts["measured_cycles"] = seconds * cycles_per_second();
}

}  // namespace

std::string explain(const Problem& problem, const Options& options, const ExplainSettings& settings) {
  const Target& target = *options.target;
  const Stages stages = compile(problem, options);
  const Ints given = settings.sizes.empty() ? typical_values(problem) : settings.sizes;
  const Ints values = stages.nests.sizes.values(given);
  std::optional<Workbench> bench;
  if (settings.measures) {
    check_tunable(target, {});
    bench.emplace(problem, 1, OperandLayout{.sizes = given});
  }
  const auto measure = [&](size_t phase, const PhaseSchedule& schedule, Json& facts) {
    const Contest contest = {stages.nests, target, stages.plan, phase, given};
    if (bench && contest.runs()) add_measured(contest, *bench, schedule, facts);
  };
  Json phases = explain_phases(canonicalize(to_nests(problem, true)), stages.plan, target, settings.threads, measure);

  double cycles = 0;
  double divided_cycles = 0;
  for (size_t index = 0; index < phases.size(); ++index) {
    if (!runs_at(stages.nests, index, values)) continue;
    const double runs = phases[index]["runs"].get<double>() * work_over_typical(stages.nests.phases[index], values);
    cycles += runs * phases[index]["cycles"].get<double>();
    divided_cycles += runs * phases[index]["threads"]["cycles"].get<double>();
  }
  const Plan serial = choose_plan(stages.nests, target);
  const bool is_default = stages.plan == serial || stages.plan == choose_plan(stages.nests, target, settings.threads);
  // A schedule for many threads may be slower on one than the schedule that one would get.
  const double serial_cycles =
      is_default && stages.plan != serial ? explained_cycles(stages.nests, serial, target, values) : cycles;
  Json explanation = {
      {"spec", to_string(problem)},
      {"target", name_of(target.isa)},
      {"cpu_row", target.row},
      {"origin", is_default         ? "default"
                 : options.schedule ? "given"
                                    : "tuned"},
      {"schedule", to_string(stages.plan)},
      {"cycles", cycles},
      {"threads", settings.threads},
      {"efficiency", cycles > 0 ? std::min(cycles, serial_cycles) / settings.threads / divided_cycles : 1},
      {"phases", std::move(phases)}};
  if (!given.empty()) explanation["sizes"] = problem.sizes.assignments(given);
  return settings.as_json ? explanation.dump(2) + '\n' : explanation_text(explanation);
}

}  // namespace tilery::core
