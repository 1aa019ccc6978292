#pragma once

#include "compiler/lower/builder.hpp"

namespace tilery::core {

// Converts lanes between floats, i8, u8 and i32, rounding once to nearest even. To 8 bits it clamps, and NaN gives 0.
// The lanes must fit one vector in both types and in f32.
Reg convert(Builder& builder, Reg value, DType from, Lanes to);

}  // namespace tilery::core
