#include <algorithm>
#include <functional>

#include "compiler/frontend/checks.hpp"
#include "compiler/frontend/frontend.hpp"
#include "compiler/frontend/ops/ops.hpp"
#include "support/text.hpp"

namespace tilery::core {
namespace {

std::string scalar_text(const Scalar& scalar) {
  if (scalar.kind == Scalar::Kind::constant) return complex_text(scalar.value, scalar.imaginary);
  return scalar.kind == Scalar::Kind::arg ? "arg" : "each";
}

std::string path_text(const std::vector<Ints>& path) {
  std::string steps;
  for (const Ints& step : path) steps += text(steps.empty() ? "" : ",", listed(step));
  return steps;
}

// The shortest form, which is empty for the default.
std::string output_text(const Tensor& out, DType default_type, const SizeTable& sizes) {
  if (out.views.empty() && has_order(out, Order::c))
    return std::string(out.type == default_type ? "" : name_of(out.type));
  return out.views.empty() && has_order(out, Order::f) ? text(name_of(out.type), ":F") : to_string(out, sizes);
}

// Empty for a flag.
std::string value_text(const Problem& problem, Option option) {
  if (option == Option::batch && problem.batch) return problem.batch->at_call ? "arg" : text(problem.batch->count);
  if (option == Option::axes) {
    return problem.axes.count ? text(*problem.axes.count) : text(listed(problem.axes.a), ',', listed(problem.axes.b));
  }
  if (option == Option::perm && problem.perm) return listed(*problem.perm);
  if (option == Option::path) return path_text(problem.path);
  if (option == Option::shape && problem.shape) return listed(*problem.shape, problem.sizes);
  if (option == Option::order) return "F";
  if (option == Option::axis) return text(problem.axis);
  if (option == Option::alpha) return scalar_text(problem.alpha);
  if (option == Option::beta) return scalar_text(problem.beta);
  if (option == Option::precision) return std::string(name_of(problem.precision));
  if (option == Option::group && problem.group) return text(*problem.group);
  for (const TensorOption& each : kTensorOptions) {
    if (option != each.option) continue;
    const auto& tensor = problem.*each.field;
    return tensor ? to_string(*tensor, problem.sizes) : text(problem.*each.number);
  }
  if (option == Option::act) return std::string(name_of(problem.activation));
  if (option == Option::out && problem.out)
    return output_text(*problem.out, problem.default_output_type(), problem.sizes);
  return "";
}

}  // namespace

std::string to_string(const Problem& problem) {
  const bool transposes =
      problem.op == Operation::permute && problem.perm && std::ranges::is_sorted(*problem.perm, std::greater());
  std::string line(transposes ? "transpose" : rules_of(problem).name);
  if (problem.op == Operation::einsum) line += text(' ', problem.equation);
  for (const Input& input : problem.inputs) {
    line += ' ';
    line += to_string(input.tensor, problem.sizes);
    if (input.repeat > 1) line += text('*', input.repeat);
  }
  for (size_t i = 0; i < kOptionNames.size(); ++i) {
    const auto option = static_cast<Option>(i);
    if (!is_given(problem, option) || (option == Option::perm && transposes)) continue;
    const std::string value = value_text(problem, option);
    if (option != Option::out || !value.empty()) line += text(' ', kOptionNames[i], value.empty() ? "" : "=", value);
  }
  for (int index = 0; index < problem.sizes.given_count(); ++index)
    if (const NamedSize& size = problem.sizes[index]; size.bound < kLargestNamedExtent)
      line += text(' ', size.name, "<=", size.bound);
  return line;
}

}  // namespace tilery::core
