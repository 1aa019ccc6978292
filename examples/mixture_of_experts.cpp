// A mixture of experts: the router sends each expert another number of tokens, and one kernel serves them all.
#include <algorithm>
#include <cstdio>
#include <tilery/tilery.hpp>
#include <vector>

namespace {

constexpr int64_t kExperts = 6, kTokens = 200, kWidth = 96, kHidden = 160;

std::vector<float> numbers(int64_t count, int64_t seed) {
  std::vector<float> values(count);
  for (int64_t index = 0; index < count; ++index) values[index] = static_cast<float>((index * index + seed) % 7 - 3);
  return values;
}

// Expert 0 gets half the tokens, the next a quarter, and so on; the last gets none.
int64_t expert_of(int64_t token) { return std::min<int64_t>(__builtin_ctzll(token + 1), kExperts - 2); }

}  // namespace

int main() {
  const tilery::Tensor weight_tensor(tilery::f32, {kHidden, kWidth});
  const tilery::Kernel pack(tilery::pack(weight_tensor).trans_b());
  const tilery::Kernel expert(tilery::matmul({tilery::f32, {tilery::named(0), kWidth}}, weight_tensor)
                                  .trans_b()
                                  .packed_b()
                                  .act(tilery::relu)
                                  .sizes({{"rows", kTokens}}));
  std::printf("%s\n", expert.spec().c_str());

  const std::vector<float> tokens = numbers(kTokens * kWidth, 1);
  bool right = true;
  for (int64_t number = 0; number < kExperts; ++number) {
    const std::vector<float> weights = numbers(kHidden * kWidth, number);
    std::vector<char> packed(pack.result().bytes);
    pack(weights.data(), packed.data());

    std::vector<float> routed;
    for (int64_t token = 0; token < kTokens; ++token)
      if (expert_of(token) == number)
        routed.insert(routed.end(), &tokens[token * kWidth], &tokens[token * kWidth] + kWidth);
    const int64_t rows = static_cast<int64_t>(routed.size()) / kWidth;
    std::vector<float> hidden(rows * kHidden);
    expert(routed.data(), packed.data(), hidden.data(), &rows);

    for (int64_t index = 0; index < rows * kHidden; ++index) {
      float sum = 0;
      for (int64_t k = 0; k < kWidth; ++k)
        sum += routed[index / kHidden * kWidth + k] * weights[index % kHidden * kWidth + k];
      right = right && hidden[index] == std::max(sum, 0.0F);
    }
    std::printf("expert %d: %d rows\n", static_cast<int>(number), static_cast<int>(rows));
  }
  std::printf("%s\n", right ? "right" : "WRONG");
  return right ? 0 : 1;
}
