// What tilery.torch needs beside the public functions.
#include <algorithm>

#include "python/src/bindings.hpp"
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

}  // namespace

void bind_operators(nb::module_& module) {
  module.def("_bypasses_dispatcher", bypasses_dispatcher, nb::arg("tensors"));
  module.def(
      "_on_torch_threads",
      [](nb::handle function, const nb::args& arguments, const nb::kwargs& keywords) {
        return on_torch_threads(function, items_of(arguments), keywords);
      },
      nb::arg("function"), nb::arg("arguments"), nb::arg("keywords"));
}

}  // namespace tilery::python
