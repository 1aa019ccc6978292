#include "python/src/named_sizes.hpp"

#include <algorithm>
#include <cstdlib>

namespace tilery::python {

NamedSizes::NamedSizes(const tilery_kernel* kernel) : kernel_(kernel) {
  while (tilery_kernel_size_name(kernel, values_.size()) != nullptr) values_.push_back(0);
  is_known_.resize(values_.size());
}

size_t NamedSizes::name_in(int64_t number) const {
  return std::min<uint64_t>(static_cast<uint64_t>(number) - static_cast<uint64_t>(TILERY_SIZE(0)), values_.size());
}

void NamedSizes::learn(int64_t number, int64_t value) {
  const size_t name = name_in(number);
  if (name == values_.size() || is_known_[name]) return;
  values_[name] = value;
  is_known_[name] = true;
}

void NamedSizes::learn(const tilery_tensor& wanted, const Array& array) {
  if (empty() || array.rank() != wanted.rank) return;
  for (int axis = 0; axis < wanted.rank; ++axis) learn(wanted.shape[axis], array.shape()[axis]);
  // Only a stride that is ever taken says anything.
  for (int axis = 0; axis < wanted.rank && wanted.strides != nullptr && array.size() > 0; ++axis)
    if (array.shape()[axis] > 1) learn(wanted.strides[axis], array.strides()[axis]);
}

bool NamedSizes::knows(const tilery_tensor& wanted) const {
  const auto is_known = [&](int64_t number) { return name_in(number) == values_.size() || is_known_[name_in(number)]; };
  return std::ranges::all_of(std::span(wanted.shape, wanted.rank), is_known) &&
         std::ranges::all_of(std::span(wanted.strides, wanted.strides != nullptr ? wanted.rank : 0), is_known);
}

void NamedSizes::choose_strides(const tilery_tensor& wanted) {
  for (int axis = wanted.rank - 1; axis >= 0 && wanted.strides != nullptr && !empty(); --axis) {
    const tilery_tensor known = resolved(wanted);
    int64_t reach = 0;
    for (int other = 0; other < known.rank; ++other)
      reach += std::max<int64_t>(known.shape[other] - 1, 0) * std::abs(known.strides[other]);
    learn(wanted.strides[axis], reach + 1);
  }
}

tilery_tensor NamedSizes::resolved(const tilery_tensor& wanted) {
  if (empty()) return wanted;
  const int rank = wanted.rank;
  dimensions_.assign(wanted.shape, wanted.shape + rank);
  if (wanted.strides != nullptr) dimensions_.insert(dimensions_.end(), wanted.strides, wanted.strides + rank);
  for (int64_t& number : dimensions_)
    if (const size_t name = name_in(number); name < values_.size()) number = values_[name];
  // The length of a concat's axis is a sum of sizes.
  if (std::any_of(dimensions_.begin(), dimensions_.begin() + rank, [](int64_t extent) { return extent < 0; })) {
    tilery_result result;
    check(tilery_kernel_result_at(kernel_, values_.data(), &result));
    std::copy_n(result.shape, rank, dimensions_.begin());
  }
  dimensions_.resize(size_t{2} * rank);
  uint64_t stride = 1;
  for (int step = 0; step < rank && wanted.strides == nullptr; ++step) {
    const int axis = wanted.order == TILERY_ORDER_F ? step : rank - 1 - step;
    dimensions_[rank + axis] = static_cast<int64_t>(stride);
    stride *= std::max<int64_t>(dimensions_[axis], 1);
  }
  return {wanted.dtype, rank, dimensions_.data(), dimensions_.data() + rank};
}

std::string NamedSizes::remark() const {
  std::vector<std::string> known;
  for (size_t name = 0; name < values_.size(); ++name)
    if (is_known_[name]) known.push_back(text(tilery_kernel_size_name(kernel_, name), '=', values_[name]));
  return known.empty() ? "" : text(" (with ", comma_separated(known), ')');
}

}  // namespace tilery::python
