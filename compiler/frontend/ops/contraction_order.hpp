// In what order to contract the inputs of an einsum.
#pragma once

#include <bitset>
#include <cstdint>
#include <vector>

#include "ir/nest/nest.hpp"
#include "ir/problem/tensor.hpp"

namespace tilery::core {

// Room for 52 letters and the 32 axes of `...`.
using LabelSet = std::bitset<128>;

// Operands are numbered: the inputs, then the result of each step.
struct ContractionStep {
  int a = 0;
  int b = kNone;  // absent where one operand is summed on its own
  LabelSet result;
  double terms = 0;
};

// The last step gives the output. The order follows the path, if there is one. Whatever that leaves open has the
// fewest terms for up to 16 operands; more are first brought down to 16 greedily.
std::vector<ContractionStep> contraction_order(std::vector<LabelSet> inputs, const LabelSet& output,
                                               const Ints& extents, const std::vector<Ints>& path = {});

}  // namespace tilery::core
