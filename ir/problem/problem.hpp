// What a spec says, as a plain value. An option that its op does not take keeps its default.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ir/nest/epilogue.hpp"
#include "ir/problem/tensor.hpp"

namespace tilery::core {

// `transpose` is another name for `permute`.
enum class Operation : uint8_t {
  matmul,
  batched_gemm,
  batched_gemm_grad,
  tensordot,
  einsum,
  pack,
  copy,
  permute,
  reshape,
  concat,
};

struct Input {
  Tensor tensor;
  int64_t repeat = 1;  // once normalized, above 1 only in a concat, whose equal neighbours are merged

  bool operator==(const Input&) const = default;
};

// alpha or beta.
struct Scalar {
  enum class Kind : uint8_t { constant, arg, each };
  Kind kind = Kind::constant;
  double value = 0;  // of a constant
  double imaginary = 0;

  bool operator==(const Scalar&) const = default;
};

struct Batch {
  bool at_call = false;  // batch=arg
  int64_t count = 0;     // otherwise

  bool operator==(const Batch&) const = default;
};

// tensordot's: the last `count` axes of A with the first of B or, without a count, a[i] with b[i].
struct SummedAxes {
  std::optional<int64_t> count = 2;
  Ints a;
  Ints b;

  bool operator==(const SummedAxes&) const = default;
};

struct Problem {
  Operation op = Operation::matmul;
  std::string equation;
  std::vector<Input> inputs;

  bool trans_a = false;
  bool trans_b = false;
  bool packed_b = false;
  std::optional<Batch> batch;
  bool reduce = false;
  SummedAxes axes;
  std::optional<Ints> perm;
  // An einsum's steps. Each lists places in the list of operands that are left, at whose end its result is put.
  std::vector<Ints> path;
  std::optional<Ints> shape;
  Order order = Order::c;
  int64_t axis = 0;

  Scalar alpha{.value = 1};
  Scalar beta;
  std::optional<Tensor> bias;
  Activation activation = Activation::none;
  std::optional<Tensor> mul;
  std::optional<Tensor> add;
  Precision precision = Precision::f32;
  std::optional<int64_t> group;
  std::optional<Tensor> scale_a;
  std::optional<Tensor> zero_a;
  std::optional<Tensor> scale_b;
  std::optional<Tensor> zero_b;
  int64_t zero_code_a = 0;  // where the zero is a number
  int64_t zero_code_b = 0;

  // The whole output, or else just its dtype and order. Normalizing turns the second form into the first, and sets
  // `out` for every op that takes the option.
  std::optional<Tensor> out;
  std::optional<DType> out_type;
  Order out_order = Order::c;
  // Normalizing puts the names in the order of their first use.
  SizeTable sizes;

  const Tensor& input(size_t index) const { return inputs[index].tensor; }
  // Whether it multiplies integers with no scale, and so sums in i32.
  bool is_exact() const { return op == Operation::matmul && is_code(input(0).type) && !scale_a && !scale_b; }
  // That of a product's scalars and intermediates too.
  DType sum_type() const {
    for (const Input& each : inputs)
      if (is_complex(each.tensor.type)) return each.tensor.type;
    return core::sum_type(input(0).type);
  }
  DType default_output_type() const {
    if (op < Operation::pack && is_complex(sum_type())) return sum_type();
    return op != Operation::matmul || !is_code(input(0).type) ? input(0).type : is_exact() ? DType::i32 : DType::f32;
  }
  bool operator==(const Problem&) const = default;
};

// Visits the tensors in the order of a kernel's `args`.
template <class AnyProblem, class Visit>
void for_each_tensor(AnyProblem& problem, const Visit& visit) {
  for (auto& input : problem.inputs) visit(input.tensor);
  for (auto* tensor : {&problem.bias, &problem.mul, &problem.add, &problem.scale_a, &problem.zero_a, &problem.scale_b,
                       &problem.zero_b, &problem.out})
    if (*tensor) visit(**tensor);
}

}  // namespace tilery::core
