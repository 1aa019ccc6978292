// What a run refuses of a problem with named sizes: all that it would refuse of the fixed problem at their values, and
// all that compiling that one would.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ir/problem/problem.hpp"

namespace tilery::core {

class SizeChecks {
 public:
  explicit SizeChecks(const Problem& problem);

  void check(void* const* args) const;
  size_t resident_bytes() const;

 private:
  // A name's code stands for its value.
  struct Axis {
    int64_t extent;
    int64_t stride;
  };
  // A run of equal arguments.
  struct Operand {
    uint32_t first;
    uint32_t end;
    uint32_t first_axis;
    uint32_t end_axis;
    int64_t element_bytes;
    bool is_4_bit = false;
    bool has_strides;
    bool is_list;
  };
  // In bytes from the element at index 0.
  struct Footprint {
    int64_t begin;
    int64_t end;
    bool may_be_dense;
  };

  // Each of these is quick, and false for the few calls that it cannot vouch for.
  bool are_plainly_right(void* const* args, const int64_t* values) const;
  bool measure(const Operand& operand, const int64_t* values, Footprint& footprint) const;
  bool has_distinct_elements(const Operand& operand, const int64_t* values) const;
  void check_as_fixed(void* const* args) const;

  Problem problem_;
  Ints bounds_;  // of the given names; negative for one that is only a stride
  std::vector<Axis> axes_;
  std::vector<Operand> operands_;
  size_t outputs_ = 0;  // the first operands
  size_t sizes_argument_ = 0;
  int count_argument_ = kNone;
};

}  // namespace tilery::core
