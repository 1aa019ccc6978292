// The encoder layer of examples/encoder beside the same layer on OpenBLAS (libopenblas.so.0), on one thread.
#include <dlfcn.h>

#include <cmath>
#include <cstdio>
#include <stdexcept>

#include "interleaved.hpp"
#include "layer.hpp"

namespace encoder {
namespace {

template <class Function>
Function* openblas(const char* name) {
  void* library = dlopen("libopenblas.so.0", RTLD_NOW);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) throw std::runtime_error(dlerror());
  return reinterpret_cast<Function*>(function);
}

// Heads are split by leading dimensions, and residuals added by beta, so that nothing is copied here either.
class BlasLayer {
 public:
  BlasLayer(const Model& model, int tokens, bool with_gelu = true)
      : model_(model),
        tokens_(tokens),
        with_gelu_(with_gelu),
        qkv_(tokens * kHidden * 3),
        scores_(kHeads * tokens * tokens),
        mixed_(tokens * kHidden),
        inner_(tokens * kInner) {}

  void operator()(Floats& x) {
    constexpr int kRow = 3 * kHidden;
    dense(model_.query_key_value, x, 0, qkv_);
    for (int64_t head = 0; head < kHeads; ++head)
      sgemm_(kRowMajor, kPlain, kTransposed, tokens_, tokens_, kHeadWidth, kScoreScale, &qkv_[head * kHeadWidth], kRow,
             &qkv_[kHidden + head * kHeadWidth], kRow, 0, &scores_[head * tokens_ * tokens_], tokens_);
    softmax_rows(scores_, tokens_);
    for (int64_t head = 0; head < kHeads; ++head)
      sgemm_(kRowMajor, kPlain, kPlain, tokens_, kHeadWidth, tokens_, 1, &scores_[head * tokens_ * tokens_], tokens_,
             &qkv_[2 * kHidden + head * kHeadWidth], kRow, 0, &mixed_[head * kHeadWidth], kHidden);
    dense(model_.projection, mixed_, 1, x);
    normalize_rows(x, model_.attention_norm);
    dense(model_.expansion, x, 0, inner_);
    if (with_gelu_)
      for (float& value : inner_) value *= (1 + std::erf(value * std::sqrt(0.5F))) / 2;
    dense(model_.contraction, inner_, 1, x);
    normalize_rows(x, model_.output_norm);
  }

 private:
  static constexpr int kRowMajor = 101, kPlain = 111, kTransposed = 112;
  using Sgemm = void(int, int, int, int, int, int, float, const float*, int, const float*, int, float, float*, int);

  void dense(const Linear& linear, const Floats& x, float beta, Floats& y) const {
    const int inputs = static_cast<int>(linear.inputs), outputs = static_cast<int>(linear.outputs);
    sgemm_(kRowMajor, kPlain, kTransposed, tokens_, outputs, inputs, 1, x.data(), inputs, linear.weights.data(), inputs,
           beta, y.data(), outputs);
    for (int64_t row = 0; row < tokens_; ++row) saxpy_(outputs, 1, linear.bias.data(), 1, &y[row * outputs], 1);
  }

  Sgemm* sgemm_ = openblas<Sgemm>("cblas_sgemm");
  using Saxpy = void(int, float, const float*, int, float*, int);
  Saxpy* saxpy_ = openblas<Saxpy>("cblas_saxpy");
  const Model& model_;
  int tokens_;
  bool with_gelu_;
  Floats qkv_, scores_, mixed_, inner_;
};

void compare(const Model& model, int tokens) {
  const Floats input = seeded(tokens * kHidden, 2, 1);
  Layer ours(model, tokens);
  BlasLayer theirs(model, tokens);
  BlasLayer theirs_less_gelu(model, tokens, false);
  Floats x = input, y = input;
  ours(x);
  theirs(y);
  if (!(largest_difference(x, y) < 1e-4F)) throw std::runtime_error("the two layers disagree");
  const auto timer = [&](auto& layer) { return bench::timer_of(1, [&] { layer(x = input); }); };
  const std::vector<double> times =
      bench::interleaved_medians(15, {timer(ours), timer(theirs), timer(theirs_less_gelu)});
  std::printf("%6d %9.2f %11.2f %8.2f %26.2f\n", tokens, times[0] * 1e3, times[1] * 1e3, times[1] / times[0],
              times[2] / times[0]);
}

}  // namespace
}  // namespace encoder

int main() try {
  encoder::openblas<void(int)>("openblas_set_num_threads")(1);
  std::printf("%s\ntokens Tilery ms OpenBLAS ms speed-up if OpenBLAS's gelu were free\n",
              encoder::openblas<const char*()>("openblas_get_config")());
  const encoder::Model model;
  for (const int tokens : {32, 128, 384}) encoder::compare(model, tokens);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
