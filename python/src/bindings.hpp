#pragma once

#include "python/src/errors.hpp"

namespace tilery::python {

void bind_functions(nb::module_& module);
void bind_kernel(nb::module_& module);
void bind_operators(nb::module_& module);

}  // namespace tilery::python
