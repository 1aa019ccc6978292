// What a tilery.Packed holds, and the problem that multiplies by it.
#pragma once

#include <nanobind/nanobind.h>
#include <tilery/tilery.h>

#include <array>
#include <cstdint>
#include <list>
#include <span>
#include <vector>

namespace tilery::python {

namespace nb = nanobind;

class PackedWeights {
 public:
  static bool is_one(nb::handle object);
  explicit PackedWeights(nb::handle packed);
  PackedWeights(const PackedWeights&) = delete;
  PackedWeights& operator=(const PackedWeights&) = delete;
  ~PackedWeights() = default;

  const nb::object& bytes() const { return bytes_; }
  // Gives the problem the options that the weights were packed with, and returns its B.
  tilery_tensor describe(tilery_problem& problem) const;

  // Names all of A's axes but K, in A and in the tensors that line up with the result, so that one kernel serves any
  // number of rows. Returns their values.
  int64_t* name_rows(tilery_problem& problem, tilery_tensor& a, std::span<tilery_tensor* const> like_result);

 private:
  struct Matrix {
    tilery_tensor tensor{};
    std::array<int64_t, 2> shape{};

    // From None, or a dtype's number and a shape.
    void read(nb::handle description);
    const tilery_tensor* get() const { return tensor.shape != nullptr ? &tensor : nullptr; }
  };

  nb::object bytes_;
  Matrix codes_;
  Matrix scale_;
  Matrix zero_;
  bool trans_b_ = false;
  tilery_dtype precision_ = TILERY_F32;
  int64_t group_ = 0;
  int zero_code_ = 0;
  std::list<std::vector<int64_t>> shapes_;
  std::vector<tilery_size> sizes_;
  std::vector<int64_t> values_;
};

}  // namespace tilery::python
