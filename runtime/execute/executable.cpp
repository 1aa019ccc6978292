#include "runtime/execute/executable.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <exception>
#include <utility>

#include "runtime/execute/float_modes.hpp"
#include "runtime/execute/thread_pool.hpp"
#include "runtime/execute/workspace.hpp"
#include "runtime/os/environment.hpp"
#include "support/arithmetic.hpp"
#include "support/error.hpp"
#include "targets/targets.hpp"

namespace tilery::core {
namespace {

// The tasks and cycles that a phase has in one call. `values` are those of all sizes.
PhaseTasks in_call(const PhaseTasks& phase, void* const* args, std::span<const int64_t> values) {
  const int64_t count = phase.count_argument < 0 ? 1 : *static_cast<const int64_t*>(args[phase.count_argument]);
  for (const PhaseTasks::Version& version : phase.versions) {
    if (!all_hold(version.guards, values)) continue;
    double points = 0;
    for (const Size& each : version.points) points += each.real_at(values);
    return {phase.tasks, points * version.cycles_per_point * static_cast<double>(count)};
  }
  if (!phase.versions.empty()) return {phase.tasks, 0};
  if (phase.count_argument < 0) return {phase.tasks, phase.cycles};
  const int64_t steps = std::clamp<int64_t>(ceil_div(count, phase.count_step), 1, kAllTasks / phase.tasks);
  return {.tasks = phase.tasks * steps, .cycles = phase.cycles * static_cast<double>(steps)};
}

}  // namespace

// One phase of one run, in equal ranges of tasks.
struct Executable::Job {
  const Executable* executable;
  void* const* args;
  std::byte* workspace;
  int64_t phase;
  int64_t tasks;
  int64_t ranges;
  uint64_t modes = float_modes();
  std::atomic<bool> failed = false;
  std::exception_ptr failure;  // only the interpreter throws

  int64_t start_of(int64_t range) const { return first_task_of(range, ranges, tasks); }

  static void run_range(void* data, size_t index) noexcept {
    Job& job = *static_cast<Job*>(data);
    const Executable& self = *job.executable;
    const auto range = static_cast<int64_t>(index);
    const ScopedFloatModes callers_modes(job.modes);
    try {
      self.run_tasks(job.args, job.workspace, job.workspace + self.shared_bytes_ + index * self.private_bytes_,
                     job.phase, job.start_of(range), job.start_of(range + 1));
    } catch (...) {
      if (!job.failed.exchange(true)) job.failure = std::current_exception();
    }
  }
};

Executable::Executable(const VectorProgram& program, const Target& target)
    : shared_bytes_(static_cast<size_t>(program.shared_bytes)),
      private_bytes_(static_cast<size_t>(program.private_bytes)),
      sizes_argument_(program.sizes_argument),
      target_(&target) {
  if (!host_runs(target.isa))
    throw Error(Fault::unavailable,
                text("this host cannot run the target ", name_of(target.isa), ": its best is ", name_of(host_isa())));
  if (const Extensions lacking = target.features.extensions & ~describe(target.isa).features.extensions; lacking != 0)
    throw Error(Fault::unavailable, text("this host cannot run code for the CPU ", target.row, ": it lacks ",
                                         feature_names({.extensions = lacking})));
  if (program.has_task_entry) {
    for (const PhaseTasks& phase : program.phases)
      most_threads_ = std::max(most_threads_, phase.count_argument < 0 ? useful_threads(phase) : kMaxThreads);
    if (divides()) {
      phases_ = program.phases;
      sizes_ = program.sizes;
    }
  }
  if (target.isa == Isa::interpreter) {
    code_bytes_ = program.ops.size() * sizeof(Op) + program.shuffles.size() * sizeof(int16_t) +
                  program.data.size() * sizeof(int64_t);
    interpreted_ = std::make_unique<VectorProgram>(program);
    return;
  }
  MachineCode code = emit(program, target);
  uint8_t* address =
      (wants_backtraces() ? code_.emplace(with_unwind_table(code)) : code_.emplace(code.bytes)).address();
  if (wants_backtraces()) registration_ = std::make_unique<UnwindRegistration>(code, target.isa, address);
  code_bytes_ = code.bytes.size();
  function_ = reinterpret_cast<tilery_function>(address);
  if (program.has_task_entry) task_function_ = reinterpret_cast<TaskFunction>(address + code.task_entry);
}

size_t Executable::resident_bytes() const {
  return (code_ ? code_->mapped_bytes() : code_bytes_ + sizeof(VectorProgram)) + phases_.size() * sizeof(PhaseTasks);
}

void Executable::run_in_workspace(void* const* args, const Context& context) const {
  const size_t bytes = workspace_bytes(context.threads);
  if (context.workspace != nullptr || bytes == 0) {
    if (context.workspace_bytes < bytes)
      refuse("the context's workspace has ", context.workspace_bytes, " bytes, but the kernel needs ", bytes);
    run_phases(args, static_cast<std::byte*>(context.workspace), context);
  } else if (context.parallel_for == nullptr) {
    run_phases(args, thread_workspace(bytes).data(), context);
  } else {
    // While it waits, an executor may run other work on this thread, and that may be another kernel.
    Pages borrowed = std::move(thread_workspace(bytes));
    run_phases(args, borrowed.data(), context);
    if (Pages& own = thread_workspace(0); own.size() < borrowed.size()) own = std::move(borrowed);
  }
}

void Executable::run_phases(void* const* args, std::byte* workspace, const Context& context) const {
  if (context.threads > 1 && divides())
    run_divided(args, workspace, context);
  else if (function_ != nullptr)
    function()(args, workspace);
  else
    run_tasks(args, workspace, workspace + shared_bytes_, -1, 0, kAllTasks);
}

void Executable::run_divided(void* const* args, std::byte* workspace, const Context& context) const {
  const Ints values = sizes_.empty() ? Ints{}
                                     : sizes_.values({static_cast<const int64_t*>(args[sizes_argument_]),
                                                      static_cast<size_t>(sizes_.given_count())});
  int wanted = 1;
  for (const PhaseTasks& phase : phases_) wanted = std::max(wanted, useful_threads(in_call(phase, args, values)));
  wanted = std::min(wanted, context.threads);
  if (wanted == 1) return run_tasks(args, workspace, workspace + shared_bytes_, -1, 0, kAllTasks);
  const bool own_pool = context.parallel_for == nullptr;
  const Team team(own_pool ? wanted : 1);
  for (int64_t index = 0; index < std::ssize(phases_); ++index) {
    const PhaseTasks phase = in_call(phases_[index], args, values);
    const int ranges = std::min(useful_threads(phase), own_pool ? team.size() : wanted);
    Job job{this, args, workspace, index, phase.tasks, ranges};
    if (own_pool || ranges == 1)
      team.run(Job::run_range, &job, ranges);
    else
      context.parallel_for(context.executor, Job::run_range, &job, ranges);
    if (job.failure) std::rethrow_exception(job.failure);
  }
}

void Executable::run_tasks(void* const* args, void* shared, void* own, int64_t phase, int64_t first,
                           int64_t end) const {
  if (!code_) return interpret(*interpreted_, *target_, args, shared, own, phase, first, end);
  code_->prepare_to_run();
  task_function_(args, shared, own, phase, first, end);
}

}  // namespace tilery::core
