// What the model predicts for a phase's schedule and for its rivals.
#include <algorithm>
#include <cmath>
#include <map>

#include "compiler/analysis/copy_group.hpp"
#include "compiler/compiler.hpp"
#include "compiler/explain/facts.hpp"
#include "compiler/schedule/copy/choose.hpp"
#include "compiler/schedule/division.hpp"
#include "compiler/schedule/sum/cost.hpp"
#include "support/text.hpp"

namespace tilery::core {
namespace {

constexpr size_t kRivals = 4;

constexpr std::array<const char*, kCauseCount> kCauseNames = {
    "FMA",      "empty lanes",  "conversions",  "loads",        "instruction issue", "FMA latency",  "stores",
    "shuffles", "L1 conflicts", "L2 bandwidth", "L3 bandwidth", "memory bandwidth",  "miss latency", "packing"};

// A group's copies count as one copy of all their bytes, besides the tiles of those that have code of their own.
Estimate estimate(const Phase& phase, const GroupSchedule& schedule, const Target& target) {
  const auto bytes = static_cast<int64_t>(written_bytes(phase));
  const Operand run = {.type = DType::u8, .strides = {1}};
  const Nest plain = {.extents = {bytes}, .operands = {run, run}};
  Estimate whole = estimate(plain, choose_copy(plain, target), target);
  const GroupBlock block(phase, schedule.block);
  for (const GroupSchedule::Member& member : schedule.members) {
    const Estimate part = estimate(block.part_of(phase.nests[member.nest]), member.schedule, target);
    for (const Cause cause : {kLoads, kShuffles, kConversions})
      whole.add(cause, part.exposed[cause] * static_cast<double>(block.count()));
  }
  return whole;
}

class PhaseExplainer {
 public:
  PhaseExplainer(const Program& program, size_t index, const PhaseSchedule& schedule, const Target& target,
                 Measure measure)
      : program_(program), index_(index), schedule_(schedule), target_(target), measure_(measure) {}

  int64_t runs() const { return is_in_shared_loop() ? program_.shared_loop->count : 1; }
  double cycles() const { return estimate_.cycles(); }

  Json facts(int threads) const {
    Json facts = {{"formula", formula_of(program_, index_)},
                  {"operands", operands_of(program_, index_)},
                  {"runs", runs()},
                  {"axes", axes_of(nest_, program_.sizes)}};
    if (const std::string when = condition_text(phase_, program_.sizes); !when.empty()) facts["condition"] = when;
    facts.update(timed(schedule_, estimate_));
    facts["blocking"] =
        visit(schedule_, [&](const auto& subject, const auto& own) { return blocking_of(subject, own, target_); });
    Json& causes = facts["cycles_by_cause"] = Json::object();
    for (int cause = 0; cause < kCauseCount; ++cause)
      if (estimate_.exposed[cause] > 0) causes[kCauseNames[cause]] = estimate_.exposed[cause];
    facts["limit"] = kCauseNames[std::ranges::max_element(estimate_.alone) - estimate_.alone.begin()];
    facts["rivals"] = rivals();
    facts["threads"] = division(threads);
    return facts;
  }

 private:
  bool is_in_shared_loop() const { return program_.shared_loop && program_.shared_loop->holds(index_); }

  // Calls `visitor` with the nest, or for a group the phase, and the schedule as its own type.
  template <class Visitor>
  auto visit(const PhaseSchedule& schedule, const Visitor& visitor) const -> decltype(visitor(Nest{}, SumSchedule{})) {
    if (const auto* sum = std::get_if<SumSchedule>(&schedule)) return visitor(nest_, *sum);
    if (const auto* copy = std::get_if<CopySchedule>(&schedule)) return visitor(nest_, *copy);
    return visitor(phase_, std::get<GroupSchedule>(schedule));
  }

  Estimate estimate_of(const PhaseSchedule& schedule) const {
    return visit(schedule, [&](const auto& subject, const auto& own) { return estimate(subject, own, target_); });
  }

  Json timed(const PhaseSchedule& schedule, const Estimate& estimate) const {
    Json facts = {{"schedule", to_string(Plan{schedule})}, {"cycles", estimate.cycles()}};
    measure_(index_, schedule, facts);
    return facts;
  }

  // The best other schedule of each family, for the best few families.
  Json rivals() const {
    struct Rival {
      PhaseSchedule schedule;
      Estimate estimate;
    };
    const auto cycles = [](const Rival& rival) { return rival.estimate.cycles(); };
    std::map<std::string, Rival> by_family;
    for (PhaseSchedule& schedule : candidate_schedules(phase_, target_, Breadth::every_family)) {
      if (schedule == schedule_) continue;
      const Rival rival = {schedule, estimate_of(schedule)};
      Rival& best = by_family.try_emplace(family_of(phase_, schedule, target_), rival).first->second;
      if (cycles(rival) < cycles(best)) best = rival;
    }
    std::vector<Rival> ranked;
    for (auto& [family, rival] : by_family) ranked.push_back(std::move(rival));
    std::ranges::stable_sort(ranked, {}, cycles);
    ranked.resize(std::min(ranked.size(), kRivals));
    Json all = Json::array();
    for (const Rival& rival : ranked) {
      all.push_back(
          {{"family", family_of(phase_, rival.schedule, target_)}, {"why_it_lost", why_it_lost(rival.estimate)}});
      all.back().update(timed(rival.schedule, rival.estimate));
    }
    return all;
  }

  std::string why_it_lost(const Estimate& rival) const {
    const auto excess = [&](int cause) { return rival.exposed[cause] - estimate_.exposed[cause]; };
    int worst = 0;
    for (int cause = 1; cause < kCauseCount; ++cause) worst = excess(cause) > excess(worst) ? cause : worst;
    if (rival.cycles() > estimate_.cycles())
      return text(std::ceil(1000 * (rival.cycles() / estimate_.cycles() - 1)) / 10, "% more cycles, above all for ",
                  kCauseNames[worst]);
    if (choose_plan({.phases = {phase_}}, target_).front() != schedule_)
      return "the schedule in use is not the model's choice for one thread";
    if (nest_.body == Body::copy) return "copies are chosen by rules on sizes and strides, not by this estimate";
    return rival.cycles() == estimate_.cycles() ? "a tie"
                                                : "the scheduler prefers a plainer form, or does not try this one";
  }

  Json division(int threads) const {
    const Division division = divided(threads);
    return {{"tasks", division.tasks},     {"threads_used", division.threads},
            {"balance", division.balance}, {"repeated_packing_cycles", division.repeated_packing},
            {"cycles", division.cycles},   {"efficiency", estimate_.cycles() / threads / division.cycles}};
  }

  Division divided(int threads) const {
    if (const auto& loop = program_.shared_loop)
      return in_equal_tasks(loop->parallel ? loop->count : 1, static_cast<double>(loop->count), threads);
    if (const auto* sum = std::get_if<SumSchedule>(&schedule_)) return division_of(nest_, *sum, estimate_, threads);
    if (const auto* group = std::get_if<GroupSchedule>(&schedule_))
      return in_equal_tasks(task_count(phase_, *group), 1, threads);
    const auto& copy = std::get<CopySchedule>(schedule_);
    return division_of(nest_, SumSchedule{copy}, estimate_, in_equal_tasks(kAllTasks, 1, threads).threads);
  }

  Division in_equal_tasks(int64_t tasks, double runs, int threads) const {
    threads = std::min(threads, useful_threads({tasks, runs * cycles_of(phase_, schedule_, target_)}));
    const double share = static_cast<double>(ceil_div(tasks, threads)) / static_cast<double>(tasks);
    return {tasks, threads, 1 / (threads * share), 0, estimate_.cycles() * share};
  }

  const Program& program_;
  size_t index_;
  const PhaseSchedule& schedule_;
  const Target& target_;
  Measure measure_;
  const Phase& phase_ = program_.phases[index_];
  const Nest& nest_ = phase_.nests.front();
  Estimate estimate_ = estimate_of(schedule_);
};

}  // namespace

double explained_cycles(const Program& program, const Plan& plan, const Target& target,
                        std::span<const int64_t> values) {
  const auto measure_nothing = [](size_t, const PhaseSchedule&, Json&) {};
  double cycles = 0;
  for (size_t index = 0; index < plan.size(); ++index) {
    const PhaseExplainer phase(program, index, plan[index], target, measure_nothing);
    if (runs_at(program, index, values))
      cycles += static_cast<double>(phase.runs()) * phase.cycles() * work_over_typical(program.phases[index], values);
  }
  return cycles;
}

Json explain_phases(const Program& program, const Plan& plan, const Target& target, int threads, Measure measure) {
  Json phases = Json::array();
  for (size_t index = 0; index < plan.size(); ++index)
    phases.push_back(PhaseExplainer(program, index, plan[index], target, measure).facts(threads));
  return phases;
}

}  // namespace tilery::core
