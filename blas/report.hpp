// The time that each shape took, for `tilery exec --report`.
#pragma once

#include <chrono>

#include "blas/product.hpp"

namespace tilery::blas {

// Whether TILERY_BLAS_REPORT names a file. At exit, each process appends a line to it for each of its shapes:
//   SPEC  # calls: COUNT # seconds: TIME
bool is_reporting();

void add_to_report(const Product& product, const Batch& batch, std::chrono::duration<double> time) noexcept;

}  // namespace tilery::blas
