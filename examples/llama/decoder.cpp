#include "decoder.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace llama {
namespace {

using tilery::f32, tilery::named, tilery::Tensor;

constexpr int64_t kShare = kHeads / kKeyHeads;  // query heads for each head of keys

Tensor queries() { return {f32, {named(0), kKeyHeads, kShare, kHeadSize}}; }
Tensor cache() { return {f32, {named(1), kKeyHeads, kHeadSize}}; }
std::vector<tilery::Size> rows_and_length() { return {{"rows", kContext}, {"length", kContext}}; }

}  // namespace

Linear::Linear(const Matrix& matrix, Fused fused) {
  // A block has 18 bytes. The strides of its codes count halves of them, and those of its scale pairs.
  const int64_t blocks = matrix.inputs / Block::kWeights;
  const Tensor codes = Tensor(tilery::u4, {matrix.outputs, blocks, 2, 16}, {36 * blocks, 36, 1, 2})
                           .reshape({matrix.outputs, matrix.inputs});
  const Tensor scales(tilery::f16, {matrix.outputs, blocks}, {9 * blocks, 9});
  const auto as_q4_0 = [&](tilery::Problem problem) {
    return problem.trans_b().group(Block::kWeights).scale_b(scales).zero_b(8).precision(tilery::i8);
  };
  const tilery::Kernel pack(as_q4_0(tilery::pack(codes)));
  packed_.resize(pack.result().bytes / sizeof(Line) + 1);
  pack(&matrix.blocks[0].codes, &matrix.blocks[0].scale, packed_.data());

  tilery::Problem product = as_q4_0(tilery::matmul({f32, {named(0), matrix.inputs}}, codes));
  if (fused == Fused::residual) product.beta(1);
  if (fused == Fused::gate) product.act(tilery::silu).mul({f32, {named(0), matrix.outputs}});
  kernel_ = tilery::Kernel(product.packed_b().sizes({{"rows", kContext}}));
}

void Linear::operator()(int64_t rows, const float* x, float* y, const float* up) const {
  up != nullptr ? kernel_(x, packed_.data(), up, y, &rows) : kernel_(x, packed_.data(), y, &rows);
}

Decoder::Decoder(const Model& model)
    : model_(model),
      unembedding_(model.embedding),
      score_(tilery::einsum("rgsd,lgd->rgsl", {queries(), cache()})
                 .alpha(1 / std::sqrt(double{kHeadSize}))
                 .sizes(rows_and_length())),
      mix_(tilery::einsum("rgsl,lgd->rgsd", {{f32, {named(0), kKeyHeads, kShare, named(1)}}, cache()})
               .sizes(rows_and_length())) {
  for (const Layer& layer : model.layers)
    layers_.push_back({Linear(layer.query), Linear(layer.key), Linear(layer.value),
                       Linear(layer.output, Linear::Fused::residual), Linear(layer.gate, Linear::Fused::gate),
                       Linear(layer.up), Linear(layer.down, Linear::Fused::residual)});
}

void Decoder::normalize_rows(int64_t rows) {
  for (int64_t row = 0; row < rows; ++row) normalize(&x_[row * kWidth], &input_[row * kWidth]);
}

// From `input_`, and back into it.
void Decoder::attend(PackedLayer& layer, int64_t rows) {
  layer.query(rows, input_.data(), queries_.data());
  layer.key(rows, input_.data(), &layer.keys[length_ * kKeyWidth]);
  layer.value(rows, input_.data(), &layer.values[length_ * kKeyWidth]);
  for (int64_t row = 0; row < rows; ++row) {
    rotate(&queries_[row * kWidth], kHeads, length_ + row);
    rotate(&layer.keys[(length_ + row) * kKeyWidth], kKeyHeads, length_ + row);
  }
  const int64_t length = length_ + rows;
  const std::array sizes = {rows, length};
  score_(queries_.data(), layer.keys.data(), scores_.data(), sizes.data());
  for (int64_t line = 0; line < rows * kHeads; ++line) {
    float* scores = &scores_[line * length];
    const int64_t seen = length_ + line / kHeads + 1;
    softmax(scores, seen);
    std::fill(scores + seen, scores + length, 0.0F);
  }
  mix_(scores_.data(), layer.values.data(), input_.data(), sizes.data());
}

const Floats& Decoder::logits_after(const std::vector<int>& tokens) {
  const auto rows = static_cast<int64_t>(tokens.size());
  if (rows == 0 || length_ + rows > kContext) throw std::length_error("the tokens do not fit the context");
  for (int64_t i = 0; i < rows * kWidth; ++i) x_[i] = model_.embedding.at(tokens[i / kWidth], i % kWidth);
  for (PackedLayer& layer : layers_) {
    normalize_rows(rows);
    attend(layer, rows);
    layer.output(rows, input_.data(), x_.data());
    normalize_rows(rows);
    layer.up(rows, input_.data(), up_.data());
    layer.gate(rows, input_.data(), hidden_.data(), up_.data());
    layer.down(rows, hidden_.data(), x_.data());
  }
  length_ += rows;
  normalize(&x_[(rows - 1) * kWidth], input_.data());
  unembedding_(1, input_.data(), logits_.data());
  return logits_;
}

}  // namespace llama
