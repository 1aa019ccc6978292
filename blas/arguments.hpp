// Checks a call's arguments as the reference BLAS does, and turns a row-major call into a column-major one.
#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "blas/neighbours.hpp"

namespace tilery::blas {

constexpr int kRowMajor = 101;
constexpr int kColumnMajor = 102;

// From Fortran's letter and from CBLAS's number. Conjugating alone is an extension of OpenBLAS.
constexpr Op op_of(char letter) {
  switch (letter | ('a' - 'A')) {
    case 'n':
      return Op::none;
    case 't':
      return Op::transpose;
    case 'c':
      return Op::conjugate_transpose;
    case 'r':
      return Op::conjugate;
    default:
      return Op::invalid;
  }
}
constexpr Op op_of(int number) {
  constexpr int kNoTranspose = 111;
  return number >= kNoTranspose && number < kNoTranspose + kOpCount ? op_of("ntcr"[number - kNoTranspose])
                                                                    : Op::invalid;
}

// Notes the first bad argument. Its places are those in the Fortran routine, which has no layout.
class Checks {
 public:
  Checks(const Symbol& symbol, int layout) : symbol_(symbol), is_row_major_(layout == kRowMajor) {
    require(layout == kRowMajor || layout == kColumnMajor, 0);
  }

  // A row-major call has the argument in the place of its `partner`.
  void require(bool holds, int place, int partner = 0) {
    if (holds || bad_) return;
    bad_ = {(is_row_major_ && partner != 0 ? partner : place) + (symbol_.is_cblas ? 1 : 0), place};
  }

  // A strided batch has one more argument after each leading dimension.
  Gemm column_major(Gemm gemm, bool has_strides = false) {
    require(gemm.op_a != Op::invalid, 1);
    require(gemm.op_b != Op::invalid, 2);
    if (is_row_major_)
      gemm = {gemm.op_b, gemm.op_a, gemm.n,   gemm.m,    gemm.k, gemm.alpha, gemm.b,
              gemm.ldb,  gemm.a,    gemm.lda, gemm.beta, gemm.c, gemm.ldc};
    const int ldb = has_strides ? 11 : 10;
    require(gemm.m >= 0, 3, 4);
    require(gemm.n >= 0, 4, 3);
    require(gemm.k >= 0, 5);
    require(holds_column(gemm.lda, transposes(gemm.op_a) ? gemm.k : gemm.m), 8, ldb);
    require(holds_column(gemm.ldb, transposes(gemm.op_b) ? gemm.n : gemm.k), ldb, 8);
    require(holds_column(gemm.ldc, gemm.m), has_strides ? 15 : 13);
    return gemm;
  }

  Gemv column_major(Gemv gemv) {
    require(gemv.op != Op::invalid, 1);
    if (is_row_major_) {
      std::swap(gemv.m, gemv.n);
      gemv.op = static_cast<Op>(static_cast<int>(gemv.op) ^ static_cast<int>(Op::transpose));
    }
    require(gemv.m >= 0, 2, 3);
    require(gemv.n >= 0, 3, 2);
    require(holds_column(gemv.lda, gemv.m), 6);
    require(gemv.incx != 0, 8);
    require(gemv.incy != 0, 11);
    return gemv;
  }

  // Of a strided batch.
  Batch column_major(Batch batch) {
    require(batch.stride_a >= 0, 9);
    require(batch.stride_b >= 0, 12);
    require(batch.stride_c >= 0, 16);
    require(batch.count >= 0, 17);
    if (is_row_major_) std::swap(batch.stride_a, batch.stride_b);
    return batch;
  }

  // Reports the bad argument, if there is one.
  bool pass() const {
    if (bad_) report_bad_argument(symbol_, *bad_);
    return !bad_;
  }

 private:
  static bool holds_column(int64_t leading, int64_t rows) { return leading >= std::max<int64_t>(rows, 1); }

  const Symbol& symbol_;
  bool is_row_major_;
  std::optional<Position> bad_;
};

}  // namespace tilery::blas
