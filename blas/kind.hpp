// The kernels with named sizes that all but large products run on.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <string>

#include "blas/product.hpp"

namespace tilery::blas {

// A longer product repays the compile of a kernel of its own.
constexpr double kMostNamedTerms = 1 << 24;
// The bounds of the names. A kernel for small gemms alone spends all its code on their ragged ends.
constexpr int64_t kLargestSmallSide = 128;
constexpr int64_t kLargestNamedSide = 1 << 14;
// A blocked factorization's products have a panel this thin as their K or their N. That calls for other tiles and
// packings than a cube does.
constexpr int64_t kWidestPanel = 32;

inline bool runs_on_named_kernel(const Product& product) {
  return std::max({product.m, product.n, product.k}) <= kLargestNamedSide && product.terms() < kMostNamedTerms;
}

// What tells those kernels apart, as a set of bits.
class Kind {
 public:
  static constexpr unsigned kCount = 1 << 11;

  explicit constexpr Kind(unsigned bits) : bits_(bits) {}
  explicit Kind(const Product& product) {
    const auto bit = [](bool holds, unsigned value) { return holds ? value : 0; };
    bits_ = bit(is_complex(product.dtype), kComplex) |
            bit(product.dtype == TILERY_F64 || product.dtype == TILERY_C128, kWide) | bit(product.is_gemv, kGemv) |
            bounds_of(product) | bit(product.a.down != 1, kStridedA) | bit(product.b.down != 1, kStridedB) |
            bit(product.c.down != 1, kStridedC) | bit(product.a.is_conjugated, kConjugateA) |
            bit(product.b.is_conjugated, kConjugateB);
  }

  constexpr unsigned index() const { return bits_; }

  // All real kinds that a call can have.
  constexpr bool is_prebuilt() const {
    return !has(kComplex | kConjugateA | kConjugateB) && !has(has(kGemv) ? kSmall | kShortN : kStridedC) &&
           std::popcount(bits_ & (kSmall | kShortK | kShortN)) <= 1;
  }

  std::string spec() const {
    const std::string type = name_of(has(kComplex) ? has(kWide) ? TILERY_C128 : TILERY_C64
                                     : has(kWide)  ? TILERY_F64
                                                   : TILERY_F32);
    const auto matrix = [&](const char* shape, const std::string& stride, unsigned strided, unsigned conjugate) {
      return type + shape + (has(strided) ? ":[" + stride + ",1]" : ":[1," + stride + ']') +
             (has(conjugate) ? ".conj()" : "");
    };
    const auto bound = [&](const char* name, unsigned is_short) {
      const int64_t most = has(is_short) ? kWidestPanel : has(kSmall) ? kLargestSmallSide : kLargestNamedSide;
      return std::string(" ") + name + "<=" + std::to_string(most);
    };
    const std::string a = "matmul " + matrix("[m,k]", "lda", kStridedA, kConjugateA) + ' ';
    const std::string options = " alpha=arg beta=arg" + bound("m", 0) + bound("k", kShortK);
    if (has(kGemv))
      return a + type + (has(kStridedB) ? "[k]:[incx]" : "[k]") + options + " out=" + type +
             (has(kStridedC) ? "[m]:[incy]" : "[m]");
    return a + matrix("[k,n]", "ldb", kStridedB, kConjugateB) + options + bound("n", kShortN) +
           " out=" + matrix("[m,n]", "ldc", kStridedC, 0);
  }

  // In the order in which the spec first has their names.
  std::array<int64_t, 6> sizes(const Product& product) const {
    const auto& [dtype, m, n, k, alpha, beta, a, b, c, is_gemv] = product;
    const int64_t lda = has(kStridedA) ? a.down : a.across;
    if (is_gemv) return {m, k, lda, has(kStridedB) ? b.down : c.down, c.down};
    return {m, k, lda, n, has(kStridedB) ? b.down : b.across, c.across};
  }

 private:
  // A strided operand has the name for its first stride, and not the 1.
  static constexpr unsigned kWide = 1, kGemv = 2, kSmall = 4, kStridedA = 8, kStridedB = 16, kStridedC = 32;
  static constexpr unsigned kComplex = 64, kConjugateA = 128, kConjugateB = 256, kShortK = 512, kShortN = 1024;

  static unsigned bounds_of(const Product& product) {
    if (!product.is_gemv && std::max({product.m, product.n, product.k}) <= kLargestSmallSide) return kSmall;
    if (product.k <= kWidestPanel) return kShortK;
    return !product.is_gemv && product.n <= kWidestPanel ? kShortN : 0;
  }

  constexpr bool has(unsigned any) const { return (bits_ & any) != 0; }

  unsigned bits_;
};

}  // namespace tilery::blas
