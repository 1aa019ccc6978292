// What needs no library's header: the timing loop, Tilery, any CBLAS, and memcpy.
#include <chrono>
#include <complex>
#include <cstring>
#include <string_view>
#include <vector>

#include "call.hpp"

namespace {

constexpr int kRowMajor = 101;

int cblas_transpose(int64_t transposed) { return transposed != 0 ? 112 : 111; }

// T is how the routine takes alpha and beta: a real number, or the address of a complex one.
template <class T>
Call* cblas(std::string_view routine, void* function, const Gemm& g, T zero, T one) {
  const int m = static_cast<int>(g.m);
  const int n = static_cast<int>(g.n);
  const int k = static_cast<int>(g.k);
  const int trans_a = cblas_transpose(g.trans_a);
  const int trans_b = cblas_transpose(g.trans_b);
  const T beta = g.beta == 0 ? zero : one;
  if (routine == "gemm") {
    using Function = void (*)(int, int, int, int, int, int, T, void*, int, void*, int, T, void*, int);
    return over_batch(g, [=, gemm = reinterpret_cast<Function>(function)](void* a, void* b, void* c) {
      gemm(kRowMajor, trans_a, trans_b, m, n, k, one, a, g.lda(), b, g.ldb(), beta, c, n);
    });
  }
  if (routine == "gemm_batch_strided") {
    if (g.batch == 1) return nullptr;
    using Function =
        void (*)(int, int, int, int, int, int, T, void*, int, int, void*, int, int, T, void*, int, int, int);
    return new Call([=, gemm = reinterpret_cast<Function>(function)] {
      gemm(kRowMajor, trans_a, trans_b, m, n, k, one, g.a, g.lda(), m * k, g.b, g.ldb(), k * n, beta, g.c, n, m * n,
           static_cast<int>(g.batch));
    });
  }
  const auto gemv = reinterpret_cast<void (*)(int, int, int, int, T, void*, int, void*, int, T, void*, int)>(function);
  if (m == 1) {
    return over_batch(g, [=](void* a, void* b, void* c) {
      gemv(kRowMajor, cblas_transpose(1 - g.trans_b), g.trans_b != 0 ? n : k, g.ldb(), one, b, g.ldb(), a, 1, beta, c,
           1);
    });
  }
  if (n != 1) return nullptr;
  return over_batch(g, [=](void* a, void* b, void* c) {
    gemv(kRowMajor, trans_a, g.trans_a != 0 ? k : m, g.lda(), one, a, g.lda(), b, 1, beta, c, 1);
  });
}

template <class Part>
Call* complex_cblas(std::string_view routine, void* function, const Gemm& g) {
  static constexpr std::complex<Part> kZero = 0, kOne = 1;
  return cblas<const void*>(routine, function, g, &kZero, &kOne);
}

}  // namespace

extern "C" {

double seconds_per_call(const Call* call, int64_t calls) {
  const auto start = std::chrono::steady_clock::now();
  for (int64_t i = 0; i < calls; ++i) (*call)();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / static_cast<double>(calls);
}

void destroy(const Call* call) { delete call; }

// A kernel's function (args, workspace), or tilery_run (kernel, args).
Call* make_call(void (*function)(void*, void*), void* first, void* second) {
  return new Call([=] { function(first, second); });
}

// `routine` is gemm, gemv or gemm_batch_strided.
Call* make_cblas(const char* routine, void* function, const Gemm* g, int64_t is_complex) {
  if (is_complex != 0)
    return (g->element_bytes == 8 ? complex_cblas<float> : complex_cblas<double>)(routine, function, *g);
  return g->element_bytes == 4 ? cblas(routine, function, *g, 0.0F, 1.0F) : cblas(routine, function, *g, 0.0, 1.0);
}

// Concat as most runtimes write it: one memcpy for each row of each input. The output is last in `data`.
Call* make_row_copies(int64_t rows, int64_t inputs, const int64_t* bytes, char** data) {
  std::vector<int64_t> widths(bytes, bytes + inputs);
  for (int64_t& width : widths) width /= rows;
  return new Call([=] {
    char* to = data[inputs];
    for (int64_t row = 0; row < rows; ++row)
      for (int64_t i = 0; i < inputs; to += widths[i++]) std::memcpy(to, data[i] + row * widths[i], widths[i]);
  });
}

}  // extern "C"
