#include "python/src/evaluate.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <complex>
#include <list>
#include <optional>
#include <string_view>
#include <utility>

#include "python/src/dtypes.hpp"
#include "python/src/numpy.hpp"
#include "python/src/run.hpp"
#include "python/src/torch.hpp"
#include "python/src/torch_fast.hpp"

namespace tilery::python {
namespace {

tilery_activation parse_activation(nb::handle act) {
  if (!is_given(act)) return TILERY_ACT_NONE;
  constexpr std::array<std::string_view, 4> kNames = {"relu", "relu6", "gelu", "silu"};
  const char* name = c_string(act, "act");
  const auto* match = std::ranges::find(kNames, name);
  if (match == kNames.end()) raise(PyExc_ValueError, "act must be relu, relu6, gelu or silu, not '", name, '\'');
  return static_cast<tilery_activation>(TILERY_ACT_RELU + (match - kNames.begin()));
}

tilery_order parse_order(nb::handle order, const std::vector<Array>& inputs) {
  if (!is_given(order)) return TILERY_ORDER_C;
  const std::string_view name = c_string(order, "order");
  const int letter = name.size() == 1 ? std::toupper(static_cast<unsigned char>(name[0])) : 0;
  if (letter == 'C' || letter == 'K') return TILERY_ORDER_C;
  if (letter != 'F' && letter != 'A') raise(PyExc_ValueError, "order must be C, F, A or K, not '", name, '\'');
  const auto is_column_major = [](const Array& input) { return input.is_dense(TILERY_ORDER_F); };
  return letter == 'F' || std::ranges::all_of(inputs, is_column_major) ? TILERY_ORDER_F : TILERY_ORDER_C;
}

// The input whose dtype Python numbers follow: the first array, or else the most general number that is no integer.
const Array* leading_input(const std::vector<Array>& inputs) {
  auto found = std::ranges::find_if_not(inputs, &Array::is_number);
  for (const tilery_dtype dtype : {TILERY_C128, TILERY_F64})
    if (found == inputs.end()) found = std::ranges::find(inputs, dtype, &Array::dtype);
  return found != inputs.end() ? &*found : nullptr;
}

// In a product, a number takes the precision of the sums. Beside integers that are only moved, it keeps its own dtype.
void give_dtype(Array& number, const std::vector<Array>& inputs, tilery_op op, bool has_scale) {
  const Array* leader = leading_input(inputs);
  if (leader == nullptr) return;
  const tilery_dtype dtype = leader->dtype();
  const bool is_wide = has_f64_parts(dtype);
  if (op > TILERY_OP_EINSUM) {
    if (is_complex(dtype) || (dtype <= TILERY_BF16 && !is_complex(number.dtype()))) number.adopt(dtype);
  } else if ((dtype == TILERY_I8 || dtype == TILERY_U8) && op == TILERY_OP_MATMUL && !has_scale) {
    if (number.dtype() == TILERY_I64) number.adopt(TILERY_I32);
  } else if (is_complex(number.dtype())) {
    number.adopt(is_wide ? TILERY_C128 : TILERY_C64);
  } else {
    number.adopt(is_wide ? TILERY_F64 : TILERY_F32);
  }
}

// Where floats differ and the library takes them, they are among f32, f16 and bf16.
tilery_dtype promoted(const tilery_problem& problem, const std::vector<Array>& arrays) {
  if (problem.input_count == 0) return TILERY_F32;
  const std::span inputs(problem.inputs, problem.input_count);
  for (const tilery_tensor& input : inputs)
    if (is_complex(input.dtype)) return input.dtype;
  const Array* leader = leading_input(arrays);
  const tilery_dtype first = leader != nullptr ? leader->dtype() : inputs.front().dtype;
  if (problem.op == TILERY_OP_MATMUL && inputs.back().dtype > TILERY_BF16)
    return first <= TILERY_BF16                                       ? first
           : problem.scale_a != nullptr || problem.scale_b != nullptr ? TILERY_F32
                                                                      : TILERY_I32;
  const bool all_alike = std::ranges::all_of(inputs, [&](const tilery_tensor& input) {
    return input.dtype == first || arrays[&input - inputs.data()].is_number();
  });
  return all_alike || (first != TILERY_F16 && first != TILERY_BF16) ? first : TILERY_F32;
}

void check_casting(const std::vector<Array>& inputs, tilery_dtype to, nb::handle casting) {
  for (const Array& input : inputs) {
    if (input.is_number() || nb::cast<bool>(numpy::module().attr("can_cast")(numpy::descriptor_of(input.dtype()),
                                                                             numpy::descriptor_of(to), casting)))
      continue;
    raise(PyExc_TypeError, "cannot cast ", kDTypes[input.dtype()].name, " to ", kDTypes[to].name, " under casting='",
          c_string(casting, "casting"), '\'');
  }
}

// As in NumPy, an input that the output may overwrite is read from a copy.
void make_readable(Array& input, const std::optional<Array>& out) {
  if (!input.is_addressable()) {
    input = input.addressable_copy();
  } else if (out && input.may_overlap(*out)) {
    input = Array::input(evaluate(tilery_copy(nullptr), {input}, {}), "a copy");
  }
}

std::complex<double> number_of(nb::handle keyword, const char* name, double unset) {
  if (!keyword) return unset;
  check_scalar(keyword, name);
  if (is_complex_number(keyword)) {
    const Py_complex value = PyComplex_AsCComplex(keyword.ptr());
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
    return {value.real, value.imag};
  }
  double value = 0;
  if (!nb::try_cast(keyword, value)) raise(PyExc_TypeError, name, " must be a number, not ", class_name(keyword));
  return value;
}

// A value other than 0 or 1 is given at the call, so that one kernel serves them all.
class Scalar {
 public:
  Scalar(const char* name, std::complex<double> value, double& constant, tilery_scalar_source& source)
      : name_(name), wide_(value), narrow_(value) {
    if (at_call()) source = TILERY_ARG;
    if (!at_call()) constant = value.real();
  }

  // A real product reads only the real part, which comes first.
  void add_to(std::vector<void*>& args, tilery_dtype type) {
    if (wide_.imag() != 0 && !is_complex(type))
      raise(PyExc_TypeError, name_, " must be a real number, as no input is complex");
    if (at_call()) args.push_back(has_f64_parts(type) ? static_cast<void*>(&wide_) : &narrow_);
  }

 private:
  bool at_call() const { return wide_ != 0.0 && wide_ != 1.0; }

  const char* name_;
  std::complex<double> wide_;
  std::complex<float> narrow_;
};

// What the caller asks of the output, or all of its description.
tilery_tensor output_layout(const tilery_problem& problem, const std::vector<Array>& inputs,
                            const std::optional<Array>& out, const Keywords& keywords) {
  tilery_tensor layout = {
      .dtype = promoted(problem, inputs), .rank = TILERY_RESULT_RANK, .order = parse_order(keywords.order, inputs)};
  if (is_given(keywords.dtype)) layout.dtype = parse_dtype(keywords.dtype);
  if (out && is_given(keywords.dtype) && out->dtype() != layout.dtype) {
    raise(PyExc_TypeError, "dtype is ", kDTypes[layout.dtype].name, ", but out is ", kDTypes[out->dtype()].name);
  }
  if (out) layout = out->tensor();
  if (is_given(keywords.casting)) check_casting(inputs, layout.dtype, keywords.casting);
  return layout;
}

Array allocate_result(const tilery_problem& problem, bool in_torch, bool is_eager) {
  tilery_tensor layout = *problem.out;
  tilery_result result;
  // The library takes microseconds to check a new shape. The run will check this one anyway.
  const tilery_tensor* inputs = problem.inputs;
  const int a_rows = problem.trans_a ? 1 : 0;
  const int b_rows = problem.trans_b ? 1 : 0;
  if (problem.op == TILERY_OP_MATMUL && inputs[0].rank == 2 && inputs[1].rank == 2 &&
      inputs[0].shape[1 - a_rows] == inputs[1].shape[b_rows]) {
    result.rank = 2;
    result.shape[0] = inputs[0].shape[a_rows];
    result.shape[1] = inputs[1].shape[1 - b_rows];
  } else {
    check(tilery_infer_problem(&problem, &result));
  }
  layout.rank = result.rank;
  layout.shape = result.shape;
  if (in_torch && is_eager && layout.order == TILERY_ORDER_C)
    return Array::allocate_eagerly(layout.dtype, std::span(layout.shape, layout.rank));
  return Array::allocate(layout, in_torch);
}

}  // namespace

nb::object evaluate(tilery_problem problem, std::vector<Array> inputs, const Keywords& keywords,
                    const tilery_view* view, PackedWeights* packed) {
  std::optional<Array> out;
  const nb::handle given_out = untupled(keywords.out);
  if (is_given(given_out)) out = Array::output(given_out, "out");
  const std::complex<double> beta_value = number_of(keywords.beta, "beta", 0);
  if (!out && beta_value != 0.0) raise(PyExc_ValueError, "beta scales the old output, so it needs out=");
  const bool copies_back = out && !out->is_addressable();
  if (copies_back) out = out->addressable_copy();

  std::vector<tilery_tensor> tensors;
  std::vector<void*> args;
  tensors.reserve(inputs.size() + 5);  // the problem points into it
  args.reserve(inputs.size() + 9);
  int64_t elements = 0;
  const bool writes_tensor = out && out->is_torch();
  bool has_tensor = writes_tensor;
  const auto add_operand = [&](Array& array, const tilery_view* through) -> tilery_tensor* {
    has_tensor |= array.is_torch();
    if (array.is_number())
      give_dtype(array, inputs, problem.op, is_given(keywords.scale_a) || problem.scale_b != nullptr);
    make_readable(array, out);
    args.push_back(array.data());
    elements += std::min<int64_t>(array.size(), INT32_MAX);
    tilery_tensor& tensor = tensors.emplace_back(array.tensor());
    tensor.view_count = through != nullptr ? 1 : 0;
    tensor.views = through;
    return &tensor;
  };
  for (Array& input : inputs) add_operand(input, view);
  if (packed != nullptr) tensors[1] = packed->describe(problem);
  problem.inputs = tensors.data();
  problem.input_count = inputs.size();
  std::list<Array> fused;  // the tensors point into these
  const auto add_fused = [&](nb::handle keyword, const char* name) {
    return is_given(keyword) ? add_operand(fused.emplace_back(Array::input(keyword, name)), nullptr) : nullptr;
  };
  problem.bias = add_fused(keywords.bias, "bias");
  problem.mul = add_fused(keywords.mul, "mul");
  problem.add = add_fused(keywords.add, "add");
  problem.scale_a = add_fused(keywords.scale_a, "scale_a");
  if (is_given(keywords.zero_a) && nb::isinstance<nb::int_>(keywords.zero_a)) {
    if (!nb::try_cast(keywords.zero_a, problem.zero_code_a)) raise(PyExc_ValueError, "zero_a is no code of 8 bits");
  } else {
    problem.zero_a = add_fused(keywords.zero_a, "zero_a");
  }
  problem.act = parse_activation(keywords.act);
  Scalar alpha("alpha", number_of(keywords.alpha, "alpha", 1), problem.alpha, problem.alpha_source);
  Scalar beta("beta", beta_value, problem.beta, problem.beta_source);
  tilery_tensor layout = output_layout(problem, inputs, out, keywords);
  problem.out = &layout;

  const bool is_eager = keywords.is_eager || (has_tensor && torch::is_eager());
  if (has_tensor && !is_eager) torch::refuse_tracing();
  if (!out) out = allocate_result(problem, !inputs.empty() && inputs.front().is_torch(), is_eager);
  alpha.add_to(args, layout.dtype);
  beta.add_to(args, layout.dtype);
  args.push_back(out->data());
  if (packed != nullptr) {
    layout = out->tensor();
    std::vector<tilery_tensor*> like_result = {&layout};
    for (tilery_tensor& tensor : std::span(tensors).subspan(2)) like_result.push_back(&tensor);
    if (int64_t* values = packed->name_rows(problem, tensors[0], like_result)) args.push_back(values);
  }
  // The sizes of an einsum's many inputs say nothing of its temporaries'.
  const bool unbounded = problem.op == TILERY_OP_EINSUM && inputs.size() > 3;
  run(problem, args, unbounded ? INT64_MAX : elements + out->size());
  if (writes_tensor) torch::mark_written(out->object());
  if (!copies_back) return out->object();
  given_out[nb::ellipsis()] = out->object();
  return nb::borrow(given_out);
}

}  // namespace tilery::python
