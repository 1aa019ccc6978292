// A small Llama-style model with seeded weights, and a plain decoder for it.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace llama {

constexpr int64_t kLayers = 4, kHeads = 4, kKeyHeads = 2, kHeadSize = 64, kHidden = 768, kVocabulary = 2000;
constexpr int64_t kWidth = kHeads * kHeadSize, kKeyWidth = kKeyHeads * kHeadSize, kContext = 128;

// GGUF's Q4_0: 32 weights, each (code - 8) * scale. Byte i has the codes i and i + 16.
struct Block {
  static constexpr int64_t kWeights = 32;
  uint16_t scale;  // f16
  std::array<uint8_t, kWeights / 2> codes;
};

struct Matrix {
  Matrix(int64_t output_count, int64_t input_count, uint32_t seed);
  float at(int64_t output, int64_t input) const;

  int64_t outputs;
  int64_t inputs;
  std::vector<Block> blocks;
};

struct Layer {
  Matrix query, key, value, output, gate, up, down;
};

struct Model {
  Model();

  Matrix embedding;  // it also gives the logits
  std::vector<Layer> layers;
};

using Floats = std::vector<float>;

// The steps between the products, which both decoders share.
void normalize(const float* row, float* result);
void rotate(float* heads, int64_t count, int64_t position);
void softmax(float* scores, int64_t count);

// One token at a time.
class PlainDecoder {
 public:
  explicit PlainDecoder(const Model& model) : model_(model) {}
  Floats logits_after(int token);

 private:
  const Model& model_;
  std::array<std::vector<Floats>, kLayers> keys_;
  std::array<std::vector<Floats>, kLayers> values_;
};

}  // namespace llama
