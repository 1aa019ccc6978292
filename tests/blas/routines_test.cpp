// What the reference's testers leave out: large sizes, batches, other symbols, what must not be read, and threads.
#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstdint>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace {

using Complex = std::complex<double>;
using Numbers = std::vector<Complex>;
using Wide = int64_t;

constexpr int kRowMajor = 101, kColumnMajor = 102, kAsItIs = 111, kTransposed = 112, kAdjoint = 113;

std::string last_error;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void cblas_zgemm(int, int, int, int, int, int, const void*, const void*, int, const void*, int, const void*, void*,
                 int);
void scipy_cblas_zgemm64_(int, int, int, Wide, Wide, Wide, const void*, const void*, Wide, const void*, Wide,
                          const void*, void*, Wide);
void cblas_zgemv(int, int, int, int, const void*, const void*, int, const void*, int, const void*, void*, int);
void cblas_dgemm(int, int, int, int, int, int, double, const double*, int, const double*, int, double, double*, int);
void cblas_dgemv(int, int, int, int, double, const double*, int, const double*, int, double, double*, int);
void sgemv_64_(const char*, const Wide*, const Wide*, const float*, const float*, const Wide*, const float*,
               const Wide*, const float*, float*, const Wide*);
void cblas_dgemm_batch_strided(int, int, int, int, int, int, double, const double*, int, int, const double*, int, int,
                               double, double*, int, int, int);
void dgemm_batch_(const char*, const char*, const int*, const int*, const int*, const double*, const double* const*,
                  const int*, const double* const*, const int*, const double*, double* const*, const int*, const int*,
                  const int*);

[[gnu::visibility("default")]] void xerbla_(const char* name, const int* place, size_t length) {
  last_error = std::string(name, length) + ' ' + std::to_string(*place);
}
}
// NOLINTEND(readability-identifier-naming)

namespace {

Numbers whole_numbers(int count, std::mt19937& random) {
  Numbers all(count);
  for (Complex& each : all) each = {static_cast<double>(random() % 5) - 2, static_cast<double>(random() % 5) - 2};
  return all;
}

// Of op(matrix), which lies in the layout with that leading dimension.
Complex element(const Numbers& matrix, int layout, int op, int leading, int row, int column) {
  const bool by_rows = (layout == kRowMajor) == (op == kAsItIs);
  const Complex value = matrix[by_rows ? row * leading + column : column * leading + row];
  return op == kAdjoint ? conj(value) : value;
}

TEST_CASE("gemm is right on each side of the small kernels' bound") {
  constexpr int kLeading = 141;
  std::mt19937 random(1);
  const Numbers a = whole_numbers(kLeading * kLeading, random), old = whole_numbers(kLeading * kLeading, random);
  const Complex alpha(0.5, -1), beta(0, 2);
  for (int round = 0; round < 24; ++round) {
    const auto side = [&] { return std::array{1, 7, 128, 129}[random() % 4]; };
    const int m = side(), n = side(), k = side(), layout = kRowMajor + round % 2;
    const int op_a = kAsItIs + round % 3, op_b = kAsItIs + round / 3 % 3;
    Numbers want = old, got = old, wide = old;
    for (int row = 0; row < m; ++row) {
      for (int column = 0; column < n; ++column) {
        Complex& out = want[layout == kRowMajor ? row * kLeading + column : column * kLeading + row];
        out *= beta;
        for (int step = 0; step < k; ++step)
          out +=
              alpha * element(a, layout, op_a, kLeading, row, step) * element(a, layout, op_b, kLeading, step, column);
      }
    }
    cblas_zgemm(layout, op_a, op_b, m, n, k, &alpha, a.data(), kLeading, a.data(), kLeading, &beta, got.data(),
                kLeading);
    scipy_cblas_zgemm64_(layout, op_a, op_b, m, n, k, &alpha, a.data(), kLeading, a.data(), kLeading, &beta,
                         wide.data(), kLeading);
    CHECK((got == want && wide == want));
  }
}

TEST_CASE("real products are right on each side of a panel's bound, in every layout") {
  constexpr int kLeading = 141, kRows = 133, kStep = 2;
  std::mt19937 random(3);
  const Numbers a = whole_numbers(kLeading * kLeading, random);
  std::vector<double> real(a.size());
  std::ranges::transform(a, real.begin(), [](Complex each) { return each.real(); });
  const auto at = [&](int op, int row, int column) {
    return element(a, kColumnMajor, op, kLeading, row, column).real();
  };
  for (const int k : {1, 32, 33})
    for (const int op_a : {kAsItIs, kTransposed})
      for (const int op_b : {kAsItIs, kTransposed})
        for (const int n : {1, 5, 32, 33, 131}) {
          std::vector<double> want = real, got = real;
          for (int row = 0; row < kRows; ++row)
            for (int column = 0; column < n; ++column)
              for (int step = 0; step < k; ++step)
                want[column * kLeading + row] += 2 * at(op_a, row, step) * at(op_b, step, column);
          cblas_dgemm(kColumnMajor, op_a, op_b, kRows, n, k, 2, real.data(), kLeading, real.data(), kLeading, 1,
                      got.data(), kLeading);
          CHECK(got == want);
          // B's first column as x, and the same sums in a y of either increment.
          const int increment = n == 1 ? 1 : kStep;
          std::vector<double> y(size_t{kRows} * kStep);
          cblas_dgemv(kColumnMajor, op_a, op_a == kAsItIs ? kRows : k, op_a == kAsItIs ? k : kRows, 2, real.data(),
                      kLeading, real.data(), op_b == kAsItIs ? 1 : kLeading, 0, y.data(), increment);
          for (size_t row = 0; row < kRows; ++row) CHECK_EQ(y[row * increment], want[row] - real[row]);
        }
}

TEST_CASE("a long gemv walks its vectors backward at negative increments") {
  constexpr int kLong = 20'000;
  std::mt19937 random(2);
  const Numbers a = whole_numbers(2 * kLong, random), x = whole_numbers(3 * kLong, random);
  const Complex one = 1, zero = 0;
  Numbers want(3), got(3);
  for (int row = 0; row < 2; ++row)
    for (int step = 0; step < kLong; ++step)
      want[2 - 2 * row] += element(a, kRowMajor, kAdjoint, 2, row, step) * x[3 * (kLong - 1 - size_t(step))];
  cblas_zgemv(kRowMajor, kAdjoint, kLong, 2, &one, a.data(), 2, x.data(), -3, &zero, got.data(), -2);
  CHECK(got == want);
}

TEST_CASE("a scalar of 0 keeps its operands from being read, and an empty gemv leaves y alone") {
  for (const int side : {2, 200}) {
    const std::vector<double> ones(size_t(side) * side, 1);
    std::vector<double> c(ones.size(), NAN);
    cblas_dgemm(kColumnMajor, kAsItIs, kAsItIs, side, side, side, 1, ones.data(), side, ones.data(), side, 0, c.data(),
                side);
    cblas_dgemm(kColumnMajor, kAsItIs, kAsItIs, side, side, side, 0, nullptr, side, nullptr, side, 3, c.data(), side);
    cblas_dgemm(kColumnMajor, kAsItIs, kAsItIs, side, side, 0, NAN, nullptr, side, nullptr, side, 2, c.data(), side);
    cblas_dgemm(kColumnMajor, kAsItIs, kAsItIs, side, side, side, 0, nullptr, side, nullptr, side, 1, nullptr, side);
    cblas_dgemv(kColumnMajor, kAsItIs, side, 0, 1, nullptr, side, nullptr, 1, 0, c.data(), 1);
    CHECK(c == std::vector<double>(ones.size(), 6.0 * side));
  }
}

TEST_CASE("a 64-bit symbol reads all of an integer") {
  const Wide one = 1, far = Wide{1} << 32;
  const float two = 2, zero = 0;
  float y = 0;
  sgemv_64_("t", &one, &one, &two, &two, &far, &two, &far, &zero, &y, &far);
  CHECK_EQ(y, 8);
}

TEST_CASE("a strided batch may share an input") {
  const std::vector<double> a = {1, 2, 0, 3, 4, 0}, b = {1, 10, 100, 1000};
  std::vector<double> c(5, 1);
  cblas_dgemm_batch_strided(kRowMajor, kAsItIs, kTransposed, 1, 2, 2, 1, a.data(), 2, 3, b.data(), 2, 0, -1, c.data(),
                            2, 3, 2);
  CHECK_EQ(c, std::vector<double>{20, 2099, 1, 42, 4299});
  cblas_dgemm_batch_strided(kRowMajor, kAsItIs, kTransposed, 1, 2, 2, 1, a.data(), 2, 3, b.data(), 1, 0, -1, c.data(),
                            2, 3, 2);
  CHECK_EQ(last_error, "DGEMM_BATCH_STRIDED 8");
}

TEST_CASE("each group of a batch has its own arguments, and a bad one stops all") {
  const std::array<double, 4> x = {1, 2, 3, 4};
  std::array<double, 4> c = {5, 5, 5, 5};
  const std::array<const double*, 4> a = {x.data(), &x[2], x.data(), nullptr};
  const std::array<double*, 4> outs = {c.data(), &c[1], &c[2], &c[3]};
  const std::array<int, 3> ones = {1, 1, 1}, k = {2, 4, 1}, sizes = {2, 1, 1};
  const std::array<double, 3> alpha = {1, -1, 0}, beta = {0, 1, 2};
  const int groups = 3;
  const auto call = [&](const char* op_b) {
    dgemm_batch_("TNN", op_b, ones.data(), ones.data(), k.data(), alpha.data(), a.data(), std::array{2, 1, 1}.data(),
                 a.data(), k.data(), beta.data(), outs.data(), ones.data(), &groups, sizes.data());
  };
  call("NN?");
  CHECK_EQ(last_error, "DGEMM_BATCH 2");
  call("NNN");
  CHECK(c == std::array<double, 4>{5, 25, -25, 10});
}

TEST_CASE("calls give the same bits from the program's threads, and after a fork") {
  std::mt19937 random(3);
  std::vector<double> a(size_t{200} * 200);
  for (double& each : a) each = std::normal_distribution<>()(random);
  const auto products = [&] {
    std::vector<double> all;
    for (const int side : {13, 100, 150, 200}) {
      all.resize(all.size() + size_t(side) * side);
      cblas_dgemm(kColumnMajor, kTransposed, kAsItIs, side, side, side, 0.3, a.data(), 200, a.data(), 200, 0,
                  &all[all.size() - size_t(side) * side], side);
    }
    return all;
  };
  std::array<std::vector<double>, 4> results;
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (std::vector<double>& result : results) threads.emplace_back([&] { result = products(); });
  }
  for (const std::vector<double>& result : results) CHECK(result == products());
  const pid_t child = fork();
  if (child == 0) _exit(products() == results[0] ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  CHECK_EQ(status, 0);
}

}  // namespace
