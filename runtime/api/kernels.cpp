// Compiling, holding and reading kernels.
#include "compiler/frontend/frontend.hpp"
#include "runtime/api/boundary.hpp"
#include "runtime/api/recent_problems.hpp"
#include "runtime/api/typed_problem.hpp"
#include "runtime/cache/cache.hpp"
#include "runtime/os/of_thread.hpp"
#include "targets/targets.hpp"

using namespace tilery::core;

namespace {

[[gnu::noinline]] tilery_kernel* compiled(const CacheKey& key, const Options& options,
                                          FunctionRef<Problem()> describe) {
  const ScopedFloatModes plain_modes(kDefaultFloatModes);
  return Cache::of_process().find_or_compile(key, options, describe);
}

// What `read` gives of the kernel, or else null or zero.
template <class Read>
auto property(const tilery_kernel* kernel, Read read) noexcept {
  decltype(read(kernel->get())) value{};
  guarded([&] { value = read(required(kernel, "kernel")->get()); });
  return value;
}

}  // namespace

tilery_kernel* tilery::core::cached_kernel(HashedBytes name, const tilery_options& options,
                                           FunctionRef<Problem()> describe) {
  const CacheKey key{{options.key, options.key_hash}, name};
  tilery_kernel* kernel = Cache::of_process().find(key);
  return kernel != nullptr ? kernel : compiled(key, options.options, describe);
}

tilery_status tilery_infer(const char* spec, tilery_result* result) {
  return guarded_compile([&] { *required(result, "result") = result_of(parse_spec(required(spec, "spec"))); });
}

tilery_status tilery_infer_path(const tilery_problem* problem, int64_t path[TILERY_MAX_PATH], int* count) {
  return guarded_compile([&] {
    const std::vector<Ints> steps = einsum_path(TypedProblem(*required(problem, "problem")).normalized());
    int64_t* next = required(path, "path");
    required(count, "count");
    for (const Ints& step : steps) {
      next = std::ranges::copy(step, next).out;
      *next++ = TILERY_END_OF_STEP;
    }
    *count = static_cast<int>(next - path);
  });
}

tilery_status tilery_infer_problem(const tilery_problem* problem, tilery_result* result) {
  return guarded([&] {
    const TypedProblem typed(*required(problem, "problem"));
    const CacheKey key = {{}, typed.key()};
    auto& place = of_thread<RecentProblems>().results.place_of(key);
    if (place.has(key)) {
      *required(result, "result") = place.value;
      return;
    }
    const NoFork no_fork;
    const ScopedFloatModes plain_modes(kDefaultFloatModes);
    *required(result, "result") = result_of(typed.normalized());
    if (key.problem.bytes.size() <= RecentProblems::kLongestKey) place.take(key, *result);
  });
}

[[gnu::flatten]] tilery_status tilery_compile(const char* spec, const tilery_options* options, tilery_kernel** kernel) {
  return guarded([&] {
    *required(kernel, "kernel") = nullptr;
    *kernel = cached_kernel(hashed(required(spec, "spec")), or_defaults(options), [&] { return parse_spec(spec); });
  });
}

[[gnu::flatten]] tilery_status tilery_compile_problem(const tilery_problem* problem, const tilery_options* options,
                                                      tilery_kernel** kernel) {
  return guarded([&] {
    *required(kernel, "kernel") = nullptr;
    const TypedProblem typed(*required(problem, "problem"));
    *kernel = cached_kernel(typed.key(), or_defaults(options), [&] { return typed.normalized(); });
  });
}

void tilery_retain(tilery_kernel* kernel) {
  if (kernel != nullptr) Cache::hold(kernel);
}

void tilery_release(tilery_kernel* kernel) {
  if (kernel != nullptr) Cache::of_process().release(kernel);
}

tilery_function tilery_kernel_function(const tilery_kernel* kernel) {
  return property(kernel, [](const Kernel& held) { return held.executable().function(); });
}

size_t tilery_kernel_workspace_size(const tilery_kernel* kernel) {
  return property(kernel, [](const Kernel& held) { return held.executable().workspace_bytes(); });
}

const char* tilery_kernel_spec(const tilery_kernel* kernel) {
  return property(kernel, [](const Kernel& held) { return held.spec().c_str(); });
}

const char* tilery_kernel_target(const tilery_kernel* kernel) {
  // The names are literals, so they end in a zero byte.
  return property(kernel, [](const Kernel& held) { return name_of(held.target().isa).data(); });
}

const char* tilery_kernel_schedule(const tilery_kernel* kernel) {
  return property(kernel, [](const Kernel& held) { return held.schedule().c_str(); });
}

const tilery_result* tilery_kernel_result(const tilery_kernel* kernel) {
  return property(kernel, [](const Kernel& held) { return &held.signature().result(); });
}

size_t tilery_kernel_code_size(const tilery_kernel* kernel) {
  return property(kernel, [](const Kernel& held) { return held.executable().code_bytes(); });
}

double tilery_kernel_compile_seconds(const tilery_kernel* kernel) {
  return kernel != nullptr ? kernel->compile_seconds : 0;
}

const char* tilery_kernel_size_name(const tilery_kernel* kernel, size_t index) {
  return property(kernel, [&](const Kernel& held) {
    const SizeTable& sizes = held.signature().sizes();
    return index < static_cast<size_t>(sizes.given_count()) ? sizes[static_cast<int>(index)].name.c_str() : nullptr;
  });
}

tilery_status tilery_kernel_result_at(const tilery_kernel* kernel, const int64_t* sizes, tilery_result* result) {
  return guarded([&] {
    const Signature& signature = required(kernel, "kernel")->get().signature();
    *required(result, "result") = signature.result_at(signature.sizes().empty() ? sizes : required(sizes, "sizes"));
  });
}

size_t tilery_kernel_argument_count(const tilery_kernel* kernel) {
  return property(kernel, [](const Kernel& held) { return held.argument_count(); });
}

const tilery_argument* tilery_kernel_argument(const tilery_kernel* kernel, size_t index) {
  return property(kernel, [&](const Kernel& held) { return held.signature().argument(index); });
}

tilery_status tilery_cache_set_budget(size_t bytes) {
  return guarded([&] { Cache::of_process().set_budget(bytes); });
}

uint64_t tilery_cache_read(tilery_cache_counter counter) {
  uint64_t value = 0;
  guarded([&] { value = Cache::of_process().read(counter); });
  return value;
}
