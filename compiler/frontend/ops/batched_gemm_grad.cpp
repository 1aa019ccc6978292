#include <utility>

#include "compiler/frontend/checks.hpp"
#include "compiler/frontend/nests/arguments.hpp"
#include "compiler/frontend/nests/product.hpp"
#include "compiler/frontend/ops/ops.hpp"
#include "support/error.hpp"

namespace tilery::core {
namespace {

constexpr int kSeed = 2;  // dC

Ints check(Problem& problem) {
  Ints shape = check_batch(problem);
  if (const Ints seed = viewed_shape(problem.input(kSeed)); seed != shape) {
    refuse("dC has shape ", listed(seed, problem.sizes), ", but the product has shape ", listed(shape, problem.sizes));
  }
  check_no_overlap(problem.input(0), "dA, which has A's layout,");
  check_no_overlap(problem.input(1), "dB, which has B's layout,");
  return shape;
}

// Each gradient contracts dC with the other factor, and has its own factor's labels.
void add_gradients(const Problem& problem, ProgramBuilder& builder) {
  const Contraction forward = matrix_product(problem);
  for (const int factor : {0, 1}) {
    if (is_empty(problem.input(factor).shape)) continue;
    Product product = open_product(problem, forward.inputs[factor], builder, factor);
    if (has_terms(problem, forward)) {
      product.a = {read_input(problem, kSeed, builder), forward.output};
      product.b = {read_input(problem, 1 - factor, builder), forward.inputs[1 - factor]};
      product.summed = forward.names_outside(forward.inputs[factor]);
    }
    add_product(problem, std::move(product), builder);
  }
}

void build(const Problem& problem, ProgramBuilder& builder) { build_batch(problem, builder, add_gradients); }

double flops(const Problem& problem) { return 2 * matrix_product(problem).flops(problem); }

}  // namespace

constexpr OpRules kBatchedGemmGrad = {
    "batched_gemm_grad", 3, 3, {Option::batch, Option::trans_a, Option::trans_b, Option::alpha}, check, build, flops,
    matrix_label_name};

}  // namespace tilery::core
