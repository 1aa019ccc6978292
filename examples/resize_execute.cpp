// A batched matmul operator for an inference engine: `resize` compiles and allocates, `execute` does neither.
#include <cstdio>
#include <cstdlib>
#include <new>
#include <tilery/tilery.hpp>
#include <vector>

namespace {

class BatchMatMul {
 public:
  explicit BatchMatMul(bool transpose_b) : transpose_b_(transpose_b) {}

  // Returns the output's shape. Shapes that were seen before come from the cache.
  tilery::Ints resize(const tilery::Ints& a, const tilery::Ints& b) {
    kernel_ = tilery::Kernel(tilery::matmul({tilery::f32, a}, {tilery::f32, b}).trans_b(transpose_b_));
    workspace_.resize((kernel_.workspace_size(context_) + sizeof(Line) - 1) / sizeof(Line));
    context_.workspace(workspace_.data(), workspace_.size() * sizeof(Line));
    return kernel_.result().shape;
  }

  void execute(const float* a, const float* b, float* out) const { kernel_(context_, a, b, out); }

 private:
  struct alignas(64) Line {};

  bool transpose_b_;
  tilery::Kernel kernel_;
  tilery::Context context_;
  std::vector<Line> workspace_;
};

size_t allocations = 0;

std::vector<float> numbers(int64_t count) {
  std::vector<float> values(count);
  for (int64_t index = 0; index < count; ++index) values[index] = static_cast<float>(index * 5 % 11 - 5);
  return values;
}

}  // namespace

// Counts allocations, to show that `execute` makes none.
[[gnu::noinline]] void* operator new(size_t bytes) {
  ++allocations;
  if (void* memory = std::malloc(bytes + 1)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void* operator new(size_t bytes, const std::nothrow_t&) noexcept {
  ++allocations;
  return std::malloc(bytes);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, size_t) noexcept { std::free(memory); }

int main() {
  constexpr int64_t kHeads = 4, kDepth = 48;
  BatchMatMul scores(/*transpose_b=*/true);
  bool right = true;
  for (const int64_t tokens : {7, 100, 1, 7}) {
    // All heads share one B.
    right &= scores.resize({kHeads, tokens, kDepth}, {tokens, kDepth}) == tilery::Ints{kHeads, tokens, tokens};
    const std::vector<float> a = numbers(kHeads * tokens * kDepth), b = numbers(tokens * kDepth);
    std::vector<float> out(kHeads * tokens * tokens), want(out.size());

    const size_t before = allocations;
    scores.execute(a.data(), b.data(), out.data());
    const size_t made = allocations - before;

    for (int64_t row = 0; row < kHeads * tokens; ++row)
      for (int64_t column = 0; column < tokens; ++column)
        for (int64_t k = 0; k < kDepth; ++k)
          want[row * tokens + column] += a[row * kDepth + k] * b[column * kDepth + k];
    right &= out == want && made == 0;
    std::printf("%3d tokens: %zu allocations, %s\n", static_cast<int>(tokens), made, out == want ? "right" : "WRONG");
  }
  return right ? 0 : 1;
}
