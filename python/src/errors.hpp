#pragma once

#include <nanobind/nanobind.h>
#include <tilery/tilery.h>

#include <string_view>

#include "python/src/text.hpp"

namespace tilery::python {

namespace nb = nanobind;

template <class... Parts>
[[noreturn, gnu::cold]] void raise(PyObject* type, const Parts&... parts) {
  PyErr_Format(type, "%s", text(parts...).c_str());
  throw nb::python_error();
}

inline void check(tilery_status status) {
  if (status == TILERY_OK) return;
  PyObject* type = PyExc_RuntimeError;
  if (status == TILERY_ERROR_INVALID || status == TILERY_ERROR_UNAVAILABLE) type = PyExc_ValueError;
  if (status == TILERY_ERROR_OUT_OF_MEMORY) type = PyExc_MemoryError;
  if (status == TILERY_ERROR_IO) type = PyExc_OSError;
  raise(type, tilery_last_error());
}

// The new reference that a function of Python's C interface returns, or its error.
inline nb::object owned(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

inline const char* class_name(nb::handle object) { return Py_TYPE(object.ptr())->tp_name; }

// Lives as long as the object. C would cut the string short at a null character.
inline const char* c_string(nb::handle object, const char* name) {
  if (!PyUnicode_Check(object.ptr())) raise(PyExc_TypeError, name, " must be a str, not ", class_name(object));
  Py_ssize_t size = 0;
  const char* characters = PyUnicode_AsUTF8AndSize(object.ptr(), &size);
  if (characters == nullptr) throw nb::python_error();
  if (std::string_view(characters).size() != static_cast<size_t>(size))
    raise(PyExc_ValueError, name, " holds a null character");
  return characters;
}

}  // namespace tilery::python
