#include "cli/budget.hpp"

#include <algorithm>
#include <chrono>
#include <numeric>

#include "cli/trial/trial.hpp"

namespace tilery::cli {

std::vector<double> run_time_shares(std::span<const Job> jobs, const Request& request, double seconds) {
  const Options options = machine_options(request);
  std::vector<double> shares;
  for (const Job& job : jobs)
    shares.push_back(job.calls.value_or(1) * modelled_cycles(job.spec, job.sizes, options.get()));
  std::vector<size_t> order(jobs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t index) { return shares[index]; });

  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  double timed_cycles = 0;
  double timed_seconds = 0;
  for (const size_t index : order) {
    if (shares[index] == 0) break;
    if (timed_cycles > 0 && std::chrono::steady_clock::now() > deadline) {
      shares[index] *= timed_seconds / timed_cycles;
      continue;
    }
    timed_cycles += shares[index];
    shares[index] =
        jobs[index].calls.value_or(1) * rough_seconds(jobs[index].spec, jobs[index].sizes, options.get(), request.cold);
    timed_seconds += shares[index];
  }
  const double total = std::reduce(shares.begin(), shares.end());
  for (double& share : shares) share = total > 0 ? share / total : 0;
  return shares;
}

double budget_of_first(std::span<const double> shares, double seconds) {
  double sum = 0;
  for (const double share : shares) {
    if (share == 0 || seconds * share / (sum + share) < kLeastBudget) break;
    sum += share;
  }
  return sum > 0 ? seconds * shares.front() / sum : 0;
}

}  // namespace tilery::cli
