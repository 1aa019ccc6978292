#include "runtime/tools.hpp"

#include "compiler/explain/explain.hpp"
#include "compiler/frontend/frontend.hpp"
#include "runtime/api/boundary.hpp"
#include "runtime/explain.hpp"
#include "runtime/os/environment.hpp"
#include "runtime/os/reports.hpp"
#include "runtime/tuning/operands.hpp"
#include "runtime/tuning/record_file.hpp"
#include "runtime/tuning/tuner.hpp"
#include "support/file.hpp"
#include "targets/targets.hpp"

namespace tilery::tools {

using namespace core;

namespace {

Record shown(const TuningRecord& record) {
  return {record.spec,          record.cpu,
          record.target,        record.schedule,
          record.threads,       record.default_seconds,
          record.tuned_seconds, name_of(record.verdict),
          record.rival_speedup, record.cold,
          record.sizes};
}

}  // namespace

tilery_status status_of_exception() { return core::status_of_exception(); }
void set_warning_handler(void (*handler)(const std::string&)) { warning_handler = handler; }

std::string read_file(const std::string& path) { return core::read_file(path); }
void replace_files(std::span<const std::string> paths, std::span<const std::string> contents) {
  core::replace_files(paths, contents);
}

void for_each_spec(std::string_view workload, const SpecVisitor& visit) {
  for (const SpecLine& line : split_specs(workload)) visit(line.number, line.spec, line.comment);
}

Summary summarize(std::string_view spec, int64_t batch_at_call, std::string_view sizes) {
  const Problem problem = parse_spec(spec);
  std::vector<std::string_view> names;
  for (const Argument& argument : arguments(problem)) names.insert(names.end(), argument.repeat, argument.name);
  const std::string packing = problem.packed_b ? to_string(packing_of(problem)) : "";
  const auto [flops, bytes] = sizes.empty() && !problem.sizes.empty()
                                  ? Work{}
                                  : work(with_values(problem, parse_values(problem, sizes)), batch_at_call);
  Summary summary = {to_string(problem),     packing, names, problem.beta != Scalar{}, flops, bytes, {},
                     typical_values(problem)};
  for (int index = 0; index < problem.sizes.given_count(); ++index)
    summary.size_names.push_back(problem.sizes[index].name);
  return summary;
}

std::vector<std::string_view> sizes_in(std::string_view comment) { return assignments_in(comment); }

std::vector<int64_t> values_of(std::string_view spec, std::string_view sizes) {
  return parse_values(parse_spec(spec), sizes);
}

Machine machine_of(const tilery_options* options) {
  const Options& chosen = or_defaults(options).options;
  const Target& target = *chosen.target;
  std::vector<std::string_view> runnable;
  for (const Isa isa : {Isa::avx512, Isa::avx2, Isa::neon, Isa::interpreter})
    if (host_runs(isa)) runnable.push_back(name_of(isa));
  return {target.cpu,
          target.model,
          target.row,
          feature_names(target.features),
          text(name_of(target.isa)),
          joined(runnable, " "),
          target.features.vector_bytes,
          target.features.vector_registers,
          target.caches.l1_bytes,
          target.caches.l2_bytes,
          target.caches.l3_bytes,
          usable_cores(),
          chosen.threads};
}

std::string axes_of(std::string_view spec) { return axes_text(canonicalize(to_nests(parse_spec(spec), true))); }

std::string explain(std::string_view spec, const tilery_options* options, bool as_json, bool measures,
                    std::string_view sizes) {
  const Options& chosen = or_defaults(options).options;
  const Problem problem = parse_spec(spec);
  return core::explain(problem, chosen,
                       {chosen.threads, as_json, measures, sizes.empty() ? Ints{} : parse_values(problem, sizes)});
}

std::vector<Record> best_records(const std::string& path) {
  const TuningRecords records = TuningRecords::load(path, kLogWarning);
  std::vector<Record> best;
  for (const TuningRecord* record : records.best()) best.emplace_back(shown(*record)).stale = is_stale(*record);
  return best;
}

size_t merge_records(const std::string& into, const std::vector<std::string>& sources) {
  return core::merge_records(into, sources, kLogWarning);
}

Tuner tuner(const std::string& path, const tilery_options* options, bool retune, bool cold) {
  const Target* target = or_defaults(options).options.target;
  const TuneSettings settings{.threads = or_defaults(options).options.threads, .cold = cold, .retunes = retune};
  check_tunable(*target, settings);
  const auto known = std::make_shared<TuningRecords>(open_records(path, kLogWarning));
  const auto settings_at = [=](const Problem& problem, std::string_view sizes) {
    TuneSettings own = settings;
    own.sizes = parse_values(problem, sizes);
    return own;
  };
  const auto is_settled = [=](std::string_view spec, std::string_view sizes) {
    const Problem problem = parse_spec(spec);
    return settled_record(*known, problem, *target, settings_at(problem, sizes), [](const std::string&) {}) != nullptr;
  };
  const auto tune = [=](std::string_view spec, std::string_view sizes, double seconds) {
    const Problem problem = parse_spec(spec);
    TuneSettings own = settings_at(problem, sizes);
    own.budget_seconds = seconds;
    const TuneResult result = tune_into(path, *known, problem, *target, own, kLogWarning);
    Record record = shown(result.record);
    record.resumed = result.resumed;
    record.sizes = sizes;
    record.candidates = result.candidates;
    return record;
  };
  return {is_settled, tune};
}

}  // namespace tilery::tools
