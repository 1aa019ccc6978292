#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <vector>

namespace bench {

using Timer = std::function<double()>;  // seconds for one call

template <class Call>
Timer timer_of(int calls, Call call) {
  return [=]() mutable {
    const auto start = std::chrono::steady_clock::now();
    for (int index = 0; index < calls; ++index) call();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
  };
}

// The median of each timer. They take turns, so that the machine's drift reaches all alike.
inline std::vector<double> interleaved_medians(int rounds, const std::vector<Timer>& timers) {
  std::vector<std::vector<double>> samples(timers.size());
  for (int round = 0; round < rounds; ++round)
    for (size_t index = 0; index < timers.size(); ++index) samples[index].push_back(timers[index]());
  std::vector<double> medians;
  for (std::vector<double>& times : samples) {
    std::ranges::sort(times);
    medians.push_back(times[times.size() / 2]);
  }
  return medians;
}

}  // namespace bench
