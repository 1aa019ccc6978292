// What the C interface tells of a problem's result and arguments.
#pragma once

#include <cstddef>
#include <vector>

#include "include/tilery/tilery.h"
#include "ir/problem/problem.hpp"

namespace tilery::core {

tilery_result result_of(const Problem& problem);

class Signature {
 public:
  explicit Signature(const Problem& problem);
  Signature(const Signature&) = delete;
  Signature& operator=(const Signature&) = delete;
  ~Signature() = default;

  const tilery_result& result() const { return result_; }
  tilery_result result_at(const int64_t* sizes) const;
  const SizeTable& sizes() const { return sizes_; }
  const tilery_argument* argument(size_t index) const;  // null past the last

 private:
  struct Run {
    size_t end;  // of the indices that it describes
    Tensor tensor;
    tilery_argument argument;  // points into `tensor`
  };

  tilery_result result_;
  SizeTable sizes_;
  std::vector<Run> runs_;
};

}  // namespace tilery::core
