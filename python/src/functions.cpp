// The functions that take NumPy's arguments.
#include <array>
#include <list>
#include <string>
#include <utility>

#include "python/src/bindings.hpp"
#include "python/src/evaluate.hpp"
#include "python/src/numpy.hpp"

namespace tilery::python {
namespace {

using nb::handle;

template <class... Arrays>
std::vector<Array> list_of(Arrays... arrays) {
  std::vector<Array> list;
  list.reserve(sizeof...(arrays));
  (list.push_back(std::move(arrays)), ...);
  return list;
}

int64_t integer(handle object) {
  const Py_ssize_t value = PyNumber_AsSsize_t(object.ptr(), PyExc_ValueError);
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return value;
}

bool is_integer(handle object) {
  const numpy::ArrayObject* array = numpy::as_array(object);
  return array != nullptr ? array->rank == 0 : PyIndex_Check(object.ptr()) != 0;
}

// One axis, or any iterable of them. The storage is never null, which the library would take for "not given".
std::vector<int64_t> axis_list(handle axes) {
  if (is_integer(axes)) return {integer(axes)};
  std::vector<int64_t> list;
  list.reserve(TILERY_MAX_RANK);
  for (const handle axis : axes) list.push_back(integer(axis));
  return list;
}

nb::object scalar_if_rank_0(nb::object result, handle out) {
  const numpy::ArrayObject* array = numpy::as_array(result);
  if (is_given(untupled(out)) || array == nullptr || array->rank > 0) return result;
  return result[nb::tuple()];
}

nb::object matmul(handle x1, handle x2, handle out, handle dtype, handle order, handle casting, handle alpha,
                  handle beta, handle bias, handle act, handle mul, handle add, bool trans_a, bool trans_b,
                  handle precision, handle scale_a, handle zero_a) {
  tilery_problem problem = tilery_matmul(nullptr);
  problem.trans_a = trans_a;
  problem.trans_b = trans_b;
  if (is_given(precision)) problem.precision = parse_dtype(precision);
  const Keywords keywords = {out, dtype, order, casting, alpha, beta, bias, act, mul, add, scale_a, zero_a};
  if (!PackedWeights::is_one(x2))
    return scalar_if_rank_0(evaluate(problem, list_of(Array::input(x1, "x1"), Array::input(x2, "x2")), keywords), out);
  PackedWeights packed(x2);
  return evaluate(problem, list_of(Array::input(x1, "x1"), Array::input(packed.bytes(), "x2")), keywords, nullptr,
                  &packed);
}

// NumPy's other form of an equation: numbers for labels.
std::string subscripts(handle numbers) {
  constexpr int64_t kLetters = 26;
  std::string result;
  for (const handle each : numbers) {
    if (each.is(nb::ellipsis())) {
      result += "...";
      continue;
    }
    const int64_t label = integer(each);
    if (label < 0 || label >= 2 * kLetters)
      raise(PyExc_ValueError, "the subscript ", label, " is not in the range from 0 to 51");
    result += static_cast<char>(label < kLetters ? 'A' + label : 'a' + label - kLetters);
  }
  return result;
}

// Empty unless `optimize` lists steps, as numpy.einsum_path or opt_einsum return them.
std::vector<int64_t> path_in(handle optimize) {
  std::vector<int64_t> path;
  if (!nb::isinstance<nb::list>(optimize) && !nb::isinstance<nb::tuple>(optimize)) return path;
  for (const handle step : optimize) {
    if (path.empty() && nb::isinstance<nb::str>(step)) {
      if (std::string_view(c_string(step, "optimize")) == "einsum_path") continue;
      return {};  // the name of a search, and its memory limit
    }
    for (const handle place : step) {
      path.push_back(integer(place));
      if (path.back() < 0) raise(PyExc_ValueError, "optimize names the negative place ", path.back());
    }
    path.push_back(TILERY_END_OF_STEP);
  }
  return path;
}

// Tilery's own order for operands of these shapes.
nb::list einsum_path(handle equation, handle shapes) {
  std::list<std::vector<int64_t>> extents;
  std::vector<tilery_tensor> inputs;
  for (const handle shape : shapes) {
    const std::vector<int64_t>& own = extents.emplace_back(axis_list(shape));
    inputs.push_back({TILERY_F32, static_cast<int>(own.size()), own.data()});
  }
  const tilery_problem problem = tilery_einsum(c_string(equation, "the equation"), inputs.data(), inputs.size());
  std::array<int64_t, TILERY_MAX_PATH> path{};
  int count = 0;
  check(tilery_infer_path(&problem, path.data(), &count));
  nb::list steps;
  nb::list step;
  for (const int64_t place : std::span(path).first(count))
    place == TILERY_END_OF_STEP ? steps.append(nb::tuple(std::exchange(step, nb::list()))) : step.append(place);
  return steps;
}

nb::object einsum(const nb::args& operands, handle out, handle dtype, handle order, handle casting, handle optimize,
                  handle alpha, handle beta, handle bias, handle act, handle mul, handle add) {
  const size_t count = operands.size();
  if (count < 2) raise(PyExc_ValueError, "einsum needs an equation and at least one operand");
  std::vector<Array> inputs;
  inputs.reserve(count - 1);
  std::string equation;
  if (nb::isinstance<nb::str>(operands[0])) {
    equation = c_string(operands[0], "the equation");
    for (size_t i = 1; i < count; ++i) inputs.push_back(Array::input(operands[i], "an operand"));
  } else {
    for (size_t i = 0; i + 1 < count; i += 2) {
      inputs.push_back(Array::input(operands[i], "an operand"));
      equation += text(i > 0 ? "," : "", subscripts(operands[i + 1]));
    }
    if (count % 2 == 1) equation += "->" + subscripts(operands[count - 1]);
  }
  tilery_problem problem = tilery_einsum(equation.c_str(), nullptr, 0);
  const std::vector<int64_t> path = path_in(optimize);
  problem.path = path.data();
  problem.path_count = static_cast<int>(path.size());
  return scalar_if_rank_0(
      evaluate(problem, std::move(inputs), {out, dtype, order, casting, alpha, beta, bias, act, mul, add}), out);
}

nb::object tensordot(handle a, handle b, handle axes, handle out, handle dtype, handle perm, handle alpha, handle beta,
                     handle bias, handle act, handle mul, handle add) {
  tilery_problem problem = tilery_tensordot(nullptr, 0, nullptr, nullptr);
  std::vector<std::vector<int64_t>> lists;
  if (is_integer(axes)) {
    const int64_t count = integer(axes);
    if (!std::in_range<int>(count)) raise(PyExc_ValueError, "axes=", count, " fits no tensor");
    problem.axes_count = static_cast<int>(count);
  } else {
    for (const handle each : axes) lists.push_back(axis_list(each));
    if (lists.size() != 2 || lists[0].size() != lists[1].size())
      raise(PyExc_ValueError, "axes must be a number, or two lists of equal length");
    problem = tilery_tensordot(nullptr, static_cast<int>(lists[0].size()), lists[0].data(), lists[1].data());
  }
  std::vector<int64_t> permutation;
  if (is_given(perm)) permutation = axis_list(perm);
  problem.perm = permutation.data();
  problem.perm_count = static_cast<int>(permutation.size());
  return evaluate(
      problem, list_of(Array::input(a, "a"), Array::input(b, "b")),
      {.out = out, .dtype = dtype, .alpha = alpha, .beta = beta, .bias = bias, .act = act, .mul = mul, .add = add});
}

constexpr int64_t kWhateverFits = -1;
constexpr tilery_view kFlatten = {TILERY_VIEW_RESHAPE, 1, &kWhateverFits};

nb::object concatenate(handle arrays, handle axis, handle out, handle dtype, handle casting) {
  std::vector<Array> inputs;
  inputs.reserve(nb::len_hint(arrays));
  for (const handle array : arrays) inputs.push_back(Array::input(array, "an array"));
  return evaluate(tilery_concat(nullptr, 0, axis.is_none() ? 0 : integer(axis)), std::move(inputs),
                  {.out = out, .dtype = dtype, .casting = casting}, axis.is_none() ? &kFlatten : nullptr);
}

nb::object transpose(handle a, handle axes, handle out, handle dtype) {
  std::vector<int64_t> perm;
  if (is_given(axes)) perm = axis_list(axes);
  return evaluate(tilery_permute(nullptr, static_cast<int>(perm.size()), perm.data()), list_of(Array::input(a, "a")),
                  {out, dtype});
}

nb::object ascontiguousarray(handle a, handle dtype, handle out) {
  Array input = Array::input(a, "a");
  const bool is_scalar = input.rank() == 0;
  const bool is_result_kind = input.is_torch() || numpy::as_array(input.object()) != nullptr;
  if (is_result_kind && !is_scalar && !is_given(out) && input.is_dense(TILERY_ORDER_C) &&
      (!is_given(dtype) || parse_dtype(dtype) == input.dtype())) {
    return input.object();
  }
  return evaluate(tilery_copy(nullptr), list_of(std::move(input)), {out, dtype}, is_scalar ? &kFlatten : nullptr);
}

}  // namespace

void bind_functions(nb::module_& module) {
  const auto optional = [](const char* name) { return nb::arg(name) = nb::none(); };
  const auto alpha = nb::arg("alpha") = 1.0;
  const auto beta = nb::arg("beta") = 0.0;
  module.def("matmul", matmul, nb::arg("x1"), nb::arg("x2"), optional("out"), nb::kw_only(), optional("dtype"),
             optional("order"), optional("casting"), alpha, beta, optional("bias"), optional("act"), optional("mul"),
             optional("add"), nb::arg("trans_a") = false, nb::arg("trans_b") = false, optional("precision"),
             optional("scale_a"), optional("zero_a"),
             "numpy.matmul, fused into act(alpha * product + beta * out + bias) * mul + add. x2 may be packed.");
  module.def("einsum", einsum, nb::arg("operands"), optional("out"), optional("dtype"), optional("order"),
             optional("casting"), optional("optimize"), alpha, beta, optional("bias"), optional("act"), optional("mul"),
             optional("add"),
             "numpy.einsum, fused as matmul is. It chooses its own order, unless `optimize` lists the steps.");
  module.def("_einsum_path", einsum_path, nb::arg("equation"), nb::arg("shapes"));
  module.def("tensordot", tensordot, nb::arg("a"), nb::arg("b"), nb::arg("axes") = 2, nb::kw_only(), optional("out"),
             optional("dtype"), optional("perm"), alpha, beta, optional("bias"), optional("act"), optional("mul"),
             optional("add"), "numpy.tensordot, with the result's axes permuted by `perm`, and fused as matmul is.");
  module.def("concatenate", concatenate, nb::arg("arrays"), nb::arg("axis").none() = 0, optional("out"), nb::kw_only(),
             optional("dtype"), optional("casting"), "numpy.concatenate, for arrays of one dtype.");
  module.def("transpose", transpose, nb::arg("a"), optional("axes"), nb::kw_only(), optional("out"), optional("dtype"),
             "numpy.transpose, but stored: the result is a new row-major array, or `out`.");
  module.def("ascontiguousarray", ascontiguousarray, nb::arg("a"), optional("dtype"), nb::kw_only(), optional("out"),
             "numpy.ascontiguousarray. With `out`, it copies into that array, whatever its strides.");
}

}  // namespace tilery::python
