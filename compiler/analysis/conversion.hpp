#pragma once

#include "ir/dtype.hpp"

namespace tilery::core {

// The type in which elements are shuffled. It holds every input exactly, so that only a store rounds.
constexpr DType work_type(DType from, DType to) {
  if (from == to) return to;
  return from == DType::f64 || to == DType::f64 ? DType::f64 : DType::f32;
}

// Such a conversion goes through f32, so it must first round to odd.
constexpr bool rounds_twice(DType from, DType to) { return from == DType::f64 && size_of(to) == 2; }

constexpr int kMostConvertTemporaries = 2;

// The registers that a conversion needs besides that of the value, which dies in it.
constexpr int convert_temporaries(DType from, DType to) {
  return from != to && (rounds_twice(from, to) || to == DType::bf16 || is_code(to)) ? kMostConvertTemporaries : 0;
}

}  // namespace tilery::core
