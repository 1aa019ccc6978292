#include "python/src/packed.hpp"

#include <algorithm>

#include "python/src/array.hpp"
#include "python/src/errors.hpp"
#include "python/src/numpy.hpp"
#include "python/src/torch_fast.hpp"

namespace tilery::python {
namespace {

constexpr auto kNames = [] {
  std::array<std::array<char, 4>, TILERY_MAX_RANK> names{};
  for (int index = 0; auto& name : names) {
    name = {'m', static_cast<char>('0' + index / 10), static_cast<char>('0' + index % 10)};
    ++index;
  }
  return names;
}();

}  // namespace

bool PackedWeights::is_one(nb::handle object) {
  return numpy::as_array(object) == nullptr && !torch::is_exactly_tensor(object) && nb::hasattr(object, "_packed_as");
}

void PackedWeights::Matrix::read(nb::handle description) {
  if (description.is_none()) return;
  shape = {nb::cast<int64_t>(description[1]), nb::cast<int64_t>(description[2])};
  tensor = {static_cast<tilery_dtype>(nb::cast<int>(description[0])), 2, shape.data()};
}

PackedWeights::PackedWeights(nb::handle packed) : bytes_(packed.attr("_bytes")) {
  const nb::object fields = packed.attr("_packed_as");
  codes_.read(nb::object(fields[0]));
  scale_.read(nb::object(fields[1]));
  zero_.read(nb::object(fields[2]));
  zero_code_ = nb::cast<int>(fields[3]);
  group_ = nb::cast<int64_t>(fields[4]);
  precision_ = static_cast<tilery_dtype>(nb::cast<int>(fields[5]));
  trans_b_ = nb::cast<bool>(fields[6]);
}

tilery_tensor PackedWeights::describe(tilery_problem& problem) const {
  if (problem.trans_b || problem.precision != TILERY_F32)
    raise(PyExc_ValueError, "packed weights have their own trans_b and precision: give those to tilery.pack");
  problem.packed_b = true;
  problem.trans_b = trans_b_;
  problem.precision = precision_;
  problem.group = group_;
  problem.scale_b = scale_.get();
  problem.zero_b = zero_.get();
  problem.zero_code_b = zero_code_;
  return codes_.tensor;
}

int64_t* PackedWeights::name_rows(tilery_problem& problem, tilery_tensor& a,
                                  std::span<tilery_tensor* const> like_result) {
  if (a.rank < 2 || problem.trans_a) return nullptr;
  const int names = a.rank - 1;
  values_.assign(a.shape, a.shape + names);
  for (int index = 0; index < names; ++index) sizes_.push_back({kNames[index].data(), 0});
  problem.sizes = sizes_.data();
  problem.size_count = sizes_.size();
  const auto name = [&](tilery_tensor& tensor) {
    if (has_order(tensor, TILERY_ORDER_C)) tensor.strides = nullptr;
    std::vector<int64_t>& shape = shapes_.emplace_back(tensor.shape, tensor.shape + tensor.rank);
    for (int axis = std::max(tensor.rank - 1 - names, 0); axis + 1 < tensor.rank; ++axis)
      if (const int index = axis + 1 + names - tensor.rank; shape[axis] == values_[index])
        shape[axis] = TILERY_SIZE(index);
    tensor.shape = shape.data();
  };
  name(a);
  for (tilery_tensor* tensor : like_result)
    if (tensor != nullptr) name(*tensor);
  return values_.data();
}

}  // namespace tilery::python
