#pragma once

#include <nanobind/ndarray.h>
#include <tilery/tilery.h>

#include <array>
#include <cstdint>

namespace tilery::python {

struct DTypeNames {
  const char* name;  // in NumPy and in PyTorch
  int64_t size;
  nanobind::dlpack::dtype_code dlpack_code;
};

// By tilery_dtype.
inline constexpr auto kDTypes = [] {
  using enum nanobind::dlpack::dtype_code;
  return std::array<DTypeNames, 15>{{{"float64", 8, Float},
                                     {"float32", 4, Float},
                                     {"float16", 2, Float},
                                     {"bfloat16", 2, Bfloat},
                                     {"int8", 1, Int},
                                     {"uint8", 1, UInt},
                                     {"int16", 2, Int},
                                     {"uint16", 2, UInt},
                                     {"int32", 4, Int},
                                     {"uint32", 4, UInt},
                                     {"int64", 8, Int},
                                     {"uint64", 8, UInt},
                                     {"bool", 1, Bool},
                                     {"complex64", 8, Complex},
                                     {"complex128", 16, Complex}}};
}();

constexpr bool is_complex(tilery_dtype dtype) { return dtype == TILERY_C64 || dtype == TILERY_C128; }
constexpr bool has_f64_parts(tilery_dtype dtype) { return dtype == TILERY_F64 || dtype == TILERY_C128; }

}  // namespace tilery::python
