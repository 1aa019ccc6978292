#include "runtime/cache/cache.hpp"

#include <chrono>
#include <iterator>
#include <utility>

#include "compiler/compiler.hpp"
#include "compiler/frontend/frontend.hpp"
#include "runtime/os/call_counts.hpp"
#include "runtime/os/environment.hpp"
#include "runtime/os/lasting.hpp"
#include "runtime/os/reports.hpp"
#include "support/text.hpp"

namespace tilery::core {
namespace {

constexpr size_t kMostKeys = 8;
// The name itself, its nodes in the list and the table, and the allocator's headers.
constexpr size_t kBytesPerName = 224;

// With the gate closed, an entry that has no holder cannot gain one.
bool park_if_held(Cache::Entry& entry) {
  for (size_t holders = entry.holders; holders != 0;)
    if (entry.holders.compare_exchange_weak(holders, holders + Cache::Entry::kParked)) return true;
  return false;
}

}  // namespace

Cache::Cache() : budget_(default_cache_budget()) {
  static constinit ForkHandlers handlers{[] { of_process().mutex_.lock(); }, [] { of_process().mutex_.unlock(); },
                                         [] {
                                           of_process().gate_.forget_readers();
                                           of_process().mutex_.unlock();
                                         }};
  add_fork_handlers(handlers);
}

Cache& Cache::of_process() {
  return lasting([] { return Cache(); });
}

[[gnu::flatten]] Cache::Entry* Cache::find(const CacheKey& key) {
  Entry* entry = nullptr;
  if (gate_.try_read([&] { return (entry = hold_if_ready(key)) != nullptr; })) return entry;
  const Lock lock(mutex_);
  entry = hold_if_ready(key);
  hits_under_mutex_ += entry != nullptr ? 1 : 0;
  return entry;
}

Cache::Entry* Cache::hold_if_ready(const CacheKey& key) const {
  const auto found = by_name_.find(key);
  if (found == by_name_.end() || !found->second->ready) return nullptr;
  Entry* entry = found->second;
  hold(entry);
  if (!entry->used.load(std::memory_order_relaxed)) entry->used.store(true, std::memory_order_relaxed);
  return entry;
}

Cache::Entry* Cache::find_or_compile(const CacheKey& key, const Options& options, FunctionRef<Problem()> describe,
                                     std::span<const int64_t> first_values) {
  const auto start = std::chrono::steady_clock::now();
  const NoFork no_fork;
  const Problem problem = describe();
  const std::string spec = to_string(problem);
  Entry* entry = find_or_claim({key.options, hashed(spec)});
  std::list<Entry> failed;
  try {
    if (!entry->kernel) {
      Stages stages = compile(problem, options);
      if (wants_call_counts()) count_calls(stages.vector, *options.target, call_counter(spec));
      const Kernel& kernel = entry->kernel.emplace(problem, spec, stages, *options.target);
      entry->compile_seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
      report_kernel(spec, first_values.empty() ? "" : "  # sizes: " + problem.sizes.assignments(first_values),
                    kernel.executable());
    }
    Lock lock(mutex_);
    if (!by_name_.contains(key)) add_name(*entry, key);
    if (!entry->ready) {
      const std::lock_guard closed(gate_);
      entry->ready = true;
      charge(*entry, sizeof(Entry) + entry->kernel->resident_bytes());
      compiled_.notify_all();
    }
    trim_and_unlock(lock);
    return entry;
  } catch (...) {
    if (entry->ready) {
      release(entry);
    } else {
      const Lock lock(mutex_);
      const std::lock_guard closed(gate_);
      remove(*entry, parked_, failed);
      compiled_.notify_all();
    }
    throw;
  }
}

// An entry without a kernel is the caller's to compile. Others who want it wait, and try themselves if that fails.
Cache::Entry* Cache::find_or_claim(const CacheKey& canonical) {
  Lock lock(mutex_);
  for (; by_name_.contains(canonical); compiled_.wait(lock)) {
    if (Entry* entry = hold_if_ready(canonical)) {
      ++hits_under_mutex_;
      return entry;
    }
  }
  ++misses_;
  std::list<Entry> claim(1);
  Entry& entry = claim.front();
  entry.place = claim.begin();
  add_name(entry, canonical);
  parked_.splice(parked_.end(), claim);
  return &entry;
}

void Cache::release(Entry* entry) {
  size_t holders = entry->holders.load(std::memory_order_relaxed);
  while (holders != Entry::kParked + 1)
    if (entry->holders.compare_exchange_weak(holders, holders - 1)) return;
  release_parked(entry);
}

// The caller's hold lasts until the mutex is taken, so no one else can have unparked or evicted the entry.
void Cache::release_parked(Entry* entry) {
  Lock lock(mutex_);
  entry->holders -= Entry::kParked + 1;
  queue_.splice(queue_.end(), parked_, entry->place);
  trim_and_unlock(lock);
}

void Cache::set_budget(size_t bytes) {
  Lock lock(mutex_);
  budget_ = bytes;
  trim_and_unlock(lock);
}

uint64_t Cache::read(tilery_cache_counter counter) {
  const Lock lock(mutex_);
  switch (counter) {
    case TILERY_CACHE_HITS:
      return hits_under_mutex_ + gate_.found();
    case TILERY_CACHE_MISSES:
      return misses_;
    case TILERY_CACHE_EVICTIONS:
      return evictions_;
    case TILERY_CACHE_KERNELS:
      return parked_.size() + queue_.size();
    case TILERY_CACHE_BYTES:
      return bytes_;
    case TILERY_CACHE_BUDGET:
      return budget_;
  }
  return 0;
}

// Changes nothing if it throws.
void Cache::add_name(Entry& entry, const CacheKey& key) {
  std::list<Entry::Name> added;
  Entry::Name& name = added.emplace_back(Entry::Name{text(key.options.bytes, key.problem.bytes), key});
  name.key.options.bytes = std::string_view(name.bytes).substr(0, key.options.bytes.size());
  name.key.problem.bytes = std::string_view(name.bytes).substr(key.options.bytes.size());
  const std::lock_guard closed(gate_);
  by_name_.emplace(name.key, &entry);
  charge(entry, name.bytes.size() + kBytesPerName);
  entry.names.splice(entry.names.end(), added);
  if (entry.names.size() <= kMostKeys) return;
  const auto oldest = std::next(entry.names.begin());
  by_name_.erase(oldest->key);
  charge(entry, 0 - (oldest->bytes.size() + kBytesPerName));
  entry.names.erase(oldest);
}

void Cache::charge(Entry& entry, size_t bytes) {
  entry.bytes += bytes;
  bytes_ += bytes;
}

void Cache::remove(Entry& entry, std::list<Entry>& from, std::list<Entry>& to) {
  for (const Entry::Name& name : entry.names) by_name_.erase(name.key);
  bytes_ -= entry.bytes;
  to.splice(to.end(), from, entry.place);
}

void Cache::trim_and_unlock(Lock& lock) {
  std::list<Entry> evicted;
  if (bytes_ > budget_ && !queue_.empty()) {
    const std::lock_guard closed(gate_);
    while (bytes_ > budget_ && !queue_.empty()) {
      Entry& entry = queue_.front();
      if (park_if_held(entry)) {
        parked_.splice(parked_.end(), queue_, entry.place);
      } else if (entry.used.exchange(false)) {
        queue_.splice(queue_.end(), queue_, entry.place);
      } else {
        remove(entry, queue_, evicted);
        ++evictions_;
      }
    }
  }
  lock.unlock();  // freeing their code takes system calls
}

}  // namespace tilery::core
