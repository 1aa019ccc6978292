#include "python/src/torch.hpp"

namespace tilery::python::torch {
namespace {

bool is_true(nb::handle value) { return nb::cast<bool>(value); }

// False where this release of PyTorch lacks the question, and so the feature.
bool answers_yes(nb::handle module, const char* question, nb::handle tensor) {
  const nb::object ask = nb::getattr(module, question, nb::none());
  return !ask.is_none() && is_true(ask(tensor));
}

// Such as a fake, masked or distributed tensor, or one inside a transform of torch.func.
bool is_wrapper(nb::handle tensor, nb::handle torch) {
  const auto dispatch_of = [](nb::handle type) { return nb::getattr(type, "__torch_dispatch__", nb::none()); };
  return !dispatch_of(tensor.type()).is(dispatch_of(torch.attr("Tensor"))) ||
         answers_yes(torch, "_is_functional_tensor", tensor) ||
         answers_yes(nb::getattr(torch.attr("_C"), "_functorch", nb::none()), "is_functorch_wrapped_tensor", tensor);
}

bool is_in_make_fx() {
  const nb::handle proxies = imported("torch.fx.experimental.proxy_tensor");
  if (!proxies) return false;
  for (const char* name : {"get_proxy_mode", "get_innermost_proxy_mode"})
    if (nb::hasattr(proxies, name)) return !proxies.attr(name)().is_none();
  // PyTorch 1.13 has neither.
  const nb::object modes =
      nb::module_::import_("torch.utils._python_dispatch").attr("_get_current_dispatch_mode_stack")();
  for (const nb::handle mode : modes)
    if (nb::isinstance(mode, proxies.attr("ProxyTorchDispatchMode"))) return true;
  return false;
}

}  // namespace

nb::handle imported(const char* module) { return PyDict_GetItemString(PyImport_GetModuleDict(), module); }

bool is_instance(nb::handle object, const char* type) {
  const nb::handle torch = imported("torch");
  return torch && nb::hasattr(torch, type) && nb::isinstance(object, torch.attr(type));
}

nb::object plain(nb::handle tensor, const char* name) {
  const nb::handle torch = imported("torch");
  if (is_wrapper(tensor, torch)) {
    raise(PyExc_TypeError, name, ", a ", class_name(tensor),
          ", belongs to a transform or has a dispatch of its own, which Tilery would bypass");
  }
  const bool requires_grad = is_true(tensor.attr("requires_grad"));
  if (requires_grad && is_true(torch.attr("is_grad_enabled")())) {
    raise(PyExc_TypeError, name,
          " requires a gradient, which Tilery would lose: detach() it, or call under torch.no_grad()");
  }
  if (!torch.attr("autograd").attr("forward_ad").attr("unpack_dual")(tensor)[1].is_none())
    raise(PyExc_TypeError, name, " has a forward-mode tangent, which Tilery would lose: detach() it");
  // DLPack would hand over the stored numbers, without the sign that PyTorch has yet to apply.
  if (is_true(tensor.attr("is_neg")()) || is_true(tensor.attr("is_conj")()))
    raise(PyExc_TypeError, name, " is a lazy negation or conjugate: call resolve_neg() or resolve_conj()");
  return requires_grad ? tensor.attr("detach")() : nb::borrow(tensor);
}

void refuse_tracing() {
  const auto refuse = [](const char* tracer) {
    raise(PyExc_RuntimeError, tracer, " cannot trace Tilery's kernels: wrap the call in torch.library.custom_op");
  };
  if (is_true(imported("torch").attr("jit").attr("is_tracing")())) refuse("torch.jit.trace");
  if (is_in_make_fx()) refuse("make_fx or torch.export");
}

void mark_written(nb::handle tensor) {
  const nb::object graph = imported("torch").attr("autograd").attr("graph");
  // A tensor made in inference mode has no version.
  if (is_true(tensor.attr("is_inference")())) return;
  if (nb::hasattr(graph, "increment_version")) {
    graph.attr("increment_version")(tensor);
  } else {  // before PyTorch 2.1: a write to none of its elements
    tensor.attr("detach")().attr("as_strided")(nb::make_tuple(0), nb::make_tuple(1)).attr("zero_")();
  }
}

}  // namespace tilery::python::torch
