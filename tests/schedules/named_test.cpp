// Kernels with named sizes, each run at several values. Half the runs go in ranges of tasks, as threads would, so a
// tail that overlapped its neighbour would add beta's share twice.
#include <doctest/doctest.h>

#include "compiler/compiler.hpp"
#include "support/text.hpp"
#include "targets/targets.hpp"
#include "tests/schedules/check.hpp"
#include "tests/support/random_names.hpp"
#include "tests/support/random_nest.hpp"

namespace tilery::test {

using namespace core;

TEST_CASE("random nests with named sizes are right under the model's schedule and under random ones") {
  for (const Isa isa : kAllIsas) {
    const Target& target = describe(isa);
    const int count = isa == Isa::interpreter              ? cases(50, 500)
                      : host_runs(isa) && isa != Isa::neon ? cases(500, 8000)
                                                           : cases(200, 3000);
    for (int seed = 0; seed < count; ++seed) {
      const NamedProgram named = with_names(random_sum(seed), seed);
      const Plan plan = seed % 4 == 0 ? choose_plan(named.program, target) : random_plan(named.program, target, seed);
      REQUIRE_EQ(fault_of(named.program, plan, target, seed, values_at_boundaries(named, plan, 6, seed, 1e6)), "");
    }
  }
}

TEST_CASE("every op with named sizes is right in each of its versions") {
  for (const auto& [spec, limits] : std::initializer_list<std::pair<const char*, Ints>>{
           {"matmul f32[m,k] f32[k,n] beta=1", {1000, 1000, 1000}},
           {"matmul f64[m,k]:[1,lda] f64[n,k]:[1,ldb] trans_b out=f64[m,n]:[1,ldc] alpha=arg beta=arg",
            {150, 150, 151, 150, 163, 152}},
           {"matmul f16[m,k] bf16[n,k] trans_b bias=f32[n] act=gelu m<=140 k<=300 n<=9", {140, 300, 9}},
           {"matmul f32[m,70] f32[43,70] trans_b packed_b beta=1", {200}},
           {"matmul f32[2,k] f32[k,3] beta=1", {70'000}},
           {"batched_gemm f64[m,k] f64[k,n] batch=arg beta=each m<=20 k<=20 n<=20", {20, 20, 20}},
           {"batched_gemm f32[m,k] f32[k,5] batch=arg reduce", {20, 20}},
           {"batched_gemm_grad f32[m,9] f32[9,n] f32[m,n] batch=2", {40, 40}},
           {"tensordot f32[a,5,b] f32[b,5,7] axes=[1,2],[1,0]", {140, 140}},
           {"einsum ij,jk,kl->il f32[m,6] f32[6,n] f32[n,9] m<=40 n<=40", {40, 40}},
           {"permute u8[h,w,3] perm=[2,0,1] out=f32", {40, 70}},
           {"permute u8[h,w,3] perm=[1,0,2]", {40, 70}},
           {"concat f16[8,n,64] f16[8,t,64] f16[8,1,64]*3 axis=1", {40, 9}},
       }) {
    const NamedProgram named = {nests_of(spec), limits};
    for (const Isa isa : {Isa::avx2, Isa::avx512, Isa::neon})
      for (int seed = 0; seed < cases(2, 20); ++seed) {
        const Target& target = describe(isa);
        const Plan plan = seed == 0 ? choose_plan(named.program, target, 2) : random_plan(named.program, target, seed);
        REQUIRE_EQ(
            fault_of(named.program, plan, target, seed, values_at_boundaries(named, plan, cases(12, 40), seed, 5e5)),
            "");
      }
  }
}

TEST_CASE("a matmul whose sizes and strides are all named takes at most 64 KiB") {
  for (const char* cpu : {"zen3", "zen5", "skylake-x", "sapphire-rapids"})
    for (const char* type : {"f32", "f64"})
      for (const char* a : {"[1,lda]", "[lda,1]", "[a0,a1]"})
        for (const char* b : {"[1,ldb]", "[ldb,1]", "[b0,b1]"})
          for (const char* c : {"[1,ldc]", "[c0,c1]"}) {
            const std::string spec = text("matmul ", type, "[m,k]:", a, ' ', type, "[k,n]:", b, " out=", type,
                                          "[m,n]:", c, " alpha=arg beta=arg");
            const Target& target = describe_cpu(cpu);
            const Program program = nests_of(spec);
            INFO(spec, " for ", std::string(cpu));
            CHECK_LE(emit(lower(program, choose_plan(program, target), target), target).bytes.size(), 64 << 10);
          }
}

TEST_CASE("a bound or a fixed extent leaves out the versions that no call can reach") {
  CHECK_EQ(nests_of("matmul f32[m,64] f32[64,64] m<=100").phases.size(), 2);
  CHECK_EQ(nests_of("matmul f32[m,64] f32[64,4] m<=100").phases.size(), 1);
  CHECK_LT(nests_of("matmul f32[m,k] f32[k,n] k<=4096").phases.size(),
           nests_of("matmul f32[m,k] f32[k,n]").phases.size());
}

TEST_CASE("long rows of a named length are left to the hardware's prefetcher, as fixed ones are") {
  const Target& target = describe_cpu("zen3");
  for (const char* spec : {"matmul f64[960] f64[960,960]", "matmul f64[k] f64[k,n] k<=16384"}) {
    const Plan plan = choose_plan(nests_of(spec), target);
    INFO(std::string(spec));
    CHECK(std::get<SumSchedule>(plan.back()).prefetches.empty());
  }
}

}  // namespace tilery::test
