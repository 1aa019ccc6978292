#include "model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace encoder {
namespace {

double dot(const float* a, const float* b, int64_t count) { return std::inner_product(a, a + count, b, 0.0); }

// Adds to `y`.
void add_linear(const Linear& linear, const Floats& x, Floats& y) {
  const auto rows = static_cast<int64_t>(x.size()) / linear.inputs;
  y.resize(rows * linear.outputs);
  for (int64_t row = 0; row < rows; ++row)
    for (int64_t column = 0; column < linear.outputs; ++column)
      y[row * linear.outputs + column] += static_cast<float>(
          linear.bias[column] + dot(&x[row * linear.inputs], &linear.weights[column * linear.inputs], linear.inputs));
}

}  // namespace

Floats seeded(int64_t count, float bound, uint32_t seed) {
  Floats values(count);
  for (float& value : values) {
    seed = seed * 1664525 + 1013904223;
    value = bound * (static_cast<float>(seed >> 8) / (1 << 23) - 1);
  }
  return values;
}

Linear::Linear(int64_t input_count, int64_t output_count, uint32_t seed)
    : inputs(input_count),
      outputs(output_count),
      weights(seeded(inputs * outputs, std::sqrt(3 / static_cast<float>(inputs)), seed)),
      bias(seeded(outputs, 0.1F, seed + 1)) {}

Norm::Norm(uint32_t seed) : scale(seeded(kHidden, 0.2F, seed)), shift(seeded(kHidden, 0.1F, seed + 1)) {
  for (float& value : scale) value += 1;
}

void softmax_rows(Floats& values, int64_t width) {
  for (auto row = values.begin(); row != values.end(); row += width) {
    const float largest = *std::max_element(row, row + width);
    std::for_each(row, row + width, [&](float& value) { value = std::exp(value - largest); });
    const float share = 1 / std::reduce(row, row + width);
    std::for_each(row, row + width, [&](float& value) { value *= share; });
  }
}

void normalize_rows(Floats& values, const Norm& norm) {
  for (auto row = values.begin(); row != values.end(); row += kHidden) {
    const float mean = std::reduce(row, row + kHidden) / kHidden;
    std::for_each(row, row + kHidden, [&](float& value) { value -= mean; });
    const float gain = 1 / std::sqrt(std::transform_reduce(row, row + kHidden, row, 0.0F) / kHidden + 1e-12F);
    for (int64_t index = 0; index < kHidden; ++index)
      row[index] = row[index] * gain * norm.scale[index] + norm.shift[index];
  }
}

void run_plainly(const Model& model, Floats& x) {
  const auto tokens = static_cast<int64_t>(x.size()) / kHidden;
  Floats qkv, scores(tokens), mixed(x.size()), inner;
  add_linear(model.query_key_value, x, qkv);
  for (int64_t token = 0; token < tokens; ++token)
    for (int64_t head = 0; head < kHidden; head += kHeadWidth) {
      const auto part = [&](int64_t of, int64_t which) { return &qkv[(3 * of + which) * kHidden + head]; };
      for (int64_t other = 0; other < tokens; ++other)
        scores[other] = kScoreScale * static_cast<float>(dot(part(token, 0), part(other, 1), kHeadWidth));
      softmax_rows(scores, tokens);
      for (int64_t other = 0; other < tokens; ++other)
        for (int64_t index = 0; index < kHeadWidth; ++index)
          mixed[token * kHidden + head + index] += scores[other] * part(other, 2)[index];
    }
  add_linear(model.projection, mixed, x);
  normalize_rows(x, model.attention_norm);
  add_linear(model.expansion, x, inner);
  for (float& value : inner) value *= (1 + std::erf(value / std::sqrt(2.0F))) / 2;
  add_linear(model.contraction, inner, x);
  normalize_rows(x, model.output_norm);
}

float largest_difference(const Floats& a, const Floats& b) {
  float largest = 0;
  for (size_t index = 0; index < a.size() && !std::isnan(largest); ++index)
    if (const float difference = std::abs(a[index] - b[index]); !(difference <= largest)) largest = difference;
  return largest;
}

}  // namespace encoder
