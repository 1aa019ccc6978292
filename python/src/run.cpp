#include "python/src/run.hpp"

#include <unistd.h>

#include <utility>

namespace tilery::python {
namespace {

// Taking the GIL back from a busy thread costs up to 5 ms, and a kernel on this many elements a few microseconds.
constexpr int64_t kMostElementsUnderGil = 8192;

// The GIL guards these. A run keeps the context and the options that it began with.
std::shared_ptr<tilery_context> current_context;
std::optional<int> current_threads;
std::shared_ptr<tilery_options> options_for_threads;  // made on first use, since that reads the library's variables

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
  const tilery_status status = run(context.get());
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

void run(const tilery_kernel* kernel, const std::vector<void*>& args, int64_t elements) {
  run_beside_python(elements, [&](tilery_context* context) { return tilery_run_with(kernel, args.data(), context); });
}

void run(const tilery_problem& problem, const std::vector<void*>& args, int64_t elements) {
  current_options();
  const std::shared_ptr<tilery_options> options = options_for_threads;
  run_beside_python(elements, [&](tilery_context* context) {
    return tilery_run_problem(&problem, options.get(), args.data(), context);
  });
}

}  // namespace tilery::python
