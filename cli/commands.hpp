// What the command line asks for, and the commands that serve it. They report failure by throwing.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tilery/tilery.hpp>
#include <vector>

#include "cli/table.hpp"

namespace tilery::cli {

// The count for batch=arg, where neither --batch nor a file gives one.
constexpr int64_t kDefaultBatch = 64;

struct Request {
  std::vector<std::string> sources;  // specs, or workload files
  std::vector<std::string> sweeps;
  std::string shard;
  std::string target;
  std::optional<std::string> cpu;
  std::optional<int> threads;
  std::string db;
  std::vector<std::string> schedules;
  Format format = Format::text;

  tilery_stage stage = TILERY_STAGE_ASM;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::optional<int64_t> batch;
  std::vector<std::string> sizes;  // NAME=VALUE
  double budget = 1;
  std::optional<double> total;
  double seconds = 0.2;
  bool retune = false;
  bool cold = false;
  bool measure = false;
  std::string plot;
  std::string name;
  std::vector<std::string> program;  // and its arguments
  bool report = false;
};

void dump(const Request& request);
void explain(const Request& request);
void run(const Request& request);
void bench(const Request& request);
void tune(const Request& request);
void emit(const Request& request);
void info(const Request& request);
// It ends this process, with the program's status.
void exec(const Request& request);
void merge_db(const Request& request);
void show_db(const Request& request);

// Call it before the library, which reads its variables once. It would refuse a bad one even where a flag replaces it.
void take_over_variables(Request& request);

// The target, the CPU and the threads, without records or a schedule.
Options machine_options(const Request& request);
// A mistake in the schedule's syntax shows here, where the library knows no spec. So this adds the spec's axes.
Options& with_schedule(Options& options, const std::string& schedule, const std::string& spec);
// Also the records, and the first schedule if there is one.
Options kernel_options(const Request& request);
// For the commands that run kernels.
void warn_of_excess_threads(const Options& options);

}  // namespace tilery::cli
