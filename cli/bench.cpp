#include <algorithm>
#include <utility>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/plot.hpp"
#include "cli/text.hpp"
#include "cli/trial/trial.hpp"
#include "cli/workload.hpp"
#include "runtime/tools.hpp"

namespace tilery::cli {
namespace {

struct Entrant {
  std::string origin;  // of the schedule
  Kernel kernel;
  double compile_seconds = 0;
};

Entrant enter(const char* origin, const std::string& spec, const Options& options) {
  return {origin, Kernel(spec, options), compile_seconds(spec, options.get())};
}

// The default comes first.
std::vector<Entrant> entrants_for(const std::string& spec, const Request& request, const Options& with_records) {
  Options options = machine_options(request);
  std::vector<Entrant> entrants;
  entrants.push_back(enter("default", spec, options));
  if (const auto tuned = tuned_schedule(spec, with_records.get()))
    entrants.push_back(enter("tuned", spec, options.schedule(*tuned)));
  for (const std::string& schedule : request.schedules) {
    try {
      entrants.push_back(enter("given", spec, with_schedule(options, schedule, spec)));
    } catch (...) {
      throw current_error(text("--schedule '", schedule, "' for '", spec, "': "));
    }
  }
  return entrants;
}

Table make_table(const Request& request) {
  const bool compares = !request.db.empty() || !request.schedules.empty();
  const auto if_compared = [&](const char* heading) { return compares ? heading : nullptr; };
  return {{{"seconds", "time", Unit::seconds, 7},
           {"gflops", "GFLOP/s", Unit::rate},
           {"gb_per_second", "GB/s", Unit::rate, 6},
           {"peak_share", "peak", Unit::share},
           {"compile_seconds", "compile", Unit::seconds},
           {"code_bytes", "code", Unit::rate, 6},
           {"speedup", if_compared("speedup"), Unit::ratio},
           {"noise", if_compared("noise"), Unit::ratio},
           {"origin", if_compared("origin")},
           {"spec"},
           {nullptr, "spec"},
           {"schedule", request.schedules.empty() ? nullptr : "schedule"},
           {"target"},
           {"threads"},
           {"sizes"}},
          request.format};
}

// Returns the default's compile time.
double bench_one(const Job& job, const Request& request, const Options& options, Table& table,
                 std::optional<Plot>& plot) {
  const std::string& spec = job.spec;
  const std::vector<Entrant> entrants = entrants_for(spec, request, options);
  std::vector<const tilery_kernel*> kernels(entrants.size());
  std::ranges::transform(entrants, kernels.begin(), [](const Entrant& entrant) { return entrant.kernel.get(); });
  const int64_t batch = request.batch.value_or(kDefaultBatch);
  const std::vector<Timing> timings =
      Trial(spec, options.get(), batch, request.cold, job.sizes).race(kernels, request.seconds);

  const tools::Summary summary = tools::summarize(spec, batch, job.sizes);
  const tools::Machine machine = tools::machine_of(options.get());
  for (size_t i = 0; i < entrants.size(); ++i) {
    const Kernel& kernel = entrants[i].kernel;
    const Timing& timing = timings[i];
    if (!timing.agrees) warn(text("the result of schedule '", kernel.schedule(), "' differs from the default's"));
    table.add({timing.seconds, summary.flops / timing.seconds / 1e9, summary.bytes / timing.seconds / 1e9,
               timing.peak_share, entrants[i].compile_seconds, static_cast<int64_t>(kernel.code_size()), timing.speedup,
               timing.noise, entrants[i].origin, spec, job.line(), kernel.schedule(), machine.target, machine.threads,
               job.sizes});
    const std::string& origin = entrants[i].origin;
    if (plot)
      plot->add(job, origin == "given" ? text(origin, ' ', i + request.schedules.size() + 1 - entrants.size()) : origin,
                {summary.flops, summary.bytes, timing.seconds, timing.peak_share});
  }
  return entrants.front().compile_seconds;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace

void bench(const Request& request) {
  const std::vector<Job> jobs = jobs_of(request);
  std::optional<Plot> plot;
  if (!request.plot.empty()) plot.emplace(request.plot, jobs);
  Options options = machine_options(request);
  if (!request.db.empty()) options.tuning(request.db);
  warn_of_excess_threads(options);
  Table table = make_table(request);
  std::vector<double> compile_times;
  for (const Job& job : jobs) {
    compile_times.push_back(bench_one(job, request, options, table, plot));
    table.flush();
  }
  table.finish();
  if (request.format == Format::text && jobs.size() > 1)
    print(text(jobs.size(), " specs, median compile time ", duration(median(compile_times)), '\n'));
  const tools::Machine machine = tools::machine_of(options.get());
  if (plot)
    plot->write(text(machine.cpu, ", ", machine.target, ", ", machine.threads,
                     machine.threads == 1 ? " thread" : " threads", request.cold ? ", cold operands" : ""));
}

}  // namespace tilery::cli
