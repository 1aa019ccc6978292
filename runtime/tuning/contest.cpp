#include "runtime/tuning/contest.hpp"

#include "compiler/compiler.hpp"
#include "support/arithmetic.hpp"

namespace tilery::core {
namespace {

double runs_of(const Program& program, size_t phase) {
  const auto& loop = program.shared_loop;
  return loop && loop->holds(phase) ? static_cast<double>(loop->count) : 1;
}

// A temporary stays where it is, and so do the items of a list along their own axes.
Workbench::Stride stride_along(const Nest& whole, int axis, int64_t extent) {
  Workbench::Stride stride = {whole.extents[axis] / extent};
  for (const Operand& operand : whole.operands) {
    if (operand.place == Place::argument)
      stride.bytes_by_argument.emplace_back(operand.index, extent * operand.strides[axis] * size_of(operand.type));
    if (operand.place == Place::address_list && axis == whole.indirect_axis)
      stride.bytes_by_argument.emplace_back(operand.index, extent * kAddressBytes);
  }
  return stride;
}

}  // namespace

Entrant enter_whole(Workbench& bench, const Program& program, const Plan& plan, const Target& target,
                    double sample_seconds) {
  auto kernel = std::make_unique<Executable>(lower(program, plan, target), target);
  Timer timer = bench.timer(*kernel, sample_seconds);
  return {std::move(kernel), std::move(timer), true};
}

double total_cycles(const Program& program, const Plan& plan, const Target& target, std::span<const int64_t> given) {
  const Ints values = program.sizes.values(given);
  double cycles = 0;
  for (size_t phase = 0; phase < plan.size(); ++phase)
    if (runs_at(program, phase, values))
      cycles += runs_of(program, phase) * cycles_of(program.phases[phase], plan[phase], target) *
                work_over_typical(program.phases[phase], values);
  return cycles;
}

bool Contest::takes_other_phases(double cycles) const {
  return plan.size() > 1 && total_cycles(program, plan, target, given) <= cycles;
}

Entrant Contest::enter(Workbench& bench, const PhaseSchedule& schedule, double cycles, double sample_seconds) const {
  if (!takes_other_phases(cycles)) return enter_alone(bench, schedule, cycles, sample_seconds);
  Plan changed = plan;
  changed[phase] = schedule;
  return enter_whole(bench, program, changed, target, sample_seconds);
}

Entrant Contest::enter_alone(Workbench& bench, const PhaseSchedule& schedule, double cycles,
                             double sample_seconds) const {
  const Phase& whole = program.phases[phase];
  const double share = cycles / runs_of(program, phase) / cycles_of(whole, schedule, target);
  const Excerpt excerpt = share < 0.5 && !whole.depends_on_sizes()
                              ? excerpt_of(whole, schedule, target, share, bench.threads())
                              : Excerpt{whole, schedule};
  Program alone = {{excerpt.phase}, program.argument_count, program.temporary_bytes};
  alone.sizes = program.sizes;
  alone.phases.front().is_alternative = false;
  if (const auto& loop = program.shared_loop; loop && loop->holds(phase))
    alone.shared_loop = {loop->count, loop->count_argument, loop->parallel, loop->steps, 0, 1};
  if (excerpt.cut_axes.empty()) {
    Entrant entrant = enter_whole(bench, alone, {schedule}, target, sample_seconds);
    entrant.is_whole = end_of_versions(program, 0) == plan.size();
    return entrant;
  }
  std::vector<Workbench::Stride> strides;
  double scale = 1;
  for (const int axis : excerpt.cut_axes) {
    const int64_t extent = excerpt.phase.nests.front().extents[axis];
    strides.push_back(stride_along(whole.nests.front(), axis, extent));
    scale *= static_cast<double>(whole.nests.front().extents[axis]) / static_cast<double>(extent);
  }
  auto kernel = std::make_unique<Executable>(lower(alone, {excerpt.schedule}, target), target);
  Timer timer = bench.timer(*kernel, sample_seconds, strides, scale);
  return {std::move(kernel), std::move(timer), false};
}

}  // namespace tilery::core
