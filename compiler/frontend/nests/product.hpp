// What the ops that multiply share.
#pragma once

#include <optional>
#include <vector>

#include "compiler/frontend/nests/program_builder.hpp"
#include "ir/problem/problem.hpp"

namespace tilery::core {

// A sum of products with a label on each axis. Labels that the output lacks are summed.
struct Contraction {
  Ints extents;  // by label
  std::vector<Ints> inputs;
  Ints output;

  Ints shape() const;
  // The named extents that none of these labels has.
  std::vector<Size> names_outside(const Ints& labels) const;
  // With a term of the first two inputs for each combination of labels.
  double flops(const Problem& problem) const;
};

constexpr int flops_per_term(DType a, DType b) { return 2 * parts_of(a) * parts_of(b); }

// The contraction of matmul, or of one item of a batch. The labels of matrices are m, n and k.
Contraction matrix_product(const Problem& problem);
enum MatrixLabel : uint8_t { kLabelM, kLabelN, kLabelK, kFirstBatchLabel };
std::string matrix_label_name(const Problem& problem, int64_t label);

// Checks what batched_gemm and its gradient have in common, and returns the shape of one product.
Ints check_batch(Problem& problem);

// Builds all items in the same nests if it can, and otherwise one item inside a shared loop.
void build_batch(const Problem& problem, ProgramBuilder& builder, void (*build)(const Problem&, ProgramBuilder&));

// False if the inputs have no effect on the result, whatever the call.
bool has_terms(const Problem& problem, const Contraction& contraction);

// The operands of the nest that writes a result.
struct Product {
  Term out;
  std::vector<Term> epilogue_tensors;
  std::optional<Term> a;
  std::optional<Term> b;
  std::vector<Size> summed;  // where one of these is 0, the sum has no terms
};

// A term whose labels are the last of these, as far as it has axes.
Term broadcast_term(Strided data, const Ints& labels);

// With no inputs yet.
Product open_product(const Problem& problem, const Ints& output_labels, ProgramBuilder& builder, int output = 0);

// With the problem's epilogue. Any further terms come last among its operands.
Nest product_nest(const Problem& problem, Product& product, ProgramBuilder& builder, std::span<Term> further = {});
// Adds that nest as a phase.
void add_product(const Problem& problem, Product product, ProgramBuilder& builder);

// The whole of a problem with two inputs.
void add_contraction(const Problem& problem, const Contraction& contraction, ProgramBuilder& builder);

}  // namespace tilery::core
