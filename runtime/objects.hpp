// Kernels as an ELF object and a C header, for programs that do not link Tilery.
#pragma once

#include <string>
#include <string_view>

#include "runtime/pipeline.hpp"

namespace tilery::core {

struct ObjectFiles {
  std::string object;
  std::string header;
};

// `specs` is the text of a workload file. One spec gives the function NAME; several give NAME_0, NAME_1 and so on.
// Refuses a name that C or C++ could not declare, no spec, a bad spec (with its line) and the interpreter.
ObjectFiles compile_object(std::string_view specs, const Options& options, std::string_view name);

// Writes those as NAME.o and NAME.h, making the directory if need be. After a refusal nothing is written.
void write_object(std::string_view specs, const Options& options, std::string_view name, const std::string& directory);

}  // namespace tilery::core
