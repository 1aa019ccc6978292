// A gemm, a gemv or a batch as strides, and the ways to compute it.
#pragma once

#include <complex>

#include "blas/calls.hpp"

namespace tilery::blas {

struct Matrix {
  const void* data;  // its element 0, 0
  int64_t down;      // from row to row
  int64_t across;    // from column to column
  bool is_conjugated = false;
};

// c = alpha a b + beta c. m and n are positive, and k is 0 wherever alpha is.
struct Product {
  tilery_dtype dtype;
  int64_t m, n, k;
  const void* alpha;
  const void* beta;
  Matrix a, b, c;
  bool is_gemv = false;

  double terms() const { return static_cast<double>(m) * static_cast<double>(n) * static_cast<double>(k); }
};

inline std::complex<double> value_of(tilery_dtype dtype, const void* number) {
  if (dtype == TILERY_F64) return *static_cast<const double*>(number);
  if (dtype == TILERY_F32) return *static_cast<const float*>(number);
  if (dtype == TILERY_C64) return *static_cast<const std::complex<float>*>(number);
  return *static_cast<const std::complex<double>*>(number);
}

// On a kernel with named sizes, and without checks unless it is long: those would take as long as a small product.
tilery_status run_named(const Product& product);

// Through tilery_run_problem.
tilery_status run_problem(const Product& product, const Batch& batch, bool interprets = false);

// Needs no memory, no code and no variable.
void run_plain_loops(const Product& product);

}  // namespace tilery::blas
