// Calls into the LLVM module, which is loaded on first use: from the folder of the library or program that holds this
// code, from `tilery/` below it, from `../lib/tilery/`, or else from the dynamic linker's search path.
//
// Both calls are safe on any thread and on a small stack, and throw Fault::unavailable where the module is missing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ir/target.hpp"

namespace tilery::core {

// From AArch64 LLVM IR to the bytes of an ELF object.
std::string llvm_compile(const std::string& ir);

struct Instruction {
  size_t offset = 0;
  size_t size = 0;
  std::string mnemonic;
  std::string operands;  // a branch's distance is relative: to its end on x86, and to its start on Arm
};

std::vector<Instruction> llvm_decode(std::span<const uint8_t> code, Isa isa);

}  // namespace tilery::core
