// Parsing and printing. The conformance cases hold more spellings and refusals.
#include <doctest/doctest.h>

#include <string>
#include <utility>

#include "compiler/frontend/frontend.hpp"
#include "compiler/frontend/ops/ops.hpp"
#include "support/error.hpp"
#include "tests/frontend/random_problems.hpp"

namespace tilery::core {
namespace {

using Pairs = std::initializer_list<std::pair<const char*, const char*>>;

std::string refusal(const std::string& spec) {
  try {
    to_nests(parse_spec(spec));
  } catch (const Error& error) {
    return error.fault() == Fault::invalid ? error.what() : "another fault";
  }
  return "accepted";
}

TEST_CASE("a printed problem parses back to itself") {
  std::mt19937 random(3);
  for (size_t op = 0; op < kOps.size(); ++op) {
    for (int i = 0; i < random_problem_count(); ++i) {
      const Problem problem = random_problem(static_cast<Operation>(op), random).problem;
      const std::string line = to_string(problem);
      INFO(line);
      REQUIRE((parse_spec(line) == problem));
      REQUIRE((normalize(problem) == problem));
    }
  }
}

TEST_CASE("spellings have one canonical line") {
  for (const auto& [typed, canonical] : Pairs{
           {" MatMul Float32[2x3]\tFP32 [ 3 , 4 ] : f ACT = ReLU\r\n", "matmul f32[2,3] f32[3,4]:F act=relu"},
           {"matmul half[3,3]*2 trans_a=TRUE trans_b=0 beta=-0 alpha=+1", "matmul f16[3,3] f16[3,3] trans_a"},
           {"matmul f32[2,3] f32[3,4] out=f32[2,4]:[1,2] alpha=1e-1", "matmul f32[2,3] f32[3,4] alpha=0.1 out=f32:F"},
           {"matmul f32[1,3]:[99,1] f32[3,0]:F out=f32", "matmul f32[1,3] f32[3,0]"},
           {"einsum 'ij, jK' f32[2,3] f32[3,4]", "einsum ij,jK->Ki f32[2,3] f32[3,4]"},
           {"einsum ...j , jk -> k... f32 [2,3] f32[3,4]", "einsum ...j,jk->k... f32[2,3] f32[3,4]"},
           {"einsum \"\" double[]", "einsum -> f64[]"},
           {"tensordot f32[2,3] f32[3,4] axes=[-1], [0] perm=[0,1]", "tensordot f32[2,3] f32[3,4] axes=1"},
           {"permute uint8[2,3] perm=[-1,0]", "transpose u8[2,3]"},
           {"transpose BOOL[2,3,4] perm=[1,0,2]", "permute bool[2,3,4] perm=[1,0,2]"},
           {"reshape complex64[2,3].Reshape_F(-1) order=f shape=[3,-1]",
            "reshape c64[2,3].reshape_f(6) shape=[3,2] order=F"},
           {"matmul c64[2,2].Conj().permute(1,0) c64[2,2].conj( ).conj() alpha=(0.5 - 2J) beta=1e1j",
            "matmul c64[2,2].permute(1,0).conj() c64[2,2] alpha=0.5-2j beta=10j"},
           {"matmul f64[2,j].conj() c128[j,2] alpha=2 j<=4 beta=-0+0j out=c128",
            "matmul f64[2,j] c128[j,2] alpha=2 j<=4"},
           {"einsum a,a,a f32[2]*3 path=[2,0], [1,0]", "einsum a,a,a-> f32[2] f32[2] f32[2] path=[0,2],[0,1]"},
           {"einsum a,a f32[2]*2 path=[0,1]", "einsum a,a-> f32[2] f32[2]"},
           {"concat i8[2,3] int8[2,3] * 2 i8[0] axis=-1", "concat i8[2,3]*3 i8[0] axis=1"},
           {"batched_gemm f32[2,3] f32[3,4] REDUCE=1 batch=ARG", "batched_gemm f32[2,3] f32[3,4] batch=arg reduce"},
       }) {
    CHECK(to_string(parse_spec(typed)) == canonical);
  }
}

TEST_CASE("a refusal names its cause and its place") {
  for (const auto& [spec, words] : Pairs{
           {"", "expected an op, at the end of the spec"},
           {"copy f32[2,3 f32[3]", "input: expected ',' or ']', at column 14: 'f32[3]'"},
           {"copy f32[2]\xff", "'\\xff'"},
           {"copy f32[2]\u00a0", "'\\xc2\\xa0'"},
           {"copy f32[2]\u200b", "'\\xe2\\x80\\x8b'"},
           {"einsum iαβ->i f32[2,3,4]", "unexpected 'α' in the equation's 'iαβ'"},
           {"einsum ij→ji f32[2,3]", "unexpected '→'"},
           {"einsum i\U0001d6fc f32[2,3]", "unexpected '\\xf0\\x9d\\x9b\\xbc'"},
           {"copy f32[2,3]:[]", "needs as many strides, not 0"},
           {"copy f32[2] trans_a=false", "trans_a does not apply to copy, at column 13"},
           {"copy f32[2].flip(0)", "unknown view 'flip'"},
           {"copy f32[2,3].permute(0,2)", "input's permute: there is no axis 2"},
           {"copy f32[0,3].reshape(0,-1)", "does not fit"},
           {"copy f32[2]*0", "at least 1"},
           {"copy u8[2]:[-9223372036854775808]", "limit"},
           {"copy u8[4611686018427387905]:[0]", "limit"},
           {"copy u8[4611686018427387904] out=f32", "limit"},
           {"concat u8[4611686018427387904]*2", "limit"},
           {"concat u8[1]*9223372036854775807 u8[2]*9223372036854775807", "limit"},
           {"concat f32[0,2] f32[0,3]", "input 1 has shape [0,3]"},
           {"matmul f32[2,2] trans_a f32[2,2]", "before the options"},
           {"matmul f32[2,2]*2 alpha=nan", "alpha must be finite"},
           {"matmul f32[2,2]*2 beta=1e60", "beta must be finite in f32"},
           {"matmul f32[2,2]*2 trans_a=yes", "trans_a: expected true"},
           {"matmul f32[2,2]*2 bias=f32[1,2,2]", "does not broadcast"},
           {"matmul f32[2,2] f32[3,2,2] packed_b", "rank 3"},
           {"batched_gemm f32[2,2]*2 batch=-1", "negative"},
           {"batched_gemm_grad f32[2,2]*3 batch=1 beta=0", "beta does not apply"},
           {"matmul c64[2,2] f16[2,2]", "c64 mixes only with f32, but B is f16"},
           {"matmul c64[2,2] c128[2,2]", "B is c128"},
           {"matmul c64[2,2] i8[2,2]", "c64"},
           {"matmul c64[2,2]*2 out=f32", "out is f32"},
           {"matmul f32[2,2]*2 bias=c64[2]", "bias is c64, but no input is complex"},
           {"matmul f32[2,2]*2 beta=1-2j", "beta is 1-2j, but no input is complex"},
           {"matmul c64[2,2]*2 alpha=1+2", "expected 'j'"},
           {"matmul c64[2,2]*2 alpha=1e60j", "alpha must be finite"},
           {"matmul c64[2,2]*2 act=relu", "act does not apply"},
           {"matmul f32[2,2] c64[2,2] precision=bf16", "precision"},
           {"pack c64[2,2] precision=bf16", "precision"},
           {"matmul c64[2,2]*2 mul=c64[2].conj()", "not for mul"},
           {"matmul c64[2,2].conj(1) c64[2,2]", "takes no numbers"},
           {"copy c64[2].conj()", "not for copy"},
           {"batched_gemm_grad c64[2,2]*3 batch=1", "real only"},
           {"einsum a,a,a f32[2]*3 path=[0,1]", "leaves 2 operands"},
           {"einsum a,a,a f32[2]*3 path=[0,1],[0,2]", "among the 2"},
           {"einsum a,a,a f32[2]*3 path=[0,0],[0,1]", "different operands"},
           {"einsum a,a,a f32[2]*3 path=[],[0,1,2]", "empty step"},
           {"pack i16[2,2]", "i16"},
           {"pack f32[2,2] out=f16", "out does not apply"},
           {"pack f32[1152921504606846976,1]", "limit"},
           {"reshape f32[2]", "needs shape"},
           {"tensordot f32[2] f32[2]", "axes=2"},
           {"tensordot f32[2] f32[3] axes=1", "extent 2"},
           {"einsum f32[2]", "expected an equation"},
           {"einsum \"i f32[2]", "quote"},
           {"einsum i1 f32[2,2]", "unexpected '1'"},
           {"einsum ......i f32[2,2]", "unexpected '.'"},
           {"einsum i->i->i f32[2]", "unexpected '-'"},
           {"einsum ii f32[1,3]", "extents 1 and 3"},
           {"einsum i,i f32[2] f32[3]", "label i has extent 3 in input 1, but 2"},
           {"einsum i,i f32[2]", "names 2 inputs"},
           {"einsum ...i->i f32[2,3]", "needs a '...'"},
       }) {
    const std::string message = refusal(spec);
    INFO(std::string(spec), " gave: ", message);
    CHECK(message.find(words) != std::string::npos);
  }
}

TEST_CASE("each limit is met exactly") {
  const auto repeated = [](const std::string& part, int64_t count) { return joined(std::vector(count, part), ""); };
  for (const int past : {0, 1}) {
    for (const std::string& spec : {
             text("copy f32[1", repeated(",1", kMaxRank - 1 + past), "]"),
             text("tensordot f32[1", repeated(",1", kMaxRank - 1), "] f32[", repeated("1", past), "] axes=0"),
             text("copy f32[2]", repeated(".permute(0)", kMaxViews + past)),
             text("einsum a", repeated(",a", kMaxEinsumInputs - 1 + past), " f32[2]*", kMaxEinsumInputs + past),
             text("concat", repeated(" f32[1]", kMaxConcatInputs + past)),
             text("copy f32[2]", std::string(kMaxSpecBytes - 11 + past, ' ')),
             text("copy f32[", kMaxTensorSize / 4 + past, "]"),
         }) {
      CHECK(refusal(spec).find(past == 0 ? "accepted" : "limit") != std::string::npos);
    }
  }
}

TEST_CASE("a problem without text is checked like one with") {
  CHECK_THROWS_WITH(normalize({.op = Operation::copy, .inputs = {{{DType::f32, {2}}}}, .axis = 1}),
                    "the option axis does not apply to copy");
  CHECK_THROWS_WITH(normalize({.op = Operation::copy, .inputs = {{{DType::f32, {2}, {1, 1}}}}}),
                    "input has rank 1 but 2 strides");
}

TEST_CASE("a file has comments, empty lines, CRLF and a byte-order mark") {
  const std::vector<SpecLine> lines = split_specs("\xef\xbb\xbf copy f32[1] # one \r\n\r\n# nothing\ncopy f32[2]");
  REQUIRE(lines.size() == 2);
  CHECK(text(lines[0].number, '|', lines[0].spec, '|', lines[0].comment) == "1|copy f32[1]|one");
  CHECK(text(lines[1].number, '|', lines[1].spec, '|', lines[1].comment) == "4|copy f32[2]|");
}

TEST_CASE("a CR alone ends a line, and so a comment") {
  const std::vector<SpecLine> lines = split_specs("# title\rcopy f32[1] # one\r\rcopy f32[2]\r\ncopy f32[3]\r");
  REQUIRE(lines.size() == 3);
  CHECK(text(lines[1].number, '|', lines[1].spec, '|', lines[2].number) == "4|copy f32[2]|5");
}

}  // namespace
}  // namespace tilery::core
