// How b lies for dot products. A word is 4 bytes of one column, which hold neighbouring steps of K. A panel has the
// first word of each of its columns, then the second, and so on.
#pragma once

#include <cstdint>

#include "ir/dtype.hpp"

namespace tilery::core {

constexpr int kWordBytes = 4;
// Of packed weights: their panels' width, and the multiple to which K is padded.
constexpr int64_t kPanelColumns = 16;
constexpr int64_t kPaddedSteps = 32;

constexpr int steps_in_word(DType type) { return 8 * kWordBytes / bits_of(type); }

}  // namespace tilery::core
