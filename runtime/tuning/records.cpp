#include "runtime/tuning/records.hpp"

#include <utility>

#include "compiler/compiler.hpp"
#include "ir/error.hpp"
#include "runtime/tuning/digest.hpp"
#include "targets/targets.hpp"

namespace tilery::core {

std::string fingerprint(const Program& program) { return digest(to_string(program)); }

Plan plan_of(const TuningRecord& record, const Program& program, const Target& target) {
  if (record.revision != kScheduleRevision)
    refuse("its schedule has revision ", record.revision, ", and this release reads ", kScheduleRevision);
  if (record.fingerprint != fingerprint(program)) refuse("its schedule names other loop nests than the spec now has");
  Plan plan = parse_plan(record.schedule);
  validate(program, plan, target);
  return plan;
}

void TuningRecords::add(TuningRecord record) {
  const auto [first, end] = by_spec_.equal_range(record.spec);
  for (auto entry = first; entry != end; ++entry) {
    TuningRecord& kept = entry->second;
    if (kept.key() != record.key() || kept.revision != record.revision || kept.fingerprint != record.fingerprint)
      continue;
    if (record.tuned_seconds < kept.tuned_seconds) kept = std::move(record);
    return;
  }
  std::string spec = record.spec;
  by_spec_.emplace_hint(end, std::move(spec), std::move(record));
}

const TuningRecord* TuningRecords::find_record(std::string_view spec, const Program& program, const Target& target,
                                               int threads, Warn warn) const {
  std::string why_stale;
  const auto [first, end] = by_spec_.equal_range(spec);
  for (auto entry = first; entry != end; ++entry) {
    const TuningRecord& record = entry->second;
    if (record.cpu != target.cpu || record.target != name_of(target.isa) || record.threads != threads) continue;
    try {
      plan_of(record, program, target);
      return &record;
    } catch (const Error& error) {
      why_stale = error.what();
    }
  }
  if (!why_stale.empty()) warn(text("the tuning record of '", spec, "' is stale and not applied: ", why_stale));
  return nullptr;
}

std::optional<Plan> TuningRecords::find(std::string_view spec, const Program& program, const Target& target,
                                        int threads, Warn warn) const {
  const TuningRecord* record = find_record(spec, program, target, threads, warn);
  if (record == nullptr) return std::nullopt;
  return parse_plan(record->schedule);
}

std::vector<const TuningRecord*> TuningRecords::all() const {
  std::vector<const TuningRecord*> records;
  records.reserve(by_spec_.size());
  for (const auto& [spec, record] : by_spec_) records.push_back(&record);
  return records;
}

}  // namespace tilery::core
