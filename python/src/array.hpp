// A Python object's memory, as the library wants it described.
#pragma once

#include <nanobind/ndarray.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "python/src/errors.hpp"

namespace tilery::python {

class Array {
 public:
  // An input may be anything that numpy.asarray takes. `name` is for messages.
  static Array input(nb::handle object, const char* name);
  static Array output(nb::handle object, const char* name);
  // A PyTorch tensor, or else a NumPy array. Without strides it is dense.
  static Array allocate(const tilery_tensor& layout, bool in_torch);
  // The short ways for PyTorch's tensors: see torch_fast.hpp.
  static std::optional<Array> of_ordinary_tensor(nb::handle object, const char* name);
  static Array allocate_eagerly(tilery_dtype dtype, std::span<const int64_t> shape);

  const nb::object& object() const { return object_; }
  void* data() const { return data_; }
  tilery_dtype dtype() const { return dtype_; }
  int rank() const { return static_cast<int>(dimensions_.size() / 2); }
  std::span<const int64_t> shape() const { return std::span(dimensions_).first(rank()); }
  std::span<const int64_t> strides() const { return std::span(dimensions_).last(rank()); }
  tilery_tensor tensor() const { return {dtype_, rank(), shape().data(), strides().data()}; }
  int64_t size() const;
  bool is_torch() const { return is_torch_; }
  // A Python number has no dtype of its own, and takes that of the arrays beside it.
  bool is_number() const { return is_number_; }
  void adopt(tilery_dtype dtype);
  bool is_dense(tilery_order order) const;

  // False for a NumPy array that is misaligned or byte-swapped, which only NumPy can read.
  bool is_addressable() const { return addressable_; }
  Array addressable_copy() const;

  // Whether the ranges from their lowest to their highest bytes meet.
  bool may_overlap(const Array& other) const;
  std::pair<uintptr_t, uintptr_t> byte_range() const;

 private:
  bool read_numpy(nb::handle object, const char* name);
  bool read_ordinary_tensor(nb::handle object, const char* name);
  bool read_dlpack(nb::handle object, const char* name);
  void describe(nb::dlpack::dtype type, std::span<const int64_t> shape, const int64_t* strides, const char* name);

  nb::object object_;
  std::shared_ptr<const void> holder_;  // keeps the memory, even if the tensor is given another
  void* data_ = nullptr;
  tilery_dtype dtype_ = TILERY_F32;
  std::vector<int64_t> dimensions_;  // the shape, then the strides in elements
  bool is_torch_ = false;
  bool is_number_ = false;
  bool addressable_ = true;
};

// Whether a tensor with strides is dense in that order.
bool has_order(const tilery_tensor& tensor, tilery_order order);

// For alpha or beta: refuses what it would for an array, such as a gradient that turning it into numbers would lose.
void check_scalar(nb::handle value, const char* name);
// By its type, whatever its value. It may also be an array or a list of numbers.
bool is_complex_number(nb::handle value);

// From a dtype of NumPy or PyTorch, or whatever numpy.dtype takes.
tilery_dtype parse_dtype(nb::handle dtype);

}  // namespace tilery::python
