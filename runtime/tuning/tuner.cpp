#include "runtime/tuning/tuner.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>
#include <ranges>

#include "compiler/compiler.hpp"
#include "compiler/frontend/frontend.hpp"
#include "runtime/os/environment.hpp"
#include "runtime/tuning/record_file.hpp"
#include "runtime/tuning/search.hpp"
#include "support/error.hpp"
#include "targets/targets.hpp"

namespace tilery::core {
namespace {

// The model's cycles of one timed call, for each second of the budget: in the search, and in the final rounds.
constexpr double kSearchCycles = 1e6;
constexpr double kFinalCycles = 30e6;
constexpr double kFinalShare = 0.28;  // of the budget
constexpr double kFinalSampleSeconds = 250e-6;
// Where code and data happen to lie can move a time by 10%, and more rounds cannot average that out.
constexpr int kPlacements = 8;
constexpr int kLeastRounds = 3;              // of each
constexpr double kLargeOperands = 32 << 20;  // bytes
// L3 is shared, and the load that other programs put on it changes more slowly than a search can see. And a small gain
// on a part of a very slow kernel is not worth the runs that would check it.
constexpr double kLeastDoubtfulGain = 1.1;
// A phase with a smaller share of the time could not give the least gain.
constexpr double kLeastPhaseShare = 0.03;

class Tuner {
 public:
  Tuner(const Problem& problem, const Target& target, const TuneSettings& settings, Warn warn)
      : problem_(problem), target_(target), settings_(settings), warn_(warn) {}

  TuneResult run() {
    const std::vector<double> seconds = time_phases();
    const double total = std::reduce(seconds.begin(), seconds.end());
    // A gain needs two runs of the whole kernel, to compare the results.
    const double end = deadline_ - std::min(3 * default_seconds_, 0.25 * settings_.budget_seconds);
    double left = total;
    for (size_t phase = 0; phase < seconds.size(); left -= seconds[phase++])
      if (seconds[phase] > 0 &&
          (seconds[phase] >= kLeastPhaseShare * total || seconds[phase] == std::ranges::max(seconds)))
        tune_phase(phase, seconds[phase] / total, now() + (end - now()) * std::min(seconds[phase] / left, 1.0));
    if (plan_ != default_) check_whole();
    if (plan_ != default_) check_kept_sizes();

    const bool is_tuned = plan_ != default_;
    if (is_tuned) finding_ = {Verdict::tuned, 1 / time_left_};
    return {{to_string(problem_), target_.model, std::string(name_of(target_.isa)), settings_.threads, to_string(plan_),
             kScheduleRevision, fingerprint(program_), default_seconds_, default_seconds_ * (is_tuned ? time_left_ : 1),
             kRecordFormat, finding_.verdict, finding_.speedup, settings_.cold},
            candidates_};
  }

 private:
  // Each thread should have as much to do as one would.
  double call_cycles(double for_each_second) const {
    return for_each_second * std::clamp(settings_.budget_seconds, 0.25, 30.0) *
           (settings_.threads > 1 ? 2 * settings_.threads : 1);
  }

  double seconds_of(const Entrant& entrant) const {
    return median(interleave({&entrant.timer, 1}, 1, now() + 0.002 * settings_.budget_seconds)[0]);
  }

  std::vector<double> time_phases() {
    std::vector<double> seconds;
    for (size_t phase = 0; phase < plan_.size(); ++phase) {
      const Contest contest = {program_, target_, plan_, phase, settings_.sizes};
      seconds.push_back(!contest.runs() ? 0
                                        : seconds_of(contest.enter_alone(
                                              bench_, plan_[phase], call_cycles(kSearchCycles), kFinalSampleSeconds)));
    }
    default_seconds_ =
        plan_.size() != 1 && total_cycles(program_, plan_, target_, settings_.sizes) < call_cycles(kFinalCycles)
            ? seconds_of(enter_whole(bench_, program_, plan_, target_, kFinalSampleSeconds))
            : std::reduce(seconds.begin(), seconds.end());
    return seconds;
  }

  // `share` is the phase's share of the default's time.
  void tune_phase(size_t phase, double share, double deadline) {
    const Contest contest = {program_, target_, plan_, phase, settings_.sizes};
    const double search_end = deadline - kFinalShare * (deadline - now());
    const SearchResult found =
        search(contest, bench_, {search_end, call_cycles(kSearchCycles), settings_.withholds_ranking});
    candidates_ += found.candidates;
    Finding finding;
    if (found.rival) {
      finding = confirm(contest, *found.rival, deadline);
      const double changed = contest.takes_other_phases(call_cycles(kFinalCycles)) ? time_left_ : share;
      const double time_left = time_left_ - changed + changed / finding.speedup;
      finding.speedup = 1 / time_left;
      if (finding.verdict == Verdict::tuned) {
        plan_[phase] = *found.rival;
        time_left_ = time_left;
      }
    }
    if (finding.verdict != Verdict::tuned && !found.timed_every_family) finding.verdict = Verdict::budget_too_short;
    finding_ = {std::max(finding_.verdict, finding.verdict), std::max(finding_.speedup, finding.speedup)};
  }

  // Whether the operands outgrow L2, and arithmetic does not hide their traffic.
  bool depends_on_l3() const {
    constexpr double kFlopsThatHideAByte = 8;
    return work_.bytes > 2 * static_cast<double>(target_.caches.l2_bytes) &&
           work_.flops < kFlopsThatHideAByte * work_.bytes;
  }

  // Compiles and times the rival afresh, so that the luck which picked it has no say in whether it is kept.
  Finding confirm(const Contest& contest, const PhaseSchedule& rival, double deadline) {
    // One placement does for large operands, which cover all cache sets wherever they lie, and for a slow kernel,
    // which has no time for more.
    const bool moves = work_.bytes < kLargeOperands && !settings_.cold && default_seconds_ < (deadline - now()) / 150;
    const int count = moves ? kPlacements : 1;
    std::deque<Workbench> benches;  // all kept, so that each placement gets other pages
    std::deque<Entrant> entrants;
    std::vector<Placement> placements;
    for (int index = 0; index < count && (index < 2 || now() < deadline); ++index) {
      Workbench& bench =
          moves ? benches.emplace_back(problem_, settings_.threads, OperandLayout{.sizes = settings_.sizes}) : bench_;
      const auto timer = [&](const PhaseSchedule& schedule) {
        const Entrant& entrant =
            entrants.emplace_back(contest.enter(bench, schedule, call_cycles(kFinalCycles), kFinalSampleSeconds));
        timed_parts_ |= !entrant.is_whole;
        return entrant.timer;
      };
      const std::array<Timer, 2> timers = {timer(rival), timer(plan_[contest.phase])};
      const std::vector<Times> times = interleave(timers, kLeastRounds, now() + (deadline - now()) / (count - index));
      placements.push_back({times[0], times[1]});
    }
    if (end_of_versions(program_, 0) == plan_.size()) default_seconds_ = median(placements.back().baseline);
    const bool check_overruns = 2 * default_seconds_ > settings_.budget_seconds;
    return judge(placements, depends_on_l3() || check_overruns ? kLeastDoubtfulGain : kLeastGain);
  }

  // The tuned kernel must give the default's result, and a gain that was seen on parts must show on the whole.
  void check_whole() {
    const Executable untuned(lower(program_, default_, target_), target_);
    const Executable tuned(lower(program_, plan_, target_), target_);
    Placement whole;
    for (double round = now(); whole.rival.empty() || (timed_parts_ && 2 * now() - round < deadline_);) {
      round = now();
      whole.baseline.push_back(bench_.take_as_right(untuned));
      if (!bench_.is_right(tuned, &whole.rival.emplace_back())) {
        warn_(text("schedule '", to_string(plan_), "' for '", to_string(problem_),
                   "' is dropped: its result differs from the default's"));
        plan_ = default_;
        finding_.speedup = 0;
        return;
      }
    }
    if (!timed_parts_) return;
    default_seconds_ = median(whole.baseline);
    time_left_ = 1 / speedup(whole.rival, whole.baseline).ratio;
    if (time_left_ * kLeastGain <= 1) return;
    plan_ = default_;
    finding_.speedup = 1 / time_left_;
  }

  // One version serves a range of values, so a gain at these must not cost more at those that were tuned before.
  void check_kept_sizes() {
    for (const Ints& sizes : settings_.kept_sizes) {
      const Ints values = program_.sizes.values(sizes);
      const auto is_changed = [&](size_t phase) {
        return plan_[phase] != default_[phase] && runs_at(program_, phase, values);
      };
      if (sizes == settings_.sizes || std::ranges::none_of(std::views::iota(size_t{0}, plan_.size()), is_changed))
        continue;
      Workbench bench(problem_, settings_.threads, {.sizes = sizes});
      const Entrant changed = enter_whole(bench, program_, plan_, target_, kFinalSampleSeconds);
      const Entrant before = enter_whole(bench, program_, default_, target_, kFinalSampleSeconds);
      const std::vector<Times> times = interleave(std::array{changed.timer, before.timer}, 2 * kLeastRounds);
      if (speedup(times[0], times[1]).ratio * kLeastGain >= 1) continue;
      plan_ = default_;
      finding_ = {Verdict::default_is_best, 1 / time_left_};
    }
  }

  const Problem& problem_;
  const Target& target_;
  const TuneSettings& settings_;
  Warn warn_;
  double deadline_ = now() + settings_.budget_seconds;
  Work work_ = work(with_values(problem_, settings_.sizes));
  Program program_ = canonicalize(to_nests(problem_));
  Plan default_ = settings_.start.empty() ? choose_plan(program_, target_, settings_.threads) : settings_.start;
  Plan plan_ = default_;
  Workbench bench_{
      problem_, settings_.threads, {.least_bytes = settings_.cold ? cold_bytes(target_) : 0, .sizes = settings_.sizes}};
  double default_seconds_ = 0;
  double time_left_ = 1;      // the plan's time over the default's
  bool timed_parts_ = false;  // in some final rounds
  Finding finding_;           // the least conclusive of the phases', with their best rival
  int64_t candidates_ = 0;
};

std::vector<Ints> sizes_of(const TuningRecord& record, const Problem& problem) {
  std::vector<Ints> all;
  const std::string comment = "sizes: " + record.sizes;
  for (const std::string_view assignments : assignments_in(comment)) all.push_back(parse_values(problem, assignments));
  return all;
}

// A spec with names has one record for all its values, so the search builds on the best one so far.
TuneResult tune_further(const TuningRecords& known, const Problem& problem, const Target& target, TuneSettings settings,
                        Warn warn) {
  const Program program = canonicalize(to_nests(problem));
  const TuningRecord* before = known.find_record(to_string(problem), program, target, settings.threads, warn);
  if (before != nullptr) {
    settings.start = plan_of(*before, program, target);
    settings.kept_sizes = sizes_of(*before, problem);
  }
  TuneResult result = Tuner(problem, target, settings, warn).run();
  result.record.format = kRecordFormatWithSizes;
  result.record.sizes = text(before != nullptr ? before->sizes + " | " : "", problem.sizes.assignments(settings.sizes));
  return result;
}

}  // namespace

TuneResult tune(const Problem& problem, const Target& target, const TuneSettings& settings, Warn warn) {
  return Tuner(problem, target, settings, warn).run();
}

void check_tunable(const Target& target, const TuneSettings& settings) {
  if (!(settings.budget_seconds > 0) || std::isinf(settings.budget_seconds))
    refuse("the budget must be a positive number of seconds, not ", settings.budget_seconds);
  if (target.isa == Isa::interpreter)
    refuse("the interpreter cannot be tuned or measured: its times say nothing of a schedule");
  if (!host_runs(target.isa))
    throw Error(Fault::unavailable,
                text("cannot tune or measure for ", name_of(target.isa), ": this host does not run it"));
}

const TuningRecord* settled_record(const TuningRecords& known, const Problem& problem, const Target& target,
                                   const TuneSettings& settings, Warn warn) {
  const Program program = canonicalize(to_nests(problem));
  const TuningRecord* record = known.find_record(to_string(problem), program, target, settings.threads, warn);
  if (record == nullptr || settings.retunes || !is_conclusive(record->verdict) || (settings.cold && !record->cold))
    return nullptr;
  return problem.sizes.empty() || std::ranges::count(sizes_of(*record, problem), settings.sizes) > 0 ? record : nullptr;
}

TuneResult tune_into(const std::string& path, TuningRecords& known, const Problem& problem, const Target& target,
                     const TuneSettings& settings, Warn warn) {
  if (const TuningRecord* record = settled_record(known, problem, target, settings, warn)) return {*record, 0, true};
  TuneResult result = problem.sizes.empty() ? tune(problem, target, settings, warn)
                                            : tune_further(known, problem, target, settings, warn);
  if (!is_conclusive(result.record.verdict))
    warn(text("no verdict on '", result.record.spec, "' (", name_of(result.record.verdict),
              "): it keeps the default schedule, and the next sweep tries again"));
  append_record(path, result.record);
  known.add(result.record);
  return result;
}

TuneResult tune_into(const std::string& path, std::string_view spec, const Target& target, const TuneSettings& settings,
                     Warn warn) {
  const Problem problem = parse_spec(spec);
  std::vector<Ints> all_sizes;
  if (!problem.sizes.empty())
    for (const std::string_view assignments : assignments_in(split_specs(spec).front().comment))
      all_sizes.push_back(parse_values(problem, assignments));
  if (!problem.sizes.empty() && all_sizes.empty())
    refuse("a spec with names is tuned at values of them: add a comment such as '# sizes: ",
           problem.sizes.assignments(typical_values(problem)), "'");
  if (all_sizes.empty()) all_sizes.emplace_back();
  check_tunable(target, settings);
  if (settings.threads > usable_cores())
    warn(text(settings.threads, " threads exceed the usable cores (", usable_cores(), "), so times will mislead"));
  TuningRecords known = open_records(path, warn);
  TuneSettings own = settings;
  own.budget_seconds /= static_cast<double>(all_sizes.size());
  TuneResult result;
  for (Ints& sizes : all_sizes) {
    own.sizes = std::move(sizes);
    result = tune_into(path, known, problem, target, own, warn);
  }
  return result;
}

}  // namespace tilery::core
