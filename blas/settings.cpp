#include "blas/settings.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>

// Null unless the program has an OpenMP runtime.
extern "C" [[gnu::weak, gnu::visibility("default")]] int omp_in_parallel();

namespace tilery::blas {
namespace {

constexpr long kMostThreads = 1024;

constinit std::atomic<int> calls_with_threads = 0;

// 0 is all cores. The library has checked its own variable. OpenMP's is a list, and is ignored unless it starts with a
// count.
int thread_count() {
  const char* count = variable("TILERY_NUM_THREADS");
  if (count == nullptr) count = variable("OMP_NUM_THREADS");
  return count == nullptr ? 0 : static_cast<int>(std::clamp(std::strtol(count, nullptr, 10), 0L, kMostThreads));
}

tilery_status make_options(tilery_options** options, const char* cpu) {
  tilery_status status = tilery_options_create(options);
  if (status == TILERY_OK) status = tilery_options_set_tuning_threads(*options, thread_count());
  return status == TILERY_OK && cpu != nullptr ? tilery_options_set_cpu(*options, cpu) : status;
}

// One rule then holds for all calls of a process that may not make code. A trial compile would delay the first call.
bool may_make_code() {
  void* page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return false;
  const bool is_allowed = mprotect(page, 1, PROT_READ | PROT_EXEC) == 0;
  munmap(page, 1);
  return is_allowed;
}

Settings made_settings() {
  Settings made;
  if (variable("TILERY_TARGET") == nullptr && variable("TILERY_TUNING") == nullptr) made.prebuilt = prebuilt_for_host();
  const auto passes = [&](tilery_status status) { return (made.status = status) == TILERY_OK; };
  const bool works =
      passes(make_options(&made.options, nullptr)) && passes(make_options(&made.like_prebuilt, made.prebuilt.cpu)) &&
      passes(tilery_options_create(&made.interpreter)) &&
      passes(tilery_options_set_target(made.interpreter, "interpreter")) &&
      passes(tilery_context_create(&made.one_thread)) && passes(tilery_context_create(&made.all_threads)) &&
      passes(tilery_context_set_threads(made.all_threads, thread_count()));
  if (!works) static_cast<void>(std::fprintf(stderr, "libtilery_blas: %s; Tilery is not used\n", tilery_last_error()));
  // Logs and profiles know only of kernels that are compiled.
  const bool is_watched = variable("TILERY_LOG") != nullptr || variable("TILERY_PERF_MAP") != nullptr;
  if (!works || is_watched || made.prebuilt.cpu == nullptr || !may_make_code()) made.prebuilt = {};
  made.has_threads = thread_count() != 1;
  pthread_atfork(nullptr, nullptr, [] { calls_with_threads = 0; });
  return made;
}

}  // namespace

const char* variable(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr && *value != '\0' ? value : nullptr;
}

// Unlike a static local's guard, pthread_once starts afresh in a child that was forked in the middle of it.
const Settings& settings() {
  static constinit Settings value;
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] { value = made_settings(); });
  return value;
}

Threads::Threads(double terms) : context_(settings().one_thread), is_counted_(terms >= kLeastTerms) {
  const bool is_alone = is_counted_ && calls_with_threads.fetch_add(1, std::memory_order_relaxed) == 0;
  if (is_alone && (omp_in_parallel == nullptr || omp_in_parallel() == 0)) context_ = settings().all_threads;
}

Threads::~Threads() {
  if (is_counted_) calls_with_threads.fetch_sub(1, std::memory_order_relaxed);
}

}  // namespace tilery::blas
