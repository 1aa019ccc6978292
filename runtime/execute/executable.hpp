#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "include/tilery/tilery.h"
#include "ir/machine_code.hpp"
#include "ir/target.hpp"
#include "ir/vector/vector_ir.hpp"
#include "runtime/os/code_memory.hpp"
#include "runtime/os/unwinders.hpp"

namespace tilery::core {

// Where a run takes place.
struct Context {
  int threads = 1;
  tilery_parallel_for parallel_for = nullptr;  // null: the built-in pool
  void* executor = nullptr;
  void* workspace = nullptr;  // null: the calling thread's own
  size_t workspace_bytes = 0;
};

// A vector program that is ready to run on this host.
class Executable {
 public:
  // Throws Fault::unavailable if the host cannot run the target, which must outlive this.
  Executable(const VectorProgram& program, const Target& target);

  // Checks nothing of the arguments.
  void run(void* const* args, const Context& context) const {
    if (function_ != nullptr && shared_bytes_ + private_bytes_ == 0 && (context.threads == 1 || !divides()))
      function()(args, nullptr);
    else
      run_in_workspace(args, context);
  }

  // Ready to be called on this thread; null for the interpreter.
  tilery_function function() const {
    if (code_) code_->prepare_to_run();
    return function_;
  }
  size_t workspace_bytes(int threads = 1) const {
    return shared_bytes_ + private_bytes_ * static_cast<size_t>(std::min(threads, most_threads_));
  }
  size_t code_bytes() const { return code_bytes_; }
  size_t resident_bytes() const;

  // Whether more threads than one could ever help.
  bool divides() const { return most_threads_ > 1; }

 private:
  struct Job;

  void run_in_workspace(void* const* args, const Context& context) const;
  void run_phases(void* const* args, std::byte* workspace, const Context& context) const;
  void run_divided(void* const* args, std::byte* workspace, const Context& context) const;
  void run_tasks(void* const* args, void* shared, void* own, int64_t phase, int64_t first, int64_t end) const;

  tilery_function function_ = nullptr;
  TaskFunction task_function_ = nullptr;
  size_t shared_bytes_;
  size_t private_bytes_;
  int most_threads_ = 1;
  size_t code_bytes_ = 0;
  std::vector<PhaseTasks> phases_;
  SizeTable sizes_;
  int sizes_argument_;
  const Target* target_;
  std::optional<CodeBlock> code_;
  std::unique_ptr<const UnwindRegistration> registration_;  // after code_, so that it ends first
  std::unique_ptr<const VectorProgram> interpreted_;
};

}  // namespace tilery::core
