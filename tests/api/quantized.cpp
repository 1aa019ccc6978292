// Quantized products beside plain loops, with the values that random data misses.
#include <doctest/doctest.h>

#include <cmath>
#include <cstdint>
#include <random>
#include <string>
#include <tilery/tilery.hpp>
#include <vector>

namespace tilery {
namespace {

using doctest::Contains;

TEST_CASE("integer sums are exact modulo 2^32, even of the extreme codes") {
  constexpr int64_t kDepth = 140'001;
  const std::vector<uint8_t> a(2 * kDepth, 255);
  for (const int code : {-128, 127}) {
    const std::vector<int8_t> b(kDepth * 3, static_cast<int8_t>(code));
    std::vector<uint32_t> c(6);
    Kernel(matmul({u8, {2, kDepth}}, {i8, {kDepth, 3}}).zero_b(-3))(a.data(), b.data(), c.data());
    CHECK_EQ(c, std::vector<uint32_t>(6, static_cast<uint32_t>(kDepth * 255 * (code + 3))));
  }
}

TEST_CASE("an 8-bit output is rounded to even and clamped, and NaN gives 0") {
  const std::vector<float> a = {0.5, 1.5, -2.5, 127.5, 300, -1e30F, INFINITY, NAN};
  const int8_t one = 1;
  std::vector<int8_t> signed_codes(8);
  std::vector<uint8_t> unsigned_codes(8);
  Kernel("matmul f32[8,1] i8[1,1] out=i8")(a.data(), &one, signed_codes.data());
  Kernel("matmul f32[8,1] i8[1,1] out=u8")(a.data(), &one, unsigned_codes.data());
  CHECK_EQ(signed_codes, std::vector<int8_t>{0, 2, -2, 127, 127, -128, 127, 0});
  CHECK_EQ(unsigned_codes, std::vector<uint8_t>{0, 2, 0, 128, 255, 0, 255, 0});
}

TEST_CASE("precision=i8 keeps its bound in each group, and a NaN or an infinity spoils only its own row") {
  constexpr int64_t kRows = 9, kDepth = 80, kColumns = 18, kGroup = 32, kGroups = 3;
  std::mt19937 random(1);
  std::vector<float> a(kRows * kDepth);
  std::vector<uint8_t> pairs(kColumns * kDepth / 2);
  std::vector<float> scales(kColumns * kGroups);
  for (uint8_t& pair : pairs) pair = static_cast<uint8_t>(random());
  for (float& scale : scales) scale = std::normal_distribution<float>()(random);
  // Row 0 is zeros. The groups of the others differ by a factor of 2^20.
  for (int64_t i = kDepth; i < kRows * kDepth; ++i)
    a[i] = std::ldexp(std::normal_distribution<float>()(random), static_cast<int>(-20 * (i % kDepth / kGroup)));
  a[2 * kDepth + 79] = NAN;
  a[5 * kDepth] = -INFINITY;

  const std::string weights = "u4[18,80] trans_b group=32 scale_b=f32[18,3] zero_b=8 precision=i8";
  const Kernel pack("pack " + weights);
  std::vector<char> packed(pack.result().bytes);
  pack(pairs.data(), scales.data(), packed.data());
  std::vector<float> c(kRows * kColumns);
  Kernel("matmul f32[m,80] " + weights + " packed_b")(a.data(), packed.data(), c.data(), &kRows);

  for (int64_t row = 0; row < kRows; ++row) {
    for (int64_t column = 0; column < kColumns; ++column) {
      double want = 0;
      double bound = 0;
      for (int64_t k = 0; k < kDepth; ++k) {
        const double weight =
            ((pairs[(column * kDepth + k) / 2] >> k % 2 * 4 & 15) - 8.0) * scales[column * kGroups + k / kGroup];
        float largest = 0;
        for (int64_t other = k / kGroup * kGroup; other < kDepth && other / kGroup == k / kGroup; ++other)
          largest = std::fmax(largest, std::abs(a[row * kDepth + other]));
        want += a[row * kDepth + k] * weight;
        bound += largest / 250 * std::abs(weight);
      }
      const float got = c[row * kColumns + column];
      CHECK((row == 2 || row == 5 ? !std::isfinite(got) : std::abs(got - want) <= bound));
    }
  }
}

TEST_CASE("packed weights exceed what they replace by a quarter at most, and serve only their own spec") {
  for (const auto& [spec, bytes] : std::initializer_list<std::pair<const char*, double>>{
           {"pack u4[513,513] group=16 scale_b=f32[33,1] zero_b=u4[33,513]", 513 * 513 / 2.0 + 33 * 4 + 33 * 513 / 2.0},
           {"pack i8[513,513] scale_b=f32[]", 513 * 513 + 4},
           {"pack bf16[513,513] precision=bf16", 513 * 513 * 2}})
    CHECK_LE(static_cast<double>(infer(spec).bytes), 1.25 * bytes);
  const std::vector<int8_t> b(8);
  std::vector<char> packed(infer("pack i8[4,2] zero_b=1").bytes);
  Kernel("pack i8[4,2] zero_b=1")(b.data(), packed.data());
  std::vector<int32_t> c(2);
  CHECK_THROWS_WITH(Kernel("matmul i8[4] i8[4,2] packed_b zero_b=2")(b.data(), packed.data(), c.data()),
                    Contains("pack i8[4,2] zero_b=2"));
}

TEST_CASE("a wrong quantized spec is refused with its cause") {
  for (const auto& [spec, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {"matmul i8[2,3] f32[3,4]", "integers need a B of"},
           {"matmul f64[2,3] i8[3,4]", "but it is f64"},
           {"matmul f32[2,3] i8[3,4] zero_a=1", "zero_a needs an integer A"},
           {"matmul f32[2,32] f32[32,4] group=16", "group needs an integer B"},
           {"matmul f32[2,32] i8[32,4] group=0", "group is 0"},
           {"matmul f32[2,k] i8[k,4] group=16", "K has no name"},
           {"matmul f32[2,32] i8[32,4] scale_b=f32[2,4]", "scale_b has shape [2,4]"},
           {"matmul f32[2,32] i8[32,4] scale_b=f64[]", "a scale is f32, f16 or bf16"},
           {"matmul f32[2,32] i4[32,4] zero_b=8", "between -8 and 7"},
           {"matmul u8[2,32] i8[32,4] zero_b=f32[]", "must be i8"},
           {"matmul u8[2,32] i8[32,4] beta=2", "beta is 0 or 1"},
           {"matmul u8[2,32] i8[32,4] alpha=2", "take no alpha"},
           {"matmul u8[2,32] i8[32,4] out=f32", "out is i32 and not f32"},
           {"matmul u8[2,32] i8[32,4] precision=bf16", "these are in i32"},
           {"matmul u8[2,32] i8[32,4] scale_b=f32[] precision=i8", "a float A"},
           {"matmul f32[2,32] i8[32,4] out=u8 beta=1", "takes no beta"},
           {"matmul f32[m,32] i8[32,4] packed_b scale_b=f32[4]:[s]", "no named sizes"},
           {"einsum ij,jk f32[2,3] i8[3,4]", "input 1 is i8"},
           {"concat u4[2] u4[2]", "u4 is only for"}})
    CHECK_THROWS_WITH(infer(spec), Contains(cause));
  CHECK_THROWS_WITH(infer(matmul({f32, {2}}, {f32, {2}}).precision(f16)), Contains("precision is f16"));
}

}  // namespace
}  // namespace tilery
