#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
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

// Whether it has a precision, a group, a scale or a zero.
inline bool is_narrowed(const tilery_problem& given) {
  if (given.struct_size <= offsetof(tilery_problem, precision)) return false;
  int precision = 0;  // a C caller's enum may hold any int
  std::memcpy(&precision, &given.precision, sizeof precision);
  return precision != TILERY_F32 || (given.group | given.zero_code_a | given.zero_code_b) != 0 ||
         given.scale_a != nullptr || given.zero_a != nullptr || given.scale_b != nullptr || given.zero_b != nullptr;
}

inline bool has_imaginary_scalar(const tilery_problem& given) {
  return given.struct_size > offsetof(tilery_problem, beta_imag) && (given.alpha_imag != 0 || given.beta_imag != 0);
}
inline bool has_path(const tilery_problem& given) {
  return given.struct_size > offsetof(tilery_problem, path_count) && given.path_count != 0;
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
