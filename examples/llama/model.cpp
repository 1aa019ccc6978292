#include "model.hpp"

#include <algorithm>
#include <cmath>
#include <random>

namespace llama {
namespace {

Floats times(const Matrix& matrix, const Floats& x) {
  Floats y(matrix.outputs);
  for (int64_t output = 0; output < matrix.outputs; ++output)
    for (int64_t input = 0; input < matrix.inputs; ++input) y[output] += matrix.at(output, input) * x[input];
  return y;
}

Floats normalized(const Floats& x) {
  Floats y(kWidth);
  normalize(x.data(), y.data());
  return y;
}

void add(Floats& x, const Floats& y) { std::transform(x.begin(), x.end(), y.begin(), x.begin(), std::plus()); }

Floats attend(const Floats& query, const std::vector<Floats>& keys, const std::vector<Floats>& values) {
  Floats result(kWidth);
  for (int64_t head = 0; head < kHeads; ++head) {
    const int64_t own = head * kHeadSize;
    const int64_t shared = head / (kHeads / kKeyHeads) * kHeadSize;
    Floats scores(keys.size());
    for (size_t past = 0; past < keys.size(); ++past)
      for (int64_t i = 0; i < kHeadSize; ++i)
        scores[past] += query[own + i] * keys[past][shared + i] / std::sqrt(float{kHeadSize});
    softmax(scores.data(), static_cast<int64_t>(scores.size()));
    for (size_t past = 0; past < keys.size(); ++past)
      for (int64_t i = 0; i < kHeadSize; ++i) result[own + i] += scores[past] * values[past][shared + i];
  }
  return result;
}

// All scales lie from 2^-7 up to 2^-6, with either sign.
constexpr uint16_t kScaleExponent = 8 << 10;
float scale_of(uint16_t bits) {
  return static_cast<float>(1024 + bits % 1024) * (bits >> 15 != 0 ? -0x1p-17F : 0x1p-17F);
}

}  // namespace

Matrix::Matrix(int64_t output_count, int64_t input_count, uint32_t seed)
    : outputs(output_count), inputs(input_count), blocks(outputs * inputs / Block::kWeights) {
  std::mt19937 random(seed);
  for (Block& block : blocks) {
    block.scale = kScaleExponent | (random() & 0x83ff);
    for (uint8_t& pair : block.codes) pair = static_cast<uint8_t>(random());
  }
}

float Matrix::at(int64_t output, int64_t input) const {
  const Block& block = blocks[(output * inputs + input) / Block::kWeights];
  const int code = block.codes[input % 16] >> (input % Block::kWeights < 16 ? 0 : 4) & 15;
  return static_cast<float>(code - 8) * scale_of(block.scale);
}

Model::Model() : embedding(kVocabulary, kWidth, 0) {
  for (uint32_t seed = 1; layers.size() < kLayers; seed += 7)
    layers.push_back({{kWidth, kWidth, seed},
                      {kKeyWidth, kWidth, seed + 1},
                      {kKeyWidth, kWidth, seed + 2},
                      {kWidth, kWidth, seed + 3},
                      {kHidden, kWidth, seed + 4},
                      {kHidden, kWidth, seed + 5},
                      {kWidth, kHidden, seed + 6}});
}

void normalize(const float* row, float* result) {
  float squares = 0;
  for (int64_t i = 0; i < kWidth; ++i) squares += row[i] * row[i];
  const float factor = 1 / std::sqrt(squares / kWidth + 1e-6F);
  for (int64_t i = 0; i < kWidth; ++i) result[i] = row[i] * factor;
}

void rotate(float* heads, int64_t count, int64_t position) {
  static const auto kTurns = [] {
    std::vector<std::array<float, 2>> turns;
    for (int64_t place = 0; place < kContext; ++place)
      for (int64_t pair = 0; pair < kHeadSize; pair += 2) {
        const double angle = static_cast<double>(place) * std::pow(10000.0, -static_cast<double>(pair) / kHeadSize);
        turns.push_back({static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))});
      }
    return turns;
  }();
  for (int64_t i = 0; i < count * kHeadSize; i += 2) {
    const auto [cosine, sine] = kTurns[(position * kHeadSize + i % kHeadSize) / 2];
    const float first = heads[i];
    heads[i] = first * cosine - heads[i + 1] * sine;
    heads[i + 1] = first * sine + heads[i + 1] * cosine;
  }
}

void softmax(float* scores, int64_t count) {
  const float largest = *std::max_element(scores, scores + count);
  float total = 0;
  for (int64_t i = 0; i < count; ++i) total += scores[i] = std::exp(scores[i] - largest);
  for (int64_t i = 0; i < count; ++i) scores[i] /= total;
}

Floats PlainDecoder::logits_after(int token) {
  Floats x(kWidth);
  for (int64_t i = 0; i < kWidth; ++i) x[i] = model_.embedding.at(token, i);
  for (int64_t index = 0; index < kLayers; ++index) {
    const Layer& layer = model_.layers[index];
    const auto position = static_cast<int64_t>(keys_[index].size());
    Floats input = normalized(x);
    Floats query = times(layer.query, input);
    rotate(query.data(), kHeads, position);
    rotate(keys_[index].emplace_back(times(layer.key, input)).data(), kKeyHeads, position);
    values_[index].push_back(times(layer.value, input));
    add(x, times(layer.output, attend(query, keys_[index], values_[index])));

    input = normalized(x);
    const Floats gate = times(layer.gate, input);
    Floats hidden = times(layer.up, input);
    for (int64_t i = 0; i < kHidden; ++i) hidden[i] *= gate[i] / (1 + std::exp(-gate[i]));
    add(x, times(layer.down, hidden));
  }
  return times(model_.embedding, normalized(x));
}

}  // namespace llama
