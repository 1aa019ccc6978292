// What a kernel owes its caller.
#include <doctest/doctest.h>
#include <pthread.h>

#include <array>
#include <cstddef>
#include <cstring>
#include <vector>

#include "compiler/lower/builder.hpp"
#include "targets/targets.hpp"
#include "targets/x86/assembler.hpp"
#include "tests/support/random_nest.hpp"
#include "tests/vector/random/random_program.hpp"

namespace tilery::test {
namespace {

using namespace core;

constexpr uint64_t kCanary = 0x1234'5678'9abc'de00;
constexpr uint32_t kStrangeModes = 0xffc0;  // round toward zero, and flush subnormals
constexpr uint32_t kModeBits = 0xffc0;

struct StateOnReturn {
  std::array<uint64_t, 6> callee_saved;
  uint64_t stack_drift;
  uint64_t flags;
  std::array<std::array<uint64_t, 2>, 16> upper_halves;
  uint32_t mxcsr;
};

// Appends a caller of the plain entry that reports to its third argument. Returns where it starts.
size_t append_observer(MachineCode& code) {
  x86::Assembler as(1024, {});
  const std::array<x86::Reg64, 6> saved = {as.rbx, as.rbp, as.r12, as.r13, as.r14, as.r15};
  for (size_t i = 0; i < saved.size(); ++i) {
    as.push(saved[i]);
    as.mov(saved[i], kCanary + i);
  }
  as.push(kStrangeModes);
  as.stmxcsr(as.ptr[as.rsp + 4]);
  as.ldmxcsr(as.ptr[as.rsp]);
  as.push(as.rdx);
  as.push(as.rsp);
  as.vzeroupper();
  as.db(0xe8);  // call
  as.dd(-static_cast<uint32_t>(code.bytes.size() + as.getSize() + 4));
  as.pushf();
  as.pop(as.rcx);
  as.pop(as.rax);
  as.sub(as.rax, as.rsp);
  as.pop(as.rdx);
  as.mov(as.ptr[as.rdx + offsetof(StateOnReturn, stack_drift)], as.rax);
  as.mov(as.ptr[as.rdx + offsetof(StateOnReturn, flags)], as.rcx);
  as.stmxcsr(as.ptr[as.rdx + offsetof(StateOnReturn, mxcsr)]);
  as.ldmxcsr(as.ptr[as.rsp + 4]);
  as.pop(as.rax);
  for (int i = 0; i < 16; ++i) {
    as.vextractf128(as.ptr[as.rdx + offsetof(StateOnReturn, upper_halves) + size_t{16} * i], x86::Ymm(i), 1);
  }
  for (size_t i = saved.size(); i-- > 0;) {
    as.mov(as.ptr[as.rdx + 8 * i], saved[i]);
    as.pop(saved[i]);
  }
  as.ret();
  const size_t start = code.bytes.size();
  code.bytes.insert(code.bytes.end(), as.getCode(), as.getCurr());
  return start;
}

TEST_CASE("a kernel keeps the callee-saved registers and the floating-point modes, and clears the upper halves") {
  constexpr uint64_t kDirectionFlag = 0x400;
  for (const Isa isa : {Isa::avx2, Isa::avx512}) {
    std::vector<Job> jobs;
    for (int seed = 0; seed < cases(300, 3000); ++seed) {
      RandomProgram made = random_program(describe(isa), seed);
      Job& job = jobs.emplace_back(std::move(made.job));
      job.code = emit(made.program, describe(isa));
      JobCall& call = job.calls[0];
      call.entry = append_observer(job.code);
      call.arguments[1].value = 0;
      call.arguments[2] = {static_cast<int>(job.buffers.size())};
      job.buffers.push_back({std::vector<uint8_t>(sizeof(StateOnReturn), 0xff)});
    }
    run_jobs(isa, jobs);
    for (const Job& job : jobs) {
      REQUIRE_EQ(job.fault, "");
      StateOnReturn state = {};
      std::memcpy(&state, job.buffers.back().bytes.data(), sizeof state);
      for (size_t i = 0; i < state.callee_saved.size(); ++i) REQUIRE_EQ(state.callee_saved[i], kCanary + i);
      REQUIRE_EQ(state.stack_drift, 0);
      REQUIRE_EQ(state.flags & kDirectionFlag, 0);
      REQUIRE_EQ(state.mxcsr & kModeBits, kStrangeModes);
      REQUIRE(state.upper_halves == decltype(state.upper_halves){});
    }
  }
}

// Copies one byte for each trip of the outermost and innermost of `depth` loops, each with a pointer of its own.
VectorProgram deep_nest(int depth) {
  VectorProgram program;
  Builder builder(program, describe(Isa::avx2));
  const Reg args = builder.define({.code = Opcode::parameter});
  std::vector<Op> closers;
  Reg pointer = builder.load_integer({args});
  for (int level = 0; level < depth; ++level) {
    const Reg counter = builder.integer(level == 0 || level == depth - 1 ? 3 : 1);
    pointer = builder.pointer({pointer});
    builder.emit({.code = Opcode::loop, .lanes = 1, .a = counter, .imm = 1});
    closers.push_back({.code = Opcode::end_loop, .a = counter, .imm = 1});
    closers.push_back({.code = Opcode::offset, .dst = pointer, .a = pointer, .imm = level == 0 ? 4 : 1});
  }
  builder.store({DType::u8, 1}, {pointer}, builder.constant_bits({DType::u8, 1}, 7));
  program.ops.insert(program.ops.end(), closers.rbegin(), closers.rend());
  return program;
}

TEST_CASE("a nest of 1,000 loops is emitted on a small stack, and runs") {
  static const VectorProgram kProgram = deep_nest(1000);
  verify(kProgram, describe(Isa::avx2));
  Job job = {{}, {{std::vector<uint8_t>(8), true, {{0, {1}}}}, {std::vector<uint8_t>(11)}}, {{0, {{{0}}}}}};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  REQUIRE_EQ(pthread_attr_setstacksize(&attributes, 128 << 10), 0);
  const auto emit_into = [](void* code) -> void* {
    *static_cast<MachineCode*>(code) = emit(kProgram, describe(Isa::avx2));
    return nullptr;
  };
  pthread_t thread = {};
  REQUIRE_EQ(pthread_create(&thread, &attributes, emit_into, &job.code), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  run_jobs(Isa::avx2, {&job, 1});
  CHECK_EQ(job.fault, "");
  CHECK(job.buffers[1].bytes == std::vector<uint8_t>{7, 7, 7, 0, 7, 7, 7, 0, 7, 7, 7});
}

}  // namespace
}  // namespace tilery::test
