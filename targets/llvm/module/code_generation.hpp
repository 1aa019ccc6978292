#pragma once

#include <llvm-c/TargetMachine.h>

#include <string>

namespace tilery::core {

// The bytes of the module's object file. Unlike LLVM's usual pipeline, this keeps instructions and blocks in order.
std::string generate_object(LLVMTargetMachineRef target_machine, LLVMModuleRef module);

}  // namespace tilery::core
