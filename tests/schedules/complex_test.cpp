#include <doctest/doctest.h>

#include "compiler/compiler.hpp"
#include "support/text.hpp"
#include "targets/targets.hpp"
#include "tests/schedules/check.hpp"
#include "tests/support/random_names.hpp"
#include "tests/support/random_nest.hpp"

namespace tilery::test {
namespace {

using namespace core;

TEST_CASE("random complex nests are right under the model's schedule and under random ones") {
  for (const Isa isa : kAllIsas) {
    const Target& target = describe(isa);
    const int count =
        host_runs(isa) && isa != Isa::neon && isa != Isa::interpreter ? cases(600, 6000) : cases(150, 1500);
    for (int seed = 0; seed < count; ++seed) {
      const NamedProgram named =
          seed % 3 == 0 ? with_names(random_complex_sum(seed), seed) : NamedProgram{random_complex_sum(seed)};
      const Plan plan = seed % 5 == 0 ? choose_plan(named.program, target) : random_plan(named.program, target, seed);
      REQUIRE_EQ(fault_of(named.program, plan, target, seed,
                          values_at_boundaries(named, plan, seed % 3 == 0 ? 4 : 1, seed, 1e6)),
                 "");
    }
  }
}

TEST_CASE("every complex op is right under random schedules") {
  for (const char* spec : {
           "matmul c64[9,40] c64[21,40].conj() trans_b packed_b alpha=2j",
           "matmul c128[9,20].conj() f64[20,21] packed_b beta=arg",
           "pack c128[43,7].conj() trans_b",
           "batched_gemm c128[6,6]:F c128[6,6]:F.conj() batch=arg alpha=each beta=each out=c128:F",
           "batched_gemm f32[4,6] c64[6,5].conj().permute(1,0).reshape(6,5) batch=arg reduce beta=1j",
           "einsum ij,jk,kl->il f64[3,9] f64[9,2] c128[2,17]",
           "einsum ij->ji c64[5,7].conj()",
           "matmul c64[3,4500] c64[4500,5].conj() alpha=arg beta=1",
           "matmul c128[2,70001].conj() c128[2,70001] trans_b",
       }) {
    REQUIRE_EQ(fault_under_random_plans(spec, cases(3, 40)), "");
  }
}

TEST_CASE("a complex product copies no whole tensor") {
  for (const char* spec :
       {"matmul c64[300,300].conj() c64[300,300]:F.conj()", "matmul f64[300,300] c128[300,300] alpha=1j"})
    CHECK_EQ(nests_of(spec).temporary_bytes, 0);
}

TEST_CASE("a complex matmul whose sizes and strides are all named takes at most 64 KiB") {
  for (const char* cpu : {"zen3", "zen5"})
    for (const char* type : {"c64", "c128"})
      for (const char* a : {"[1,lda]", "[lda,1].conj()", "[a0,a1]"})
        for (const char* b : {"[1,ldb]", "[ldb,1].conj()", "[b0,b1]"}) {
          const std::string spec = text("matmul ", type, "[m,k]:", a, ' ', type, "[k,n]:", b, " out=", type,
                                        "[m,n]:[1,ldc] alpha=arg beta=arg");
          const Target& target = describe_cpu(cpu);
          const Program program = nests_of(spec);
          INFO(spec, " for ", std::string(cpu));
          CHECK_LE(emit(lower(program, choose_plan(program, target), target), target).bytes.size(), 64 << 10);
        }
}

}  // namespace
}  // namespace tilery::test
