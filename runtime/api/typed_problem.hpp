#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "include/tilery/tilery.h"
#include "ir/problem/problem.hpp"
#include "runtime/cache/hashed_bytes.hpp"

namespace tilery::core {

// Older headers lack the last fields, and nothing past a caller's struct may be read.
inline const tilery_tensor* mul_of(const tilery_problem& given) {
  return given.struct_size > offsetof(tilery_problem, mul) ? given.mul : nullptr;
}
inline const tilery_tensor* add_of(const tilery_problem& given) {
  return given.struct_size > offsetof(tilery_problem, add) ? given.add : nullptr;
}
inline size_t size_count_of(const tilery_problem& given) {
  return given.struct_size > offsetof(tilery_problem, size_count) ? given.size_count : 0;
}

// A caller's problem, known to have no null pointer, wild count or unknown enumerator. The rest is the front end's to
// check.
class TypedProblem {
 public:
  explicit TypedProblem(const tilery_problem& problem);
  TypedProblem(const TypedProblem&) = delete;
  TypedProblem& operator=(const TypedProblem&) = delete;
  ~TypedProblem() = default;

  // Equal only for equal problems, and never equal to a spec. Making it allocates nothing for all but long ones.
  HashedBytes key() const { return {{reinterpret_cast<const char*>(words_), size_ * sizeof *words_}, hash_}; }

  Problem normalized() const;

 private:
  const tilery_problem& problem_;
  std::array<uint64_t, 128> few_;
  std::vector<uint64_t> many_;
  const uint64_t* words_;
  size_t hash_;
  size_t size_;
};

}  // namespace tilery::core
