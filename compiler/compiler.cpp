#include "compiler/compiler.hpp"

#include <algorithm>
#include <ranges>
#include "compiler/analysis/copy_group.hpp"
#include "compiler/lower/program.hpp"
#include "compiler/schedule/copy/group.hpp"
#include "compiler/schedule/family.hpp"
#include "compiler/schedule/mutation.hpp"
#include "compiler/schedule/sum/choose.hpp"
#include "compiler/schedule/sum/cost.hpp"
#include "compiler/schedule/sum/order.hpp"
#include "compiler/schedule/validate.hpp"
#include "support/error.hpp"

namespace tilery::core {
namespace {

// What a schedule is for: a group's is for its phase, and any other for the phase's one nest.
const Phase& subject(const Phase& phase, const GroupSchedule& /*schedule*/) { return phase; }
const Nest& subject(const Phase& phase, const Schedule& /*schedule*/) { return phase.nests.front(); }

// Shared packings are a phase of their own for the runtime, and so cannot belong to one version of another.
bool shares_in_vain(const Phase& phase, const SumSchedule& schedule) {
  return phase.depends_on_sizes() && std::ranges::any_of(schedule.packings, &Packing::is_shared);
}

bool shares_in_vain(const Phase& phase, const PhaseSchedule& schedule) {
  const auto* sum = std::get_if<SumSchedule>(&schedule);
  return sum != nullptr && shares_in_vain(phase, *sum);
}

PhaseSchedule choose(const Phase& phase, const Target& target, int threads) {
  const Nest& nest = phase.nests.front();
  if (phase.nests.size() > 1) return choose_group(phase, target);
  if (nest.body == Body::copy) return choose_copy(nest, target, threads);
  SumSchedule schedule = choose_sum(nest, target, threads);
  if (shares_in_vain(phase, schedule)) schedule = choose_sum(nest, target, 1);
  return schedule;
}

// Leaves a schedule that is invalid anyway for `validate` to refuse.
void complete(const Phase& phase, PhaseSchedule& schedule, const Target& target) {
  auto* sum = std::get_if<SumSchedule>(&schedule);
  if (sum != nullptr && error_outside_copies(phase.nests.front(), *sum, target).empty())
    choose_packing_copies(phase.nests.front(), *sum, target);
  auto* group = std::get_if<GroupSchedule>(&schedule);
  if (group != nullptr && group->members.empty() && !group->tables && group->block < shared_extent(phase))
    choose_members(phase, *group, target);
}

}  // namespace

Plan choose_plan(const Program& program, const Target& target, int threads) {
  Plan plan;
  for (const Phase& phase : program.phases) plan.push_back(choose(phase, target, program.shared_loop ? 1 : threads));
  return plan;
}

bool can_stand_in(const Program& named) {
  for (const Phase& phase : named.phases)
    if (const Nest& nest = phase.nests.front();
        nest.body == Body::sum &&
        std::ranges::count_if(std::views::iota(0, nest.rank()), [&](int axis) { return nest.is_reduction(axis); }) > 1)
      return false;
  return named.temporary_bytes == 0;
}

std::optional<Plan> plan_with_same_bits(const Program& fixed, const Program& named, const Plan& named_plan,
                                        std::span<const int64_t> given, const Target& target, int threads) {
  const auto only_copies = [](const Program& program) {
    return std::ranges::all_of(program.phases,
                               [](const Phase& phase) { return phase.nests.front().body == Body::copy; });
  };
  if (only_copies(fixed) && only_copies(named)) return choose_plan(fixed, target, threads);
  const Ints values = named.sizes.values(given);
  for (size_t phase = 0; phase < named_plan.size(); ++phase) {
    const auto* sum = std::get_if<SumSchedule>(&named_plan[phase]);
    if (runs_at(named, phase, values) &&
        (sum == nullptr || !adds_in_order(named.phases[phase].nests.front(), *sum, target, values)))
      return std::nullopt;
  }
  if (fixed.phases.size() != 1) return std::nullopt;
  const std::optional<SumSchedule> own = choose_sum_in_order(fixed.phases.front().nests.front(), target);
  return own ? std::optional(Plan{*own}) : std::nullopt;
}

std::vector<PhaseSchedule> candidate_schedules(const Phase& phase, const Target& target, Breadth breadth) {
  const auto any_kind = [](const auto& all) { return std::vector<PhaseSchedule>(all.begin(), all.end()); };
  const Nest& nest = phase.nests.front();
  if (phase.nests.size() > 1) return any_kind(group_candidates(phase, target, breadth));
  return nest.body == Body::copy ? any_kind(copy_candidates(nest, target, breadth))
                                 : any_kind(sum_candidates(nest, target, breadth));
}

std::string family_of(const Phase& phase, const PhaseSchedule& schedule, const Target& target) {
  return std::visit([&](const auto& own) { return family_of(subject(phase, own), own, target); }, schedule);
}

double cycles_of(const Phase& phase, const PhaseSchedule& schedule, const Target& target) {
  const auto* sum = std::get_if<SumSchedule>(&schedule);
  return sum != nullptr ? estimate_cycles(phase.nests.front(), *sum, target) : copy_cycles(written_bytes(phase));
}

PhaseSchedule mutate(const Phase& phase, const PhaseSchedule& schedule, const Target& target, uint64_t seed) {
  const auto change = [&](const auto& own) { return PhaseSchedule(mutate(subject(phase, own), own, target, seed)); };
  const PhaseSchedule changed = std::visit(change, schedule);
  return shares_in_vain(phase, changed) ? schedule : changed;
}

void validate(const Program& program, const Plan& plan, const Target& target) {
  ensure(plan.size() == program.phases.size(), "a plan needs one schedule for each phase");
  for (size_t index = 0; index < plan.size(); ++index) {
    const auto error_of = [&](const auto& own) {
      return validation_error(subject(program.phases[index], own), own, target);
    };
    const std::string error = shares_in_vain(program.phases[index], plan[index])
                                  ? "no packing can be shared where sizes have names"
                                  : std::visit(error_of, plan[index]);
    if (!error.empty()) refuse("schedule", plan.size() > 1 ? text(" of phase ", index) : "", ": ", error);
  }
}

Plan read_plan(std::string_view line, const Program& program, const Target& target) {
  Plan plan = parse_plan(line, program);
  for (size_t index = 0; index < plan.size(); ++index) complete(program.phases[index], plan[index], target);
  validate(program, plan, target);
  return plan;
}

VectorProgram lower(const Program& program, const Plan& plan, const Target& target) {
  std::vector<double> cycles;
  for (const Phase& phase : program.phases) cycles.push_back(cycles_of(phase, plan[cycles.size()], target));
  return lower_program(program, plan, cycles, target);
}

}  // namespace tilery::core
