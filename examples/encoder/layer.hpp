// The encoder layer on Tilery: six kernels, and no pass of its own for a bias, a residual, gelu or a transpose.
#pragma once

#include <tilery/tilery.hpp>

#include "model.hpp"

namespace encoder {

// A linear layer whose weights are packed once. They would serve any number of tokens.
class Dense {
 public:
  // With `beta` 1 the result is added to the output.
  Dense(const Linear& linear, int64_t tokens, tilery_activation activation, double beta) : bias_(linear.bias.data()) {
    const tilery::Tensor weights(tilery::f32, {linear.outputs, linear.inputs});
    const tilery::Kernel pack(tilery::pack(weights).trans_b());
    packed_.resize(pack.result().bytes);
    pack(linear.weights.data(), packed_.data());
    matmul_ = tilery::Kernel(tilery::matmul({tilery::f32, {tokens, linear.inputs}}, weights)
                                 .trans_b()
                                 .packed_b()
                                 .bias({tilery::f32, {linear.outputs}})
                                 .beta(beta)
                                 .act(activation));
  }

  void operator()(const Floats& x, Floats& y) const { matmul_(x.data(), packed_.data(), bias_, y.data()); }

 private:
  std::vector<std::byte, LineAllocator<std::byte>> packed_;
  const float* bias_;
  tilery::Kernel matmul_;
};

class Layer {
 public:
  Layer(const Model& model, int64_t tokens)
      : model_(model),
        tokens_(tokens),
        query_key_value_(model.query_key_value, tokens, TILERY_ACT_NONE, 0),
        projection_(model.projection, tokens, TILERY_ACT_NONE, 1),
        expansion_(model.expansion, tokens, tilery::gelu, 0),
        contraction_(model.contraction, tokens, TILERY_ACT_NONE, 1),
        qkv_(tokens * 3 * kHidden),
        scores_(kHeads * tokens * tokens),
        mixed_(tokens * kHidden),
        inner_(tokens * kInner) {
    const auto by_head = [&](int64_t row_stride) {
      return tilery::Tensor(tilery::f32, {tokens, kHidden}, {row_stride, 1})
          .reshape({tokens, kHeads, kHeadWidth})
          .permute({1, 0, 2});
    };
    const tilery::Tensor third_of_qkv = by_head(3 * kHidden);
    score_ = tilery::Kernel(tilery::matmul(third_of_qkv, third_of_qkv).trans_b().alpha(kScoreScale));
    mix_ = tilery::Kernel(tilery::matmul({tilery::f32, {kHeads, tokens, tokens}}, third_of_qkv).out(by_head(kHidden)));
  }

  // In place.
  void operator()(Floats& x) {
    query_key_value_(x, qkv_);
    score_(qkv_.data(), qkv_.data() + kHidden, scores_.data());
    softmax_rows(scores_, tokens_);
    mix_(scores_.data(), qkv_.data() + 2 * kHidden, mixed_.data());
    projection_(mixed_, x);
    normalize_rows(x, model_.attention_norm);
    expansion_(x, inner_);
    contraction_(inner_, x);
    normalize_rows(x, model_.output_norm);
  }

 private:
  const Model& model_;
  int64_t tokens_;
  Dense query_key_value_, projection_, expansion_, contraction_;
  tilery::Kernel score_, mix_;
  Floats qkv_, scores_, mixed_, inner_;
};

}  // namespace encoder
