// A BERT-base encoder layer's weights, and the parts of it that are no products.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <vector>

namespace encoder {

constexpr int64_t kHidden = 768;
constexpr int64_t kHeads = 12;
constexpr int64_t kHeadWidth = kHidden / kHeads;
constexpr int64_t kInner = 3072;
constexpr float kScoreScale = 0.125F;  // 1 / sqrt(kHeadWidth)

// Any alignment works, but a vector that straddles two cache lines costs two loads.
template <class Value>
struct LineAllocator {
  using value_type = Value;
  LineAllocator() = default;
  template <class Other>
  explicit LineAllocator(const LineAllocator<Other>&) {}
  Value* allocate(size_t count) {
    return static_cast<Value*>(operator new(count * sizeof(Value), std::align_val_t{64}));
  }
  void deallocate(Value* memory, size_t) { operator delete(memory, std::align_val_t{64}); }
  bool operator==(const LineAllocator&) const { return true; }
  bool operator!=(const LineAllocator&) const { return false; }
};
using Floats = std::vector<float, LineAllocator<float>>;

// Evenly spread between -bound and bound.
Floats seeded(int64_t count, float bound, uint32_t seed);

// y = x * transpose(weights) + bias, as PyTorch stores it.
struct Linear {
  Linear(int64_t input_count, int64_t output_count, uint32_t seed);
  int64_t inputs;
  int64_t outputs;
  Floats weights;
  Floats bias;
};

struct Norm {
  explicit Norm(uint32_t seed);
  Floats scale;
  Floats shift;
};

struct Model {
  Linear query_key_value{kHidden, 3 * kHidden, 10};
  Linear projection{kHidden, kHidden, 20};
  Norm attention_norm{30};
  Linear expansion{kHidden, kInner, 40};
  Linear contraction{kInner, kHidden, 50};
  Norm output_norm{60};
};

void softmax_rows(Floats& values, int64_t width);
void normalize_rows(Floats& values, const Norm& norm);

// The whole layer in plain loops, in place.
void run_plainly(const Model& model, Floats& x);

// NaN if either holds one.
float largest_difference(const Floats& a, const Floats& b);

}  // namespace encoder
