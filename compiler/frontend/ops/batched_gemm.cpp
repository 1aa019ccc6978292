#include "compiler/frontend/frontend.hpp"
#include "compiler/frontend/ops/ops.hpp"
#include "compiler/frontend/product.hpp"
#include "ir/error.hpp"

namespace tilery::core {
namespace {

void build(const Problem& problem, ProgramBuilder& builder) {
  add_contraction(problem, matrix_product(problem), builder);
}

double flops(const Problem& problem) { return matrix_product(problem).flops(); }

}  // namespace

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
    kEpilogueOptions | OptionSet{Option::batch, Option::trans_a, Option::trans_b, Option::reduce},
    check_batch,
    build,
    flops};

}  // namespace tilery::core
