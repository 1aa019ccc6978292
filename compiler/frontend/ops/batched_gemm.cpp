#include <utility>

#include "compiler/frontend/frontend.hpp"
#include "compiler/frontend/nests/arguments.hpp"
#include "compiler/frontend/nests/product.hpp"
#include "compiler/frontend/ops/ops.hpp"
#include "support/error.hpp"

namespace tilery::core {
namespace {

void add_products(const Problem& problem, ProgramBuilder& builder) {
  add_contraction(problem, matrix_product(problem), builder);
}

// The sum grows in a temporary, so that it is rounded once. It is compensated, since the items may be many.
void reduce_item_by_item(const Problem& problem, ProgramBuilder& builder) {
  const Contraction contraction = matrix_product(problem);
  const auto zeros = [&] {
    Term term{builder.temporary(problem.sum_type(), contraction.shape()), contraction.output};
    builder.add_phase(builder.sum(term));
    return term;
  };
  Term sum = zeros();
  Term residual = zeros();
  residual.data.base.name = "residual";
  begin_shared_loop(problem, builder);
  Term a{read_input(problem, 0, builder), contraction.inputs[0]};
  Term b{read_input(problem, 1, builder), contraction.inputs[1]};
  Nest add_item = builder.sum(sum, &a, &b, {&residual, 1});
  add_item.epilogue = {{EpilogueOp::Kind::accumulate, kB + 1}};
  builder.add_phase(std::move(add_item));
  builder.end_shared_loop();
  Product product = open_product(problem, contraction.output, builder);
  product.a = std::move(sum);
  add_product(problem, std::move(product), builder);
}

void build(const Problem& problem, ProgramBuilder& builder) { build_batch(problem, builder, add_products); }

double flops(const Problem& problem) { return matrix_product(problem).flops(problem); }

}  // namespace

void build_batch(const Problem& problem, ProgramBuilder& builder, void (*build)(const Problem&, ProgramBuilder&)) {
  build(problem, builder);
  if (!builder.needs_shared_loop()) return;
  builder.start_again();
  if (problem.reduce) {
    reduce_item_by_item(problem, builder);
    return;
  }
  begin_shared_loop(problem, builder);
  build(problem, builder);
  builder.end_shared_loop();
}

Ints check_batch(Problem& problem) {
  const std::string_view op = rules_of(problem).name;
  if (!problem.batch) refuse(op, " needs batch=N or batch=arg");
  int64_t& count = problem.batch->count;
  if (problem.batch->at_call) count = 0;
  if (count < 0) refuse("batch is negative: ", count);
  if (count > kMaxTensorSize / size_of(DType::u64))
    refuse("batch=", count, " is past the limit of 2^62 bytes of addresses");
  for (size_t i = 0; i < problem.inputs.size(); ++i) {
    const size_t rank = viewed_shape(problem.input(i)).size();
    if (rank != 2) refuse(input_name(problem, i), " has rank ", rank, ", but ", op, " needs rank 2");
  }
  return matrix_product(problem).shape();
}

constexpr OpRules kBatchedGemm = {
    "batched_gemm",
    2,
    2,
    kProductOptions | OptionSet{Option::batch, Option::trans_a, Option::trans_b, Option::reduce},
    check_batch,
    build,
    flops,
    matrix_label_name};

}  // namespace tilery::core
