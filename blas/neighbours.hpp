// What the library needs from the rest of the program: its xerbla, and the BLAS behind this one.
#pragma once

#include "blas/calls.hpp"

namespace tilery::blas {

// Of an argument, from 1: in the symbol's own list, and in the Fortran call that a CBLAS call stands for.
struct Position {
  int own = 0;
  int in_fortran = 0;
};

// Calls the program's handler. Without one it writes a line to standard error.
void report_bad_argument(const Symbol& symbol, Position position);

// False if there is no other BLAS, or if the call needs an extension of the standard.
bool hand_over(const Symbol& symbol, const Gemm& gemm);
bool hand_over(const Symbol& symbol, const Gemv& gemv);

}  // namespace tilery::blas
