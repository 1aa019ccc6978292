// Kernels that the build emits, for three families of x86 CPUs. Compiling them would take longer than many a LAPACK
// routine does.
#pragma once

#include <cstddef>

#include "blas/kind.hpp"

namespace tilery::blas {

struct Code {
  tilery_function function = nullptr;
  size_t workspace_bytes = 0;
};

struct Prebuilt {
  const char* cpu = nullptr;  // as tilery_options_set_cpu takes it; null if this build has nothing for the host
  Code (*code_of)(Kind kind) = nullptr;
};

Prebuilt prebuilt_for_host();

}  // namespace tilery::blas
