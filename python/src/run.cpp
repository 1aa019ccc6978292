#include "python/src/run.hpp"

#include <unistd.h>

#include <map>
#include <utility>

#include "python/src/torch_fast.hpp"

namespace tilery::python {

struct TorchThreads {
  tilery_context* context = nullptr;
  tilery_options* options = nullptr;
};

namespace {

// Taking the GIL back from a busy thread costs up to 5 ms, and a kernel on this many elements a few microseconds.
constexpr int64_t kMostElementsUnderGil = 8192;

// The GIL guards these. A run keeps the context and the options that it began with.
std::shared_ptr<tilery_context> current_context;
std::optional<int> current_threads;
std::shared_ptr<tilery_options> options_for_threads;  // made on first use, since that reads the library's variables

constinit thread_local const TorchThreads* torch_threads = nullptr;

// Kept until the process ends, for each count.
const TorchThreads& threads_of_torch() {
  static auto& by_count = *new std::map<int, TorchThreads>;
  const int count = torch::thread_count();
  if (const auto found = by_count.find(count); found != by_count.end()) return found->second;
  const tilery_parallel_for parallel_for = count > 1 ? torch::parallel_for() : nullptr;
  OptionsHandle options = new_options();
  check(tilery_options_set_tuning_threads(options.get(), count));
  tilery_context* context = nullptr;
  check(tilery_context_create(&context));
  check(parallel_for != nullptr ? tilery_context_set_executor(context, parallel_for, nullptr, count)
                                : tilery_context_set_threads(context, count));
  return by_count.try_emplace(count, context, options.release()).first->second;
}

// As Python exits, it ends a daemon thread that asks for the GIL by unwinding it, which would abort the process at
// nanobind's noexcept frames. Such a thread sleeps here until the process is gone.
void retake_gil(PyThreadState* state) {
  struct SleepIfUnwound {
    bool returned = false;
    ~SleepIfUnwound() {
      while (!returned) pause();
    }
  } guard;
  PyEval_RestoreThread(state);
  guard.returned = true;
}

template <class Run>
void run_beside_python(int64_t elements, const Run& run) {
  const std::shared_ptr<tilery_context> context = current_context;
  PyThreadState* state = elements > kMostElementsUnderGil ? PyEval_SaveThread() : nullptr;
  const tilery_status status = run(torch_threads != nullptr ? torch_threads->context : context.get());
  if (state != nullptr) retake_gil(state);
  check(status);
}

}  // namespace

void set_num_threads(std::optional<int> count) {
  std::shared_ptr<tilery_context> context;
  if (count) {
    tilery_context* created = nullptr;
    check(tilery_context_create(&created));
    context.reset(created, tilery_context_destroy);
    check(tilery_context_set_threads(created, *count));
  }
  current_context = std::move(context);
  current_threads = count;
  options_for_threads.reset();
}

OptionsHandle new_options() {
  tilery_options* created = nullptr;
  check(tilery_options_create(&created));
  OptionsHandle options(created);
  if (current_threads) check(tilery_options_set_tuning_threads(created, *current_threads));
  return options;
}

const tilery_options* current_options() {
  if (current_threads && !options_for_threads) options_for_threads = new_options();
  return options_for_threads.get();
}

OnTorchThreads::OnTorchThreads() : before_(std::exchange(torch_threads, &threads_of_torch())) {}
OnTorchThreads::~OnTorchThreads() { torch_threads = before_; }

void run(const tilery_kernel* kernel, const std::vector<void*>& args, int64_t elements) {
  run_beside_python(elements, [&](tilery_context* context) { return tilery_run_with(kernel, args.data(), context); });
}

void run(const tilery_problem& problem, const std::vector<void*>& args, int64_t elements) {
  current_options();
  const std::shared_ptr<tilery_options> options = options_for_threads;
  run_beside_python(elements, [&](tilery_context* context) {
    return tilery_run_problem(&problem, torch_threads != nullptr ? torch_threads->options : options.get(), args.data(),
                              context);
  });
}

}  // namespace tilery::python
