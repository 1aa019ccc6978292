// A block of strided memory, and the views through which an op sees it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ir/dtype.hpp"
#include "ir/sizes.hpp"

namespace tilery::core {

enum class Order : uint8_t { c, f };

struct View {
  enum class Kind : uint8_t { permute, reshape, reshape_f, conj };
  Kind kind = Kind::permute;
  Ints values;  // the permutation, or the new shape

  Order order() const { return kind == Kind::reshape_f ? Order::f : Order::c; }
  bool operator==(const View&) const = default;
};

constexpr std::string_view name_of(View::Kind kind) {
  return std::array<std::string_view, 4>{"permute", "reshape", "reshape_f", "conj"}[static_cast<int>(kind)];
}

struct Tensor {
  DType type = DType::f32;
  Ints shape;  // before the views
  // In elements. Empty means dense, in `order`. Once normalized that is so only where the shape has a name.
  Ints strides;
  std::vector<View> views;
  Order order = Order::c;
  bool is_conjugated = false;  // normalizing puts this in the place of the conj views

  bool operator==(const Tensor&) const = default;
};

// An extent of 0 counts as 1. Safe on unchecked shapes: the strides of one that is too large merely wrap.
Ints dense_strides(const Ints& shape, Order order = Order::c);
Tensor dense_tensor(DType type, Ints shape, Order order = Order::c);

inline bool has_names(const Ints& values) { return std::ranges::any_of(values, is_name); }
inline bool has_names(const Tensor& tensor) { return has_names(tensor.shape) || has_names(tensor.strides); }
// The stride of each axis.
std::vector<Size> strides_of(const Tensor& tensor);
// Whether it has no elements, whatever the values of its names.
inline bool is_empty(const Ints& shape) { return std::ranges::count(shape, 0) > 0; }
// The product of the extents.
Size count_of(const Ints& shape);
// Each name replaced by its value.
Ints with_values(Ints numbers_and_names, std::span<const int64_t> values);

// The rest is for the tensors of a normalized problem. What counts elements or bytes takes no names.

int64_t element_count(const Ints& shape);
Ints viewed_shape(const Ints& shape, const View& view);
Ints viewed_shape(const Tensor& tensor);

// Whether it is stored as `dense_tensor` would.
bool has_order(const Tensor& tensor, Order order);

// The size of the stride, and the extent, of each axis that has steps; smallest stride first.
std::vector<std::pair<int64_t, int64_t>> axes_by_stride(const Tensor& tensor);

// The bytes from the lowest element to the end of the highest, counted from the element at index 0 on every axis.
// Both are 0 for a tensor without elements.
struct ByteRange {
  int64_t begin = 0;
  int64_t end = 0;
};
ByteRange byte_range(const Tensor& tensor);

// Whether every byte of its range belongs to an element, in whatever order.
bool is_dense(const Tensor& tensor);

// As a spec writes it.
std::string to_string(const Tensor& tensor, const SizeTable& sizes = {});

}  // namespace tilery::core
