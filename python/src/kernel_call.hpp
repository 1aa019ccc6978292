#pragma once

#include "python/src/errors.hpp"

namespace tilery::python {

// As the caller gave them; None where the kernel has no such argument.
struct KernelKeywords {
  nb::handle bias, mul, add, scale_a, zero_a, scale_b, zero_b, alpha, beta, out;
};

// Checks each argument against the kernel's description of it, allocates the outputs if none are given, and runs.
nb::object call_kernel(const tilery_kernel* kernel, const nb::args& inputs, const KernelKeywords& keywords);

}  // namespace tilery::python
