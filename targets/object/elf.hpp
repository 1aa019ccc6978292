#pragma once

#include <span>
#include <string>

#include "ir/machine_code.hpp"
#include "ir/target.hpp"

namespace tilery::core {

struct NamedCode {
  std::string name;
  MachineCode code;
};

// The bytes of a relocatable ELF file with one global function for each block's plain entry. It has no relocation and
// no undefined symbol, and asks for a non-executable stack.
std::string elf_object(std::span<const NamedCode> functions, Isa isa);

}  // namespace tilery::core
