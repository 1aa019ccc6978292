// How the rate of calls grows with a second thread: of cached compile, run and release, and of the one call that runs a
// problem. Runs of a kernel that is held share nothing, so theirs is all that the machine has to give.
#include <array>
#include <barrier>
#include <cstdio>
#include <string>
#include <thread>
#include <tilery/tilery.hpp>

#include "interleaved.hpp"

namespace {

constexpr int kCalls = 100'000;
constexpr int kRounds = 101;

enum Way : uint8_t { kThroughCache, kAtOnce, kAtOnceInManyShapes, kHeld, kWays };
constexpr std::array<const char*, kWays> kWayNames = {"compile, run and release", "run a problem",
                                                      "the same, in 512 shapes", "run alone"};

double seconds_of_call(double alpha, Way way) {
  alignas(64) std::array<std::array<float, 64>, 3> data{};
  const std::array<void*, 3> args = {data[0].data(), data[1].data(), data[2].data()};
  const tilery::Kernel held(tilery::matmul({tilery::f32, {4, 4}}, {tilery::f32, {4, 4}}).alpha(alpha));
  const std::string spec = held.spec();
  const auto run = [&](const tilery::Kernel& kernel) { kernel(args[0], args[1], args[2]); };
  if (way == kThroughCache) return bench::timer_of(kCalls, [&] { run(tilery::Kernel(spec)); })();
  if (way == kHeld) return bench::timer_of(kCalls, [&] { run(held); })();
  int64_t shape = 0;
  return bench::timer_of(kCalls, [&] {
    shape = way == kAtOnce ? 0333 : shape + 1;
    const std::array<int64_t, 3> extents = {1 + shape % 8, 1 + shape / 8 % 8, 1 + shape / 64 % 8};
    const std::array<tilery_tensor, 2> inputs = {{{tilery::f32, 2, extents.data()}, {tilery::f32, 2, &extents[1]}}};
    tilery_problem problem = tilery_matmul(inputs.data());
    problem.alpha = alpha;
    tilery::detail::check(tilery_run_problem(&problem, nullptr, args.data(), nullptr));
  })();
}

// One thread for each value of alpha. Gives the slowest's time for a call, over the number of threads.
bench::Timer timer_on(const std::vector<double>& alphas, Way way) {
  return [=] {
    std::barrier start(std::ssize(alphas));
    std::vector<double> seconds(alphas.size());
    std::vector<std::thread> threads;
    threads.reserve(alphas.size());
    for (size_t index = 0; index < alphas.size(); ++index) {
      threads.emplace_back([&, index] {
        start.arrive_and_wait();
        seconds[index] = seconds_of_call(alphas[index], way);
      });
    }
    for (std::thread& thread : threads) thread.join();
    return std::ranges::max(seconds) / static_cast<double>(alphas.size());
  };
}

}  // namespace

int main() try {
  std::vector<bench::Timer> timers;
  for (int way = 0; way < kWays; ++way)
    for (const auto& alphas : std::vector<std::vector<double>>{{2}, {2, 3}, {2, 2}})
      timers.push_back(timer_on(alphas, static_cast<Way>(way)));
  const std::vector<double> times = bench::interleaved_medians(kRounds, timers);

  std::printf("million calls a second    1 thread   2 on own specs    2 on one spec\n");
  for (size_t row = 0; row < times.size(); row += 3) {
    std::printf("%-25s %8.1f", kWayNames[row / 3], 1e-6 / times[row]);
    for (const size_t column : {row + 1, row + 2})
      std::printf(" %8.1f (x%.2f)", 1e-6 / times[column], times[row] / times[column]);
    std::printf("\n");
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
