// What the command-line tool needs beyond the public interface. It is not installed, and any release may change it.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "include/tilery/tilery.h"

namespace tilery::tools {

// All else here reports failure by throwing. In the handler, this gives the status and sets tilery_last_error.
tilery_status status_of_exception();
// Takes the warnings about tuning records in place of TILERY_LOG.
void set_warning_handler(void (*handler)(const std::string&));

std::string read_file(const std::string& path);
void replace_files(std::span<const std::string> paths, std::span<const std::string> contents);  // all or none
using SpecVisitor = std::function<void(int64_t line, std::string_view spec, std::string_view comment)>;
void for_each_spec(std::string_view workload, const SpecVisitor& visit);

// What a spec says, without compiling it.
struct Summary {
  std::string spec;     // canonical
  std::string packing;  // for packed_b, the spec that packs B
  std::vector<std::string_view> argument_names;
  bool reads_output;
  double flops, bytes;
  std::vector<std::string> size_names;
  std::vector<int64_t> typical_sizes;
};
// `sizes`, here and below, has the values of the spec's names, as "m=1 n=2". Without them its work counts as none.
Summary summarize(std::string_view spec, int64_t batch_at_call = 0, std::string_view sizes = {});

// The parts of a comment `sizes: m=1 | m=8`.
std::vector<std::string_view> sizes_in(std::string_view comment);
// Refuses what a run would, and puts them in the order of the names.
std::vector<int64_t> values_of(std::string_view spec, std::string_view sizes);

// What the options compile for.
struct Machine {
  std::string cpu, model, row, features, target, host_targets;
  int64_t vector_bytes, vector_registers, l1_bytes, l2_bytes, l3_bytes, cores, threads;
};
Machine machine_of(const tilery_options* options);

// What the names i0, i1 and so on of a schedule stand for, as the end of an error message.
std::string axes_of(std::string_view spec);

// For the options' threads. `measures` times the schedules on this host.
std::string explain(std::string_view spec, const tilery_options* options, bool as_json, bool measures,
                    std::string_view sizes);

// A record of tuning, and for `Tuner` how it came about.
struct Record {
  std::string spec, cpu, target, schedule;
  int64_t threads;
  double default_seconds, tuned_seconds;
  std::string_view verdict;
  double rival_speedup;
  bool cold;
  std::string sizes;
  bool stale = false, resumed = false;
  int64_t candidates = 0;
};
std::vector<Record> best_records(const std::string& path);
size_t merge_records(const std::string& into, const std::vector<std::string>& sources);
struct Tuner {
  std::function<bool(std::string_view spec, std::string_view sizes)> is_settled;  // `tune` would only return its record
  std::function<Record(std::string_view spec, std::string_view sizes, double seconds)> tune;
};
// Checks the options and opens the file now. Each spec is tuned into that file.
Tuner tuner(const std::string& path, const tilery_options* options, bool retune, bool cold);

}  // namespace tilery::tools
