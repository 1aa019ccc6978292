#include "compiler/frontend/nests/strided.hpp"

#include <algorithm>
#include <utility>

namespace tilery::core {
namespace {

// The longest runs of equal steps, innermost first, as the elements are walked in the given order.
std::vector<Factor> flattened(std::vector<Factor> factors, Order order) {
  std::ranges::sort(factors, {}, [&](const Factor& factor) {
    return std::pair(order == Order::f ? factor.axis : -factor.axis, factor.unit);
  });
  std::vector<Factor> runs;
  for (const Factor& factor : factors) {
    if (!runs.empty() && !is_name(factor.extent) && !is_name(runs.back().extent) &&
        factor.stride == runs.back().stride * runs.back().extent) {
      runs.back().extent *= factor.extent;
    } else {
      runs.push_back(factor);
    }
  }
  return runs;
}

std::optional<std::vector<Factor>> reshaped(const std::vector<Factor>& factors, const Ints& shape, Order order) {
  std::vector<Factor> runs = flattened(factors, order);
  std::vector<Factor> result;
  auto run = runs.begin();
  for (int64_t step = 0; step < std::ssize(shape); ++step) {
    const int64_t axis = order == Order::f ? step : std::ssize(shape) - 1 - step;
    if (is_name(shape[axis])) result.push_back({axis, 1, shape[axis], run++->stride});
    for (int64_t unit = 1; unit < shape[axis]; unit *= result.back().extent) {
      const int64_t needed = shape[axis] / unit;
      const int64_t taken = std::min(needed, run->extent);
      if (std::max(needed, run->extent) % taken != 0) return std::nullopt;
      result.push_back({axis, unit, taken, run->stride});
      run->stride = run->stride * taken;
      run->extent /= taken;
      if (run->extent == 1) ++run;
    }
  }
  return result;
}

}  // namespace

void Strided::lay_out(const Ints& new_shape, std::vector<Size> strides) {
  shape = new_shape;
  factors.clear();
  factors.reserve(shape.size());
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] > 1 || is_name(shape[axis])) factors.push_back({axis, 1, shape[axis], std::move(strides[axis])});
  }
}

bool Strided::apply(const View& view) {
  if (view.kind == View::Kind::permute) {
    for (Factor& factor : factors) factor.axis = std::ranges::find(view.values, factor.axis) - view.values.begin();
  } else {
    auto lined_up = reshaped(factors, view.values, view.order());
    if (!lined_up) return false;
    factors = std::move(*lined_up);
  }
  shape = viewed_shape(shape, view);
  return true;
}

bool Strided::is_split(int64_t axis) const { return std::ranges::count(factors, axis, &Factor::axis) > 1; }

Size Strided::stride(int64_t axis) const {
  const auto factor = std::ranges::find(factors, axis, &Factor::axis);
  return factor == factors.end() ? Size{} : factor->stride;
}

Strided Strided::slice(int64_t axis, const Size& first, int64_t count) const {
  Strided part = *this;
  if (shape[axis] == 1 || shape[axis] == count) return part;
  const auto factor = std::ranges::find(part.factors, axis, &Factor::axis);
  part.base.add_offset(first * factor->stride);
  part.shape[axis] = factor->extent = count;
  if (count == 1) part.factors.erase(factor);
  return part;
}

}  // namespace tilery::core
