// The exported routines: each in four dtypes, for Fortran and for C, and under each BLAS's way to name it.
#include "blas/arguments.hpp"

namespace tilery::blas {
namespace {

template <class Call>
void single(const Symbol& symbol, int layout, const Call& call) {
  Checks checks(symbol, layout);
  const Call plain = checks.column_major(call);
  if (checks.pass()) compute(symbol, plain);
}

void strided(const Symbol& symbol, int layout, const Gemm& gemm, const Batch& batch) {
  Checks checks(symbol, layout);
  const Gemm plain = checks.column_major(gemm, true);
  const Batch items = checks.column_major(batch);
  if (checks.pass()) compute(symbol, plain, items);
}

// Each group has its own arguments, and the next so many addresses. All are checked before any is computed.
template <class Word, class Int>
void grouped(const Symbol& symbol, int layout, const Word* op_a, const Word* op_b, const Int* m, const Int* n,
             const Int* k, const void* alpha, void* const* a, const Int* lda, void* const* b, const Int* ldb,
             const void* beta, void** c, const Int* ldc, int64_t groups, const Int* sizes) {
  Checks checks(symbol, layout);
  checks.require(groups >= 0, 14);
  for (const bool computes : {false, true}) {
    for (int64_t group = 0, first = 0; group < groups; first += std::max<Int>(sizes[group++], 0)) {
      const auto scalar = [&](const void* all) {
        return static_cast<const char*>(all) + group * size_of(symbol.dtype);
      };
      const Gemm gemm =
          checks.column_major(Gemm{op_of(op_a[group]), op_of(op_b[group]), m[group], n[group], k[group], scalar(alpha),
                                   a + first, lda[group], b + first, ldb[group], scalar(beta), c + first, ldc[group]});
      checks.require(sizes[group] >= 0, 15);
      if (computes) compute(symbol, gemm, {sizes[group], true});
    }
    if (!checks.pass()) return;
  }
}

// CBLAS takes a real scalar by value, and a complex one by its address.
const void* address_of(const float& scalar) { return &scalar; }
const void* address_of(const double& scalar) { return &scalar; }
const void* address_of(const void* scalar) { return scalar; }

using In = const void*;

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming)
#define TILERY_SYMBOL(PREFIX, SUFFIX, ROUTINE, DTYPE, IS_CBLAS) \
  Symbol { #PREFIX, #SUFFIX, ROUTINE, DTYPE, IS_CBLAS, __builtin_return_address(0) }

#define TILERY_ROUTINES(PREFIX, SUFFIX, Int, LETTER, DTYPE, Scalar)                                                   \
  TILERY_API void PREFIX##LETTER##gemm_##SUFFIX(const char* op_a, const char* op_b, const Int* m, const Int* n,       \
                                                const Int* k, In alpha, In a, const Int* lda, In b, const Int* ldb,   \
                                                In beta, void* c, const Int* ldc) {                                   \
    single(TILERY_SYMBOL(PREFIX, SUFFIX, "gemm", DTYPE, false), kColumnMajor,                                         \
           Gemm{op_of(*op_a), op_of(*op_b), *m, *n, *k, alpha, a, *lda, b, *ldb, beta, c, *ldc});                     \
  }                                                                                                                   \
  TILERY_API void PREFIX##cblas_##LETTER##gemm##SUFFIX(int layout, int op_a, int op_b, Int m, Int n, Int k,           \
                                                       Scalar alpha, In a, Int lda, In b, Int ldb, Scalar beta,       \
                                                       void* c, Int ldc) {                                            \
    single(TILERY_SYMBOL(PREFIX, SUFFIX, "gemm", DTYPE, true), layout,                                                \
           Gemm{op_of(op_a), op_of(op_b), m, n, k, address_of(alpha), a, lda, b, ldb, address_of(beta), c, ldc});     \
  }                                                                                                                   \
  TILERY_API void PREFIX##LETTER##gemv_##SUFFIX(const char* op, const Int* m, const Int* n, In alpha, In a,           \
                                                const Int* lda, In x, const Int* incx, In beta, void* y,              \
                                                const Int* incy) {                                                    \
    single(TILERY_SYMBOL(PREFIX, SUFFIX, "gemv", DTYPE, false), kColumnMajor,                                         \
           Gemv{op_of(*op), *m, *n, alpha, a, *lda, x, *incx, beta, y, *incy});                                       \
  }                                                                                                                   \
  TILERY_API void PREFIX##cblas_##LETTER##gemv##SUFFIX(int layout, int op, Int m, Int n, Scalar alpha, In a, Int lda, \
                                                       In x, Int incx, Scalar beta, void* y, Int incy) {              \
    single(TILERY_SYMBOL(PREFIX, SUFFIX, "gemv", DTYPE, true), layout,                                                \
           Gemv{op_of(op), m, n, address_of(alpha), a, lda, x, incx, address_of(beta), y, incy});                     \
  }

#define TILERY_BATCHES(PREFIX, SUFFIX, Int, LETTER, DTYPE, Scalar)                                                    \
  TILERY_API void PREFIX##LETTER##gemm_batch_##SUFFIX(const char* op_a, const char* op_b, const Int* m, const Int* n, \
                                                      const Int* k, In alpha, void* const* a, const Int* lda,         \
                                                      void* const* b, const Int* ldb, In beta, void** c,              \
                                                      const Int* ldc, const Int* groups, const Int* sizes) {          \
    grouped(TILERY_SYMBOL(PREFIX, SUFFIX, "gemm_batch", DTYPE, false), kColumnMajor, op_a, op_b, m, n, k, alpha, a,   \
            lda, b, ldb, beta, c, ldc, *groups, sizes);                                                               \
  }                                                                                                                   \
  TILERY_API void PREFIX##cblas_##LETTER##gemm_batch##SUFFIX(                                                         \
      int layout, const int* op_a, const int* op_b, const Int* m, const Int* n, const Int* k, In alpha,               \
      void* const* a, const Int* lda, void* const* b, const Int* ldb, In beta, void** c, const Int* ldc, Int groups,  \
      const Int* sizes) {                                                                                             \
    grouped(TILERY_SYMBOL(PREFIX, SUFFIX, "gemm_batch", DTYPE, true), layout, op_a, op_b, m, n, k, alpha, a, lda, b,  \
            ldb, beta, c, ldc, groups, sizes);                                                                        \
  }                                                                                                                   \
  TILERY_API void PREFIX##LETTER##gemm_batch_strided_##SUFFIX(                                                        \
      const char* op_a, const char* op_b, const Int* m, const Int* n, const Int* k, In alpha, In a, const Int* lda,   \
      const Int* stride_a, In b, const Int* ldb, const Int* stride_b, In beta, void* c, const Int* ldc,               \
      const Int* stride_c, const Int* count) {                                                                        \
    strided(TILERY_SYMBOL(PREFIX, SUFFIX, "gemm_batch_strided", DTYPE, false), kColumnMajor,                          \
            {op_of(*op_a), op_of(*op_b), *m, *n, *k, alpha, a, *lda, b, *ldb, beta, c, *ldc},                         \
            {*count, false, *stride_a, *stride_b, *stride_c});                                                        \
  }                                                                                                                   \
  TILERY_API void PREFIX##cblas_##LETTER##gemm_batch_strided##SUFFIX(                                                 \
      int layout, int op_a, int op_b, Int m, Int n, Int k, Scalar alpha, In a, Int lda, Int stride_a, In b, Int ldb,  \
      Int stride_b, Scalar beta, void* c, Int ldc, Int stride_c, Int count) {                                         \
    strided(TILERY_SYMBOL(PREFIX, SUFFIX, "gemm_batch_strided", DTYPE, true), layout,                                 \
            {op_of(op_a), op_of(op_b), m, n, k, address_of(alpha), a, lda, b, ldb, address_of(beta), c, ldc},         \
            {count, false, stride_a, stride_b, stride_c});                                                            \
  }

#define TILERY_IN_EACH_DTYPE(DEFINE, PREFIX, SUFFIX, Int) \
  DEFINE(PREFIX, SUFFIX, Int, s, TILERY_F32, float)       \
  DEFINE(PREFIX, SUFFIX, Int, d, TILERY_F64, double)      \
  DEFINE(PREFIX, SUFFIX, Int, c, TILERY_C64, In)          \
  DEFINE(PREFIX, SUFFIX, Int, z, TILERY_C128, In)

#define TILERY_NAMING(PREFIX, SUFFIX, Int)                   \
  TILERY_IN_EACH_DTYPE(TILERY_ROUTINES, PREFIX, SUFFIX, Int) \
  TILERY_IN_EACH_DTYPE(TILERY_BATCHES, PREFIX, SUFFIX, Int)

extern "C" {
TILERY_NAMING(, , int32_t)
TILERY_NAMING(, 64_, int64_t)        // OpenBLAS, as in Julia and the wheels of NumPy 1
TILERY_NAMING(scipy_, , int32_t)     // the wheels of SciPy
TILERY_NAMING(scipy_, 64_, int64_t)  // and of NumPy 2
}
// NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming)

}  // namespace tilery::blas
