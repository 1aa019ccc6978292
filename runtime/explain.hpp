#pragma once

#include <string>

#include "runtime/pipeline.hpp"

namespace tilery::core {

struct ExplainSettings {
  int threads = 1;
  bool as_json = false;
  bool measures = false;  // times the schedule and its rivals on this host, on one thread
  Ints sizes;             // the values of the names, for the totals and for measuring; if empty, typical ones
};

// Why the options give the problem its schedule.
std::string explain(const Problem& problem, const Options& options, const ExplainSettings& settings);

}  // namespace tilery::core
