// What tilery.torch needs beside the public functions.
#include <algorithm>

#include "python/src/bindings.hpp"
#include "python/src/dtypes.hpp"
#include "python/src/evaluate.hpp"
#include "python/src/run.hpp"
#include "python/src/torch_fast.hpp"

namespace tilery::python {
namespace {

std::span<PyObject* const> items_of(const nb::args& tuple) {
  return {PySequence_Fast_ITEMS(tuple.ptr()), tuple.size()};
}

bool bypasses_dispatcher(const nb::args& tensors) {
  const auto is_plain = [](nb::handle tensor) { return tensor.is_none() || torch::is_ordinary(tensor); };
  return std::ranges::all_of(items_of(tensors), is_plain) && torch::is_eager();
}

nb::object on_torch_threads(nb::handle function, const nb::args& arguments, const nb::kwargs& keywords) {
  const OnTorchThreads threads;
  return function(*arguments, **keywords);
}

// The two functions above and matmul in one, which asks each question once. None where the operator is needed.
nb::object matmul_directly(nb::handle a, nb::handle b) {
  std::optional<Array> first = Array::of_ordinary_tensor(a, "a");
  std::optional<Array> second = Array::of_ordinary_tensor(b, "b");
  if (!first || !second || first->dtype() != second->dtype() || !torch::is_eager() ||
      (first->dtype() > TILERY_BF16 && !is_complex(first->dtype())))
    return nb::none();
  std::vector<Array> inputs;
  inputs.reserve(2);
  inputs.push_back(std::move(*first));
  inputs.push_back(std::move(*second));
  const OnTorchThreads threads;
  return evaluate(tilery_matmul(nullptr), std::move(inputs), {.is_eager = true});
}

}  // namespace

void bind_operators(nb::module_& module) {
  module.def("_bypasses_dispatcher", bypasses_dispatcher, nb::arg("tensors"));
  module.def("_on_torch_threads", on_torch_threads, nb::arg("function"), nb::arg("arguments"), nb::arg("keywords"));
  module.def("_matmul_directly", matmul_directly, nb::arg("a"), nb::arg("b"));
}

}  // namespace tilery::python
