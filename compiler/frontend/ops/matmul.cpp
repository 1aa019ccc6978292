#include <algorithm>
#include <utility>

#include "compiler/frontend/checks.hpp"
#include "compiler/frontend/nests/arguments.hpp"
#include "compiler/frontend/nests/product.hpp"
#include "compiler/frontend/ops/ops.hpp"
#include "compiler/frontend/ops/pack.hpp"
#include "compiler/frontend/ops/quantized.hpp"
#include "compiler/frontend/ops/words.hpp"
#include "support/error.hpp"

namespace tilery::core {
namespace {

// Batch axes line up from the right, and a vector has k alone.
Ints matrix_labels(int64_t rank, int64_t batch_rank, int64_t row, int64_t column, bool transposed) {
  if (rank == 1) return {kLabelK};
  Ints labels = sequence(rank, kFirstBatchLabel + batch_rank - (rank - 2));
  labels[rank - 2] = transposed ? column : row;
  labels[rank - 1] = transposed ? row : column;
  return labels;
}

Ints check(Problem& problem) {
  Ints shape = matrix_product(problem).shape();
  normalize_codes(problem);
  if (problem.packed_b) check_packable(problem);
  return shape;
}

void add_packed_product(const Problem& problem, const Contraction& contraction, ProgramBuilder& builder) {
  const Panels panels(problem);
  const std::vector<Panels::Part> parts = panels.parts(1, Access::read);
  Product whole = open_product(problem, contraction.output, builder);
  whole.a = {read_input(problem, 0, builder), contraction.inputs[0]};
  const auto keep_columns = [&](Strided& data, const Panels::Part& part) {
    if (!data.shape.empty()) data = data.slice(std::ssize(data.shape) - 1, {part.first}, part.data.shape[1]);
  };
  const auto join_columns = [&](Strided& data) {
    if (parts.size() > 1 && data.is_split(std::ssize(data.shape) - 1)) builder.make_dense(data);
  };
  join_columns(whole.out.data);
  for (Term& term : whole.epilogue_tensors) join_columns(term.data);
  for (const Panels::Part& part : parts) {
    Product product = whole;
    product.b = {part.data, {kLabelK, kLabelN}};
    product.b->data.base.is_conjugated = problem.input(1).is_conjugated;
    keep_columns(product.out.data, part);
    for (Term& term : product.epilogue_tensors) keep_columns(term.data, part);
    add_product(problem, std::move(product), builder);
  }
}

void build(const Problem& problem, ProgramBuilder& builder) {
  const Contraction contraction = matrix_product(problem);
  if ((is_quantized(problem) || (problem.packed_b && packs_words(problem))) && has_terms(problem, contraction)) {
    add_coded_product(problem, contraction, builder);
  } else if (problem.packed_b && has_terms(problem, contraction)) {
    add_packed_product(problem, contraction, builder);
  } else {
    add_contraction(problem, contraction, builder);
  }
}

double flops(const Problem& problem) { return matrix_product(problem).flops(problem); }

}  // namespace

Contraction matrix_product(const Problem& problem) {
  const SizeTable& sizes = problem.sizes;
  const Ints a = viewed_shape(problem.input(0));
  const Ints b = viewed_shape(problem.input(1));
  if (a.empty() || b.empty()) refuse(a.empty() ? "A" : "B", " has rank 0, but matmul needs a vector or matrices");
  const int64_t batch_rank = std::max<int64_t>(std::max(std::ssize(a), std::ssize(b)) - 2, 0);
  Contraction result{Ints(kFirstBatchLabel + batch_rank, 1)};
  result.inputs.reserve(2);
  const Ints& a_labels =
      result.inputs.emplace_back(matrix_labels(std::ssize(a), batch_rank, kLabelM, kLabelK, problem.trans_a));
  const Ints& b_labels =
      result.inputs.emplace_back(matrix_labels(std::ssize(b), batch_rank, kLabelK, kLabelN, problem.trans_b));
  for (size_t axis = 0; axis < a.size(); ++axis) result.extents[a_labels[axis]] = a[axis];
  for (size_t axis = 0; axis < b.size(); ++axis) {
    int64_t& extent = result.extents[b_labels[axis]];
    const bool summed = b_labels[axis] == kLabelK;
    if (extent != b[axis] && (summed || (extent != 1 && b[axis] != 1))) {
      refuse(summed ? "the summed extents differ: " : "the batch extents do not broadcast: ", sizes.text(extent),
             " in A ", listed(a, sizes), problem.trans_a ? " (transposed)" : "", " and ", sizes.text(b[axis]), " in B ",
             listed(b, sizes), problem.trans_b ? " (transposed)" : "");
    }
    if (extent == 1) extent = b[axis];
  }
  result.output = sequence(batch_rank, kFirstBatchLabel);
  if (a.size() > 1) result.output.push_back(kLabelM);
  if (b.size() > 1) result.output.push_back(kLabelN);
  return result;
}

std::string matrix_label_name(const Problem& /*problem*/, int64_t label) {
  return label < kFirstBatchLabel ? text("mnk"[label]) : text("batch", label - kFirstBatchLabel);
}

constexpr OpRules kMatmul = {
    "matmul",
    2,
    2,
    kProductOptions | kWeightOptions | OptionSet{Option::trans_a, Option::packed_b, Option::scale_a, Option::zero_a},
    check,
    build,
    flops,
    matrix_label_name};

}  // namespace tilery::core
