// The problem with named sizes that a small problem shares with all of its kind.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "include/tilery/tilery.h"

namespace tilery::core {

// It allocates nothing. It depends on the problem alone, so that the same call always meets the same kernel.
class SharedForm {
 public:
  // The problem has passed as a TypedProblem, and outlives this.
  explicit SharedForm(const tilery_problem& given);
  SharedForm(const SharedForm&) = delete;
  SharedForm& operator=(const SharedForm&) = delete;
  ~SharedForm() = default;

  // Not if the problem is large enough to repay a compile, or has no such form. All below needs it.
  bool exists() const { return exists_; }

  const tilery_problem& problem() const { return problem_; }
  std::span<const int64_t> values() const { return std::span(values_).first(problem_.size_count); }
  // About its multiply-adds, or the elements that it moves.
  int64_t work() const { return work_; }
  bool has_negative_stride() const { return has_negative_stride_; }
  // Those of the form, from those of the problem.
  void* const* args(void* const* given);

 private:
  static constexpr size_t kMostInputs = 8;
  static constexpr size_t kMostTensors = kMostInputs + 4;
  static constexpr size_t kMostAxes = 32;  // of all tensors together

  // A product's m, k and n are named by their place, so that a 1 or two equal extents make no other kind.
  enum Side : uint8_t { kM, kK, kN, kByValue };
  // The sides of a tensor's last two axes.
  using Sides = std::array<Side, 2>;

  bool make();
  std::array<double, 2> scalar(int which) const;  // alpha or beta
  bool add_tensors();
  const tilery_tensor* add(const tilery_tensor* tensor, Sides sides, bool broadcasts = false);
  int64_t name_extent(int64_t extent, Side side, bool broadcasts);
  void name_strides(const tilery_tensor& tensor, bool is_matrix, tilery_tensor& named, int64_t* strides);
  int64_t new_name(const char* name, int64_t value, bool is_extent);
  bool is_small();

  const tilery_problem& given_;
  tilery_problem problem_;
  std::array<tilery_tensor, kMostTensors> tensors_;
  std::array<int64_t, 2 * kMostAxes> numbers_;
  std::array<tilery_size, 2 * kMostAxes> sizes_;
  std::array<int64_t, 2 * kMostAxes> values_;
  std::array<void*, kMostTensors + 4> args_;
  // Of alpha and beta, with their imaginary parts.
  std::array<std::array<double, 2>, 2> wide_scalars_;
  std::array<std::array<float, 2>, 2> narrow_scalars_;
  std::array<int, kByValue> side_names_ = {-1, -1, -1};
  uint64_t named_by_value_ = 0;  // a bit for each name
  size_t tensor_count_ = 0;
  size_t axis_count_ = 0;
  int64_t work_ = 0;
  bool has_negative_stride_ = false;
  bool fits_ = true;
  bool exists_;
};

}  // namespace tilery::core
