// NumPy's .npy format, versions 1 to 3.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/dtype.hpp"

namespace tilery::cli {

struct NpyArray {
  core::DType type = core::DType::f32;  // NumPy has no bf16, so that is stored as u16 or as two raw bytes
  std::vector<int64_t> shape;
  bool fortran_order = false;
  std::string data;  // in this machine's byte order
};

// Refuses, with the reason, all but a whole file of a dtype that specs have.
NpyArray parse_npy(std::string content);

// All that comes before the data of a row-major array.
std::string npy_header(core::DType type, std::span<const int64_t> shape);

}  // namespace tilery::cli
