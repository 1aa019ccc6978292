#include "cli/trial/trial.hpp"

#include "cli/trial/check.hpp"
#include "cli/trial/peak.hpp"
#include "compiler/compiler.hpp"
#include "runtime/api/boundary.hpp"
#include "runtime/cache/cache.hpp"
#include "runtime/os/reports.hpp"
#include "runtime/tuning/contest.hpp"
#include "runtime/tuning/records.hpp"

namespace tilery::cli {

struct Trial::State {
  State(const core::Problem& named, const core::Ints& sizes, core::Options chosen, int64_t batch_at_call, bool cold)
      : problem(with_values(named, sizes)),
        options(std::move(chosen)),
        work(core::work(problem, batch_at_call)),
        rotated_bytes(cold ? core::cold_bytes(*options.target) : 0),
        workbench(named, options.threads, {batch_at_call, rotated_bytes, false, sizes}) {}

  core::Problem problem;  // without names
  core::Options options;
  core::Work work;
  int64_t rotated_bytes;
  core::Workbench workbench;
};

Trial::Trial(const std::string& spec, const tilery_options* options, int64_t batch_at_call, bool cold,
             const std::string& sizes) {
  const core::Problem problem = core::parse_spec(spec);
  state_ = std::make_unique<State>(problem, parse_values(problem, sizes), core::or_defaults(options).options,
                                   batch_at_call, cold);
}

Trial::~Trial() = default;

void* const* Trial::args() const { return state_->workbench.operands().args(); }

Checked Trial::run_and_check(const tilery_kernel* kernel, bool seeded, const std::function<void()>& read_outputs) {
  core::AddressChecks(state_->problem).check(args());  // a file may hold weights that were packed for another spec
  return check(canonicalize(to_reference_nests(state_->problem)), args(), seeded, [&] {
    state_->workbench.run(kernel->get().executable());
    read_outputs();
  });
}

double Trial::time(const tilery_kernel* kernel) {
  constexpr double kSeconds = 0.05;
  const core::Timer timer = state_->workbench.timer(kernel->get().executable(), kSeconds / 100);
  if (timer.first_sample() >= kSeconds) return timer.first_sample();
  return core::median(core::interleave({&timer, 1}, 1, core::now() + kSeconds)[0]);
}

std::vector<Timing> Trial::race(std::span<const tilery_kernel* const> kernels, double seconds) {
  constexpr double kSampleSeconds = 500e-6;
  constexpr int kLeastRounds = 5;
  core::Workbench& workbench = state_->workbench;
  if (kernels.size() > 1) workbench.take_as_right(kernels.front()->get().executable());
  std::vector<bool> agrees;
  std::vector<core::Timer> timers;
  for (const tilery_kernel* kernel : kernels) {
    agrees.push_back(timers.empty() || workbench.is_right(kernel->get().executable()));
    timers.push_back(workbench.timer(kernel->get().executable(), kSampleSeconds));
  }
  const Peak peak = peak_for(state_->problem, state_->work, state_->options, state_->rotated_bytes);
  timers.emplace_back(peak.repeat, kSampleSeconds / 4);
  const std::vector<core::Times> times = interleave(timers, kLeastRounds, core::now() + seconds);

  std::vector<Timing> timings;
  for (size_t i = 0; i < kernels.size(); ++i) {
    const core::Speedup gain = core::speedup(times[i], times.front());
    const double peak_share = core::speedup(times[i], times.back()).ratio * peak.calls_for_problem;
    timings.push_back({core::median(times[i]), peak_share, gain.ratio, gain.noise(), agrees[i]});
  }
  return timings;
}

double compile_seconds(const std::string& spec, const tilery_options* options) {
  constexpr int kCompilations = 5;
  const core::Options& chosen = core::or_defaults(options).options;
  std::vector<std::unique_ptr<core::Executable>> kernels;  // kept, so that each needs new pages
  core::Times times;
  for (int i = 0; i < kCompilations; ++i) {
    const double start = core::now();
    const core::Stages stages = compile(core::parse_spec(spec), chosen);
    kernels.push_back(std::make_unique<core::Executable>(stages.vector, *chosen.target));
    times.push_back(core::now() - start);
  }
  return core::median(times);
}

double modelled_cycles(const std::string& spec, const std::string& sizes, const tilery_options* options) {
  const core::Target& target = *core::or_defaults(options).options.target;
  const core::Problem problem = core::parse_spec(spec);
  const core::Program program = canonicalize(to_nests(problem));
  return total_cycles(program, choose_plan(program, target), target, parse_values(problem, sizes));
}

double rough_seconds(const std::string& spec, const std::string& sizes, const tilery_options* options, bool cold) {
  constexpr double kCallCycles = 3e6;
  constexpr double kSampleSeconds = 200e-6;
  const core::Options& chosen = core::or_defaults(options).options;
  const core::Problem problem = core::parse_spec(spec);
  const core::Program program = canonicalize(to_nests(problem));
  const core::Ints values = parse_values(problem, sizes);
  core::Workbench bench(problem, chosen.threads,
                        {.least_bytes = cold ? core::cold_bytes(*chosen.target) : 0, .sizes = values});
  core::Contest contest = {program, *chosen.target, choose_plan(program, *chosen.target, chosen.threads), 0, values};
  double seconds = 0;
  for (; contest.phase < contest.plan.size(); ++contest.phase)
    if (contest.runs())
      seconds += contest.enter_alone(bench, contest.plan[contest.phase], kCallCycles, kSampleSeconds).timer.sample();
  return seconds;
}

std::optional<std::string> tuned_schedule(const std::string& spec, const tilery_options* options) {
  const core::Options& chosen = core::or_defaults(options).options;
  if (!chosen.records) return std::nullopt;
  const core::Program program = canonicalize(to_nests(core::parse_spec(spec)));
  const auto plan = chosen.records->find(spec, program, *chosen.target, chosen.threads, core::kLogWarning);
  return plan ? std::optional(to_string(*plan)) : std::nullopt;
}

}  // namespace tilery::cli
