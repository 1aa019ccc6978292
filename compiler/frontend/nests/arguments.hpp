// Where a normalized problem's operands are in `args`.
#pragma once

#include "compiler/frontend/nests/program_builder.hpp"
#include "compiler/frontend/options.hpp"
#include "ir/problem/problem.hpp"

namespace tilery::core {

// The inputs come first. kNone marks what the problem lacks.
struct ArgumentSlots {
  explicit ArgumentSlots(const Problem& problem);

  int count = kNone;
  int tensors = 0;  // the first of the options'
  int alpha = kNone;
  int beta = kNone;
  int out = kNone;  // the first output
  int total = 0;
};

// For a problem with a batch.
Items batch_items(const Problem& problem, const ProgramBuilder& builder);
bool has_empty_batch(const Problem& problem);
void begin_shared_loop(const Problem& problem, ProgramBuilder& builder);

// All through their views. Not for a concat's inputs.
Strided read_input(const Problem& problem, int index, ProgramBuilder& builder);
// For an item of kTensorOptions that is an argument.
Strided read_option(const Problem& problem, const TensorOption& option, ProgramBuilder& builder);
Strided write_output(const Problem& problem, int index, ProgramBuilder& builder);

}  // namespace tilery::core
