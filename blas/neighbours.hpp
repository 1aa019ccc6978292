// What the library needs from the rest of the program: its xerbla, and the BLAS behind this one.
#pragma once

#include "blas/calls.hpp"

namespace tilery::blas {

// Calls the program's handler, with the place of the argument in the symbol's own list, from 1. Without a handler it
// writes a line to standard error.
void report_bad_argument(const Symbol& symbol, int position);

// False if there is no other BLAS, or if the call needs an extension of the standard.
bool hand_over(const Symbol& symbol, const Gemm& gemm);
bool hand_over(const Symbol& symbol, const Gemv& gemv);

}  // namespace tilery::blas
