// Each library that the benchmark times is wrapped as closures, so that all share one timing loop.
// A maker returns null where its library does not offer the problem. native.py is the caller.
#pragma once

#include <cstdint>
#include <functional>

using Call = std::function<void()>;

// Row-major C = op(A) op(B) + beta C, `batch` times over dense operands. Elements of 2 bytes are bf16, and
// those of 1 are u8 in A and i8 in B, for a C of i32. Only oneDNN gets those.
struct Gemm {
  int64_t element_bytes, m, n, k, batch, trans_a, trans_b, beta;
  char *a, *b, *c;

  int lda() const { return static_cast<int>(trans_a != 0 ? m : k); }
  int ldb() const { return static_cast<int>(trans_b != 0 ? k : n); }
};

template <class Multiply>
Call* over_batch(const Gemm& g, Multiply multiply) {
  if (g.batch == 1) return new Call([=] { multiply(g.a, g.b, g.c); });
  return new Call([=] {
    for (int64_t i = 0; i < g.batch * g.element_bytes; i += g.element_bytes)
      multiply(g.a + i * g.m * g.k, g.b + i * g.k * g.n, g.c + i * g.m * g.n);
  });
}
