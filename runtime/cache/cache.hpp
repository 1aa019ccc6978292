// The process's kernels, each found by its canonical spec and by the last few ways in which it was asked for.
// A hit and its release take no lock, and write nothing that threads share but the entry's count of holders.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "include/tilery/tilery.h"
#include "runtime/cache/hashed_bytes.hpp"
#include "runtime/cache/kernel.hpp"
#include "runtime/cache/reader_gate.hpp"
#include "support/arithmetic.hpp"
#include "support/function_ref.hpp"

namespace tilery::core {

struct CacheKey {
  HashedBytes options;
  HashedBytes problem;  // a spec, or a typed problem's bytes

  bool operator==(const CacheKey&) const = default;
};

}  // namespace tilery::core

// An entry of the cache. A caller who holds it may read `kernel` and `compile_seconds`; the rest is the cache's.
struct tilery_kernel {
  struct Name {
    std::string bytes;
    tilery::core::CacheKey key;  // points into them
  };

  const tilery::core::Kernel& get() const { return *kernel; }

  std::optional<tilery::core::Kernel> kernel;
  double compile_seconds = 0;
  bool ready = false;

  // In `holders`: the entry is out of the queue for eviction, and its last holder must put it back.
  static constexpr size_t kParked = size_t{1} << 63;
  // Running reads only the lines above, so other holders do not take them away.
  alignas(tilery::core::kCacheLine) std::atomic<size_t> holders = kParked + 1;
  std::atomic<bool> used = false;  // since eviction last looked at it
  size_t bytes = 0;
  std::list<Name> names;  // the canonical one first
  std::list<tilery_kernel>::iterator place;
};

namespace tilery::core {

class Cache {
 public:
  using Entry = tilery_kernel;

  static Cache& of_process();

  // Each of these holds the entry for its caller. `describe` gives the normalized problem, and is called on a miss.
  // The log gets `first_values`, if the values of its names are known already.
  Entry* find(const CacheKey& key);
  Entry* find_or_compile(const CacheKey& key, const Options& options, FunctionRef<Problem()> describe,
                         std::span<const int64_t> first_values = {});
  static void hold(Entry* entry) { entry->holders.fetch_add(1, std::memory_order_relaxed); }

  void release(Entry* entry);
  void set_budget(size_t bytes);
  uint64_t read(tilery_cache_counter counter);

 private:
  struct Hash {
    size_t operator()(const CacheKey& key) const noexcept { return key.options.hash + key.problem.hash; }
  };
  using Lock = std::unique_lock<std::mutex>;

  Cache();
  Entry* hold_if_ready(const CacheKey& key) const;
  void release_parked(Entry* entry);
  Entry* find_or_claim(const CacheKey& canonical);
  void add_name(Entry& entry, const CacheKey& key);
  void charge(Entry& entry, size_t bytes);
  void remove(Entry& entry, std::list<Entry>& from, std::list<Entry>& to);
  void trim_and_unlock(Lock& lock);

  ReaderGate gate_;  // closed, under the mutex, to change `by_name_` or an entry's `ready`, and to evict
  std::unordered_map<CacheKey, Entry*, Hash> by_name_;
  alignas(kCacheLine) std::mutex mutex_;  // never held while a NoFork is made
  std::condition_variable compiled_;
  // Eviction takes entries from the front of the queue. One that was used goes to the back for a second chance, and one
  // that is held is parked. So the cache is within its budget, or else the queue is empty.
  std::list<Entry> queue_;
  std::list<Entry> parked_;
  size_t bytes_ = 0;
  size_t budget_;
  uint64_t hits_under_mutex_ = 0;
  uint64_t misses_ = 0;
  uint64_t evictions_ = 0;
};

}  // namespace tilery::core
