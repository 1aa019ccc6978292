// What the nests cost: phases, temporaries and terms.
#include <doctest/doctest.h>

#include <cmath>
#include <limits>
#include <string>

#include "compiler/frontend/frontend.hpp"
#include "ir/element.hpp"
#include "support/text.hpp"

namespace tilery::core {
namespace {

Program nests_of(const std::string& spec) {
  Program program = canonicalize(to_nests(parse_spec(spec)));
  verify(program);
  return program;
}

double flops_of(const std::string& spec) { return work(parse_spec(spec)).flops; }

TEST_CASE("a nest is merged, sorted and turned forward") {
  CHECK(
      to_string(nests_of("matmul f32[2,1,3,4] f32[4,5] bias=f32[5] beta=arg act=relu out=f32[2,1,3,5]:[15,0,5,-1]")) ==
      "5 arguments, 0 bytes of temporaries\n"
      "phase 0\n"
      "  for i0 < 6, i1 < 5, i2 < 4 (summed): out = relu(sum(a * b) + beta * out + bias)\n"
      "    out: f32 args[4] at -4 + 5*i0 + i1\n"
      "    a: f32 args[0] at 4*i0 + i2\n"
      "    b: f32 args[1] at 4 + -1*i1 + 5*i2\n"
      "    bias: f32 args[2] at 4 + -1*i1\n"
      "    beta: f32 args[3] at 0\n");
}

TEST_CASE("views that line up need no temporary") {
  for (const char* spec : {
           "copy f32[1,116,28,28].reshape(1,2,58,28,28).permute(0,2,1,3,4).reshape(1,116,28,28)",
           "reshape f32[4,6]:F shape=[6,4]",
           "matmul f32[4,6]:F.reshape(6,4).reshape(4,6) f32[6,2]",
           "matmul f32[8,64] f32[64,64] packed_b out=f32[2,8,32].permute(1,0,2).reshape(8,64)",
           "einsum fbea,ecfd->dcba f32[40,40,40,48] f32[40,40,40,48]",
       }) {
    INFO(std::string(spec));
    const Program program = nests_of(spec);
    CHECK(program.phases.size() == 1);
    CHECK(program.temporary_bytes == 0);
  }
}

TEST_CASE("of two operands that disagree, the smaller is copied") {
  CHECK(nests_of("matmul f32[1000,2,3]:F.reshape(1000,6) f32[3,2,16]:F.reshape(6,16)").temporary_bytes == 6 * 16 * 4);
}

TEST_CASE("a run of a concat's inputs is one nest") {
  const Program program = nests_of("concat f32[4,2] f32[4,2]*998 f32[4,2] axis=1");
  REQUIRE(program.phases.size() == 1);
  REQUIRE(program.phases[0].nests.size() == 1);
  CHECK(program.phases[0].nests[0][kA].place == Place::argument_run);
  CHECK(program.phases[0].nests[0].extents == Ints{1000, 4, 2});
}

TEST_CASE("a concat's phases do not grow with its inputs") {
  std::string spec = "concat";
  for (int i = 0; i < kMaxConcatInputs; ++i) spec += text(" u8[2,3]:[1,", 2 + i, "].reshape(3,2)");
  CHECK(nests_of(spec).phases.size() == 2);
}

TEST_CASE("an einsum takes the cheapest order") {
  CHECK(flops_of("einsum ij,jk,kl f32[30,2] f32[2,40] f32[40,3]") == 2 * (2 * 40 * 3 + 30 * 2 * 3));
  // The chain of Cormen, Leiserson, Rivest and Stein.
  CHECK(flops_of("einsum ab,bc,cd,de,ef,fg f32[30,35] f32[35,15] f32[15,5] f32[5,10] f32[10,20] f32[20,25]") ==
        2 * 15125);
  CHECK(flops_of("einsum pi,qj,ijkl,rk,sl->pqrs f64[10,10]*2 f64[10,10,10,10] f64[10,10]*2") == 2 * 4e5);
  CHECK(flops_of("einsum ab,ac-> f32[10,20] f32[10,30]") == 200 + 2 * 300);
  CHECK(flops_of("einsum ab,bc,cd,de,ef,fg,gh,hi,ij,jk,k f32[9,9]*10 f32[9]") == 10 * 2 * 81);
}

TEST_CASE("an einsum follows its path, and orders the operands of a longer step itself") {
  const std::string chain = "einsum ij,jk,kl,l f32[30,2] f32[2,40] f32[40,3] f32[3] path=";
  CHECK(flops_of(chain + "[0,1],[0,2],[0,1]") == 2 * (30 * 2 * 40 + 30 * 40 * 3 + 30 * 3));
  CHECK(flops_of(chain + "[0],[0,1,3],[0,1],[0]") == 2 * (2 * 40 * 3 + 30 * 2 * 3 + 30 * 3));
  const std::vector<Ints> own = {{2, 3}, {1, 2}, {0, 1}};
  CHECK(einsum_path(parse_spec(chain + "[0,1,2,3]")) == own);
}

TEST_CASE("a complex term is four real products, and one with a real factor is two") {
  CHECK(flops_of("matmul c64[2,3] c64[3,5]") == 8 * 30);
  CHECK(flops_of("einsum ij,jk,kl f64[2,30] f64[30,2] c128[2,50]") == 2 * 120 + 4 * 200);
}

TEST_CASE("an einsum reuses its temporaries, which have the sum's type") {
  CHECK(nests_of("einsum pi,qj,ijkl,rk,sl->pqrs bf16[8,8]*2 bf16[8,8,8,8] bf16[8,8]*2").temporary_bytes ==
        2 * 4096 * 4);
}

TEST_CASE("a chain of equal matrices needs two temporaries, whatever its length") {
  for (int count = 4; count <= 20; ++count) {
    std::string equation = "ab";
    for (int i = 1; i < count; ++i) equation += text(',', static_cast<char>('a' + i), static_cast<char>('b' + i));
    CHECK(nests_of(text("einsum ", equation, " f32[64,64]*", count)).temporary_bytes == 2 * 64 * 64 * 4);
  }
}

TEST_CASE("the copies that views need reuse dead temporaries too") {
  std::string views;
  for (int i = 0; i < 10; ++i) views += ".permute(1,0).reshape(64,96)";
  CHECK(nests_of(text("copy f32[64,96]", views)).temporary_bytes == 2 * 64 * 96 * 4);
  const std::string input = " f32[64,96].permute(1,0).reshape(64,96).permute(1,0).reshape(64,96)";
  CHECK(nests_of(text("einsum ab,ab,ab,ab,ab,ab,ab,ab->ab", input, "*8")).temporary_bytes <= 4 * 64 * 96 * 4);
}

TEST_CASE("a large batch has the temporaries of one item") {
  for (const char* batch : {"100000", "1000000000000000", "arg"}) {
    const std::string spec = text("batched_gemm f32[64,96].permute(1,0).reshape(64,96) f32[96,64] batch=", batch);
    CHECK(nests_of(spec).temporary_bytes == 64 * 96 * 4);
    CHECK(nests_of(spec + " reduce").temporary_bytes == (64 * 96 + 2 * 64 * 64) * 4);
  }
}

TEST_CASE("work counts items, and bytes once") {
  const Work counted = work(parse_spec("batched_gemm f32[2,3] f16[3,4] batch=arg reduce"), 10);
  CHECK(counted.flops == 10 * 2 * 2 * 3 * 4);
  CHECK(counted.bytes == 10 * (24 + 24) + 8 + 32);
}

TEST_CASE("16-bit floats round once, to nearest even") {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  for (const DType type : {DType::f16, DType::bf16}) {
    for (uint16_t bits = 0; true; ++bits) {
      const uint16_t next = bits + 1;
      const double low = load_element(type, &bits);
      const double high = load_element(type, &next);
      if (high == kInfinity) break;
      const double tie = (low + high) / 2;
      REQUIRE(rounded(type, -low) == -low);
      REQUIRE(rounded(type, tie) == (bits % 2 == 0 ? low : high));
      REQUIRE(rounded(type, std::nextafter(tie, 0)) == low);
      REQUIRE(rounded(type, std::nextafter(tie, kInfinity)) == high);
    }
    CHECK(std::isnan(rounded(type, std::numeric_limits<double>::quiet_NaN())));
    CHECK(rounded(type, -1e300) == -kInfinity);
  }
  CHECK(rounded(DType::f16, 65519.99) == 65504);
  CHECK(rounded(DType::f16, 65520) == kInfinity);
  CHECK(rounded(DType::f16, 4e-8) == 0x1p-24);
  CHECK(rounded(DType::bf16, 3.14159) == 3.140625);
}

}  // namespace
}  // namespace tilery::core
