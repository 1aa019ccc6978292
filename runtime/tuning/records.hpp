// What the tuner found, as it is stored: one JSON object a line. A record names a schedule and holds no code.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "ir/nest/nest.hpp"
#include "ir/schedule/schedule.hpp"
#include "ir/target.hpp"
#include "runtime/tuning/verdict.hpp"
#include "support/function_ref.hpp"

namespace tilery::core {

// Hears of a line that was skipped or a record that was not applied.
using Warn = FunctionRef<void(const std::string&)>;

// Format 1 names the CPU by its brand, which virtual machines of different generations share. Format 2 names it by
// maker, family and model. Format 3 adds `sizes`, and is written only for specs with names.
constexpr int64_t kRecordFormat = 2;
constexpr int64_t kRecordFormatWithSizes = 3;

struct TuningRecord {
  std::string spec;  // canonical
  std::string cpu;   // Target::model, or in format 1 Target::cpu
  std::string target;
  int64_t threads = 1;
  std::string schedule;
  int64_t revision = kScheduleRevision;
  std::string fingerprint;  // of the nests that the schedule names
  double default_seconds = 0;
  double tuned_seconds = 0;
  int64_t format = kRecordFormat;
  // Format 1 lacks these. Its verdict follows from its times.
  Verdict verdict = Verdict::tuned;
  double rival_speedup = 0;  // of the best other schedule over the default, whether or not it was kept
  bool cold = false;
  // The values at which it was tuned, as "m=1 | m=64". Each search starts from the record before it, and its times and
  // verdict are those of the last.
  std::string sizes;

  auto key() const { return std::tie(spec, cpu, target, threads, format); }
  // Of the records that could apply, the least does.
  auto rank() const { return std::tuple(!is_conclusive(verdict), -format, -std::ssize(sizes), !cold, tuned_seconds); }
  bool operator==(const TuningRecord&) const = default;
};

std::string fingerprint(const Program& program);

// The record's plan. Refuses, with the reason, a stale record: one that does not fit these nests or this compiler.
Plan plan_of(const TuningRecord& record, const Program& program, const Target& target);

// Whether this release would refuse the record's plan, on the machine that it is for.
bool is_stale(const TuningRecord& record);

// In the record's own format, without a newline.
std::string to_json_line(const TuningRecord& record);
// Refuses, with the reason, a line that is cut off, edited or no record.
TuningRecord parse_record(std::string_view line);

// Safe to share between threads while nobody adds to it.
class TuningRecords {
 public:
  // Throws Fault::io if the file cannot be read. Bad lines are skipped.
  static TuningRecords load(const std::string& path, Warn warn);

  void add(TuningRecord record);
  bool mentions(const std::string& spec) const { return by_spec_.contains(spec); }

  // The record to apply to this canonical spec and its canonical program, or null. Among those that are not stale, it
  // is the one of least rank.
  const TuningRecord* find_record(std::string_view spec, const Program& program, const Target& target, int threads,
                                  Warn warn) const;
  // The validated plan of the record that `find_record` gives.
  std::optional<Plan> find(std::string_view spec, const Program& program, const Target& target, int threads,
                           Warn warn) const;

  // One record for each key, sorted by key: the one of least rank that is not stale, or of all if all are.
  std::vector<const TuningRecord*> best() const;

 private:
  std::unordered_multimap<std::string, TuningRecord> by_spec_;
};

}  // namespace tilery::core
