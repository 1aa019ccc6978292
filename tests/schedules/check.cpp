#include "tests/schedules/check.hpp"

#include "compiler/compiler.hpp"
#include "compiler/frontend/frontend.hpp"
#include "support/error.hpp"
#include "targets/targets.hpp"
#include "tests/emulated/native.hpp"
#include "tests/support/random_nest.hpp"
#include "tests/support/trial.hpp"

namespace tilery::test {

using namespace core;

namespace {

std::string run(const Program& program, const Plan& plan, const Target& target, uint64_t seed,
                const std::vector<Ints>& all_sizes) {
  verify(program);
  validate(program, plan, target);
  if (read_plan(to_string(plan), program, target) != plan) return "the plan's text reads back differently";
  const VectorProgram lowered = lower(program, plan, target);
  verify(lowered, target);
  const bool is_native = target.isa != Isa::interpreter && host_runs(target.isa) &&
                         (target.features.extensions & ~describe(target.isa).features.extensions) == 0;
  const MachineCode code = is_native ? emit(lowered, target) : MachineCode{};
  for (const Ints& sizes : all_sizes) {
    const std::string where = sizes.empty() ? "" : " at " + program.sizes.assignments(sizes);
    Trial trial(program, seed, sizes);
    Job job = trial.job(lowered, {}, seed % 2 == 0);
    interpret_job(lowered, target, job);
    if (const std::string wrong = trial.mismatch(job); !wrong.empty()) return text("interpreted: ", wrong, where);
    job = trial.job(lowered, code, seed++ % 2 != 0);
    if (!is_native) continue;
    run_on_host({&job, 1});
    if (const std::string wrong = trial.mismatch(job); !wrong.empty()) return wrong + where;
  }
  return {};
}

}  // namespace

std::string fault_of(const Program& program, const Plan& plan, const Target& target, uint64_t seed,
                     const std::vector<Ints>& all_sizes) {
  std::string fault;
  try {
    fault = run(program, plan, target, seed, all_sizes);
  } catch (const Error& error) {
    fault = error.what();
  }
  if (fault.empty()) return fault;
  return text(fault, "\nseed ", seed, " for ", name_of(target.isa), '\n', to_string(program), to_string(plan));
}

std::string fault_under_random_plans(const std::string& spec, int seeds, std::span<const Isa> isas) {
  const Program program = nests_of(spec);
  for (const Isa isa : isas) {
    const Target& target = describe(isa);
    for (int seed = 0; seed < seeds; ++seed)
      if (std::string fault = fault_of(program, random_plan(program, target, seed), target, seed); !fault.empty())
        return fault;
  }
  return {};
}

Program nests_of(const std::string& spec) { return canonicalize(to_nests(parse_spec(spec))); }

}  // namespace tilery::test
