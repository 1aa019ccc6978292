#include "python/src/array.hpp"

#include <algorithm>
#include <bit>
#include <string>
#include <string_view>
#include <tuple>

#include "python/src/dtypes.hpp"
#include "python/src/numpy.hpp"
#include "python/src/torch.hpp"
#include "python/src/torch_fast.hpp"

namespace tilery::python {
namespace {

std::string printed(nb::handle object) { return nb::str(object).c_str(); }

nb::list as_list(const int64_t* values, int count, int64_t scale = 1) {
  nb::list list;
  for (int i = 0; i < count; ++i) list.append(values[i] * scale);
  return list;
}

// The first and the last element's distance from the one at index 0.
std::pair<int64_t, int64_t> reach(const tilery_tensor& tensor) {
  std::pair<int64_t, int64_t> result;
  for (int axis = 0; axis < tensor.rank; ++axis) {
    const int64_t steps = std::max<int64_t>(tensor.shape[axis] - 1, 0) * tensor.strides[axis];
    (steps < 0 ? result.first : result.second) += steps;
  }
  return result;
}

nb::object allocate_in_numpy(const tilery_tensor& layout) {
  for (const tilery_order order : {TILERY_ORDER_C, TILERY_ORDER_F}) {
    if (layout.strides != nullptr ? has_order(layout, order) : layout.order == order) {
      return numpy::empty(layout.dtype, std::span(layout.shape, layout.rank), order);
    }
  }
  const auto [lowest, highest] = reach(layout);
  const int64_t size = kDTypes[layout.dtype].size;
  const int64_t bytes = (highest - lowest + 1) * size;
  return numpy::module().attr("ndarray")(as_list(layout.shape, layout.rank), numpy::descriptor_of(layout.dtype),
                                         numpy::empty(TILERY_U8, {&bytes, 1}, TILERY_ORDER_C), -lowest * size,
                                         as_list(layout.strides, layout.rank, size));
}

nb::object allocate_in_torch(const tilery_tensor& layout) {
  std::vector<int64_t> strides(layout.rank);
  int64_t dense = 1;
  for (int step = 0; step < layout.rank; ++step) {
    const int axis = layout.order == TILERY_ORDER_F ? step : layout.rank - 1 - step;
    strides[axis] = layout.strides != nullptr ? layout.strides[axis] : dense;
    if (strides[axis] < 0)
      raise(PyExc_ValueError, "a PyTorch tensor cannot have the output's stride of ", strides[axis]);
    dense *= std::max<int64_t>(layout.shape[axis], 1);
  }
  const nb::module_ torch = nb::module_::import_("torch");
  return torch.attr("empty_strided")(as_list(layout.shape, layout.rank), as_list(strides.data(), layout.rank),
                                     nb::arg("dtype") = torch.attr(kDTypes[layout.dtype].name),
                                     nb::arg("device") = "cpu");
}

}  // namespace

bool Array::read_numpy(nb::handle object, const char* name) {
  const numpy::ArrayObject* array = numpy::as_array(object);
  if (array == nullptr) return false;
  const std::optional<tilery_dtype> dtype = numpy::dtype_of(*array->descriptor);
  if (!dtype) raise(PyExc_TypeError, name, " has the dtype ", printed(object.attr("dtype")), ", which Tilery lacks");
  numpy::refuse_masked(object, name);
  object_ = nb::borrow(object);
  data_ = array->data;
  dtype_ = *dtype;
  const auto size = static_cast<uint64_t>(kDTypes[dtype_].size);
  auto all_bits = reinterpret_cast<uint64_t>(data_);
  dimensions_.resize(size_t{2} * array->rank);
  for (int axis = 0; axis < array->rank; ++axis) {
    dimensions_[axis] = array->shape[axis];
    dimensions_[array->rank + axis] = array->byte_strides[axis] >> std::countr_zero(size);
    if (array->shape[axis] > 1) all_bits |= array->byte_strides[axis];
  }
  addressable_ = all_bits % size == 0 && array->descriptor->byte_order != '>';
  return true;
}

bool Array::read_ordinary_tensor(nb::handle object, const char* name) {
  auto memory = torch::memory_of(object);
  if (!memory) return false;
  object_ = nb::borrow(object);
  is_torch_ = true;
  data_ = static_cast<char*>(memory->data) + memory->byte_offset;
  describe(memory->dtype, std::span(memory->shape, memory->ndim), memory->strides, name);
  holder_ = std::move(memory);
  return true;
}

bool Array::read_dlpack(nb::handle object, const char* name) {
  if (read_ordinary_tensor(object, name)) return true;
  if (!nb::hasattr(object, "__dlpack__")) return false;
  is_torch_ = torch::is_instance(object, "Tensor");
  const nb::object source = is_torch_ ? torch::plain(object, name) : nb::borrow(object);
  auto array = std::make_shared<nb::ndarray<nb::ro>>();
  const bool is_exported = nb::try_cast(source, *array, false);
  // Some releases of PyTorch export not even a plain tensor then.
  if (!is_exported && is_torch_ && !torch::is_eager())
    raise(PyExc_TypeError, name, " cannot be read under a transform or a mode of PyTorch, which Tilery would bypass");
  if (!is_exported || array->device_type() != nb::device::cpu::value)
    raise(PyExc_TypeError, name, ", a ", class_name(object), ", gives no strided CPU memory through DLPack");
  object_ = nb::borrow(object);
  data_ = const_cast<void*>(array->data());
  describe(array->dtype(), std::span(array->shape_ptr(), array->ndim()), array->stride_ptr(), name);
  holder_ = std::move(array);
  return true;
}

void Array::describe(nb::dlpack::dtype type, std::span<const int64_t> shape, const int64_t* strides, const char* name) {
  const auto* match = std::ranges::find_if(kDTypes, [&](const DTypeNames& each) {
    return type.code == static_cast<uint8_t>(each.dlpack_code) && type.bits == 8 * each.size && type.lanes == 1;
  });
  if (match == kDTypes.end()) raise(PyExc_TypeError, name, " has a dtype that Tilery lacks");
  dtype_ = static_cast<tilery_dtype>(match - kDTypes.begin());
  dimensions_.resize(2 * shape.size());
  std::copy_n(strides, shape.size(), std::ranges::copy(shape, dimensions_.begin()).out);
}

Array Array::input(nb::handle object, const char* name) {
  Array array;
  if (!array.read_numpy(object, name) && !array.read_dlpack(object, name)) {
    array.read_numpy(numpy::module().attr("asarray")(object), name);
    PyObject* own = object.ptr();
    array.is_number_ =
        PyFloat_CheckExact(own) || PyLong_CheckExact(own) || PyComplex_CheckExact(own) || PyBool_Check(own);
  }
  return array;
}

void Array::adopt(tilery_dtype dtype) { read_numpy(object_.attr("astype")(numpy::descriptor_of(dtype)), "a number"); }

Array Array::output(nb::handle object, const char* name) {
  Array array;
  bool writable = false;
  if (array.read_numpy(object, name)) {
    writable = numpy::as_array(object)->writable();
  } else if (array.read_dlpack(object, name)) {
    nb::ndarray<> for_writing;
    writable = array.is_torch_ || nb::try_cast(object, for_writing, false);
  } else {
    raise(PyExc_TypeError, name, " must be an array, not ", class_name(object));
  }
  if (!writable) raise(PyExc_ValueError, name, " is read-only");
  return array;
}

Array Array::allocate(const tilery_tensor& layout, bool in_torch) {
  return input(in_torch ? allocate_in_torch(layout) : allocate_in_numpy(layout), "the result");
}

std::optional<Array> Array::of_ordinary_tensor(nb::handle object, const char* name) {
  Array array;
  return array.read_ordinary_tensor(object, name) ? std::optional(std::move(array)) : std::nullopt;
}

Array Array::allocate_eagerly(tilery_dtype dtype, std::span<const int64_t> shape) {
  Array array;
  std::tie(array.object_, array.data_) = torch::empty(dtype, shape);
  array.dtype_ = dtype;
  array.is_torch_ = true;
  array.dimensions_.resize(2 * shape.size());
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0; stride *= std::max<int64_t>(shape[axis], 1)) {
    array.dimensions_[axis] = shape[axis];
    array.dimensions_[shape.size() + axis] = stride;
  }
  return array;
}

int64_t Array::size() const {
  int64_t count = 1;
  for (const int64_t extent : shape()) count *= extent;
  return count;
}

bool Array::is_dense(tilery_order order) const { return addressable_ && has_order(tensor(), order); }

Array Array::addressable_copy() const {
  return input(numpy::module().attr("array")(object_, numpy::descriptor_of(dtype_)), "a copy");
}

std::pair<uintptr_t, uintptr_t> Array::byte_range() const {
  if (size() == 0) return {};
  const auto [lowest, highest] = reach(tensor());
  const auto address = reinterpret_cast<uintptr_t>(data_);
  return {address + lowest * kDTypes[dtype_].size, address + (highest + 1) * kDTypes[dtype_].size};
}

bool Array::may_overlap(const Array& other) const {
  const auto [begin, end] = byte_range();
  const auto [other_begin, other_end] = other.byte_range();
  return begin < other_end && other_begin < end;
}

void check_scalar(nb::handle value, const char* name) {
  if (PyFloat_CheckExact(value.ptr()) || PyLong_CheckExact(value.ptr())) return;
  if (numpy::as_array(value) != nullptr) numpy::refuse_masked(value, name);
  if (torch::is_instance(value, "Tensor")) {
    torch::refuse_tracing();
    torch::plain(value, name);
  }
}

bool is_complex_number(nb::handle value) {
  if (PyFloat_Check(value.ptr()) || PyLong_Check(value.ptr())) return false;
  if (torch::is_instance(value, "Tensor")) return nb::cast<bool>(value.attr("is_complex")());
  return nb::cast<bool>(numpy::module().attr("iscomplexobj")(value));
}

tilery_dtype parse_dtype(nb::handle dtype) {
  if (const std::optional<tilery_dtype> known = torch::known_dtype(dtype)) return *known;
  const bool is_name = nb::isinstance<nb::str>(dtype) && std::string_view(c_string(dtype, "dtype")) == "bfloat16";
  std::string name =
      is_name || torch::is_instance(dtype, "dtype") ? printed(dtype) : printed(numpy::module().attr("dtype")(dtype));
  if (name.starts_with("torch.")) name.erase(0, name.find('.') + 1);
  const auto* match = std::ranges::find_if(kDTypes, [&](const DTypeNames& each) { return each.name == name; });
  if (match == kDTypes.end()) raise(PyExc_TypeError, "Tilery lacks the dtype ", name);
  return static_cast<tilery_dtype>(match - kDTypes.begin());
}

bool has_order(const tilery_tensor& tensor, tilery_order order) {
  if (std::count(tensor.shape, tensor.shape + tensor.rank, 0) > 0) return true;
  int64_t expected = 1;
  for (int step = 0; step < tensor.rank; ++step) {
    const int axis = order == TILERY_ORDER_F ? step : tensor.rank - 1 - step;
    if (tensor.shape[axis] > 1 && tensor.strides[axis] != expected) return false;
    expected *= tensor.shape[axis];
  }
  return true;
}

}  // namespace tilery::python
