// Reads the values of a kernel's named sizes from the arrays of one call.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "python/src/array.hpp"

namespace tilery::python {

class NamedSizes {
 public:
  explicit NamedSizes(const tilery_kernel* kernel);

  bool empty() const { return values_.empty(); }
  // A name that no array has given a value counts as 0.
  int64_t* values() { return values_.data(); }

  // Gives the tensor's names the array's values, where they have none yet.
  void learn(const tilery_tensor& wanted, const Array& array);
  bool knows(const tilery_tensor& wanted) const;
  // For a new output: a stride whose name has no value yet becomes the least that keeps the elements apart.
  void choose_strides(const tilery_tensor& wanted);

  // The tensor with values for names. It lasts until the next call of this.
  tilery_tensor resolved(const tilery_tensor& wanted);
  // Such as " (with m=3, n=5)", or nothing for a kernel without names.
  std::string remark() const;

 private:
  // The count of names for a number.
  size_t name_in(int64_t number) const;
  void learn(int64_t number, int64_t value);

  const tilery_kernel* kernel_;
  std::vector<int64_t> values_;
  std::vector<bool> is_known_;
  std::vector<int64_t> dimensions_;
};

}  // namespace tilery::python
