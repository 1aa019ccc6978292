#include "python/src/torch_fast.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "python/src/dtypes.hpp"
#include "python/src/torch.hpp"

namespace tilery::python::torch {
namespace {

// The parts of DLPack 1's C exchange interface that are used here.
struct ManagedTensor {
  std::array<uint32_t, 2> version;
  void* manager;
  void (*deleter)(ManagedTensor*);
  uint64_t flags;
  nb::dlpack::dltensor tensor;
};
struct Exchange {
  std::array<uint32_t, 2> version;
  const Exchange* older;
  void* allocate;
  int (*export_tensor)(void* object, ManagedTensor** tensor);
};

const Exchange* exchange_of(nb::handle type) {
  constexpr const char* kName = "dlpack_exchange_api";
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), kName) == 0) return nullptr;
  const auto* exchange = static_cast<const Exchange*>(PyCapsule_GetPointer(capsule.ptr(), kName));
  while (exchange != nullptr && exchange->version[0] != 1) exchange = exchange->older;
  return exchange;
}

nb::object interned(const char* name) { return nb::steal(PyUnicode_InternFromString(name)); }

struct Names {
  nb::object torch;
  nb::object tensor = torch.attr("Tensor");
  nb::object parameter = torch.attr("nn").attr("Parameter");
  const Exchange* exchange = exchange_of(tensor);
  nb::object forward_ad = torch.attr("autograd").attr("forward_ad").attr("__dict__");
  nb::object is_grad_enabled = torch.attr("is_grad_enabled");
  nb::object get_num_threads = torch.attr("get_num_threads");
  // By tilery_dtype, once used. A tensor's new_empty takes half the time of torch.empty with a dtype and a device.
  std::array<nb::object, kDTypes.size()> dtypes, new_empty;
  // Each answers with something true while its feature is active.
  std::array<nb::object, 4> interceptors = {optional("_is_tracing"), optional("_len_torch_dispatch_stack"),
                                            optional("_is_torch_function_mode_enabled"),
                                            optional("_are_functorch_transforms_active")};
  nb::object is_neg = tensor.attr("is_neg"), is_conj = tensor.attr("is_conj"), data_ptr = tensor.attr("data_ptr");
  nb::object requires_grad = interned("requires_grad"), dual_level = interned("_current_level");

  nb::object optional(const char* name) const { return nb::getattr(torch.attr("_C"), name, nb::none()); }
};

// The GIL guards it, and it is never freed.
constinit Names* known_names = nullptr;

[[gnu::noinline]] Names* look_up_names() {
  const nb::handle torch = imported("torch");
  if (torch && nb::hasattr(torch, "autograd") && nb::hasattr(torch, "nn")) known_names = new Names{nb::borrow(torch)};
  return known_names;
}

// Null until the process has imported PyTorch.
Names* names() { return known_names != nullptr ? known_names : look_up_names(); }

bool is_true(PyObject* result) { return PyObject_IsTrue(owned(result).ptr()) != 0; }

bool answers_yes(nb::handle tensor, const nb::object& method) {
  return is_true(PyObject_CallOneArg(method.ptr(), tensor.ptr()));
}

bool is_off_tape(nb::handle object) {
  if (!is_exactly_tensor(object)) return false;
  const Names& all = *names();
  PyObject* level = PyDict_GetItem(all.forward_ad.ptr(), all.dual_level.ptr());
  return level != nullptr && PyLong_AsLong(level) < 0 &&
         !(is_true(PyObject_GetAttr(object.ptr(), all.requires_grad.ptr())) &&
           is_true(PyObject_CallNoArgs(all.is_grad_enabled.ptr())));
}

using OpenMpParallel = void (*)(void (*body)(void*), void* data, unsigned threads, unsigned flags);

// The runtimes of GCC, LLVM and Intel all have this entry.
OpenMpParallel find_openmp() {
  const nb::object file = nb::module_::import_("os").attr("fsencode")(names()->torch.attr("_C").attr("__file__"));
  void* library = dlopen(PyBytes_AsString(file.ptr()), RTLD_LAZY | RTLD_NOLOAD);
  return library != nullptr ? reinterpret_cast<OpenMpParallel>(dlsym(library, "GOMP_parallel")) : nullptr;
}

constinit OpenMpParallel openmp = nullptr;

struct Tasks {
  tilery_task task;
  void* data;
  size_t count;
  std::atomic<size_t> next = 0;

  static void work(void* self) {
    auto& tasks = *static_cast<Tasks*>(self);
    for (size_t index = tasks.next++; index < tasks.count; index = tasks.next++) tasks.task(tasks.data, index);
  }
};

}  // namespace

bool is_exactly_tensor(nb::handle object) {
  const Names* all = names();
  return all != nullptr && (object.type().is(all->tensor) || object.type().is(all->parameter));
}

bool is_ordinary(nb::handle object) {
  return is_off_tape(object) && !answers_yes(object, names()->is_neg) && !answers_yes(object, names()->is_conj);
}

bool is_eager() {
  return std::ranges::none_of(names()->interceptors, [](const nb::object& is_active) {
    return is_active.is_none() || is_true(PyObject_CallNoArgs(is_active.ptr()));
  });
}

std::shared_ptr<const nb::dlpack::dltensor> memory_of(nb::handle object) {
  if (!is_off_tape(object) || names()->exchange == nullptr || answers_yes(object, names()->is_neg)) return nullptr;
  ManagedTensor* managed = nullptr;
  if (names()->exchange->export_tensor(object.ptr(), &managed) != 0) {
    PyErr_Clear();
    return nullptr;
  }
  std::shared_ptr<const nb::dlpack::dltensor> memory(&managed->tensor,
                                                     [managed](const void*) { managed->deleter(managed); });
  if (memory->dtype.code == static_cast<uint8_t>(nb::dlpack::dtype_code::Complex) &&
      answers_yes(object, names()->is_conj))
    return nullptr;
  // A transform's wrapper has no memory.
  return memory->data != nullptr && memory->device.device_type == nb::device::cpu::value ? memory : nullptr;
}

std::optional<tilery_dtype> known_dtype(nb::handle dtype) {
  for (size_t index = 0; names() != nullptr && index < kDTypes.size(); ++index)
    if (dtype.is(names()->dtypes[index])) return static_cast<tilery_dtype>(index);
  return std::nullopt;
}

std::pair<nb::object, void*> empty(tilery_dtype dtype, std::span<const int64_t> shape) {
  Names& all = *names();
  if (!all.new_empty[dtype]) {
    all.dtypes[dtype] = all.torch.attr(kDTypes[dtype].name);
    all.new_empty[dtype] =
        all.torch.attr("empty")(0, nb::arg("dtype") = all.dtypes[dtype], nb::arg("device") = "cpu").attr("new_empty");
  }
  const nb::object extents = owned(PyTuple_New(std::ssize(shape)));
  for (Py_ssize_t axis = 0; axis < std::ssize(shape); ++axis)
    PyTuple_SetItem(extents.ptr(), axis, owned(PyLong_FromLongLong(shape[axis])).release().ptr());
  PyObject* method = all.new_empty[dtype].ptr();
  nb::object tensor =
      owned(shape.empty() ? PyObject_CallOneArg(method, extents.ptr()) : PyObject_Call(method, extents.ptr(), nullptr));
  void* data = PyLong_AsVoidPtr(owned(PyObject_CallOneArg(all.data_ptr.ptr(), tensor.ptr())).ptr());
  return {std::move(tensor), data};
}

int thread_count() { return nb::cast<int>(owned(PyObject_CallNoArgs(names()->get_num_threads.ptr()))); }

tilery_parallel_for parallel_for() {
  if (openmp == nullptr) openmp = find_openmp();
  if (openmp == nullptr) return nullptr;
  // The whole team takes part, since GCC's runtime ends the threads that a smaller one leaves out.
  return [](void* /*executor*/, tilery_task task, void* data, size_t count) {
    Tasks tasks = {task, data, count};
    openmp(Tasks::work, &tasks, 0, 0);
  };
}

}  // namespace tilery::python::torch
