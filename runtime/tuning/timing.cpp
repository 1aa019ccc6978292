#include "runtime/tuning/timing.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>
#include <utility>

namespace tilery::core {
namespace {

constexpr double kBriefCall = 1e-3;  // seconds

}  // namespace

double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

Timer::Timer(Repeater repeat, double sample_seconds) : repeat_(std::move(repeat)) {
  double seconds = time_calls();
  // The first call meets cold caches and fresh pages, which matter only if it is short.
  if (seconds < kBriefCall) seconds = time_calls();
  while (seconds * static_cast<double>(calls_) < sample_seconds / 2) {
    calls_ = std::llround(std::clamp(sample_seconds / seconds, 2.0, 100.0 * static_cast<double>(calls_)));
    seconds = time_calls();
  }
  first_sample_ = seconds;
}

double Timer::time_calls() const {
  const auto start = std::chrono::steady_clock::now();
  repeat_(calls_);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  return std::max(elapsed.count(), 1e-9) / static_cast<double>(calls_);
}

double Timer::sample() const {
  if (first_sample_ < kBriefCall) repeat_(1);  // The last contender left the caches as it liked them.
  return time_calls();
}

std::vector<Times> interleave(std::span<const Timer> timers, int least_rounds, double deadline) {
  std::vector<Times> times(timers.size());
  std::vector<size_t> order(timers.size());
  std::iota(order.begin(), order.end(), 0);
  std::mt19937_64 random(std::chrono::steady_clock::now().time_since_epoch().count());
  const double start = now();
  for (int round = 0; round < least_rounds || now() + (now() - start) / round < deadline; ++round) {
    // In a fixed order, one contender would always inherit the same other's caches.
    std::ranges::shuffle(order, random);
    for (const size_t index : order) times[index].push_back(timers[index].sample());
  }
  return times;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

Speedup speedup(const Times& times, const Times& baseline) {
  std::vector<double> ratios(times.size());
  std::ranges::transform(baseline, times, ratios.begin(), std::divides());
  std::ranges::sort(ratios);
  // The sign test: the number of ratios below the true median has a standard deviation of sqrt(n) / 2.
  const auto count = static_cast<double>(ratios.size());
  const auto low = static_cast<size_t>(std::max(0.0, count / 2 - 1.5 * std::sqrt(count)));
  const double ratio = median(ratios);
  return {ratio, ratio >= 1 ? ratio - ratios[low] : ratios[ratios.size() - 1 - low] - ratio};
}

void Workbench::run(const Executable& kernel, int64_t calls) {
  if (const size_t bytes = kernel.workspace_bytes(threads_); bytes > workspace_.size()) {
    workspace_ = Pages(bytes);
    std::memset(workspace_.data(), 0xff, bytes);  // NaN, for a kernel that would read what it has not written
  }
  void* const* args = operands_.args();
  void* workspace = workspace_.data();
  if (const tilery_function function = kernel.function(); function != nullptr && threads_ == 1) {
    for (; calls > 0; --calls) function(args, workspace);
    return;
  }
  const Context context{.threads = threads_, .workspace = workspace, .workspace_bytes = workspace_.size()};
  for (; calls > 0; --calls) kernel.run(args, context);
}

Timer Workbench::timer(const Executable& kernel, double sample_seconds) {
  // Waking the pool takes longer than a short sample would.
  return {[this, &kernel](int64_t calls) { run(kernel, calls); }, sample_seconds * (threads_ > 1 ? 4 : 1)};
}

void Workbench::take_as_right(const Executable& kernel) {
  operands_.reset_outputs();
  run(kernel);
  right_outputs_ = operands_.save_outputs();
}

bool Workbench::is_right(const Executable& kernel) {
  operands_.reset_outputs();
  run(kernel);
  return operands_.outputs_equal(right_outputs_);
}

}  // namespace tilery::core
