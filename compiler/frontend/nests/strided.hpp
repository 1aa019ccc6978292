// A tensor as nests see it: its views have become split and reordered axes.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ir/nest/nest.hpp"
#include "ir/problem/tensor.hpp"

namespace tilery::core {

// One digit of an axis's index: index / unit % extent. Its extent is above 1, or a name: that is a whole axis.
struct Factor {
  int64_t axis = 0;
  int64_t unit = 1;
  int64_t extent = 1;
  Size stride;
};

// The tensors of a batch, or a run of a concat's inputs.
struct Items {
  int64_t count = 1;
  int count_argument = kNone;
  Size stride;  // where they lie in one block
  bool is_batch = false;
};

enum class Access : uint8_t { read, write, update };

// Never empty.
struct Strided {
  Operand base;  // without strides
  Access access = Access::read;
  std::optional<Items> items;
  int copies = 0;  // how many lie between it and the caller's memory
  Ints shape;
  std::vector<Factor> factors;

  void lay_out(const Ints& new_shape, std::vector<Size> strides);

  // False, with nothing changed, for a reshape whose extents do not line up with the factors.
  bool apply(const View& view);

  bool is_split(int64_t axis) const;

  // The rest is for an axis that is not split.
  Size stride(int64_t axis) const;
  // An axis of extent 1 stays as it is: it broadcasts.
  Strided slice(int64_t axis, const Size& first, int64_t count) const;
};

}  // namespace tilery::core
