// The one call for programs that keep no kernels.
#include <algorithm>

#include "compiler/compiler.hpp"
#include "compiler/frontend/frontend.hpp"
#include "runtime/api/boundary.hpp"
#include "runtime/api/recent_problems.hpp"
#include "runtime/api/shared_form.hpp"
#include "runtime/api/typed_problem.hpp"
#include "runtime/os/of_thread.hpp"
#include "runtime/os/reports.hpp"
#include "runtime/tuning/records.hpp"

using namespace tilery::core;

namespace {

// One unit of heat is about what a shared kernel loses against an own one: in each call, and on so much work.
constexpr int64_t kWorkPerHeat = 1 << 14;
// Those losses have then added up to the time of a compile.
int64_t heat_worth_a_compile(const Target& target) { return target.isa == Isa::neon ? 1 << 18 : 1 << 12; }
// So many calls of other problems take a place from one that has its own kernel.
constexpr int64_t kHeatOfOwnKernel = 1 << 10;

class Call {
 public:
  Call(const tilery_problem& problem, const tilery_options& options, void* const* args, const Context& context)
      : problem_(problem), options_(options), args_(args), context_(context) {}

  void run() {
    if (key_.problem.bytes.size() > RecentProblems::kLongestKey) return run(*own_kernel(options_), args_);
    const bool is_known = place_.has(key_);
    if (is_known && shape_.kernel) {
      shape_.heat = kHeatOfOwnKernel;
      return run(*shape_.kernel, args_);
    }
    SharedForm form(problem_);
    tilery_kernel* shared =
        form.exists() && !options_.options.schedule && (is_known || !is_tuned()) ? shared_kernel(form) : nullptr;
    if (shared == nullptr) {
      place_.take(key_, {own_kernel(options_), kHeatOfOwnKernel, true});
      return run(*shape_.kernel, args_);
    }
    const int64_t heat = 1 + form.work() / kWorkPerHeat;
    if (!is_known && (shape_.heat -= heat) < 0) place_.take(key_, {.heat = heat});
    if (is_known && !shape_.is_settled && (shape_.heat += heat) >= heat_worth_a_compile(*options_.options.target))
      promote(form, shared->get());
    run(*shared, form.args(args_));
  }

 private:
  // An executor may run other calls on this thread while it waits, and those may take the kernel's place.
  void run(tilery_kernel& kernel, void* const* args) const {
    if (context_.parallel_for == nullptr) return kernel.get().run(args, context_);
    Cache::hold(&kernel);
    HeldKernel(&kernel)->get().run(args, context_);
  }

  HeldKernel own_kernel(const tilery_options& options) const {
    return HeldKernel(cached_kernel(typed_.key(), options, [&] { return typed_.normalized(); }));
  }

  [[gnu::noinline]] bool has_record() const {
    const NoFork no_fork;
    const ScopedFloatModes plain_modes(kDefaultFloatModes);
    return options_.options.records->mentions(to_string(typed_.normalized()));
  }
  bool is_tuned() const { return options_.options.records && has_record(); }

  tilery_kernel* shared_kernel(const SharedForm& form) {
    const TypedProblem named(form.problem());
    const CacheKey key = {key_.options, named.key()};
    auto& place = recent_.shared.place_of(key);
    if (!place.has(key)) place.take(key, find_shared(named, form));
    return place.value.get();
  }

  [[gnu::noinline]] HeldKernel find_shared(const TypedProblem& named, const SharedForm& form) const {
    const NoFork no_fork;
    const ScopedFloatModes plain_modes(kDefaultFloatModes);
    typed_.normalized();  // what is wrong with it is told in its own numbers
    Problem problem;
    try {
      problem = named.normalized();
      if (!can_stand_in(canonicalize(to_nests(problem)))) return nullptr;
    } catch (const Error& error) {
      // Names cannot say all that numbers can, such as the length of a concat's `out`.
      if (error.fault() == Fault::invalid) return nullptr;
      throw;
    }
    return HeldKernel(Cache::of_process().find_or_compile(
        {key_.options, named.key()}, options_.options, [&] { return problem; }, form.values()));
  }

  [[gnu::noinline]] void promote(const SharedForm& form, const Kernel& shared) {
    shape_ = {.heat = kHeatOfOwnKernel, .is_settled = true};
    if (form.has_negative_stride()) return;
    const NoFork no_fork;
    const ScopedFloatModes plain_modes(kDefaultFloatModes);
    const Target& target = shared.target();
    const Program named = canonicalize(to_nests(parse_spec(shared.spec())));
    const std::optional<Plan> plan =
        plan_with_same_bits(canonicalize(to_nests(typed_.normalized())), named, parse_plan(shared.schedule(), named),
                            form.values(), target, options_.options.threads);
    if (plan) shape_.kernel = own_kernel(with_schedule(options_, to_string(*plan)));
  }

  const tilery_problem& problem_;
  const tilery_options& options_;
  void* const* args_;
  const Context& context_;
  const TypedProblem typed_{problem_};
  const CacheKey key_ = {{options_.key, options_.key_hash}, typed_.key()};
  RecentProblems& recent_ = of_thread<RecentProblems>();
  decltype(RecentProblems::shapes)::Place& place_ = recent_.shapes.place_of(key_);
  RecentProblems::Shape& shape_ = place_.value;
};

}  // namespace

tilery_status tilery_run_problem(const tilery_problem* problem, const tilery_options* options, void* const* args,
                                 tilery_context* context) {
  return guarded([&] {
    Call(*required(problem, "problem"), or_defaults(options), required(args, "args"), or_default(context)).run();
  });
}
