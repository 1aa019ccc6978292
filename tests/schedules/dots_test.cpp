// Dot products, with each instruction of each family of CPUs.
#include <doctest/doctest.h>

#include <set>
#include <string>

#include "compiler/compiler.hpp"
#include "support/error.hpp"
#include "targets/targets.hpp"
#include "tests/schedules/check.hpp"
#include "tests/support/random_codes.hpp"
#include "tests/support/random_nest.hpp"

namespace tilery::test {

using namespace core;

namespace {

std::string dot_of(const std::string& spec, const char* cpu) {
  const Plan plan = choose_plan(nests_of(spec), describe_cpu(cpu));
  const std::optional<Dot> dot = std::get<SumSchedule>(plan.back()).dot;
  return dot ? text(name_of(dot->a), '*', name_of(dot->b), dot->widens ? " widen" : "") : "none";
}

}  // namespace

TEST_CASE("random products of codes are right under the model's schedule and under random ones") {
  std::set<std::string> dots;
  uint64_t seed = 0;
  for (const char* cpu : {"zen3", "zen3", "zen3", "alder-lake", "skylake-x", "zen5", "cortex-a72", "neoverse-v2"}) {
    const Target& target = describe_cpu(cpu);
    for (int count = cases(100, 2500); count > 0; --count, ++seed) {
      const CodedProgram coded = random_coded_program(seed);
      CAPTURE(coded.spec);
      const Plan plan =
          seed % 3 == 0 ? choose_plan(coded.program, target, 2) : random_plan(coded.program, target, seed);
      REQUIRE_EQ(fault_of(coded.program, plan, target, seed, coded.all_sizes), "");
      for (const PhaseSchedule& schedule : plan)
        if (const auto* sum = std::get_if<SumSchedule>(&schedule); sum != nullptr && sum->dot)
          dots.insert(text(name_of(sum->dot->a), '*', name_of(sum->dot->b)));
    }
  }
  CHECK_EQ(joined(dots, " "), "bf16*bf16 f32*f32 i16*i16 i8*i8 i8*u4 i8*u8 u8*i8 u8*u8");
}

TEST_CASE("a product of codes is right in several blocks of K, of rows and of columns") {
  for (const char* spec :
       {"matmul u8[3,20001] u8[20001,17] zero_a=u8[3,1] zero_b=u8[17] beta=1",
        "matmul f32[1,2100] u4[1030,2100] trans_b group=48 scale_b=f16[1030,44] zero_b=u4[1030,44] out=f16",
        "matmul f16[150,2100] i8[9,2100] trans_b group=4112 scale_b=f32[9,1] zero_b=3 out=f32",
        "matmul f32[2,9000] i4[9,9000] trans_b group=4112 scale_b=f32[9,3] precision=i8",
        "matmul bf16[20,4099] bf16[4099,17] precision=bf16"}) {
    for (const char* cpu : {"zen3", "zen5"}) {
      const Program program = nests_of(spec);
      CHECK_EQ(fault_of(program, choose_plan(program, describe_cpu(cpu)), describe_cpu(cpu), 2), "");
    }
  }
}

TEST_CASE("packed words are right beside an output that runs backward, and beside rows that repeat") {
  for (const char* spec : {"matmul f32[3,40] i4[40,8] scale_b=f32[8] out=f32[3,8]:[9,-1]",
                           "matmul f32[3,40] i4[40,20] scale_b=f32[20] out=f32[3,20]:[-20,-1]",
                           "matmul u8[16,32]:[0,1] u8[1,2,16]:[0,17,1].reshape(1,32) trans_b zero_a=7"}) {
    const Program program = nests_of(spec);
    for (uint64_t seed = 0; seed < 8; ++seed)
      CHECK_EQ(fault_of(program, random_plan(program, describe_cpu("zen3"), seed), describe_cpu("zen3"), seed), "");
  }
}

TEST_CASE("weights are packed whole only where many rows share many of them") {
  CHECK_GT(nests_of("matmul u8[130,513] i8[513,513]").temporary_bytes, 513 * 513);
  CHECK_EQ(nests_of("matmul u8[128,513] i8[513,513]").temporary_bytes, 0);
  CHECK_EQ(nests_of("matmul u8[130,512] i8[512,512]").temporary_bytes, 0);
}

TEST_CASE("an instruction is taken by its rate on the core") {
  const std::string bf16 = "matmul bf16[256,512] bf16[512,512] trans_b precision=bf16";
  CHECK_EQ(dot_of(bf16, "zen5"), "bf16*bf16");
  CHECK_EQ(dot_of(bf16, "neoverse-v2"), "bf16*bf16");
  CHECK_EQ(dot_of(bf16, "sapphire-rapids"), "none");
  CHECK_EQ(dot_of(bf16 + " packed_b", "sapphire-rapids"), "f32*f32");
  CHECK_EQ(dot_of("matmul bf16[256,512] bf16[512,512]", "zen5"), "none");
  const std::string bytes = "matmul u8[8,512] i8[512,512] packed_b";
  CHECK_EQ(dot_of(bytes, "zen5"), "u8*i8");
  CHECK_EQ(dot_of(bytes, "alder-lake"), "u8*i8");
  CHECK(dot_of(bytes, "zen3").starts_with("i16*i16"));
  const std::string weights = " u4[512,512] trans_b packed_b group=32 scale_b=f16[512,16] zero_b=8";
  CHECK_EQ(dot_of("matmul f32[1,512]" + weights, "zen3"), "f32*f32");
  CHECK_EQ(dot_of("matmul f32[256,512]" + weights, "zen3"), "f32*f32 widen");
  CHECK_EQ(dot_of("matmul f32[1,512]" + weights + " precision=i8", "zen3"), "i8*u4");
  CHECK_EQ(dot_of("matmul f32[1,512]" + weights + " precision=i8", "neoverse-n1"), "i8*i8");
}

TEST_CASE("a dot product that could give a wrong sum is refused") {
  const auto refusal = [](const char* spec, const std::string& schedule) -> std::string {
    try {
      read_plan(schedule, nests_of(spec), describe_cpu("zen3"));
    } catch (const Error& error) {
      return error.what();
    }
    return "accepted";
  };
  const std::string tile = "loops=i2:32 tile=i0:2,i1:8,i2:32 vector=i1 pack=a@0,b@0 ";
  const char* weights = "matmul f32[2,128] u4[8,128] trans_b group=64 scale_b=f32[8,2] precision=i8";
  CHECK_EQ(refusal(weights, tile + "dot=i8*u4 run=32"), "accepted");
  CHECK_EQ(refusal(weights, tile + "dot=i8*u4 run=64"),
           "schedule: a run, or without one a block of K, has at most 32 steps");
  CHECK_EQ(refusal(weights, tile + "dot=i16*i16"), "schedule: a run must divide the group of 64");
  CHECK_EQ(refusal(weights, tile + "dot=i8*u8 run=32"), "schedule: the target has no such dot product");
  CHECK_EQ(refusal(weights, tile), "schedule: this sum needs a dot product, such as dot=i16*i16");
  CHECK_EQ(refusal("matmul u8[2,128] i8[128,8]", tile + "dot=i8*u4 run=32"),
           "schedule: b's codes are too wide for the dot product");
  CHECK_EQ(refusal("matmul u8[2,128] i8[128,8]", tile + "dot=f32*f32"),
           "schedule: an exact sum needs a dot product of integers");
  CHECK_EQ(refusal("matmul f32[2,128] i8[128,8]", tile + "dot=i16*i16"),
           "schedule: a float a is quantized only with precision=i8, and to signed codes");
}

}  // namespace tilery::test
