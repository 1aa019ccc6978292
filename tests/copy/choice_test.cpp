#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <string>

#include "compiler/compiler.hpp"
#include "compiler/lower/copy/nest.hpp"
#include "compiler/schedule/copy/choose.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "targets/targets.hpp"
#include "tests/schedules/check.hpp"
#include "tests/support/random_nest.hpp"

namespace tilery::test {

using namespace core;

namespace {

// The same caches on every host.
Target typical(Isa isa) {
  Target target = describe(isa);
  target.caches.l1_bytes = 32 << 10;
  target.caches.l2_bytes = 512 << 10;
  target.caches.l3_bytes = 16 << 20;
  return target;
}

VectorProgram lowered(const std::string& spec, Isa isa = Isa::avx2) {
  const Target target = typical(isa);
  const Program program = nests_of(spec);
  const Plan plan = choose_plan(program, target);
  validate(program, plan, target);
  VectorProgram result = lower(program, plan, target);
  verify(result, target);
  return result;
}

int64_t count(const VectorProgram& program, Opcode code) { return std::ranges::count(program.ops, code, &Op::code); }

}  // namespace

TEST_CASE("narrow extents are moved in whole vectors") {
  for (const char* spec :
       {"permute u8[224,224,3] perm=[2,0,1]", "permute u8[3,224,224] perm=[1,2,0]", "permute i16[4096,4] perm=[1,0]",
        "permute f32[6,256] perm=[1,0]", "concat u8[4096,1]*3 axis=1", "concat f32[4096,2]*2 axis=1",
        "copy u8[4096]:[-1]", "copy f32[4096]:[2]", "copy u8[4096,3]:[3,-1]", "permute f32[4096,2,2] perm=[0,2,1]"}) {
    for (const Isa isa : {Isa::avx2, Isa::avx512, Isa::neon}) {
      const auto is_narrow_store = [](const Op& op) {
        return op.code == Opcode::store_part || (op.code == Opcode::store && op.lanes * size_of(op.type) < 16);
      };
      INFO(text(spec, " for ", name_of(isa)));
      CHECK(std::ranges::none_of(lowered(spec, isa).ops, is_narrow_store));
    }
  }
}

TEST_CASE("a transposition's lanes span several short axes") {
  for (const char* spec : {"transpose f32[2,2,2,2,2,2,2,2,2,2]", "permute f32[64,2,2,16,2] perm=[4,3,0,2,1]"})
    for (const Isa isa : {Isa::avx2, Isa::avx512, Isa::neon})
      CHECK_MESSAGE(std::ranges::none_of(
                        lowered(spec, isa).ops,
                        [](const Op& op) { return op.code == Opcode::store && op.lanes * size_of(op.type) < 16; }),
                    std::string(spec));
  CHECK_EQ(count(lowered("permute u8[512,512,3] perm=[1,0,2]"), Opcode::store), 0);
}

TEST_CASE("transpositions of pixels and of short axes are right, under random schedules too") {
  std::mt19937_64 random(1);
  const auto below = [&](uint64_t bound) { return random() % bound; };
  for (int round = 0; round < cases(400, 8000); ++round) {
    const char* type = std::array{"u8", "i16", "f32", "f64"}[below(round % 2 == 0 ? 2 : 4)];
    std::vector<uint64_t> shape = {1 + below(2), 2 + below(40), 2 + below(40), 3};
    std::vector<int> perm = {0, 2, 1, 3};
    if (round % 2 == 1) {
      shape.resize(3 + below(5));
      for (uint64_t& extent : shape) extent = 2 + below(below(5) == 0 ? 9 : 2);
      perm.resize(shape.size());
      std::iota(perm.begin(), perm.end(), 0);
      std::ranges::shuffle(perm, random);
    }
    const Program program = nests_of(text("permute ", type, '[', joined(shape), "] perm=[", joined(perm), ']',
                                          type[0] == 'u' && below(8) == 0 ? " out=f32" : ""));
    const Target target = typical(kAllIsas[round / 2 % kAllIsas.size()]);
    Plan plan = choose_plan(program, target);
    while (below(2) == 0) plan[0] = mutate(program.phases[0], plan[0], target, random());
    REQUIRE_EQ(fault_of(program, plan, target, round), "");
  }
}

TEST_CASE("outputs beyond the caches are streamed and fenced, and divided among threads") {
  for (const char* spec : {"transpose f32[4096,4096]", "permute f32[96,75,96,80] perm=[2,1,0,3]", "copy u8[100000001]",
                           "concat f32[3001,2999] f32[3001,2701] axis=1", "concat f32[9000000] f32[7000001]"}) {
    const VectorProgram program = lowered(spec);
    INFO(std::string(spec));
    CHECK_GT(count(program, Opcode::stream), 0);
    CHECK_EQ(count(program, Opcode::fence), 1);
    CHECK_GE(program.phases[0].tasks, 32);
  }
  CHECK_EQ(count(lowered("transpose f32[512,512]"), Opcode::stream), 0);
}

TEST_CASE("large copies are right under the model's schedule") {
  for (const char* spec :
       {"transpose f32[272,528]", "transpose u8[512,1024]", "permute f64[9,33,8,24] perm=[3,1,0,2]",
        "permute f32[40,30,80] perm=[1,0,2]", "copy i16[150001]", "concat f32[70001] f32[3] f32[9]*5",
        "concat f32[300,131] f32[300,9]:F axis=1", "concat u8[9,5001] u8[9,13003] axis=1"}) {
    const Program program = nests_of(spec);
    for (const Isa isa : {Isa::avx2, Isa::avx512}) {
      for (uint64_t seed = 0; seed < 4; ++seed) {
        Target target = typical(isa);
        if (seed >= 2) target.caches.l2_bytes = target.caches.l3_bytes = target.caches.l1_bytes;
        REQUIRE_EQ(fault_of(program, choose_plan(program, target), target, seed), "");
      }
    }
  }
}

TEST_CASE("a large concat of distinct inputs is right in any ranges of tasks") {
  std::string spec = "concat";
  for (int input = 0; input < 120; ++input) spec += text(" f32[", input == 7 ? 40'000 : 1 + input * input % 1500, ']');
  const Program program = nests_of(spec);
  for (uint64_t seed = 0; seed < 6; ++seed) {
    Target target = typical(Isa::avx2);
    if (seed >= 3) target.caches.l3_bytes = target.caches.l1_bytes;
    REQUIRE_EQ(fault_of(program, choose_plan(program, target), target, seed), "");
  }
}

TEST_CASE("code does not grow with the extents or the number of inputs") {
  for (const char* spec : {"transpose u8[1000003,1000033]", "transpose f32[1048576,1048576] out=bf16",
                           "permute f16[1001,1003,1005,1007] perm=[3,1,2,0]", "concat f32[1000,1]*100000 axis=1"})
    for (const Isa isa : {Isa::avx2, Isa::avx512, Isa::neon}) CHECK_LT(lowered(spec, isa).ops.size(), 6000);
  std::string spec = "concat";
  for (int input = 0; input < 100'000; ++input)
    spec += text(" f32[50,", 1 + input % 97, "]:[", 200 + input % 13, ',', 1 + input % 2, ']');
  CHECK_LT(lowered(spec + " axis=1").ops.size(), 1000);
}

TEST_CASE("the copies that pack a product's operands are short") {
  for (const char* spec : {"copy f32[16,256,16]:[16,1000,1]", "copy f32[16,256,16]:[16000,1,1000]",
                           "copy bf16[24,253,6]:[6000,1,1000] out=f32", "transpose f64[13,13] out=f64[13,13]:[16,1]"}) {
    for (const Isa isa : {Isa::avx2, Isa::avx512, Isa::neon}) {
      VectorProgram program;
      Builder builder(program, describe(isa));
      const Nest copy = nests_of(spec).phases[0].nests[0];
      lower_copy_nest(builder, copy, choose_packing_copy(copy, describe(isa)),
                      [&](LoopWalker& walker) { return walker.whole({builder.fresh()}, {builder.fresh()}, nullptr); });
      INFO(text(spec, " for ", name_of(isa)));
      CHECK_LT(program.ops.size(), 400);
    }
  }
}

TEST_CASE("a schedule that a copy cannot follow is refused with the reason") {
  const auto refused = [](const char* spec, const char* plan, const char* reason) {
    CHECK_THROWS_WITH_AS(read_plan(plan, nests_of(spec), typical(Isa::avx2)), doctest::Contains(reason), Error);
  };
  refused("transpose f32[512,512]", "tile=i0:512,i1:512 vector=i1", "loads");
  refused("transpose f32[8,8]", "tile=i0:8,i1:8 vector=i0", "not contiguous");
  refused("transpose f32[8,8]", "tile=i0:8,i1:8 vector=i1 align", "cache line");
  refused("transpose f32[9,9]", "loops=i0:1 tile=i1:9 vector=i1 stream", "cannot stream");
  refused("copy f32[8]", "tile=i0:8 vector=i0 splits=2", "no splits");
  refused("concat f32[8] f32[9]", "loops=i0:1", "share no axis");
  refused("concat f32[4,8] f32[4,9] axis=1", "loops=i0:4", "below its extent");
  refused("concat f32[8] f32[9]", "nest1{loops=i0:1}", "nest 0 needs a schedule");
  refused("concat f32[8] f32[9]", "nest2{loops=i0:1} tables", "nest2 is out of turn, or not in the phase");
  refused("concat f32[8] f32[9]", "nest1{plain} tables", "nest 1: i0 has no loop");
  refused("concat f32[8] f32[9]", "tile=i0:8", "takes only one loop");
}

}  // namespace tilery::test
