// The reference BLAS's quick returns, and what becomes of a call that Tilery cannot compute.
#include <atomic>

#include "blas/kind.hpp"
#include "blas/neighbours.hpp"
#include "blas/product.hpp"
#include "blas/report.hpp"

namespace tilery::blas {
namespace {

// A process that is denied executable memory stays so, and each attempt would cost a compile.
constinit std::atomic<bool> cannot_make_code = false;

// Any dtype's 0.
constexpr std::complex<double> kZero = 0;

Matrix matrix_of(const void* data, int64_t leading, Op op, tilery_dtype dtype) {
  return {data, transposes(op) ? leading : 1, transposes(op) ? 1 : leading, conjugates(op) && is_complex(dtype)};
}

const void* moved(const void* address, int64_t elements, tilery_dtype dtype) {
  return static_cast<const char*>(address) + elements * size_of(dtype);
}

// With a negative increment, the address is that of the last element.
Matrix vector_of(const void* data, int64_t length, int64_t increment, tilery_dtype dtype) {
  return {increment < 0 ? moved(data, (1 - length) * increment, dtype) : data, increment, 1};
}

Product product_of(tilery_dtype dtype, const Gemm& gemm) {
  return {dtype,
          gemm.m,
          gemm.n,
          gemm.k,
          gemm.alpha,
          gemm.beta,
          matrix_of(gemm.a, gemm.lda, gemm.op_a, dtype),
          matrix_of(gemm.b, gemm.ldb, gemm.op_b, dtype),
          {gemm.c, 1, gemm.ldc}};
}

// Drops the terms that alpha shuts out, and says whether anything is left to do.
bool has_work(Product& product) {
  if (product.m == 0 || product.n == 0) return false;
  if (product.k > 0 && value_of(product.dtype, product.alpha) != 0.0) return true;
  product.k = 0;
  product.alpha = &kZero;
  return value_of(product.dtype, product.beta) != 1.0;
}

// Nothing has been written where it fails.
template <class Run>
bool succeeds(const Product& product, const Batch& batch, const Run& run) {
  if (cannot_make_code.load(std::memory_order_relaxed)) return false;
  const bool reports = is_reporting();
  const auto start = reports ? std::chrono::steady_clock::now() : std::chrono::steady_clock::time_point();
  const tilery_status status = run();
  if (status == TILERY_ERROR_UNAVAILABLE) cannot_make_code = true;
  if (status == TILERY_OK && reports) add_to_report(product, batch, std::chrono::steady_clock::now() - start);
  return status == TILERY_OK;
}

template <class Call>
void compute_one(const Symbol& symbol, const Call& call, Product& product) {
  if (!has_work(product)) return;
  if (succeeds(product, {},
               [&] { return runs_on_named_kernel(product) ? run_named(product) : run_problem(product, {}); }))
    return;
  if (!hand_over(symbol, call) && run_problem(product, {}, true) != TILERY_OK) run_plain_loops(product);
}

}  // namespace

void compute(const Symbol& symbol, const Gemm& gemm) {
  Product product = product_of(symbol.dtype, gemm);
  compute_one(symbol, gemm, product);
}

void compute(const Symbol& symbol, const Gemv& gemv) {
  // Unlike a gemm without terms, it leaves y as it is.
  if (gemv.m == 0 || gemv.n == 0) return;
  const tilery_dtype dtype = symbol.dtype;
  const int64_t rows = transposes(gemv.op) ? gemv.n : gemv.m;
  const int64_t depth = transposes(gemv.op) ? gemv.m : gemv.n;
  Product product = {dtype,
                     rows,
                     1,
                     depth,
                     gemv.alpha,
                     gemv.beta,
                     matrix_of(gemv.a, gemv.lda, gemv.op, dtype),
                     vector_of(gemv.x, depth, gemv.incx, dtype),
                     vector_of(gemv.y, rows, gemv.incy, dtype),
                     true};
  compute_one(symbol, gemv, product);
}

void compute(const Symbol& symbol, const Gemm& gemm, const Batch& batch) {
  Product product = product_of(symbol.dtype, gemm);
  if (batch.count == 0 || !has_work(product)) return;
  if (product.k > 0 && succeeds(product, batch, [&] { return run_problem(product, batch); })) return;
  for (int64_t item = 0; item < batch.count; ++item) {
    const auto address = [&](const void* first, int64_t stride) {
      return batch.listed ? static_cast<const void* const*>(first)[item] : moved(first, item * stride, symbol.dtype);
    };
    Gemm one = gemm;
    if (product.k > 0) {
      one.a = address(gemm.a, batch.stride_a);
      one.b = address(gemm.b, batch.stride_b);
    }
    one.c = const_cast<void*>(address(gemm.c, batch.stride_c));
    compute(symbol, one);
  }
}

}  // namespace tilery::blas
