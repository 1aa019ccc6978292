#include "runtime/execute/thread_pool.hpp"

#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <ctime>
#include <mutex>
#include <new>
#include <utility>

#include "runtime/os/environment.hpp"
#include "runtime/os/futex.hpp"
#include "runtime/os/lasting.hpp"

namespace tilery::core {
namespace {

using std::chrono::microseconds;
constexpr microseconds kIdleSpin{150};
// Runs that follow each other more closely than this find their worker before it offers its core to other threads.
constexpr microseconds kSpinBeforeYield{10};
// A worker whose offer was taken does not spin for so long.
constexpr microseconds kCrowdedTime{20'000};
// A caller that slept would add a wake-up to the run, and find its workers asleep at the next.
constexpr microseconds kJoinSpin{2000};
// How often a waiting caller checks that its worker has a core.
constexpr microseconds kStallCheck{30};

void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#else
  asm volatile("isb");
#endif
}

template <class Condition>
bool spin_until(microseconds limit, Condition holds) {
  constexpr int kLooksPerClockReading = 32;
  if (holds()) return true;
  const auto start = std::chrono::steady_clock::now();
  while (true) {
    for (int look = 0; look < kLooksPerClockReading; ++look) {
      relax();
      if (holds()) return true;
    }
    if (std::chrono::steady_clock::now() - start > limit) return false;
  }
}

// Negative if the system will not say.
int64_t cpu_nanoseconds(pthread_t thread) {
  clockid_t clock{};
  timespec time{};
  if (pthread_getcpuclockid(thread, &clock) != 0 || clock_gettime(clock, &time) != 0) return -1;
  return time.tv_sec * int64_t{1'000'000'000} + time.tv_nsec;
}

// Yields, and says whether another thread ran meanwhile.
bool is_core_wanted() {
  rusage before{};
  rusage after{};
  getrusage(RUSAGE_THREAD, &before);
  sched_yield();
  getrusage(RUSAGE_THREAD, &after);
  return after.ru_nivcsw != before.ru_nivcsw;
}

// Linux often wakes a thread on its waker's core, above all in virtual machines, and takes milliseconds to part them.
// So a worker is barred from the one core that its caller is on.
class CoreBan {
 public:
  void move_to(int core, pthread_t thread) {
    const int before = std::exchange(core_, core);
    cpu_set_t allowed;
    if (core == before || core < 0 || pthread_getaffinity_np(thread, sizeof allowed, &allowed) != 0) return;
    if (!CPU_EQUAL(&allowed, &narrowed_)) whole_ = allowed;  // somebody else chose it
    cpu_set_t others = whole_;
    CPU_CLR(core, &others);
    if (pthread_setaffinity_np(thread, sizeof others, &others) == 0) narrowed_ = others;
  }

  // Sends the thread to the barred core, until the next `move_to`.
  void invert(pthread_t thread) {
    if (core_ < 0 || !CPU_ISSET(core_, &whole_)) return;
    cpu_set_t only{};
    CPU_SET(core_, &only);
    core_ = -1;
    if (pthread_setaffinity_np(thread, sizeof only, &only) == 0) narrowed_ = only;
  }

 private:
  int core_ = -1;
  cpu_set_t whole_{};
  cpu_set_t narrowed_{};
};

}  // namespace

// One thread and its mailbox. It never ends: the library is never unloaded, and exit does not wait for it.
class alignas(128) Worker {
 public:
  // Null if the system has no thread to give. It starts borrowed.
  static Worker* start() {
    auto* worker = new (std::nothrow) Worker;
    if (worker == nullptr) return nullptr;
    // The host's signals are for its own threads; faults cannot be sent elsewhere.
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    const int failure = pthread_create(&worker->thread_, nullptr, serve, worker);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (failure != 0) {
      delete worker;
      return nullptr;
    }
    pthread_setname_np(worker->thread_, "tilery");
    pthread_detach(worker->thread_);
    return worker;
  }

  bool borrow() { return !borrowed_.exchange(true, std::memory_order_acquire); }
  void give_back() { borrowed_.store(false, std::memory_order_release); }

  void post(tilery_task task, void* data, size_t index) {
    task_ = task;
    data_ = data;
    index_ = index;
    ban_.move_to(sched_getcpu(), thread_);
    if (state_.exchange(kPosted) == kAsleep) wake_all(state_);
  }

  void take_over_unless_begun() {
    if (state_ == kPosted && change(kPosted, kIdle)) task_(data_, index_);
  }

  // A worker that has lost its core, say to another library's spinning thread, would stall the run for a time slice.
  // It gets the caller's core, which would only wait.
  void join() {
    bool stalled = false;
    int64_t used = -1;
    for (microseconds waited{0}; waited < kJoinSpin && !stalled; waited += kStallCheck) {
      if (spin_until(kStallCheck, [&] { return state_ != kBusy; })) return;
      const int64_t before = std::exchange(used, cpu_nanoseconds(thread_));
      stalled = used >= 0 && used == before;
    }
    if (!change(kBusy, kAwaited)) return;
    if (stalled) ban_.invert(thread_);
    while (state_ == kAwaited) sleep_while(state_, kAwaited);
    ban_.move_to(sched_getcpu(), thread_);
  }

 private:
  enum State : uint32_t { kIdle, kAsleep, kPosted, kBusy, kAwaited };

  bool change(uint32_t from, State to) { return state_.compare_exchange_strong(from, to); }

  [[noreturn]] static void* serve(void* self) {
    while (true) static_cast<Worker*>(self)->serve_once();
  }

  // Spinning would stall a pool that shares the core, such as that of the program's own BLAS. Yielding at each turn
  // would leave the core to that pool's spinning for good, whereas a thread that wakes gets it at once.
  bool spin_until_posted() {
    const auto is_posted = [&] { return state_ == kPosted; };
    if (spin_until(kSpinBeforeYield, is_posted)) return true;
    if (std::chrono::steady_clock::now() < crowded_until_) return false;
    if (!is_core_wanted()) return spin_until(kIdleSpin - kSpinBeforeYield, is_posted);
    crowded_until_ = std::chrono::steady_clock::now() + kCrowdedTime;
    return false;
  }

  void serve_once() {
    while (state_ == kAsleep) sleep_while(state_, kAsleep);
    if (!spin_until_posted()) {
      change(kIdle, kAsleep);
    } else if (change(kPosted, kBusy)) {
      task_(data_, index_);
      if (state_.exchange(kIdle) == kAwaited) wake_all(state_);
    }
  }

  std::atomic<uint32_t> state_ = kAsleep;
  tilery_task task_ = nullptr;
  void* data_ = nullptr;
  size_t index_ = 0;
  std::chrono::steady_clock::time_point crowded_until_;

  // Only callers touch the rest, so it stays out of the line that the worker watches.
  alignas(64) std::atomic<bool> borrowed_ = true;
  Worker* teammate_ = nullptr;
  pthread_t thread_ = 0;
  CoreBan ban_;
  friend class Team;
};

namespace {

struct Pool {
  std::mutex growing;
  std::array<Worker*, kMaxThreads - 1> workers{};
  std::atomic<int> size = 0;
  bool knows_of_forks = false;
};
constinit Pool pool;

// Their threads do not exist in the child.
void forget_workers() {
  for (int place = 0; place < pool.size; ++place) delete pool.workers[place];
  pool.size = 0;
}

// A new, borrowed worker for a team of `threads`, or null. Teams that run at once get more workers than one of them
// needs only while there are cores for them.
Worker* grow_pool(int threads) try {
  const int limit = std::max(threads, lasting([] { return usable_cores(); })) - 1;
  if (pool.size >= limit) return nullptr;
  const NoFork no_fork;
  const std::lock_guard lock(pool.growing);
  if (pool.size >= limit) return nullptr;
  static constinit ForkHandlers handlers{.in_child = forget_workers};
  if (!std::exchange(pool.knows_of_forks, true)) add_fork_handlers(handlers);
  Worker* worker = Worker::start();
  if (worker == nullptr) return nullptr;
  pool.workers[pool.size] = worker;
  ++pool.size;
  return worker;
} catch (const std::bad_alloc&) {
  return nullptr;
}

}  // namespace

Team::Team(int threads) {
  Worker** last = &first_;
  const auto add = [&](Worker* worker) {
    *last = worker;
    last = &worker->teammate_;
    ++size_;
  };
  for (int place = 0; place < pool.size && size_ < threads; ++place)
    if (Worker* worker = pool.workers[place]; worker->borrow()) add(worker);
  while (size_ < threads) {
    Worker* worker = grow_pool(threads);
    if (worker == nullptr) break;
    add(worker);
  }
  *last = nullptr;
}

Team::~Team() {
  while (first_ != nullptr) std::exchange(first_, first_->teammate_)->give_back();
}

void Team::run(tilery_task task, void* data, size_t count) const {
  Worker* end = first_;
  for (size_t index = 1; index < count; ++index, end = end->teammate_) end->post(task, data, index);
  task(data, 0);
  for (Worker* worker = first_; worker != end; worker = worker->teammate_) worker->take_over_unless_begun();
  for (Worker* worker = first_; worker != end; worker = worker->teammate_) worker->join();
}

}  // namespace tilery::core
