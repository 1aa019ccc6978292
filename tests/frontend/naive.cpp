#include "tests/frontend/naive.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "compiler/frontend/frontend.hpp"

namespace tilery::core {

void for_each_index(const Ints& shape, FunctionRef<void(const Ints&)> visit) {
  Ints index(shape.size());
  for (int64_t left = element_count(shape); left > 0; --left) {
    visit(index);
    for (size_t axis = shape.size(); axis-- > 0 && ++index[axis] == shape[axis];) index[axis] = 0;
  }
}

Array::Array(const Tensor& tensor, std::mt19937& random) : type_(tensor.type), shape_(tensor.shape) {
  int64_t end = 0;
  for_each_index(shape_, [&](const Ints& index) {
    offsets_.push_back(std::inner_product(index.begin(), index.end(), tensor.strides.begin(), int64_t{0}) *
                       size_of(type_));
    origin_ = std::max(origin_, -offsets_.back());
    end = std::max(end, offsets_.back() + size_of(type_));
  });
  bytes_.assign(origin_ + end, std::byte{0xff});
  for_each_index(shape_,
                 [&](const Ints& index) { set(index, static_cast<int>(random() % 7) - (is_float(type_) ? 3 : 0)); });
  for (const View& each : tensor.views) view(each);
}

int64_t Array::byte_at(const Ints& index) const {
  int64_t flat = 0;
  for (size_t axis = 0; axis < shape_.size(); ++axis)
    flat = flat * shape_[axis] + (shape_[axis] == 1 ? 0 : index[axis]);
  return origin_ + offsets_[flat];
}

void Array::view(const View& view) {
  if (view.kind == View::Kind::reshape) {
    shape_ = view.values;
  } else if (view.kind == View::Kind::reshape_f) {
    const auto reverse_axes = [&] {
      Ints reversed(shape_.size());
      std::iota(reversed.rbegin(), reversed.rend(), 0);
      this->view({View::Kind::permute, reversed});
    };
    reverse_axes();
    shape_.assign(view.values.rbegin(), view.values.rend());
    reverse_axes();
  } else {
    Ints shape;
    for (const int64_t axis : view.values) shape.push_back(shape_[axis]);
    Ints offsets;
    Ints old_index(shape.size());
    for_each_index(shape, [&](const Ints& index) {
      for (size_t axis = 0; axis < index.size(); ++axis) old_index[view.values[axis]] = index[axis];
      offsets.push_back(byte_at(old_index) - origin_);
    });
    shape_ = std::move(shape);
    offsets_ = std::move(offsets);
  }
}

bool Array::operator==(const Array& other) const {
  Array rewritten = other;  // `set` drops the sign of a zero
  for_each_index(shape_, [&](const Ints& index) { rewritten.set(index, other.get(index)); });
  Array own = *this;
  for_each_index(shape_, [&](const Ints& index) { own.set(index, get(index)); });
  return own.bytes_ == rewritten.bytes_;
}

void run_nests(const Problem& problem, const std::vector<void*>& args) {
  const Program raw = to_nests(problem);
  verify(raw);
  const Program program = canonicalize(raw);
  verify(program);
  REQUIRE(std::ssize(args) == program.argument_count);
  std::vector<std::byte> temporaries(program.temporary_bytes, std::byte{0xff});
  interpret(program, args.data(), temporaries.data());
}

}  // namespace tilery::core
