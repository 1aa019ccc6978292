// Whole kernels for AVX-512 and NEON against the reference: on the host if it can, and else under an emulator.
#include <doctest/doctest.h>

#include <cmath>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "compiler/compiler.hpp"
#include "compiler/frontend/frontend.hpp"
#include "support/text.hpp"
#include "targets/targets.hpp"
#include "tests/frontend/random_problems.hpp"
#include "tests/support/random_codes.hpp"
#include "tests/support/random_names.hpp"
#include "tests/support/random_nest.hpp"
#include "tests/support/trial.hpp"

namespace tilery::test {
namespace {

using namespace core;

constexpr std::array<Isa, 2> kIsas = {Isa::avx512, Isa::neon};

// An emulator is slow to start, so kernels run many at a time.
class Batch {
 public:
  explicit Batch(const Target& target) : target_(target) {}

  void add(const std::string& name, const Program& program, const Plan& plan, uint64_t seed, const Ints& sizes = {}) {
    if (jobs_.size() == kSize) run();
    const std::string& label = labels_.emplace_back(text(name, " for ", name_of(target_.isa), '\n', to_string(plan)));
    CAPTURE(label);
    validate(program, plan, target_);
    const VectorProgram lowered = lower(program, plan, target_);
    verify(lowered, target_);
    jobs_.push_back(trials_.emplace_back(program, seed, sizes).job(lowered, emit(lowered, target_), seed % 2 == 0));
  }

  void run() {
    run_jobs(target_.isa, jobs_, target_.features.extensions);
    for (size_t i = 0; i < jobs_.size(); ++i) {
      CAPTURE(labels_[i]);
      CHECK_EQ(trials_[i].mismatch(jobs_[i]), "");
    }
    labels_.clear();
    trials_.clear();
    jobs_.clear();
  }

 private:
  static constexpr size_t kSize = 200;

  const Target& target_;
  std::vector<std::string> labels_;
  std::vector<Trial> trials_;
  std::vector<Job> jobs_;
};

// A job holds every byte of a tensor's range, gaps included, and a guard page beside it.
bool is_small(const Problem& problem) {
  double bytes = 0;
  for (const Argument& argument : arguments(problem)) {
    const ByteRange range = byte_range(argument.tensor);
    bytes += static_cast<double>(argument.repeat) * static_cast<double>(range.end - range.begin + 8192);
  }
  const Work amount = work(problem);
  return amount.flops <= cases(4, 40) * 1e6 && amount.bytes <= 4e6 && bytes <= 32e6;
}

// Results are compared exactly, which a factor like 0.3 would not allow.
Program with_exact_scalars(Program program) {
  for (Phase& phase : program.phases) {
    for (Nest& nest : phase.nests) {
      for (EpilogueOp& op : nest.epilogue)
        op.constant = std::copysign(std::ceil(std::abs(op.constant) * 8) / 8, op.constant);
    }
  }
  return program;
}

TEST_CASE("the conformance cases that are small enough") {
  for (const Isa isa : kIsas) {
    Batch batch(describe(isa));
    int count = 0;
    for (const char* name : {"batched_gemm", "contraction", "matmul", "movement", "packed", "views"}) {
      std::ifstream file(text(TILERY_SOURCE_DIR "/tests/conformance/cases/", name, ".txt"));
      const std::string content(std::istreambuf_iterator<char>(file), {});
      for (const SpecLine& line : split_specs(content)) {
        const Problem problem = parse_spec(line.spec);
        if (!is_small(problem)) continue;
        const Program program = with_exact_scalars(canonicalize(to_nests(problem)));
        batch.add(std::string(line.spec), program, choose_plan(program, describe(isa)), ++count);
      }
    }
    batch.run();
    CHECK_GT(count, 150);
  }
}

TEST_CASE("random specs under random schedules") {
  constexpr int kOperations = static_cast<int>(Operation::concat) + 1;
  for (const Isa isa : kIsas) {
    Batch batch(describe(isa));
    for (int seed = 0; seed < cases(100, 2000); ++seed) {
      std::mt19937 random(seed);
      const Problem problem = random_problem(static_cast<Operation>(seed / 2 % kOperations), random).problem;
      const Program program = canonicalize(to_nests(problem));
      batch.add(to_string(problem), program, random_plan(program, describe(isa), seed), seed);
    }
    batch.run();
  }
}

TEST_CASE("dot products under random schedules") {
  uint64_t seed = 0;
  for (const char* cpu : {"skylake-x", "ice-lake", "cortex-a72", "neoverse-n1", "neoverse-v2"}) {
    const Target& target = describe_cpu(cpu);
    Batch batch(target);
    for (int count = cases(40, 600); count > 0; --count, ++seed) {
      const CodedProgram coded = random_coded_program(seed);
      const Plan plan = seed % 3 == 0 ? choose_plan(coded.program, target) : random_plan(coded.program, target, seed);
      batch.add(coded.spec, coded.program, plan, seed, coded.all_sizes.front());
    }
    batch.run();
  }
}

TEST_CASE("complex nests under random schedules") {
  for (const Isa isa : kIsas) {
    Batch batch(describe(isa));
    for (int seed = 0, left = cases(90, 900); left > 0; ++seed) {
      const NamedProgram named =
          seed % 3 == 0 ? with_names(random_complex_sum(seed), seed) : NamedProgram{random_complex_sum(seed)};
      const Plan plan = random_plan(named.program, describe(isa), seed);
      if (lower(named.program, plan, describe(isa)).private_bytes > kMostEmulatedWorkspace) continue;
      --left;
      batch.add(to_string(named.program), named.program, plan, seed,
                values_at_boundaries(named, plan, 2, seed, 1e6).back());
    }
    batch.run();
  }
}

TEST_CASE("random nests under random schedules") {
  for (const Isa isa : kIsas) {
    Batch batch(describe(isa));
    for (int seed = 0; seed < cases(100, 2000); ++seed) {
      const Program program = random_sum(seed);
      batch.add(to_string(program), program, random_plan(program, describe(isa), seed), seed);
    }
    batch.run();
  }
}

}  // namespace
}  // namespace tilery::test
