#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/Disassembler.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm/Support/ErrorHandling.h>

#include <array>
#include <cstdio>
#include <memory>
#include <mutex>
#include <new>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "targets/llvm/module/code_generation.hpp"
#include "targets/llvm/module/interface.hpp"

namespace tilery::core {
namespace {

using Status = LlvmInterface::Status;
using Sink = LlvmInterface::Sink;

thread_local bool inside_module = false;

// LLVM ends the process when this returns. Its frames have no cleanups, so throwing through them only leaks. The
// handler serves the whole process: other users of this LLVM keep the default behaviour.
void on_fatal_error(void*, const char* reason, bool) {
  if (inside_module) throw std::runtime_error(reason);
  std::fprintf(stderr, "LLVM ERROR: %s\n", reason);
}

void on_bad_alloc(void*, const char*, bool) { throw std::bad_alloc(); }

void initialize() {
  llvm::install_fatal_error_handler(on_fatal_error);
  llvm::install_bad_alloc_error_handler(on_bad_alloc);
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
  LLVMInitializeAArch64Disassembler();
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86Disassembler();
}

Status guarded(FunctionRef<void()> work, Sink error) {
  static std::once_flag initialized;
  inside_module = true;
  Status status = Status::done;
  try {
    try {
      std::call_once(initialized, initialize);
      work();
    } catch (const std::runtime_error& failure) {
      status = Status::failed;
      error(failure.what());
    }
  } catch (const std::bad_alloc&) {
    status = Status::out_of_memory;
  }
  inside_module = false;
  return status;
}

void check(bool failed, char* const& message) {
  const std::unique_ptr<char, void (*)(char*)> owner(message, LLVMDisposeMessage);
  if (failed) throw std::runtime_error(message ? message : "no reason given");
}

// A target machine serves one compile at a time, and takes as long to build as a small kernel.
class MachinePool {
 public:
  LLVMTargetMachineRef take() {
    {
      const std::lock_guard lock(mutex_);
      if (!idle_.empty()) {
        LLVMTargetMachineRef machine = idle_.back();
        idle_.pop_back();
        return machine;
      }
    }
    constexpr const char* kTriple = "aarch64-unknown-linux-gnu";
    LLVMTargetRef target = nullptr;
    char* message = nullptr;
    check(LLVMGetTargetFromTriple(kTriple, &target, &message), message);
    // Only the tiny code model reaches constants without regard to page boundaries, so that the code may lie anywhere.
    return LLVMCreateTargetMachine(target, kTriple, "generic", "", LLVMCodeGenLevelDefault, LLVMRelocPIC,
                                   LLVMCodeModelTiny);
  }

  void give_back(LLVMTargetMachineRef machine) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(machine);
  }

 private:
  std::mutex mutex_;
  std::vector<LLVMTargetMachineRef> idle_;
};

// Without a handler, a diagnostic is printed, and an error ends the process.
void keep_first_error(LLVMDiagnosticInfoRef diagnostic, void* first_error) {
  char*& message = *static_cast<char**>(first_error);
  if (!message && LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError) message = LLVMGetDiagInfoDescription(diagnostic);
}

// A failure abandons LLVM's objects, which may be half changed: it is a fault of Tilery's or a lack of memory.
void compile_or_throw(std::string_view ir, Sink object) {
  static MachinePool& machines = *new MachinePool;  // never destroyed, as LLVM may be gone by then
  LLVMContextRef context = LLVMContextCreate();
  char* first_error = nullptr;
  LLVMContextSetDiagnosticHandler(context, keep_first_error, static_cast<void*>(&first_error));

  LLVMModuleRef module = nullptr;
  char* message = nullptr;
  LLVMMemoryBufferRef source = LLVMCreateMemoryBufferWithMemoryRange(ir.data(), ir.size(), "kernel", true);
  if (LLVMParseIRInContext(context, source, &module, &message) ||
      LLVMVerifyModule(module, LLVMReturnStatusAction, &message)) {
    LLVMContextDispose(context);
    check(true, message);
  }
  LLVMDisposeMessage(std::exchange(message, nullptr));

  LLVMTargetMachineRef machine = machines.take();
  const std::string file = generate_object(machine, module);
  LLVMContextDispose(context);
  machines.give_back(machine);
  check(first_error != nullptr, first_error);
  object(file);
}

void disassemble_or_throw(const char* triple, std::string_view code,
                          FunctionRef<void(size_t, std::string_view)> instruction) {
  const char* features = triple[0] == 'x' ? "" : "+dotprod,+bf16";
  const std::unique_ptr<void, void (*)(void*)> context(
      LLVMCreateDisasmCPUFeatures(triple, "", features, nullptr, 0, nullptr, nullptr), LLVMDisasmDispose);
  if (!context) throw std::runtime_error(std::string("no disassembler for ") + triple);
  if (triple[0] == 'x') LLVMSetDisasmOptions(context.get(), LLVMDisassembler_Option_AsmPrinterVariant);  // Intel
  std::vector<uint8_t> bytes(code.begin(), code.end());
  std::array<char, 256> line{};
  for (size_t at = 0; at < bytes.size();) {
    const size_t size =
        LLVMDisasmInstruction(context.get(), &bytes[at], bytes.size() - at, at, line.data(), line.size());
    if (size == 0) throw std::runtime_error("no instruction at offset " + std::to_string(at));
    instruction(size, line.data());
    at += size;
  }
}

Status compile(std::string_view ir, Sink object, Sink error) {
  return guarded([&] { compile_or_throw(ir, object); }, error);
}

Status disassemble(const char* triple, std::string_view code, FunctionRef<void(size_t, std::string_view)> instruction,
                   Sink error) {
  return guarded([&] { disassemble_or_throw(triple, code, instruction); }, error);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const LlvmInterface tilery_llvm_1 = {compile, disassemble};

}  // namespace tilery::core
