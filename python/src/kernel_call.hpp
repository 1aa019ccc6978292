#pragma once

#include "python/src/errors.hpp"

namespace tilery::python {

// Checks each argument against the kernel's description of it, allocates the outputs if none are given, and runs.
nb::object call_kernel(const tilery_kernel* kernel, const nb::args& inputs, nb::handle bias, nb::handle alpha,
                       nb::handle beta, nb::handle out);

}  // namespace tilery::python
