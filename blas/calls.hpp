// One call of gemm or gemv, whatever symbol it came through. Its matrices are column-major.
#pragma once

#include <tilery/tilery.h>

#include <cstdint>

namespace tilery::blas {

// What is done to a matrix before it is multiplied. The two lowest bits say each part.
enum class Op : uint8_t { none, transpose, conjugate, conjugate_transpose, invalid };
constexpr int kOpCount = 4;

constexpr bool transposes(Op op) { return (static_cast<int>(op) & 1) != 0; }
constexpr bool conjugates(Op op) { return (static_cast<int>(op) & 2) != 0; }

constexpr bool is_complex(tilery_dtype dtype) { return dtype == TILERY_C64 || dtype == TILERY_C128; }
constexpr int size_of(tilery_dtype dtype) { return dtype == TILERY_F32 ? 4 : dtype == TILERY_C128 ? 16 : 8; }

// As a spec writes it, and as a routine's name starts.
constexpr const char* name_of(tilery_dtype dtype) {
  return dtype == TILERY_F32 ? "f32" : dtype == TILERY_F64 ? "f64" : dtype == TILERY_C64 ? "c64" : "c128";
}
constexpr char letter_of(tilery_dtype dtype) {
  return dtype == TILERY_F32 ? 's' : dtype == TILERY_F64 ? 'd' : dtype == TILERY_C64 ? 'c' : 'z';
}

// The symbol that was called: PREFIX + "dgemm_" + SUFFIX, or PREFIX + "cblas_dgemm" + SUFFIX.
struct Symbol {
  const char* prefix;
  const char* suffix;
  const char* routine;  // such as "gemm_batch"
  tilery_dtype dtype;
  bool is_cblas;
  const void* caller;  // an address in the code that called it
};

// C = alpha op(A) op(B) + beta C, where C has m rows and n columns.
struct Gemm {
  Op op_a, op_b;
  int64_t m, n, k;
  const void* alpha;
  const void* a;
  int64_t lda;
  const void* b;
  int64_t ldb;
  const void* beta;
  void* c;
  int64_t ldc;
};

// y = alpha op(A) x + beta y, where A itself has m rows and n columns.
struct Gemv {
  Op op;
  int64_t m, n;
  const void* alpha;
  const void* a;
  int64_t lda;
  const void* x;
  int64_t incx;
  const void* beta;
  void* y;
  int64_t incy;
};

// The items of a batch of gemms. With `listed`, the gemm's a, b and c are arrays of addresses.
struct Batch {
  int64_t count = 1;
  bool listed = false;
  int64_t stride_a = 0, stride_b = 0, stride_c = 0;
};

// These take valid arguments, and always leave the result.
void compute(const Symbol& symbol, const Gemm& gemm);
void compute(const Symbol& symbol, const Gemv& gemv);
void compute(const Symbol& symbol, const Gemm& gemm, const Batch& batch);

}  // namespace tilery::blas
