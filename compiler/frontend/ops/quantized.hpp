// Products of integers: their rules, and their nests.
#pragma once

#include "compiler/frontend/nests/product.hpp"
#include "ir/problem/problem.hpp"

namespace tilery::core {

// B, of a matmul or a pack.
inline const Tensor& weights(const Problem& problem) { return problem.inputs.back().tensor; }

inline bool is_quantized(const Problem& problem) {
  return (problem.op == Operation::matmul || problem.op == Operation::pack) && is_code(weights(problem).type);
}

// Checks the inputs' dtypes, scales, zeros and group, of a matmul or a pack whose shapes agree.
void normalize_codes(Problem& problem);
// For any op.
void check_precision(const Problem& problem);
void check_quantized_epilogue(const Problem& problem);

// A matmul with terms, whose B is quantized or packed in words.
void add_coded_product(const Problem& problem, const Contraction& contraction, ProgramBuilder& builder);

}  // namespace tilery::core
