#include "blas/product.hpp"

namespace tilery::blas {
namespace {

template <class Number>
Number& element(const Matrix& matrix, int64_t row, int64_t column) {
  return static_cast<Number*>(const_cast<void*>(matrix.data))[row * matrix.down + column * matrix.across];
}

template <class Number>
Number factor(const Matrix& matrix, int64_t row, int64_t column) {
  const Number value = element<Number>(matrix, row, column);
  if constexpr (std::is_floating_point_v<Number>)
    return value;
  else
    return matrix.is_conjugated ? std::conj(value) : value;
}

template <class Number>
void multiply(const Product& product) {
  const Number alpha = *static_cast<const Number*>(product.alpha);
  const Number beta = *static_cast<const Number*>(product.beta);
  for (int64_t column = 0; column < product.n; ++column) {
    for (int64_t row = 0; row < product.m; ++row) {
      Number sum = 0;
      for (int64_t step = 0; step < product.k; ++step)
        sum += factor<Number>(product.a, row, step) * factor<Number>(product.b, step, column);
      auto& out = element<Number>(product.c, row, column);
      out = alpha * sum + (beta == Number{0} ? beta : beta * out);
    }
  }
}

}  // namespace

void run_plain_loops(const Product& product) {
  if (product.dtype == TILERY_F32) multiply<float>(product);
  if (product.dtype == TILERY_F64) multiply<double>(product);
  if (product.dtype == TILERY_C64) multiply<std::complex<float>>(product);
  if (product.dtype == TILERY_C128) multiply<std::complex<double>>(product);
}

}  // namespace tilery::blas
