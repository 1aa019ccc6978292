// What the command line asks for, and the commands that serve it. They report failure by throwing core::Error.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/table.hpp"
#include "runtime/pipeline.hpp"

namespace tilery::cli {

struct Request {
  std::vector<std::string> sources;  // specs, or workload files
  std::vector<std::string> sweeps;
  std::string shard;
  std::string target;
  std::optional<int> threads;
  std::string db;
  std::vector<std::string> schedules;
  Format format = Format::text;

  tilery_stage stage = TILERY_STAGE_ASM;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::optional<int64_t> batch;
  double budget = 1;
  double seconds = 0.2;
  bool retune = false;
  std::string name;
};

void dump(const Request& request);
void run(const Request& request);
void bench(const Request& request);
void tune(const Request& request);
void emit(const Request& request);
void info(const Request& request);
void merge_db(const Request& request);
void show_db(const Request& request);

// The target and the threads, without records or a plan.
core::Options machine_of(const Request& request);
// Also the records, and the first schedule if there is one.
core::Options options_of(const Request& request);

// The plan that the options' records hold for the problem. Warns of a stale one.
std::optional<core::Plan> tuned_plan(const core::Problem& problem, const core::Options& options);
// The options with that plan in place of their records, unless they have a plan already.
core::Options settled(const core::Problem& problem, core::Options options);

}  // namespace tilery::cli
