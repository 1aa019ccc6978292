// A batch of column-major products through arrays of addresses, as in BLAS's gemm_batch, and its gradient.
#include <cstdio>
#include <tilery/tilery.hpp>
#include <vector>

namespace {

constexpr int kM = 5, kN = 7, kK = 3;
constexpr int64_t kItems = 10;

// Matrices that lie anywhere.
struct Batch {
  Batch(int rows, int columns, int seed) : matrices(kItems) {
    for (std::vector<double>& matrix : matrices) {
      for (int index = 0; index < rows * columns; ++index) matrix.push_back((seed += 3) % 7 - 3);
      addresses.push_back(matrix.data());
    }
  }
  std::vector<std::vector<double>> matrices;
  std::vector<double*> addresses;
};

}  // namespace

int main() {
  const tilery::Tensor a_item(tilery::f64, {kM, kK}, tilery::column_major);
  const tilery::Tensor b_item(tilery::f64, {kK, kN}, tilery::column_major);
  const tilery::Tensor c_item(tilery::f64, {kM, kN}, tilery::column_major);
  // The count comes with each call, and each item has its own alpha.
  const tilery::Kernel forward(tilery::batched_gemm(a_item, b_item, tilery::batch_arg).alpha(tilery::each).out(c_item));
  const tilery::Kernel backward(
      tilery::batched_gemm_grad(a_item, b_item, c_item, tilery::batch_arg).alpha(tilery::each));

  const Batch a(kM, kK, 1), b(kK, kN, 2), dc(kM, kN, 3);
  Batch c(kM, kN, 0), da(kM, kK, 0), db(kK, kN, 0);
  const std::vector<double> alpha = {1, 2, 3, 4, 0, -1, -2, 0.5, 0.25, 8};
  forward(a.addresses.data(), b.addresses.data(), &kItems, alpha.data(), c.addresses.data());
  backward(a.addresses.data(), b.addresses.data(), dc.addresses.data(), &kItems, alpha.data(), da.addresses.data(),
           db.addresses.data());

  bool right = true;
  for (int item = 0; item < kItems; ++item) {
    std::vector<double> want_c(kM * kN), want_da(kM * kK), want_db(kK * kN);
    for (int m = 0; m < kM; ++m)
      for (int n = 0; n < kN; ++n)
        for (int k = 0; k < kK; ++k) {
          const int in_a = m + k * kM, in_b = k + n * kK, in_c = m + n * kM;
          want_c[in_c] += alpha[item] * a.matrices[item][in_a] * b.matrices[item][in_b];
          want_da[in_a] += alpha[item] * dc.matrices[item][in_c] * b.matrices[item][in_b];
          want_db[in_b] += alpha[item] * a.matrices[item][in_a] * dc.matrices[item][in_c];
        }
    right = right && c.matrices[item] == want_c && da.matrices[item] == want_da && db.matrices[item] == want_db;
  }
  std::printf("%s\n%s\n%s\n", forward.spec().c_str(), backward.spec().c_str(), right ? "right" : "WRONG");
  return right ? 0 : 1;
}
