// Lowers the phases of a program in order: each behind a test of the task entry's range, and some in a shared loop.
#include "compiler/lower/program.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "compiler/analysis/copy_group.hpp"
#include "compiler/analysis/loops.hpp"
#include "compiler/analysis/packing.hpp"
#include "compiler/lower/copy/group.hpp"
#include "compiler/lower/copy/nest.hpp"
#include "compiler/lower/sum/nest.hpp"
#include "compiler/lower/sum/packing.hpp"

namespace tilery::core {
namespace {

bool divides(const PhaseTasks& tasks) { return tasks.tasks > 1 || tasks.count_argument != kNone; }

bool is_parallel(const PhaseSchedule& schedule) {
  if (const auto* group = std::get_if<GroupSchedule>(&schedule)) return group->parallel;
  const auto* sum = std::get_if<SumSchedule>(&schedule);
  return std::ranges::any_of(sum != nullptr ? sum->loops : std::get<CopySchedule>(schedule).loops, &Loop::parallel);
}

class ProgramLowering {
 public:
  ProgramLowering(const Program& program, const Plan& plan, const Target& target)
      : program_(program), plan_(plan), builder_(lowered_, target) {}

  VectorProgram lower(const std::vector<double>& cycles) && {
    constexpr size_t kTypicalOps = 1024;
    lowered_.ops.reserve(kTypicalOps);
    lowered_.shared_bytes = program_.temporary_bytes;
    lowered_.sizes = program_.sizes;
    if (!program_.sizes.empty()) lowered_.sizes_argument = program_.argument_count - 1;
    for (size_t index = 0; index < plan_.size(); index = end_of_versions(program_, index)) {
      if (const SumSchedule* sum = with_shared_packings(index)) {
        const Nest& nest = program_.phases[index].nests.front();
        lowered_.phases.push_back(shared_packing_tasks(nest, *sum, builder_.target()));
        lowered_.shared_bytes = std::max(
            lowered_.shared_bytes, program_.temporary_bytes + shared_bytes_before(nest, *sum, kOut, builder_.target()));
      }
      lowered_.phases.push_back(program_.phases[index].depends_on_sizes() ? shares(index, cycles)
                                                                          : tasks(index, cycles[index]));
    }
    const auto& loop = program_.shared_loop;
    if (loop && loop->parallel) {
      lower_parallel_loop(*loop, std::reduce(cycles.begin(), cycles.end()));
      return std::move(lowered_);
    }
    lowered_.has_task_entry = !loop && std::ranges::any_of(lowered_.phases, divides);
    Frame frame = parameters();
    if (loop) {
      lower_phases(0, loop->first_phase, frame);
      lower_steps(*loop, frame, builder_.integer(0), step_count(*loop, frame));
      lower_phases(loop->end_phase, plan_.size(), frame);
    } else if (lowered_.has_task_entry) {
      const Reg wanted = parameter(Parameter::phase);
      frame.first_task = parameter(Parameter::first_task);
      frame.end_task = parameter(Parameter::end_task);
      size_t number = 0;
      for (size_t index = 0; index < plan_.size(); index = end_of_versions(program_, index)) {
        if (with_shared_packings(index) != nullptr)
          lower_for_tasks(number++, frame, wanted, [&](const Frame& own) { pack_shared(index, own); });
        lower_for_tasks(number++, frame, wanted, [&](const Frame& own) { lower_versions(index, own); });
      }
    } else {
      lower_phases(0, plan_.size(), frame);
    }
    return std::move(lowered_);
  }

 private:
  Reg parameter(Parameter which) {
    return builder_.define({.code = Opcode::parameter, .imm = static_cast<int>(which)});
  }

  Frame parameters() {
    const Reg args = parameter(Parameter::args);
    return {.args = args,
            .shared_workspace = parameter(Parameter::shared_workspace),
            .private_workspace = parameter(Parameter::private_workspace),
            .shared_panels = program_.temporary_bytes,
            .sizes = &sizes_.emplace(builder_, program_.sizes, Address{args, lowered_.sizes_argument * kAddressBytes})};
  }

  // The runtime sees those packings as one more phase, before the sum's.
  const SumSchedule* with_shared_packings(size_t index) const {
    const auto* sum = std::get_if<SumSchedule>(&plan_[index]);
    return sum != nullptr && std::ranges::any_of(sum->packings, &Packing::is_shared) ? sum : nullptr;
  }

  void pack_shared(size_t index, const Frame& frame) {
    if (const SumSchedule* sum = with_shared_packings(index))
      lower_shared_packings(builder_, program_.phases[index].nests.front(), *sum, frame);
  }

  PhaseTasks tasks(size_t index, double cycles) const {
    const Phase& phase = program_.phases[index];
    if (const auto* sum = std::get_if<SumSchedule>(&plan_[index])) return tasks_of(phase.nests[0], *sum, cycles);
    if (const auto* copy = std::get_if<CopySchedule>(&plan_[index])) return tasks_of(phase.nests[0], *copy, cycles);
    return {task_count(phase, std::get<GroupSchedule>(plan_[index])), cycles};
  }

  // For the versions from `first` on.
  PhaseTasks shares(size_t first, const std::vector<double>& cycles) const {
    PhaseTasks all;
    for (size_t index = first, end = end_of_versions(program_, first); index < end; ++index) {
      const Phase& phase = program_.phases[index];
      PhaseTasks::Version& version = all.versions.emplace_back(PhaseTasks::Version{phase.guards});
      if (!is_parallel(plan_[index])) continue;
      double typical_points = 0;
      for (const Nest& nest : phase.nests) {
        Size& points = version.points.emplace_back(Size{1});
        double typical = 1;
        for (int axis = 0; axis < nest.rank(); ++axis) {
          typical *= static_cast<double>(nest.extents[axis]);
          if (!nest.is_counted(axis)) points = points * nest.extent(axis);
        }
        typical_points += typical;
        all.count_argument = std::max(all.count_argument, nest.count_argument);
      }
      version.cycles_per_point = cycles[index] / typical_points;
      all.tasks = kShares;
      all.cycles = HUGE_VAL;
    }
    return all;
  }

  void lower_versions(size_t index, Frame frame) {
    const Phase& phase = program_.phases[index];
    frame.has_shares = phase.depends_on_sizes();
    const auto own = [&] {
      const bool is_left_to_one = frame.has_shares && !is_parallel(plan_[index]);
      if (!is_left_to_one) return lower_phase(index, frame);
      on_one_thread(builder_, frame, [&](const Frame& serial) { lower_phase(index, serial); });
    };
    const auto later = [&] {
      if (index + 1 < end_of_versions(program_, index)) lower_versions(index + 1, frame);
    };
    sizes_->in_branch([&] { sizes_->when(phase.guards, own, later); });
  }

  void lower_phase(size_t index, const Frame& frame) {
    const Phase& phase = program_.phases[index];
    bool streams = std::visit([](const auto& schedule) { return schedule.streaming; }, plan_[index]);
    if (const auto* sum = std::get_if<SumSchedule>(&plan_[index])) {
      lower_sum(builder_, phase.nests[0], *sum, frame);
    } else if (const auto* copy = std::get_if<CopySchedule>(&plan_[index])) {
      lower_copy_phase(builder_, phase.nests[0], *copy, frame);
    } else {
      const auto& group = std::get<GroupSchedule>(plan_[index]);
      lower_copy_group(builder_, phase, group, frame);
      for (const GroupSchedule::Member& member : group.members) streams |= member.schedule.streaming;
    }
    if (streams) builder_.emit({.code = Opcode::fence});
  }

  void lower_phases(size_t first, size_t end, const Frame& frame) {
    for (size_t index = first; index < end; index = end_of_versions(program_, index)) {
      pack_shared(index, frame);
      lower_versions(index, frame);
    }
  }

  // Runs a phase where the call names it, or names none, and its range holds a task of it.
  void lower_for_tasks(size_t index, const Frame& frame, Reg wanted, FunctionRef<void(const Frame&)> lower) {
    // (wanted + 1) (wanted - index) is zero for just those two.
    const Reg other = builder_.with_register(Opcode::scale, builder_.pointer({wanted, 1}),
                                             builder_.pointer({wanted, -static_cast<int64_t>(index)}));
    builder_.when(other, Comparison::equal, 0,
                  [&] { divides(lowered_.phases[index]) ? lower(frame) : on_one_thread(builder_, frame, lower); });
  }

  Reg step_count(const SharedLoop& loop, const Frame& frame) {
    if (loop.count_argument == kNone) return builder_.integer(loop.count);
    return builder_.load_integer({builder_.load_integer({frame.args, loop.count_argument * kAddressBytes})});
  }

  void lower_steps(const SharedLoop& loop, Frame frame, Reg first, Reg count) {
    frame.shared_loop = &loop;
    frame.shared_step = first;
    builder_.count_down(count, 1, false, kNone, [&] {
      lower_phases(loop.first_phase, loop.end_phase, frame);
      builder_.advance(frame.shared_step, 1);
    });
  }

  // The runtime sees one phase, with a task for each step. The temporaries lead each thread's own workspace.
  void lower_parallel_loop(const SharedLoop& loop, double step_cycles) {
    const int64_t tasks = loop.count_argument == kNone ? loop.count : 1;
    lowered_.phases = {{tasks, step_cycles * static_cast<double>(tasks), loop.count_argument}};
    lowered_.has_task_entry = true;
    Frame frame = parameters();
    const Reg first = parameter(Parameter::first_task);
    const Reg end = parameter(Parameter::end_task);
    frame.shared_workspace = frame.private_workspace;
    frame.private_workspace = builder_.pointer({frame.private_workspace, lowered_.shared_bytes});
    const Reg last = builder_.with_register(Opcode::least, end, step_count(loop, frame));
    const Reg count = builder_.with_register(Opcode::offset, last, builder_.with_constant(Opcode::scale, first, -1));
    lower_steps(loop, frame, builder_.pointer({first}), count);
    lowered_.private_bytes += std::exchange(lowered_.shared_bytes, 0);
  }

  const Program& program_;
  const Plan& plan_;
  VectorProgram lowered_;
  Builder builder_;
  std::optional<SizeRegisters> sizes_;
};

}  // namespace

VectorProgram lower_program(const Program& program, const Plan& plan, const std::vector<double>& cycles,
                            const Target& target) {
  return ProgramLowering(program, plan, target).lower(cycles);
}

}  // namespace tilery::core
