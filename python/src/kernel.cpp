// tilery.compile, and the kernel that it returns.
#include <algorithm>
#include <array>
#include <memory>
#include <string_view>

#include "python/src/bindings.hpp"
#include "python/src/kernel_call.hpp"
#include "python/src/run.hpp"

namespace tilery::python {
namespace {

using nb::handle;

struct Kernel {
  KernelHandle handle;
  nb::tuple options;  // the target, tuning and schedule that it was compiled with
};

Kernel compile(handle spec, handle target, handle tuning, handle schedule) {
  const OptionsHandle options = target.is_none() && tuning.is_none() && schedule.is_none() ? nullptr : new_options();
  tilery_options* created = options.get();
  if (!target.is_none()) check(tilery_options_set_target(created, c_string(target, "target")));
  if (!schedule.is_none()) check(tilery_options_set_schedule(created, c_string(schedule, "schedule")));
  nb::object records = nb::none();
  if (!tuning.is_none()) {
    PyObject* path = nullptr;
    if (PyUnicode_FSConverter(tuning.ptr(), static_cast<void*>(&path)) == 0) throw nb::python_error();
    records = nb::steal(path);
    check(tilery_options_set_tuning(created, PyBytes_AsString(path)));
    if (nb::len(records) > 0) records = nb::module_::import_("os.path").attr("abspath")(records);
  }
  tilery_kernel* kernel = nullptr;
  check(tilery_compile(c_string(spec, "spec"), options ? created : current_options(), &kernel));
  return {KernelHandle(kernel), nb::make_tuple(target, records, schedule)};
}

nb::str dump(const Kernel& kernel, handle stage) {
  constexpr std::array<std::string_view, 5> kStages = {"nest", "schedule", "vector", "llvm", "asm"};
  const char* name = c_string(stage, "stage");
  const auto* match = std::ranges::find(kStages, name);
  if (match == kStages.end())
    raise(PyExc_ValueError, "stage must be one of ", comma_separated(kStages), ", not '", name, '\'');
  char* printed = nullptr;
  check(tilery_kernel_dump(kernel.handle.get(), static_cast<tilery_stage>(match - kStages.begin()), &printed));
  return nb::str(std::unique_ptr<char, Releaser<tilery_free>>(printed).get());
}

nb::object explain(const Kernel& kernel, int threads, bool json) {
  char* printed = nullptr;
  check(tilery_kernel_explain(kernel.handle.get(), threads, json, &printed));
  const nb::str explanation(std::unique_ptr<char, Releaser<tilery_free>>(printed).get());
  return json ? nb::module_::import_("json").attr("loads")(explanation) : nb::object(explanation);
}

template <const char* (*read)(const tilery_kernel*)>
const char* property(const Kernel& kernel) {
  const char* value = read(kernel.handle.get());
  if (value == nullptr) throw std::bad_alloc();
  return value;
}

}  // namespace

void bind_kernel(nb::module_& module) {
  const auto optional = [](const char* name) { return nb::arg(name) = nb::none(); };
  nb::class_<Kernel>(module, "Kernel", "Machine code for one spec.", nb::is_final())
      .def_prop_ro("spec", property<tilery_kernel_spec>, "The canonical spec.")
      .def_prop_ro("target", property<tilery_kernel_target>)
      .def_prop_ro("schedule", property<tilery_kernel_schedule>)
      .def_prop_ro("compile_seconds",
                   [](const Kernel& kernel) { return tilery_kernel_compile_seconds(kernel.handle.get()); })
      .def("__reduce__",
           [](const Kernel& kernel) {
             return nb::make_tuple(nb::module_::import_("copyreg").attr("__newobj__"),
                                   nb::make_tuple(nb::type<Kernel>()),
                                   nb::make_tuple(property<tilery_kernel_spec>(kernel), kernel.options));
           })
      .def("__setstate__",
           [](Kernel& kernel, const nb::tuple& state) {
             const nb::object options = state[1];
             new (&kernel)
                 Kernel(compile(state[0], nb::object(options[0]), nb::object(options[1]), nb::object(options[2])));
           })
      .def("dump", dump, nb::arg("stage") = "asm", "A stage as text: nest, schedule, vector, llvm or asm.")
      .def("explain", explain, nb::kw_only(), nb::arg("threads") = 1, nb::arg("json") = false,
           "Why it has its schedule: as text, or with json=True as a dict.")
      .def(
          "__call__",
          [](const Kernel& kernel, const nb::args& inputs, handle bias, handle mul, handle add, handle scale_a,
             handle zero_a, handle scale_b, handle zero_b, handle alpha, handle beta, handle out) {
            return call_kernel(kernel.handle.get(), inputs,
                               {bias, mul, add, scale_a, zero_a, scale_b, zero_b, alpha, beta, out});
          },
          nb::arg("inputs"), optional("bias"), optional("mul"), optional("add"), optional("scale_a"),
          optional("zero_a"), optional("scale_b"), optional("zero_b"), optional("alpha"), optional("beta"),
          optional("out"),
          "Runs on arrays with the spec's dtypes, shapes and strides; a batch is a sequence of them. "
          "Named sizes are read from the arrays.")
      .def("__repr__", [](const Kernel& kernel) {
        return nb::str("tilery.compile({!r})").format(property<tilery_kernel_spec>(kernel));
      });
  module.def("compile", compile, nb::arg("spec"), nb::kw_only(), optional("target"), optional("tuning"),
             optional("schedule"), "Compiles a spec, or finds it in the cache.");
}

}  // namespace tilery::python
