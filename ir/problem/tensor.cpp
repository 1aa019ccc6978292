#include "ir/problem/tensor.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "support/arithmetic.hpp"
#include "support/text.hpp"

namespace tilery::core {

bool has_order(const Tensor& tensor, Order order) {
  if (has_names(tensor)) return tensor.strides.empty() && tensor.order == order;
  const Ints dense = dense_strides(tensor.shape, order);
  for (size_t axis = 0; axis < dense.size(); ++axis) {
    if (tensor.shape[axis] > 1 && tensor.strides[axis] != dense[axis]) return false;
  }
  return true;
}

Ints dense_strides(const Ints& shape, Order order) {
  Ints strides(shape.size());
  int64_t stride = 1;
  for (size_t step = 0; step < shape.size(); ++step) {
    const size_t axis = order == Order::f ? step : shape.size() - 1 - step;
    strides[axis] = stride;
    stride = wrapping_multiply(stride, std::max<int64_t>(shape[axis], 1));
  }
  return strides;
}

Tensor dense_tensor(DType type, Ints shape, Order order) {
  if (has_names(shape)) return {.type = type, .shape = std::move(shape), .order = order};
  Ints strides = dense_strides(shape, order);
  return {type, std::move(shape), std::move(strides)};
}

std::vector<Size> strides_of(const Tensor& tensor) {
  std::vector<Size> strides(tensor.shape.size());
  std::ranges::transform(tensor.strides, strides.begin(), Size::of);
  Size stride = {1};
  for (size_t step = 0; tensor.strides.empty() && step < strides.size(); ++step) {
    const size_t axis = tensor.order == Order::f ? step : strides.size() - 1 - step;
    strides[axis] = stride;
    if (tensor.shape[axis] != 0) stride = stride * Size::of(tensor.shape[axis]);
  }
  return strides;
}

Size count_of(const Ints& shape) {
  Size count = {1};
  for (const int64_t extent : shape) count = std::move(count) * Size::of(extent);
  return count;
}

Ints with_values(Ints numbers_and_names, std::span<const int64_t> values) {
  for (int64_t& value : numbers_and_names)
    if (is_name(value)) value = as_number(values[name_index(value)]);
  return numbers_and_names;
}

int64_t element_count(const Ints& shape) {
  int64_t count = 1;
  for (const int64_t extent : shape) count *= extent;
  return count;
}

Ints viewed_shape(const Ints& shape, const View& view) {
  Ints result = view.values;
  if (view.kind == View::Kind::permute) {
    for (int64_t& axis : result) axis = shape[axis];
  }
  return result;
}

Ints viewed_shape(const Tensor& tensor) {
  Ints shape = tensor.shape;
  for (const View& view : tensor.views) shape = viewed_shape(shape, view);
  return shape;
}

ByteRange byte_range(const Tensor& tensor) {
  if (element_count(tensor.shape) == 0) return {};
  ByteRange range{0, size_of(tensor.type)};
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    const int64_t reach = (tensor.shape[axis] - 1) * tensor.strides[axis] * size_of(tensor.type);
    (reach < 0 ? range.begin : range.end) += reach;
  }
  return is_4_bit(tensor.type) ? ByteRange{range.begin >> 1, (range.end + 1) >> 1} : range;
}

std::vector<std::pair<int64_t, int64_t>> axes_by_stride(const Tensor& tensor) {
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    if (tensor.shape[axis] > 1) axes.emplace_back(std::abs(tensor.strides[axis]), tensor.shape[axis]);
  }
  std::ranges::sort(axes);
  return axes;
}

bool is_dense(const Tensor& tensor) {
  int64_t covered = 1;
  for (const auto& [stride, extent] : axes_by_stride(tensor)) {
    if (stride > covered) return false;
    covered += stride * (extent - 1);
  }
  return true;
}

std::string to_string(const Tensor& tensor, const SizeTable& sizes) {
  std::string result = text(name_of(tensor.type), '[', sizes.joined(tensor.shape), ']');
  if (!has_order(tensor, Order::c)) {
    result += has_order(tensor, Order::f) ? ":F" : text(":[", sizes.joined(tensor.strides), ']');
  }
  for (const View& view : tensor.views) result += text('.', name_of(view.kind), '(', sizes.joined(view.values), ')');
  return tensor.is_conjugated ? result + ".conj()" : result;
}

}  // namespace tilery::core
