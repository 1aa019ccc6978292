#include <array>

#include "blas/product.hpp"
#include "blas/settings.hpp"

namespace tilery::blas {
namespace {

constexpr tilery_view kConjugate = {TILERY_VIEW_CONJ};

// The first axis is that of a strided batch.
struct Axes {
  std::array<int64_t, 3> shape;
  std::array<int64_t, 3> strides;
};

}  // namespace

tilery_status run_problem(const Product& product, const Batch& batch, bool interprets) {
  if (settings().status != TILERY_OK) return settings().status;
  const auto& [dtype, m, n, k, alpha, beta, a, b, c, is_gemv] = product;
  const std::array<Axes, 3> axes = {{{{batch.count, m, k}, {batch.stride_a, a.down, a.across}},
                                     {{batch.count, k, n}, {batch.stride_b, b.down, b.across}},
                                     {{batch.count, m, n}, {batch.stride_c, c.down, c.across}}}};
  const int skipped = batch.listed || batch.count == 1 ? 1 : 0;
  std::array<tilery_tensor, 3> tensors{};
  for (size_t index = 0; const Matrix& matrix : {a, b, c}) {
    tensors[index] = {product.dtype,
                      3 - skipped,
                      &axes[index].shape[skipped],
                      &axes[index].strides[skipped],
                      TILERY_ORDER_C,
                      matrix.is_conjugated ? 1 : 0,
                      &kConjugate};
    ++index;
  }
  tilery_problem problem =
      batch.listed ? tilery_batched_gemm(tensors.data(), TILERY_BATCH_ARG) : tilery_matmul(tensors.data());
  problem.out = &tensors[2];

  std::array<const void*, 6> args = {a.data, b.data};
  size_t next = 2;
  if (batch.listed) args[next++] = &batch.count;
  // One kernel serves all values but those that save work.
  const auto set_scalar = [&](const void* number, double& constant, tilery_scalar_source& source) {
    const std::complex<double> value = value_of(product.dtype, number);
    if (value == 0.0 || value == 1.0) {
      constant = value.real();
    } else {
      source = TILERY_ARG;
      args[next++] = number;
    }
  };
  set_scalar(alpha, problem.alpha, problem.alpha_source);
  set_scalar(beta, problem.beta, problem.beta_source);
  args[next] = c.data;
  const Threads threads(product.terms() * static_cast<double>(batch.count));
  return tilery_run_problem(&problem, interprets ? settings().interpreter : settings().options,
                            const_cast<void* const*>(args.data()), threads.context());
}

}  // namespace tilery::blas
