// Complex products and an einsum's path through the typed calls, beside plain loops.
#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <complex>
#include <cstring>
#include <random>
#include <tilery/tilery.hpp>
#include <vector>

namespace tilery {
namespace {

using doctest::Contains;
using Complex = std::complex<double>;
using Numbers = std::vector<Complex>;

TEST_CASE("a typed complex problem is its spec, and computes what plain code does") {
  const Numbers a = {{1, 2}, {3, -1}, {0, 4}, {2, 2}};
  const std::vector<double> b = {2, -3};
  Numbers c = {{1, 1}, {-2, 5}};
  const Complex alpha(0.5, -2), beta(0, 1);
  const Numbers want = {alpha * (conj(a[0]) * b[0] + conj(a[1]) * b[1]) + beta * c[0],
                        alpha * (conj(a[2]) * b[0] + conj(a[3]) * b[1]) + beta * c[1]};
  const Kernel kernel(matmul(Tensor(c128, {2, 2}).conj(), {f64, {2}}).alpha(alpha).beta(beta));
  CHECK_EQ(std::string(kernel.spec()), "matmul c128[2,2].conj() f64[2] alpha=0.5-2j beta=1j");
  kernel(a.data(), b.data(), c.data());
  CHECK_EQ(c, want);
}

TEST_CASE("a scalar shuts out NaN only where both of its parts are 0") {
  const Kernel kernel("matmul c128[1,1] c128[1,1] alpha=arg beta=arg");
  const Complex nan(NAN, NAN), two(2, 0), zero(-0.0, 0), unit(0, 1);
  Complex out = nan;
  kernel(&two, &two, &unit, &zero, &out);
  CHECK_EQ(out, Complex(0, 4));
  kernel(&nan, &two, &zero, &unit, &out);
  CHECK_EQ(out, Complex(-4, 0));
  kernel(&nan, &two, &unit, &zero, &out);
  CHECK(std::isnan(out.real() + out.imag()));
}

TEST_CASE("one call gives the same bits for a complex problem, before and after it is hot") {
  constexpr int64_t kSide = 11;
  std::mt19937 random(1);
  Numbers a(kSide * kSide);
  for (Complex& each : a) each = {std::normal_distribution<>()(random), std::normal_distribution<>()(random)};
  const Tensor square(c128, {kSide, kSide});
  // The diagonal's imaginary parts cancel, so their signs show the order of the last addition.
  const Problem problem = matmul(square.conj(), square).trans_a().alpha(Complex(0, 2));
  Numbers first(a.size()), later(a.size());
  const auto run_into = [&](Numbers& out) {
    const std::array<void*, 3> args = {a.data(), a.data(), out.data()};
    return tilery_run_problem(&problem.get(), nullptr, args.data(), nullptr);
  };
  REQUIRE_EQ(run_into(first), TILERY_OK);
  Complex corner = 0;
  for (int64_t k = 0; k < kSide; ++k) corner += Complex(0, 2) * conj(a[k * kSide]) * a[k * kSide + 1];
  CHECK_LT(std::abs(first[1] - corner), 1e-12);
  for (int call = 0; call < 5000; ++call) run_into(later);
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the bits are what is compared
  CHECK_EQ(std::memcmp(first.data(), later.data(), first.size() * sizeof(Complex)), 0);
}

TEST_CASE("a path can be read, and given") {
  Problem chain = einsum("ij,jk,k", {{f32, {9, 9}}, {f32, {9, 9}}, {f32, {9}}});
  const auto path_of = [&] {
    Ints path(TILERY_MAX_PATH);
    int count = 0;
    REQUIRE_EQ(tilery_infer_path(&chain.get(), path.data(), &count), TILERY_OK);
    path.resize(count);
    return path;
  };
  CHECK_EQ(path_of(), Ints{1, 2, TILERY_END_OF_STEP, 0, 1, TILERY_END_OF_STEP});
  CHECK_EQ(std::string(Kernel(chain.path({{1, 0}, {0, 1}})).spec()),
           "einsum ij,jk,k->i f32[9,9] f32[9,9] f32[9] path=[0,1],[0,1]");
  CHECK_EQ(path_of(), Ints{0, 1, TILERY_END_OF_STEP, 0, 1, TILERY_END_OF_STEP});
  CHECK_THROWS_WITH(infer(chain.path({{0, 3}})), Contains("among the 3"));
  CHECK_THROWS_WITH(infer(copy({f32, {2}}).path({{0}})), Contains("path does not apply"));
}

}  // namespace
}  // namespace tilery
