#include "runtime/fork_gate.hpp"

#include <pthread.h>

#include <atomic>
#include <mutex>

#include "runtime/futex.hpp"

namespace tilery::core {
namespace {

constinit std::mutex entrance;  // held for the length of a fork
constinit std::atomic<uint32_t> threads_inside = 0;
constinit std::atomic<bool> forking = false;
constinit thread_local int depth = 0;
// A child that was forked while the handlers were being registered registers them again.
constinit thread_local int handlers_entered = 0;

void close_gate() {
  if (handlers_entered++ > 0) return;
  entrance.lock();
  forking = true;
  for (uint32_t inside = threads_inside; inside != 0; inside = threads_inside) sleep_while(threads_inside, inside);
}

void open_gate() {
  if (--handlers_entered > 0) return;
  forking = false;
  entrance.unlock();
}

}  // namespace

NoFork::NoFork() {
  if (depth++ > 0) return;
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] { pthread_atfork(close_gate, open_gate, open_gate); });
  const std::lock_guard lock(entrance);
  ++threads_inside;
}

NoFork::~NoFork() {
  if (--depth == 0 && --threads_inside == 0 && forking) wake_all(threads_inside);
}

}  // namespace tilery::core
