// Running kernels.
#include <cstdint>
#include <memory>
#include <utility>

#include "runtime/api/boundary.hpp"
#include "runtime/api/recent_problems.hpp"
#include "runtime/cache/cache.hpp"
#include "runtime/execute/workspace.hpp"
#include "runtime/os/environment.hpp"
#include "runtime/os/of_thread.hpp"
#include "support/arithmetic.hpp"

using namespace tilery::core;

namespace {

[[gnu::flatten]] tilery_status run(const tilery_kernel* kernel, void* const* args, const tilery_context* context) {
  return guarded([&] { required(kernel, "kernel")->get().run(required(args, "args"), or_default(context)); });
}

}  // namespace

tilery_status tilery_run(const tilery_kernel* kernel, void* const* args) { return run(kernel, args, nullptr); }

tilery_status tilery_run_with(const tilery_kernel* kernel, void* const* args, tilery_context* context) {
  return run(kernel, args, context);
}

tilery_status tilery_context_create(tilery_context** context) {
  return guarded([&] {
    *required(context, "context") = nullptr;
    *context = std::make_unique<tilery_context>().release();
  });
}

void tilery_context_destroy(tilery_context* context) { delete context; }

tilery_status tilery_context_set_threads(tilery_context* context, int threads) {
  return guarded([&] {
    required(context, "context")->threads = thread_count(threads);
    context->parallel_for = nullptr;
  });
}

tilery_status tilery_context_set_executor(tilery_context* context, tilery_parallel_for parallel_for, void* executor,
                                          int threads) {
  return guarded([&] {
    required(parallel_for, "parallel_for");
    required(context, "context")->threads = thread_count(threads);
    context->parallel_for = parallel_for;
    context->executor = executor;
  });
}

tilery_status tilery_context_set_workspace(tilery_context* context, void* workspace, size_t bytes) {
  return guarded([&] {
    if (const auto excess = reinterpret_cast<uintptr_t>(workspace) % kCacheLine; excess != 0)
      refuse("the workspace lies ", excess, " bytes past a multiple of ", kCacheLine);
    if (workspace == nullptr && bytes > 0) refuse("the workspace is null, but said to have ", bytes, " bytes");
    required(context, "context")->workspace = workspace;
    context->workspace_bytes = bytes;
  });
}

size_t tilery_context_workspace_size(const tilery_context* context, const tilery_kernel* kernel) {
  size_t bytes = 0;
  guarded([&] { bytes = required(kernel, "kernel")->get().executable().workspace_bytes(or_default(context).threads); });
  return bytes;
}

size_t tilery_free_thread_workspace() {
  size_t bytes = 0;
  guarded([&] {
    bytes = std::exchange(thread_workspace(0), Pages()).size();
    of_thread<RecentProblems>() = {};
  });
  return bytes;
}
