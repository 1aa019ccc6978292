#include "ir/error.hpp"
#include "targets/x86/x86.hpp"

namespace tilery::core::x86 {

MachineCode emit(const VectorProgram& /*program*/, const Target& /*target*/) {
  throw Error(Fault::unavailable, "this build has no x86 back end");
}

}  // namespace tilery::core::x86
