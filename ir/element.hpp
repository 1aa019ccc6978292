// One element at a time, at any alignment: for the interpreters, and for code that makes or checks data.
#pragma once

#include <complex>

#include <cstdint>

#include "ir/dtype.hpp"
#include "ir/nest/epilogue.hpp"

namespace tilery::core {

// Exact, but for 64-bit integers. Of a complex number, the real part.
double load_element(DType type, const void* address);

// The element so many places from an address, which may be of a 4-bit type.
double load_element(DType type, const void* address, int64_t index);

// A float, i8 or u8 is rounded once, to nearest even; the last two are clamped, and take NaN as 0. An i32 wraps.
// Another integer type needs a value in its range; a complex one gets no imaginary part.
void store_element(DType type, void* address, double value);

// Of any type. Storing to a real one drops the imaginary part.
std::complex<double> load_complex(DType type, const void* address);
void store_complex(DType type, void* address, std::complex<double> value);

// What a float type would hold of the value.
double rounded(DType type, double value);

double activate(Activation activation, double value);

}  // namespace tilery::core
