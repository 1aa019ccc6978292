// The commands that write and list tuning records.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>

#include "cli/budget.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/text.hpp"
#include "cli/workload.hpp"
#include "runtime/tools.hpp"

namespace tilery::cli {
namespace {

double gain_of(const tools::Record& record) { return record.default_seconds / record.tuned_seconds; }

// `tune` and `db show` share their columns, but for the machine, which is the same in all of a sweep. Programs may
// count the columns of CSV, so later ones come last there.
Table record_table(Format format, bool shows_machine) {
  return {{{"default_seconds", "default", Unit::seconds},
           {"tuned_seconds", "tuned", Unit::seconds},
           {"speedup", "speedup", Unit::ratio},
           {"status", "status"},
           {nullptr, "verdict"},
           {nullptr, "best rival", Unit::ratio},
           {"target", shows_machine ? "target" : nullptr},
           {"threads", shows_machine ? "threads" : nullptr},
           {"cpu", shows_machine ? "CPU" : nullptr},
           {"spec"},
           {nullptr, "spec"},
           {"schedule", "schedule"},
           {"verdict"},
           {"rival_speedup"},
           {"operands"},
           {"sizes"}},
          format};
}

Row row_of(const tools::Record& record) {
  const char* status = record.resumed ? "resumed" : record.stale ? "stale" : gain_of(record) > 1 ? "tuned" : "default";
  const std::string verdict(record.verdict);
  return {record.default_seconds,
          record.tuned_seconds,
          gain_of(record),
          status,
          verdict + (record.cold ? " (cold)" : ""),
          record.rival_speedup > 0 ? Cell(record.rival_speedup) : Cell("-"),
          record.target,
          record.threads,
          record.cpu,
          record.spec,
          Job{.spec = record.spec, .sizes = record.sizes}.line(),
          record.schedule,
          verdict,
          record.rival_speedup,
          record.cold ? "cold" : "warm",
          record.sizes};
}

std::string outcome_of(const tools::Record& record, double seconds) {
  if (record.resumed) return "already tuned";
  const bool has_lost = gain_of(record) == 1 && record.rival_speedup > 0;
  return text('x', fixed(gain_of(record), 2), " from ", record.candidates, " candidates in ", duration(seconds), ": ",
              record.verdict, has_lost ? text(" (best rival x", fixed(record.rival_speedup, 2), ')') : "");
}

std::string percent(double share) { return fixed(100 * share, 1) + '%'; }

class Sweep {
 public:
  explicit Sweep(const Request& request) : request_(request) {}

  void run() {
    if (request_.total) order_by_share();
    Table table = record_table(request_.format, false);
    double log_gain = 0;
    size_t rows = 0;
    for (size_t index = 0; index < jobs_.size(); ++index) {
      const double budget = index < settled_ ? request_.budget : budget_of(index);
      if (budget == 0) {
        report_left_out(index);
        break;
      }
      const tools::Record record = tune(index, budget);
      table.add(row_of(record));
      log_gain += std::log(gain_of(record));
      ++rows;
    }
    show_status("");
    table.finish();
    if (request_.format == Format::text && rows > 1)
      print(text(rows, " specs, geometric mean speedup ", fixed(std::exp(log_gain / static_cast<double>(rows)), 3),
                 '\n'));
  }

 private:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

  // The specs that need no search come first, and then the others by falling share.
  void order_by_share() {
    constexpr double kShareForTiming = 0.1;
    const std::vector<double> shares = run_time_shares(jobs_, request_, kShareForTiming * *request_.total);
    std::vector<std::tuple<bool, double, size_t>> order;
    for (size_t index = 0; index < jobs_.size(); ++index)
      order.emplace_back(!tuner_.is_settled(jobs_[index].spec, jobs_[index].sizes), -shares[index], index);
    std::ranges::sort(order);
    std::vector<Job> ordered;
    for (const auto& [needs_search, negated_share, index] : order) {
      settled_ += needs_search ? 0 : 1;
      shares_.push_back(-negated_share);
      ordered.push_back(std::move(jobs_[index]));
    }
    jobs_ = std::move(ordered);
  }

  // What one search leaves over, or overruns, is shared among those after it.
  double budget_of(size_t index) const {
    return request_.total ? budget_of_first(std::span(shares_).subspan(index), *request_.total - seconds())
                          : request_.budget;
  }

  void report_left_out(size_t first) const {
    const std::span<const double> rest = std::span(shares_).subspan(first);
    report(text(rest.size(), rest.size() == 1 ? " spec" : " specs", " with ",
                percent(std::reduce(rest.begin(), rest.end())),
                " of the run time left out: a share of --total would be under ", duration(kLeastBudget)));
  }

  tools::Record tune(size_t index, double budget) {
    const Job& job = jobs_[index];
    show_progress(index);
    const double start = seconds();
    const tools::Record record = tuner_.tune(job.spec, job.sizes, budget);
    searches_ += record.resumed ? 0 : 1;
    if (!reports_to_terminal())
      report(text('[', index + 1, '/', jobs_.size(), "] ", job.line(), ": ",
                  request_.total ? percent(shares_[index]) + " of the run time, " : "",
                  outcome_of(record, seconds() - start)));
    return record;
  }

  void show_progress(size_t done) const {
    constexpr size_t kBarWidth = 20;
    const size_t filled = kBarWidth * done / jobs_.size();
    const double each = searches_ > 0 ? seconds() / searches_ : request_.budget;
    const int64_t left = std::llround(request_.total ? std::max(0.0, *request_.total - seconds())
                                                     : each * static_cast<double>(jobs_.size() - done));
    show_status(text('[', std::string(filled, '#'), std::string(kBarWidth - filled, '-'), "] ", done, '/', jobs_.size(),
                     "  ", left / 60, left % 60 < 10 ? ":0" : ":", left % 60, " left  ", jobs_[done].spec));
  }

  const Request& request_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::vector<Job> jobs_ = jobs_of(request_);
  tools::Tuner tuner_ = tools::tuner(request_.db, machine_options(request_).get(), request_.retune, request_.cold);
  std::vector<double> shares_;  // of the run time, with --total
  size_t settled_ = 0;
  int searches_ = 0;
};

}  // namespace

void tune(const Request& request) {
  Sweep sweep(request);
  warn_of_excess_threads(machine_options(request));
  sweep.run();
}

void merge_db(const Request& request) {
  const size_t count = tools::merge_records(request.outputs.front(), request.inputs);
  print(text(request.outputs.front(), ": ", count, count == 1 ? " record\n" : " records\n"));
}

void show_db(const Request& request) {
  Table table = record_table(request.format, true);
  for (const tools::Record& record : tools::best_records(request.db)) table.add(row_of(record));
  table.finish();
}

}  // namespace tilery::cli
