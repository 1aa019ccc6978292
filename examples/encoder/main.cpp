// Runs a BERT-base encoder layer with seeded weights, and checks it against plain loops.
#include <cstdio>

#include "layer.hpp"

int main() {
  constexpr int64_t kTokens = 50;
  const encoder::Model model;
  encoder::Floats x = encoder::seeded(kTokens * encoder::kHidden, 2, 1);
  encoder::Floats want = x;

  encoder::Layer layer(model, kTokens);
  layer(x);

  encoder::run_plainly(model, want);
  const float difference = encoder::largest_difference(x, want);
  std::printf("largest difference from plain loops: %.1e\n", difference);
  return difference < 1e-4F ? 0 : 1;
}
