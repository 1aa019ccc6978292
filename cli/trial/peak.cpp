#include "cli/trial/peak.hpp"

#include <algorithm>
#include <cstring>
#include <memory>

#include "compiler/lower/builder.hpp"
#include "runtime/execute/workspace.hpp"
#include "targets/targets.hpp"

namespace tilery::cli {
namespace {

constexpr int64_t kFmaSteps = 2000;

Peak fma_peak(core::DType type, double flops, const core::Target& target) {
  core::VectorProgram program{.phases = {{}}};
  core::Builder builder(program, target);
  const core::Lanes lanes{type, target.lanes(type)};
  const core::Reg args = builder.define({.code = core::Opcode::parameter});
  // The accumulators come from memory and go back, so that no back end can drop or merge them.
  const core::Address memory{builder.load_integer({args})};
  const core::Reg factor = builder.load(lanes, memory);
  const int count = target.features.vector_registers * 3 / 4;
  std::vector<core::Reg> accumulators(count);
  for (int i = 0; i < count; ++i) accumulators[i] = builder.load(lanes, memory + int64_t{i} * lanes.bytes());
  builder.repeat(kFmaSteps, core::kNone, [&] {
    for (const core::Reg accumulator : accumulators) builder.fma(lanes, accumulator, factor, factor);
  });
  for (int i = 0; i < count; ++i) builder.store(lanes, memory + int64_t{i} * lanes.bytes(), accumulators[i]);

  const auto kernel = std::make_shared<core::Executable>(program, target);
  const auto zeros = std::make_shared<core::Pages>(count * lanes.bytes());
  const auto repeat = [kernel, zeros](int64_t calls) {
    void* const argument = zeros->data();
    for (; calls > 0; --calls) kernel->run(&argument, {});
  };
  return {repeat, flops / static_cast<double>(2 * kFmaSteps * count * lanes.count)};
}

Peak memcpy_peak(int64_t bytes, int64_t rotated_bytes) {
  const int64_t distance = core::round_up(bytes, core::kCacheLine) + core::kCacheLine;
  const int64_t end = core::round_up(std::max<int64_t>(rotated_bytes, 1), 2 * distance);
  const auto memory = std::make_shared<core::Pages>(end);
  std::memset(memory->data(), 1, memory->size());  // Untouched pages would all be one page of zeros.
  const auto repeat = [=, at = int64_t{0}](int64_t calls) mutable {
    for (; calls > 0; --calls) {
      std::memcpy(memory->data() + at + distance, memory->data() + at, bytes);
      at = at + 2 * distance == end ? 0 : at + 2 * distance;
      asm volatile("" ::: "memory");
    }
  };
  return {repeat};
}

}  // namespace

Peak peak_for(const core::Problem& problem, const core::Work& work, const core::Options& options,
              int64_t rotated_bytes) {
  if (work.flops == 0) return memcpy_peak(static_cast<int64_t>(work.bytes / 2), rotated_bytes);
  const bool is_interpreter = options.target->isa == core::Isa::interpreter;
  return fma_peak(part_type(problem.sum_type()), work.flops / options.threads,
                  is_interpreter ? core::describe(core::host_isa()) : *options.target);
}

}  // namespace tilery::cli
