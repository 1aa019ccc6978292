// Complex arithmetic from real ops. A complex lane is two real ones: the real part, and then the imaginary part.
// All `Lanes` here are complex.
#pragma once

#include <span>

#include "compiler/lower/builder.hpp"

namespace tilery::core {

// The real part (0) or the imaginary part (1) of each lane, in both of its parts.
Reg spread_part(Builder& builder, Lanes lanes, Reg value, int part);
// Likewise, of one element in memory, in all lanes.
Reg splat_part(Builder& builder, Lanes lanes, Address element, int part);
// Each lane of a real vector, in both parts of a complex one.
Reg spread_real(Builder& builder, Lanes lanes, Reg value);
// Likewise, but with imaginary parts of 0.
Reg from_real(Builder& builder, Lanes lanes, Reg value);

Reg swap_parts(Builder& builder, Lanes lanes, Reg value);
Reg complex_constant(Builder& builder, Lanes lanes, double real, double imaginary);

// A number c + di as the vectors (c, c) and (-d, d). A real number has no second one.
struct Multiplier {
  Reg straight = kNoReg;
  Reg crossed = kNoReg;
};
// From both of its parts, spread.
Multiplier multiplier(Builder& builder, Lanes lanes, Reg real, Reg imaginary);
// value *= factor, and sum += value * factor. These two take real lanes too.
void multiply_by(Builder& builder, Lanes lanes, Reg value, Multiplier factor);
void add_multiple(Builder& builder, Lanes lanes, Reg sum, Reg value, Multiplier factor);

// A sum of products w * p is kept as two: of w times p's real part, and of w times its imaginary part. This joins the
// second to the first. Where p is real or absent, `by_imaginary` is empty, and only a conjugate of w is left to take.
struct PartSums {
  std::span<const Reg> by_real;
  std::span<const Reg> by_imaginary;
  bool conjugates_whole = false;
  bool conjugates_parted = false;
};
void join_parts(Builder& builder, Lanes lanes, const PartSums& sums);

}  // namespace tilery::core
