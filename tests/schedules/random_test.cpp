#include <doctest/doctest.h>

#include "compiler/compiler.hpp"
#include "support/text.hpp"
#include "targets/targets.hpp"
#include "tests/schedules/check.hpp"
#include "tests/support/random_nest.hpp"

namespace tilery::test {

using namespace core;

TEST_CASE("random nests are right under the model's schedule and under random ones") {
  for (const Isa isa : {Isa::avx2, Isa::avx512, Isa::neon}) {
    const Target& target = describe(isa);
    const int count = host_runs(isa) && isa != Isa::neon ? cases(1500, 20'000) : cases(500, 5000);
    for (int seed = 0; seed < count; ++seed) {
      const Program program = random_sum(seed);
      const Plan plan = seed % 5 == 0 ? choose_plan(program, target) : random_plan(program, target, seed);
      REQUIRE_EQ(fault_of(program, plan, target, seed), "");
    }
  }
}

TEST_CASE("every op is right under random schedules") {
  for (const char* spec : {
           "matmul f32[3,37,50] f32[50,41] bias=f32[41] act=relu beta=arg",
           "matmul bf16[21,70] f16[43,70] trans_b packed_b out=f16",
           "matmul f32[21,70] f32[43,70] trans_b packed_b act=relu mul=f16[21,43] add=f32[43]",
           "pack f32[43,70] trans_b",
           "batched_gemm f64[9,13]:F f64[13,11]:F batch=arg alpha=each beta=each out=f64:F",
           "batched_gemm f32[9,13] f32[21,13] trans_b batch=arg reduce alpha=arg",
           "batched_gemm f32[4,6].permute(1,0).reshape(4,6).permute(1,0) f32[4,11] batch=arg alpha=each bias=f32[11]",
           "batched_gemm f32[4,6].permute(1,0).reshape(4,6) f32[6,11] batch=arg reduce beta=arg",
           "batched_gemm_grad f32[13,9] f32[13,21] f32[9,21] batch=3 trans_a alpha=each",
           "tensordot f32[5,6,7,9] f32[7,18,5] axes=[0,2],[2,0] perm=[2,0,1]",
           "einsum ij,jk,kl->il f64[13,9] f64[9,20] f64[20,7]",
           "einsum iij->j f32[9,9,35]",
           "permute u8[19,35,3] perm=[2,0,1] out=f32",
           "transpose c128[9,11]",
           "reshape i16[6,10,9]:F shape=[45,12]",
           "copy f32[6,10].permute(1,0).reshape(4,15).permute(1,0) out=bf16",
           "concat f16[7,5,3]*4 f16[7,5,20] f16[7,5,1]:F axis=2",
       }) {
    REQUIRE_EQ(fault_under_random_plans(spec, cases(8, 100), kAllIsas), "");
  }
}

TEST_CASE("a loop over a constant number of items is right") {
  for (const char* options : {"beta=each", "reduce"}) {
    const Program program =
        nests_of(text("batched_gemm f32[100,150].permute(1,0).reshape(100,150) f32[150,2] batch=18 ", options));
    REQUIRE(program.shared_loop);
    const Target& target = describe(host_isa());
    for (int seed = 0; seed < 2; ++seed) REQUIRE_EQ(fault_of(program, choose_plan(program, target), target, seed), "");
  }
}

TEST_CASE("long sums are right under random schedules") {
  for (const char* spec : {
           "matmul f32[3,4500] f32[4500,21] alpha=arg beta=1 act=relu",
           "matmul f64[2,17001] f64[3,17001] trans_b",
           "einsum kij,kj->ij f16[2100,2,5] f16[2100,5]",
           "einsum abc->c f32[50,3,70,9]:[2000,1,20,2].reshape(150,70,9)",
           "batched_gemm f32[3,700] f32[700,5] batch=arg reduce",
       }) {
    REQUIRE_EQ(fault_under_random_plans(spec, cases(6, 100)), "");
  }
}

TEST_CASE("partial sums with residuals are right") {
  for (const auto& [spec, schedule] : std::initializer_list<std::pair<const char*, const char*>>{
           {"matmul f32[3,4201] f32[4201,21] beta=1",
            "loops=i2:2,i0:2p,i1:11 tile=i0:2,i1:11,i2:2 vector=i1 tail=overlap"},
           {"matmul f32[3,2100] f32[2100,9] out=f16:F bias=f32[9]",
            "loops=i0:4p,i2:1,i1:1 tile=i0:4 vector=i0 pack=out@0"},
           {"matmul f64[3,8300] f64[2,8300] trans_b act=relu", "loops=i2:4,i0:2 tile=i0:2,i1:2,i2:4 vector=i2"},
           {"batched_gemm f32[2,2100] f32[2100,5] batch=arg", "loops=i0:1p,i3:1,i1:1 tile=i2:5 vector=i2"},
       }) {
    const Program program = nests_of(spec);
    for (const Isa isa : {Isa::avx2, Isa::avx512, Isa::neon})
      for (int seed = 0; seed < 4; ++seed)
        REQUIRE_EQ(fault_of(program, read_plan(schedule, program, describe(isa)), describe(isa), seed), "");
  }
}

TEST_CASE("looking ahead never reads past a list of addresses") {
  for (const char* batch : {"5", "arg"}) {
    const Program program = nests_of(text("batched_gemm f32[4,20] f32[20,8] batch=", batch));
    const Plan plan = parse_plan("loops=i0:2p,i0:1,i1:2,i3:1 tile=i1:2,i2:8 vector=i2 ahead=a@2,b@2,out@2", program);
    for (int seed = 0; seed < 20; ++seed) REQUIRE_EQ(fault_of(program, plan, describe(host_isa()), seed), "");
  }
}

TEST_CASE("every M, N and K up to 17 is right in all four transposes") {
  constexpr int kLargest = 17;
  const Target& target = describe(host_isa());
  // LLVM takes milliseconds for each, so on Arm the quick run interprets the same vector IR.
  Target checked = target;
  if (target.isa == Isa::neon && cases(0, 1) == 0) checked.isa = Isa::interpreter;
  uint64_t seed = 0;
  for (int shape = 0; shape < kLargest * kLargest * kLargest; ++shape) {
    const int m = 1 + shape % kLargest;
    const int n = 1 + shape / kLargest % kLargest;
    const int k = 1 + shape / (kLargest * kLargest);
    for (int variant = 0; variant < cases(4, 8); ++variant) {
      const char* type = (shape + variant / 4) % 2 == 0 ? " f32[" : " f64[";
      const bool trans_a = (variant & 1) != 0;
      const bool trans_b = (variant & 2) != 0;
      const Program program =
          nests_of(text("matmul", type, trans_a ? k : m, ',', trans_a ? m : k, ']', type, trans_b ? n : k, ',',
                        trans_b ? k : n, "] trans_a=", int{trans_a}, " trans_b=", int{trans_b}, " beta=", shape % 3));
      REQUIRE_EQ(fault_of(program, choose_plan(program, checked), checked, ++seed), "");
    }
  }
}

}  // namespace tilery::test
