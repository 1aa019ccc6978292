// The same decoder on Tilery. Its kernels have named rows, so they serve a prompt and single tokens alike.
#pragma once

#include <tilery/tilery.hpp>
#include <vector>

#include "model.hpp"

namespace llama {

// One matrix, packed straight from its blocks, with the kernel that multiplies by it.
class Linear {
 public:
  enum class Fused : uint8_t { nothing, residual, gate };
  explicit Linear(const Matrix& matrix, Fused fused = Fused::nothing);

  // y = x W; with `residual` y += x W; and with `gate` y = silu(x W) * up.
  void operator()(int64_t rows, const float* x, float* y, const float* up = nullptr) const;

 private:
  struct alignas(64) Line {
    std::array<char, 64> bytes;
  };
  std::vector<Line> packed_;
  tilery::Kernel kernel_;
};

class Decoder {
 public:
  explicit Decoder(const Model& model);
  // Up to kContext tokens in all.
  const Floats& logits_after(const std::vector<int>& tokens);
  void restart() { length_ = 0; }

 private:
  struct PackedLayer {
    Linear query, key, value, output, gate, up, down;
    Floats keys = Floats(kContext * kKeyWidth);
    Floats values = Floats(kContext * kKeyWidth);
  };

  void normalize_rows(int64_t rows);
  void attend(PackedLayer& layer, int64_t rows);

  const Model& model_;
  std::vector<PackedLayer> layers_;
  Linear unembedding_;
  tilery::Kernel score_;
  tilery::Kernel mix_;
  int64_t length_ = 0;
  Floats x_ = Floats(kContext * kWidth);
  Floats input_ = Floats(kContext * kWidth);
  Floats queries_ = Floats(kContext * kWidth);
  Floats scores_ = Floats(kContext * kHeads * kContext);
  Floats up_ = Floats(kContext * kHidden);
  Floats hidden_ = Floats(kContext * kHidden);
  Floats logits_ = Floats(kVocabulary);
};

}  // namespace llama
