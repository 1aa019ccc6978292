// What a quantized product, and a precision, allow.
#include "compiler/frontend/checks.hpp"
#include "compiler/frontend/ops/ops.hpp"
#include "compiler/frontend/ops/quantized.hpp"
#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace tilery::core {
namespace {

constexpr int64_t kGroupMultiple = 16;

bool is_short_float(DType type) { return is_float(type) && type != DType::f64; }
bool has_float_a(const Problem& problem) { return problem.op == Operation::pack || is_float(problem.input(0).type); }

void check_zero(const Problem& problem, const TensorOption& option, DType codes) {
  const std::string_view name = name_of(option.option);
  const int64_t number = problem.*option.number;
  if (number < least_code(codes) || number > greatest_code(codes))
    refuse(name, " is ", number, ", but the codes of ", name_of(codes), " lie between ", least_code(codes), " and ",
           greatest_code(codes));
  const auto& tensor = problem.*option.field;
  if (!tensor) return;
  if (number != 0) refuse(name, " is both a number and a tensor");
  const bool may_be_float = option.option == Option::zero_b && has_float_a(problem);
  if (tensor->type != codes && !(may_be_float && is_short_float(tensor->type)))
    refuse(name, " is ", name_of(tensor->type), ", but must be ", name_of(codes),
           may_be_float ? ", f32, f16 or bf16" : ", as its input is");
}

void normalize_input_codes(Problem& problem, int input, const Tensor& codes) {
  const std::string_view input_name = input == 0 ? "A" : "B";
  if (!is_code(codes.type)) {
    for (const Option option : {code_tensors(input)[0].option, code_tensors(input)[1].option, Option::group})
      if (is_given(problem, option) && (input == 1 || option != Option::group))
        refuse(name_of(option), " needs an integer ", input_name, ", but that is ", name_of(codes.type));
    return;
  }
  Ints shape = viewed_shape(codes);
  const bool k_is_last = shape.size() == 1 || (input == 0 ? !problem.trans_a : problem.trans_b);
  int64_t& depth = shape[shape.size() - (k_is_last ? 1 : 2)];
  if (input == 1 && problem.group) {
    const int64_t group = *problem.group;
    if (group <= 0 || group % kGroupMultiple != 0)
      refuse("group is ", group, ", but must be a positive multiple of ", kGroupMultiple);
    if (is_name(depth)) refuse("with a group, K has no name, but it is ", problem.sizes.text(depth));
    depth = depth / group + (depth % group > 0 ? 1 : 0);
  } else {
    depth = 1;
  }
  for (const TensorOption& each : code_tensors(input)) {
    auto& tensor = problem.*each.field;
    if (each.number != nullptr) check_zero(problem, each, codes.type);
    if (!tensor) continue;
    if (each.number == nullptr && !is_short_float(tensor->type))
      refuse(name_of(each.option), " is ", name_of(tensor->type), ", but a scale is f32, f16 or bf16");
    const char* whose = input == 0 ? "A's shape with 1 for K," : "B's shape with its groups for K,";
    normalize_broadcast(*tensor, name_of(each.option), shape, whose, problem.sizes);
  }
}

}  // namespace

void normalize_codes(Problem& problem) {
  if (problem.op == Operation::matmul) {
    const DType a = problem.input(0).type;
    if (is_quantized(problem) && !is_short_float(a) && a != DType::i8 && a != DType::u8)
      refuse("beside an integer B, A is f32, f16, bf16, i8 or u8, but it is ", name_of(a));
    normalize_input_codes(problem, 0, problem.input(0));
  }
  normalize_input_codes(problem, 1, weights(problem));
}

void check_precision(const Problem& problem) {
  if (problem.precision == Precision::f32) return;
  if (is_complex(problem.sum_type()))
    refuse("precision is for sums in f32, but these are in ", name_of(problem.sum_type()));
  if (problem.input(0).type == DType::f64 || (is_quantized(problem) && problem.is_exact()))
    refuse("precision is for sums in f32, but these are in ", problem.is_exact() ? "i32" : "f64");
  if (problem.precision == Precision::i8 && !(is_quantized(problem) && has_float_a(problem)))
    refuse("precision=i8 is for a matmul of a float A and an integer B");
}

void check_quantized_epilogue(const Problem& problem) {
  const bool is_exact = problem.is_exact();
  constexpr std::string_view kExact = "integers with no scale give an exact i32, so ";
  for (const Option option : {Option::alpha, Option::act, Option::mul, Option::add, Option::group})
    if (is_exact && is_given(problem, option)) refuse(kExact, "they take no ", name_of(option));
  if (is_exact && problem.beta != Scalar{} && problem.beta != Scalar{.value = 1}) refuse(kExact, "beta is 0 or 1");

  const auto check = [&](DType type, std::string_view name) {
    if (is_exact && type != DType::i32) refuse(kExact, name, " is i32 and not ", name_of(type));
    if (!is_exact && !is_short_float(type))
      refuse("a scaled product sums in f32, so ", name, " is f32, f16 or bf16", name == "out" ? ", i8 or u8" : "",
             " and not ", name_of(type));
  };
  for (const TensorOption& each : kEpilogueTensors)
    if (const auto& tensor = problem.*each.field) check(tensor->type, name_of(each.option));
  const DType out = problem.out ? problem.out->type : problem.default_output_type();
  if (is_exact || (out != DType::i8 && out != DType::u8)) return check(out, "out");
  if (is_given(problem, Option::beta)) refuse("an output of ", name_of(out), " takes no beta");
}

}  // namespace tilery::core
