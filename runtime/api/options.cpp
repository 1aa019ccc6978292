#include <atomic>
#include <memory>
#include <utility>

#include "runtime/api/boundary.hpp"
#include "runtime/cache/hashed_bytes.hpp"
#include "runtime/os/environment.hpp"
#include "runtime/os/lasting.hpp"
#include "runtime/os/reports.hpp"
#include "runtime/tuning/records.hpp"
#include "targets/targets.hpp"

namespace tilery::core {
namespace {

const Target& target_of(const tilery_options& given) {
  if (given.cpu != nullptr) return given.isa ? describe_cpu(given.cpu->row, *given.isa) : *given.cpu;
  return given.isa ? describe(*given.isa) : default_target();
}

// With the target and the key that follow from what was set.
tilery_options completed(tilery_options given) {
  Options& options = given.options;
  options.target = &target_of(given);
  given.key = text(static_cast<int>(options.target->isa), given.cpu != nullptr ? given.cpu->row : "");
  if (options.schedule)
    given.key += text("=", *options.schedule);
  else if (options.records || options.threads > 1)
    given.key += text("@", options.records ? text(given.records_serial) : "", "x", options.threads);
  given.key_hash = hashed(given.key).hash;
  return given;
}

// A setter that fails changes nothing.
template <class Change>
tilery_status change(tilery_options* options, Change apply) {
  return guarded_compile([&] {
    tilery_options changed = *required(options, "options");
    apply(changed);
    *options = completed(std::move(changed));
  });
}

}  // namespace

tilery_options with_schedule(tilery_options options, std::string schedule) {
  options.options.schedule = std::move(schedule);
  return completed(std::move(options));
}

const tilery_options& or_defaults(const tilery_options* options) {
  if (options != nullptr) return *options;
  return lasting([] {
    const ScopedFloatModes plain_modes(kDefaultFloatModes);
    return completed({.options = {.records = default_records(), .threads = default_threads()}});
  });
}

}  // namespace tilery::core

using namespace tilery::core;

tilery_status tilery_options_create(tilery_options** options) {
  return guarded([&] {
    *required(options, "options") = nullptr;
    *options = std::make_unique<tilery_options>(or_defaults(nullptr)).release();
  });
}

void tilery_options_destroy(tilery_options* options) { delete options; }

tilery_status tilery_options_set_target(tilery_options* options, const char* target) {
  return change(options, [&](tilery_options& changed) {
    changed.isa = target != nullptr ? std::optional(parse_isa(target)) : std::nullopt;
  });
}

tilery_status tilery_options_set_cpu(tilery_options* options, const char* cpu) {
  return change(options, [&](tilery_options& changed) { changed.cpu = cpu != nullptr ? &describe_cpu(cpu) : nullptr; });
}

tilery_status tilery_options_set_tuning(tilery_options* options, const char* path) {
  static constinit std::atomic<uint64_t> files_read = 0;
  return change(options, [&](tilery_options& changed) {
    changed.records_serial = path != nullptr ? ++files_read : 0;
    if (path == nullptr)
      changed.options.records = default_records();
    else if (*path == '\0')
      changed.options.records = nullptr;
    else
      changed.options.records = std::make_shared<TuningRecords>(TuningRecords::load(path, kLogWarning));
  });
}

tilery_status tilery_options_set_tuning_threads(tilery_options* options, int threads) {
  return change(options, [&](tilery_options& changed) { changed.options.threads = thread_count(threads); });
}

tilery_status tilery_options_set_schedule(tilery_options* options, const char* schedule) {
  return change(options, [&](tilery_options& changed) {
    if (schedule != nullptr) check_plan_syntax(schedule);
    changed.options.schedule = schedule != nullptr ? std::optional<std::string>(schedule) : std::nullopt;
  });
}
