// How far a right kernel's result may lie from the reference's.
#pragma once

#include "ir/nest/nest.hpp"

namespace tilery::cli {

// One element of the output, or one part of a complex one.
struct Element {
  core::DType type;
  double got;
  double want;
  // The same sum over absolute values, without its activation. It scales the rounding errors.
  double magnitude = 0;
  // The same with each finite value raised to 1 at least, and each infinity lowered to 1. No product or partial sum
  // exceeds it, in whatever order, and an underflow in one of them grows by no more. 0 until it is known.
  double ceiling = 0;
  // With precision=i8: the magnitude where each element of A is as large as the largest in its group.
  double group_magnitude = 0;
};

class Tolerance {
 public:
  enum class Bound : uint8_t {
    random_terms,  // whose rounding errors mostly cancel
    worst_case,    // such as equal terms, whose errors all lean one way
  };

  // Counts a sum on the way to each element. Small integers add up exactly, unless there are very many.
  void add_sum(const core::Nest& nest, double terms, bool small_integers);
  // An element of `mul`, which also scales the absolute error of an activation.
  void add_factor(double factor);

  bool has_sums() const { return sums_ > 0; }
  bool quantizes() const { return quantizes_; }
  bool allows(const Element& element, Bound bound) const;

 private:
  bool rounding_explains(const Element& element, Bound bound) const;

  int sums_ = 0;
  // In unit roundoffs of the magnitude.
  double random_error_ = 0;
  double worst_error_ = 0;
  bool has_curve_ = false;  // gelu or silu
  bool has_codes_ = false;
  bool is_complex_ = false;
  bool quantizes_ = false;
  bool flushes_ = false;  // subnormals
  bool has_factors_ = false;
  double largest_factor_ = 1;
};

}  // namespace tilery::cli
