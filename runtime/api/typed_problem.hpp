#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "include/tilery/tilery.h"
#include "ir/problem.hpp"

namespace tilery::core {

// A caller's problem, known to have no null pointer, wild count or unknown enumerator. The rest is the front end's to
// check.
class TypedProblem {
 public:
  explicit TypedProblem(const tilery_problem& problem);
  TypedProblem(const TypedProblem&) = delete;
  TypedProblem& operator=(const TypedProblem&) = delete;
  ~TypedProblem() = default;

  // Equal only for equal problems, and never equal to a spec. Making it allocates nothing for all but long ones.
  std::string_view key() const { return {reinterpret_cast<const char*>(words_), size_ * sizeof *words_}; }

  Problem normalized() const;

 private:
  void add(uint64_t word);
  void add_list(const int64_t* values, int count, const char* name);
  void add_tensor(const tilery_tensor& tensor, const char* name, bool shaped = true);
  void grow();

  const tilery_problem& problem_;
  std::array<uint64_t, 128> few_;
  std::vector<uint64_t> many_;
  uint64_t* words_ = few_.data();
  size_t size_ = 0;
  size_t capacity_ = few_.size();
};

}  // namespace tilery::core
