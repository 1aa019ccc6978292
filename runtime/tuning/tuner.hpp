// Searches for a faster schedule than the cost model's, by running candidates on this host.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ir/problem/problem.hpp"
#include "ir/target.hpp"
#include "runtime/tuning/records.hpp"

namespace tilery::core {

struct TuneSettings {
  int threads = 1;
  double budget_seconds = 1;
  bool cold = false;  // the operands come from memory on each call
  // For benchmarks of the search itself: the plan that stands in for the model's, and no help from its ranking.
  Plan start;
  bool withholds_ranking = false;
  Ints sizes;                    // the values of the problem's names
  std::vector<Ints> kept_sizes;  // other values, at which `start` must not lose
  bool retunes = false;          // no record is settled
};

struct TuneResult {
  TuningRecord record;     // names the default schedule, with equal times, if nothing beat it
  int64_t candidates = 0;  // how many were timed
  bool resumed = false;    // the record was there already, and nothing was timed
};

// Refuses the interpreter, a target that this host cannot run, and a budget that is not positive.
void check_tunable(const Target& target, const TuneSettings& settings);

// Searches, and writes nothing.
TuneResult tune(const Problem& problem, const Target& target, const TuneSettings& settings, Warn warn);

// The record that makes a search needless: it applies, and its verdict is conclusive. Or null.
const TuningRecord* settled_record(const TuningRecords& known, const Problem& problem, const Target& target,
                                   const TuneSettings& settings, Warn warn);

// Appends the result to the file of records at `path`, which is made if need be. A spec that has a settled record
// there is not tuned again. A spec with names needs the comment `# sizes:`, and is tuned at each set of values
// there; the result is that of the last.
TuneResult tune_into(const std::string& path, std::string_view spec, const Target& target, const TuneSettings& settings,
                     Warn warn);

// The same for one spec of a sweep, whose caller has checked the settings and read the file once, into `known`.
TuneResult tune_into(const std::string& path, TuningRecords& known, const Problem& problem, const Target& target,
                     const TuneSettings& settings, Warn warn);

}  // namespace tilery::core
