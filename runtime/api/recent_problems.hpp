// What a thread remembers of its last problems, so that a call writes no memory that threads share.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>

#include "runtime/cache/cache.hpp"

namespace tilery::core {

struct ReleaseKernel {
  void operator()(tilery_kernel* kernel) const { Cache::of_process().release(kernel); }
};
using HeldKernel = std::unique_ptr<tilery_kernel, ReleaseKernel>;

// Each key has one place, which it shares with others.
template <class Value, size_t kPlaces>
class RecentTable {
 public:
  class Place {
   public:
    bool has(const CacheKey& key) const {
      const std::string_view bytes = bytes_;
      return hash_ == hash_of(key) && options_bytes_ == key.options.bytes.size() && !bytes.empty() &&
             bytes.substr(options_bytes_) == key.problem.bytes && bytes.starts_with(key.options.bytes);
    }

    // Changes nothing if it throws.
    void take(const CacheKey& key, Value taken) {
      if (const size_t size = key.options.bytes.size() + key.problem.bytes.size(); size > bytes_.capacity())
        bytes_.reserve(size);
      bytes_.assign(key.options.bytes).append(key.problem.bytes);
      options_bytes_ = key.options.bytes.size();
      hash_ = hash_of(key);
      value = std::move(taken);
    }

    Value value{};

   private:
    size_t hash_ = 0;
    size_t options_bytes_ = 0;
    std::string bytes_;
  };

  Place& place_of(const CacheKey& key) { return places_[(hash_of(key) * 0x9e3779b97f4a7c15 >> 40) % kPlaces]; }

 private:
  static size_t hash_of(const CacheKey& key) { return key.options.hash + key.problem.hash; }

  std::array<Place, kPlaces> places_;
};

struct RecentProblems {
  // A longer one is looked up in the cache each time. Its kernel may be large, and holding it would defeat eviction.
  static constexpr size_t kLongestKey = 1024;

  struct Shape {
    HeldKernel kernel;        // its own, or null while it runs on a shared one
    int64_t heat = 0;         // its recent use; other problems that want its place wear that down
    bool is_settled = false;  // it has its own kernel, or can have none
  };

  RecentTable<Shape, 64> shapes;
  RecentTable<HeldKernel, 64> shared;  // null for a form that cannot stand in
  RecentTable<tilery_result, 32> results;
};

}  // namespace tilery::core
