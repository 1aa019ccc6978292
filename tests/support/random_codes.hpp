// Random products of codes, or with a precision.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ir/nest/nest.hpp"

namespace tilery::test {

struct CodedProgram {
  std::string spec;
  core::Program program;  // with packed_b, it packs B into a temporary first
  std::vector<core::Ints> all_sizes;
};
CodedProgram random_coded_program(uint64_t seed);

}  // namespace tilery::test
