#include <cmath>
#include <utility>

#include "compiler/frontend/checks.hpp"
#include "compiler/frontend/frontend.hpp"
#include "compiler/frontend/ops/ops.hpp"
#include "compiler/frontend/ops/quantized.hpp"
#include "support/error.hpp"

namespace tilery::core {
namespace {

void check_input_count(const Problem& problem, const OpRules& rules) {
  int64_t count = 0;
  for (const Input& input : problem.inputs) {
    if (input.repeat < 1) refuse("an input's repeat must be at least 1, not ", input.repeat);
    if (input.repeat > kMaxTensorSize - count) refuse("the repeat ", input.repeat, " is past the limit of inputs");
    count += input.repeat;
  }
  if (rules.fewest_inputs == rules.most_inputs && count != rules.most_inputs) {
    refuse(rules.name, " takes ", rules.most_inputs, rules.most_inputs == 1 ? " input" : " inputs", ", not ", count);
  }
  if (count < rules.fewest_inputs) refuse(rules.name, " needs at least one input");
  if (count > rules.most_inputs) refuse(rules.name, " has ", count, " inputs, past the limit of ", rules.most_inputs);
}

void normalize_inputs(Problem& problem, const OpRules& rules) {
  std::vector<Input> inputs;
  inputs.reserve(problem.inputs.size());
  int64_t position = 0;
  for (Input& input : problem.inputs) {
    const std::string_view name = input_name(problem, position);
    normalize_tensor(input.tensor,
                     rules.fewest_inputs == rules.most_inputs ? std::string(name) : text(name, ' ', position),
                     problem.sizes);
    position += input.repeat;
    if (problem.op != Operation::concat) {
      for (; input.repeat > 1; --input.repeat) inputs.push_back({input.tensor});
    } else if (!inputs.empty() && inputs.back().tensor == input.tensor) {
      inputs.back().repeat += input.repeat;
      continue;
    }
    inputs.push_back(std::move(input));
  }
  problem.inputs = std::move(inputs);
}

void normalize_output(Problem& problem, const Ints& shape) {
  const SizeTable& sizes = problem.sizes;
  check_shape(shape, "the result", sizes);
  if (!problem.out)
    problem.out = dense_tensor(problem.out_type.value_or(problem.default_output_type()), shape, problem.out_order);
  problem.out_type.reset();
  problem.out_order = Order::c;
  normalize_tensor(*problem.out, "out", sizes);
  if (const Ints given = viewed_shape(*problem.out); given != shape) {
    refuse("out has shape ", listed(given, sizes), ", but the result has shape ", listed(shape, sizes));
  }
  check_no_overlap(*problem.out, "out");
}

void normalize_scalar(const Problem& problem, Scalar& scalar, std::string_view name) {
  if (scalar.kind == Scalar::Kind::each && (!problem.batch || problem.reduce)) {
    refuse(name, "=each needs a batched_gemm without reduce, or its gradient");
  }
  const DType type = problem.sum_type();
  for (double* part : {&scalar.value, &scalar.imaginary}) {
    if (scalar.kind != Scalar::Kind::constant || *part == 0) *part = 0;  // and never -0
    if (!std::isfinite(part_type(type) == DType::f64 ? *part : static_cast<float>(*part)))
      refuse(name, " must be finite in ", name_of(type), ", but is ", complex_text(scalar.value, scalar.imaginary));
  }
  if (scalar.imaginary != 0 && !is_complex(type))
    refuse(name, " is ", complex_text(scalar.value, scalar.imaginary), ", but no input is complex");
}

// Visits the tensors of a product that is not quantized, with their names.
template <class Visit>
void for_each_term(const Problem& problem, const Visit& visit) {
  for (size_t i = 0; i < problem.inputs.size(); ++i)
    visit(problem.input(i), problem.op == Operation::einsum ? text("input ", i) : std::string(input_name(problem, i)));
  for (const TensorOption& each : kEpilogueTensors)
    if (const auto& tensor = problem.*each.field) visit(*tensor, name_of(each.option));
  if (problem.out) visit(*problem.out, "out");
}

void check_complex_product(const Problem& problem) {
  const DType type = problem.sum_type();
  if (problem.op == Operation::batched_gemm_grad)
    refuse("batched_gemm_grad is real only, but an input is ", name_of(type));
  for_each_term(problem, [&](const Tensor& tensor, std::string_view name) {
    if (part_type(tensor.type) != part_type(type))
      refuse(name_of(type), " mixes only with ", name_of(part_type(type)), ", but ", name, " is ",
             name_of(tensor.type));
  });
  if (problem.out && problem.out->type != type)
    refuse("out is ", name_of(problem.out->type), ", but the product is ", name_of(type));
  if (problem.activation != Activation::none) refuse("act does not apply to a complex product");
}

void check_conjugates(const Problem& problem, const OpRules& rules) {
  const auto check = [](const Tensor& tensor, std::string_view name) {
    if (tensor.is_conjugated) refuse("conj() is only for the inputs of a product or a pack, not for ", name);
  };
  if (problem.op > Operation::pack)
    for (const Input& input : problem.inputs) check(input.tensor, rules.name);
  for (const TensorOption& each : kEpilogueTensors)
    if (const auto& tensor = problem.*each.field) check(*tensor, name_of(each.option));
  if (problem.out) check(*problem.out, "out");
}

void check_product_types(const Problem& problem) {
  if (is_quantized(problem)) return check_quantized_epilogue(problem);
  if (is_complex(problem.sum_type())) return check_complex_product(problem);
  const DType first = problem.input(0).type;
  for_each_term(problem, [&](const Tensor& tensor, std::string_view name) {
    if (is_complex(tensor.type)) refuse(name, " is ", name_of(tensor.type), ", but no input is complex");
    if (!is_float(tensor.type)) {
      refuse(rules_of(problem).name, " takes f64, f32, f16, bf16, c64 and c128, but ", name, " is ",
             name_of(tensor.type), problem.op == Operation::matmul ? ": integers need a B of i8, u8, i4 or u4" : "");
    }
    if (sum_type(tensor.type) != sum_type(first)) {
      refuse("f64 mixes with no other dtype, but ", name, " is ", name_of(tensor.type), " and the first input is ",
             name_of(first));
    }
  });
}

void check_conversion(DType from, DType to) {
  if (is_4_bit(from)) refuse(name_of(from), " is only for the B of a matmul or a pack, and for its zeros");
  if (from == to || (is_float(to) && (is_float(from) || from == DType::i8 || from == DType::u8))) return;
  refuse("cannot convert ", name_of(from), " to out's ", name_of(to),
         ": only floats, i8 and u8 convert, and only to floats");
}

}  // namespace

bool is_given(const Problem& problem, Option option) {
  switch (option) {
    case Option::batch:
      return problem.batch.has_value();
    case Option::trans_a:
      return problem.trans_a;
    case Option::trans_b:
      return problem.trans_b;
    case Option::packed_b:
      return problem.packed_b;
    case Option::reduce:
      return problem.reduce;
    case Option::axes:
      return problem.axes != SummedAxes{};
    case Option::perm:
      return problem.perm.has_value();
    case Option::path:
      return !problem.path.empty();
    case Option::shape:
      return problem.shape.has_value();
    case Option::order:
      return problem.order != Order::c;
    case Option::axis:
      return problem.axis != 0;
    case Option::alpha:
      return problem.alpha != Scalar{.value = 1};
    case Option::beta:
      return problem.beta != Scalar{};
    case Option::act:
      return problem.activation != Activation::none;
    case Option::precision:
      return problem.precision != Precision::f32;
    case Option::group:
      return problem.group.has_value();
    case Option::out:
      return problem.out || problem.out_type || problem.out_order != Order::c;
    default:
      const TensorOption& tensor = *std::ranges::find(kTensorOptions, option, &TensorOption::option);
      return problem.*tensor.field || (tensor.number != nullptr && problem.*tensor.number != 0);
  }
}

std::string inapplicable(const OpRules& rules, Option option) {
  return text("the option ", name_of(option), " does not apply to ", rules.name);
}

std::string_view input_name(const Problem& problem, size_t index) {
  if (problem.op == Operation::pack) return "B";
  return rules_of(problem).fewest_inputs == 1 ? "input" : std::array<std::string_view, 3>{"A", "B", "dC"}[index];
}

Problem normalize(Problem problem) {
  const OpRules& rules = rules_of(problem);
  for (size_t i = 0; i < kOptionNames.size(); ++i) {
    const auto option = static_cast<Option>(i);
    if (!rules.options.has(option) && is_given(problem, option)) refuse(inapplicable(rules, option));
  }
  if (problem.op != Operation::einsum && !problem.equation.empty()) refuse(rules.name, " takes no equation");
  check_input_count(problem, rules);
  normalize_names(problem);
  normalize_inputs(problem, rules);
  const Ints shape = rules.check(problem);
  check_precision(problem);
  if (rules.options.has(Option::out)) normalize_output(problem, shape);
  for (const TensorOption& each : kEpilogueTensors)
    if (auto& tensor = problem.*each.field)
      normalize_broadcast(*tensor, name_of(each.option), shape, "the result's", problem.sizes);
  check_conjugates(problem, rules);
  if (rules.flops != nullptr) {
    check_product_types(problem);
    normalize_scalar(problem, problem.alpha, "alpha");
    normalize_scalar(problem, problem.beta, "beta");
  } else if (problem.out) {
    check_conversion(problem.input(0).type, problem.out->type);
  }
  return problem;
}

}  // namespace tilery::core
