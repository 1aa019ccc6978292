// Each back end against the interpreter, on random vector programs.
#include <doctest/doctest.h>

#include <algorithm>
#include <set>
#include <vector>

#include "compiler/compiler.hpp"
#include "ir/vector/op_traits.hpp"
#include "support/text.hpp"
#include "targets/targets.hpp"
#include "tests/support/random_names.hpp"
#include "tests/support/random_nest.hpp"
#include "tests/support/trial.hpp"
#include "tests/vector/random/random_program.hpp"

namespace tilery::test {
namespace {

using namespace core;

std::string difference(const Job& got, const Job& want) {
  if (!got.fault.empty() || !want.fault.empty()) return got.fault + want.fault;
  for (size_t buffer = 1; buffer < want.buffers.size(); ++buffer) {
    const std::vector<uint8_t>& bytes = got.buffers[buffer].bytes;
    const auto [wrong, right] = std::ranges::mismatch(bytes, want.buffers[buffer].bytes);
    if (wrong == bytes.end()) continue;
    return text("byte ", wrong - bytes.begin(), " of buffer ", buffer, " is ", *wrong, ", not ", *right);
  }
  return {};
}

void check_random_programs(const Target& target, int count, void (*run)(Isa, std::span<Job>, Extensions)) {
  constexpr int kBatch = 1000;
  for (int first = 0; first < count; first += kBatch) {
    std::vector<Job> jobs;
    std::vector<Job> expected;
    for (int seed = first; seed < std::min(count, first + kBatch); ++seed) {
      CAPTURE(seed);
      auto [program, job, calls_task_entry] = random_program(target, seed);
      verify(program, target);
      interpret_job(program, target, expected.emplace_back(job));
      job.code = emit(program, target);
      JobCall& call = job.calls[0];
      if (calls_task_entry) call.entry = job.code.task_entry;
      if (!calls_task_entry) std::fill(call.arguments.begin() + 2, call.arguments.end(), Word{-1, 0x5555});
      jobs.push_back(std::move(job));
    }
    run(target.isa, jobs, target.features.extensions);
    for (size_t i = 0; i < jobs.size(); ++i) {
      const std::string wrong = difference(jobs[i], expected[i]);
      const size_t seed = first + i;
      REQUIRE_MESSAGE(wrong.empty(),
                      text(wrong, " with seed ", seed, '\n', to_string(random_program(target, seed).program)));
    }
  }
}

TEST_CASE("avx2 agrees with the interpreter") {
  check_random_programs(describe(Isa::avx2), cases(4000, 30'000), run_jobs);
}

TEST_CASE("avx2 needs no more than a Haswell has") {
  check_random_programs(describe_cpu("generic-avx2"), cases(500, 5000), run_under_bochs);
}

TEST_CASE("avx512 agrees with the interpreter") {
  check_random_programs(describe(Isa::avx512), cases(2000, 20'000), run_jobs);
}

TEST_CASE("neon agrees with the interpreter") { check_random_programs(describe(Isa::neon), cases(60, 2000), run_jobs); }

TEST_CASE("the dot products agree with the interpreter") {
  check_random_programs(describe_cpu("ice-lake"), cases(300, 5000), run_jobs);
  check_random_programs(describe_cpu("neoverse-n1"), cases(30, 1000), run_jobs);
}

TEST_CASE("each back end's code for named sizes is right") {
  for (const Isa isa : {Isa::avx512, Isa::neon}) {
    const Target& target = describe(isa);
    std::vector<Trial> trials;
    std::vector<Job> jobs;
    std::vector<int> seeds;
    for (int seed = 0; std::ssize(seeds) < (isa == Isa::neon ? cases(12, 300) : cases(60, 600)); ++seed) {
      const NamedProgram named = with_names(random_sum(seed), seed);
      const Plan plan = random_plan(named.program, target, seed);
      const VectorProgram lowered = lower(named.program, plan, target);
      if (lowered.private_bytes > kMostEmulatedWorkspace) continue;
      seeds.push_back(seed);
      const MachineCode code = emit(lowered, target);
      for (const Ints& sizes : values_at_boundaries(named, plan, 4, seed, 1e6))
        jobs.push_back(trials.emplace_back(named.program, seed, sizes).job(lowered, code, jobs.size() % 2 == 0));
    }
    run_jobs(isa, jobs);
    for (size_t index = 0; index < jobs.size(); ++index) {
      INFO("seed ", seeds[index / 4], " for ", name_of(isa));
      REQUIRE_EQ(trials[index].mismatch(jobs[index]), "");
    }
  }
}

TEST_CASE("the random programs use every op, and every size of load and store") {
  std::set<Opcode> codes;
  std::set<std::pair<Opcode, int>> moves;
  for (const char* cpu : {"ice-lake", "neoverse-n1"}) {
    for (int seed = 0; seed < 500; ++seed) {
      for (const Op& op : random_program(describe_cpu(cpu), seed).program.ops) {
        codes.insert(op.code);
        if (op.code == Opcode::load || op.code == Opcode::store) moves.emplace(op.code, bytes_of(op));
      }
    }
  }
  CHECK_EQ(codes.size(), kOpTraits.size());
  CHECK_EQ(moves.size(), 2 * 64);
}

}  // namespace
}  // namespace tilery::test
