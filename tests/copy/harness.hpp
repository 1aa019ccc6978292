// Runs lowered copies between guard pages, and compares every byte with the reference.
#pragma once

#include <string>
#include <vector>

#include "ir/nest.hpp"
#include "ir/target.hpp"
#include "ir/vector_ir.hpp"
#include "tests/copy/random_copies.hpp"

namespace tilery::core {

// Each target's description on the interpreter, and those that this host runs as machine code too.
struct Machine {
  Target target;
  bool native = false;
};
const std::vector<Machine>& machines();

// Calls the tasks in ranges of random lengths and order.
void run(const VectorProgram& lowered, const Machine& machine, void* const* args, RandomCopies& random);

// What differs from the reference, on random bits at a random alignment, or nothing.
std::string difference(const Program& program, const VectorProgram& lowered, const Machine& machine,
                       RandomCopies& random);

}  // namespace tilery::core
