// Times each kernel with named sizes of a workload file beside the kernels that are compiled for its shapes alone.
#include <cmath>
#include <cstdio>
#include <string>

#include "compiler/frontend/frontend.hpp"
#include "runtime/api/boundary.hpp"
#include "runtime/pipeline.hpp"
#include "runtime/tools.hpp"
#include "runtime/tuning/workbench.hpp"

using namespace tilery::core;

namespace {

constexpr double kSampleSeconds = 1e-3;
constexpr double kLineSeconds = 0.4;
constexpr double kShortestCounted = 5e-6;

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) refuse("usage: bench_named_sizes WORKLOAD");
  const Options& options = or_defaults(nullptr).options;
  const auto compiled = [&](const Problem& problem) {
    return Executable(compile(problem, options).vector, *options.target);
  };
  const std::string workload = tilery::tools::read_file(argv[1]);
  double log_sum = 0;
  int counted = 0;
  std::printf("%10s %6s  (the named kernel's speed over the fixed one's)\n", "fixed, us", "speed");
  for (const SpecLine& line : split_specs(workload)) {
    const Problem problem = parse_spec(line.spec);
    const Executable named = compiled(problem);
    for (const std::string_view assignments : assignments_in(line.comment)) {
      const Ints values = parse_values(problem, assignments);
      const Problem fixed_problem = with_values(problem, values);
      const Executable fixed = compiled(fixed_problem);
      // The fixed kernel takes the same arguments, and never looks at the last.
      Workbench bench(problem, options.threads, {.sizes = values});
      const std::array timers = {bench.timer(named, kSampleSeconds), bench.timer(fixed, kSampleSeconds)};
      const std::vector<Times> times = interleave(timers, 7, now() + kLineSeconds);
      const double speed = speedup(times[0], times[1]).ratio;
      std::printf("%10.2f %6.2f  %s\n", 1e6 * median(times[1]), speed, to_string(fixed_problem).c_str());
      if (median(times[1]) <= kShortestCounted) continue;
      log_sum += std::log(speed);
      ++counted;
    }
  }
  std::printf("geometric mean of the %d lines of over 5 us: %.3f\n", counted, std::exp(log_sum / counted));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
