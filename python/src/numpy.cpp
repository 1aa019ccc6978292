#include "python/src/numpy.hpp"

#include <array>
#include <string_view>

#include "python/src/dtypes.hpp"

namespace tilery::python::numpy {
namespace {

// Places in NumPy's table of functions.
constexpr int kArrayType = 2;
constexpr int kNewFromDescr = 94;
using NewFromDescr = PyObject* (*)(void* type, PyObject* descriptor, int rank, const int64_t* shape,
                                   const int64_t* strides, void* data, int fortran, PyObject* prototype);

constexpr int kHalfTypeNumber = 23;
constexpr int kFirstUserTypeNumber = 256;

// These references are kept until the process ends.
nb::handle numpy;
void** api = nullptr;
std::array<nb::handle, kDTypes.size()> descriptors;

}  // namespace

void initialize() {
  numpy = nb::module_::import_("numpy").release();
  const bool version_1 = std::string_view(c_string(numpy.attr("__version__"), "NumPy's version")).starts_with("1.");
  const nb::object table =
      nb::module_::import_(version_1 ? "numpy.core.multiarray" : "numpy._core.multiarray").attr("_ARRAY_API");
  api = static_cast<void**>(PyCapsule_GetPointer(table.ptr(), nullptr));
  if (api == nullptr) throw nb::python_error();
  constexpr unsigned kNewestKnownAbi = 0x02000000;
  if (reinterpret_cast<unsigned (*)()>(api[0])() > kNewestKnownAbi)
    raise(PyExc_ImportError, "this NumPy's binary interface is newer than Tilery knows");
}

nb::handle module() { return numpy; }

const ArrayObject* as_array(nb::handle object) {
  if (!PyObject_TypeCheck(object.ptr(), static_cast<PyTypeObject*>(api[kArrayType]))) return nullptr;
  return reinterpret_cast<const ArrayObject*>(object.ptr());
}

void refuse_masked(nb::handle array, const char* name) {
  if (array.type().ptr() == api[kArrayType]) return;
  if (nb::cast<bool>(numpy.attr("ma").attr("is_masked")(array)))
    raise(PyExc_TypeError, name, " has masked elements, and Tilery would lose the mask: call filled(), or pass .data");
}

std::optional<tilery_dtype> dtype_of(const Descriptor& descriptor) {
  static constexpr std::array<std::optional<tilery_dtype>, 16> kByNumber = {
      TILERY_BOOL, TILERY_I8,  TILERY_U8,  TILERY_I16, TILERY_U16, TILERY_I32,   TILERY_U32, TILERY_I64,
      TILERY_U64,  TILERY_I64, TILERY_U64, TILERY_F32, TILERY_F64, std::nullopt, TILERY_C64, TILERY_C128};
  const int number = descriptor.type_number;
  if (number >= 0 && number < std::ssize(kByNumber)) return kByNumber[number];
  if (number == kHalfTypeNumber) return TILERY_F16;
  if (number >= kFirstUserTypeNumber && std::string_view(descriptor.scalar_type->tp_name).ends_with("bfloat16"))
    return TILERY_BF16;
  return std::nullopt;
}

nb::handle descriptor_of(tilery_dtype dtype) {
  if (descriptors[dtype]) return descriptors[dtype];
  if (dtype == TILERY_BF16 && !nb::steal(PyImport_ImportModule("ml_dtypes"))) {
    PyErr_Clear();
    raise(PyExc_TypeError, "NumPy has no bfloat16 without the package ml_dtypes: install it, or ask for another dtype");
  }
  return descriptors[dtype] = numpy.attr("dtype")(kDTypes[dtype].name).release();
}

nb::object empty(tilery_dtype dtype, std::span<const int64_t> shape, tilery_order order) {
  return owned(reinterpret_cast<NewFromDescr>(api[kNewFromDescr])(api[kArrayType], descriptor_of(dtype).inc_ref().ptr(),
                                                                  static_cast<int>(shape.size()), shape.data(), nullptr,
                                                                  nullptr, order == TILERY_ORDER_F ? 1 : 0, nullptr));
}

}  // namespace tilery::python::numpy
