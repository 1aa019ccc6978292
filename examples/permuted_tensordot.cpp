// out[e,a,d] = sum over b and c of x[a,b,c] * y[c,d,b,e], with no transposed copy of any of the three.
#include <cstdio>
#include <tilery/tilery.hpp>
#include <vector>

int main() {
  constexpr int kA = 9, kB = 4, kC = 6, kD = 10, kE = 5;
  const tilery::Problem problem =
      tilery::tensordot({tilery::f32, {kA, kB, kC}}, {tilery::f32, {kC, kD, kB, kE}}, {1, 2}, {2, 0}).perm({2, 0, 1});
  const tilery::Result result = tilery::infer(problem);  // compiles nothing

  std::vector<float> x(kA * kB * kC), y(kC * kD * kB * kE), out(result.bytes / sizeof(float));
  int seed = 0;
  for (float& value : x) value = static_cast<float>((seed += 3) % 7 - 3);
  for (float& value : y) value = static_cast<float>((seed += 4) % 11 - 5);
  const tilery::Kernel kernel(problem);
  kernel(x.data(), y.data(), out.data());

  std::vector<float> want(kE * kA * kD);
  for (int a = 0; a < kA; ++a)
    for (int b = 0; b < kB; ++b)
      for (int c = 0; c < kC; ++c)
        for (int d = 0; d < kD; ++d)
          for (int e = 0; e < kE; ++e)
            want[(e * kA + a) * kD + d] += x[(a * kB + b) * kC + c] * y[((c * kD + d) * kB + b) * kE + e];
  const bool right = result.shape == tilery::Ints{kE, kA, kD} && out == want;
  std::printf("%s\n%s\n", kernel.spec().c_str(), right ? "right" : "WRONG");
  return right ? 0 : 1;
}
