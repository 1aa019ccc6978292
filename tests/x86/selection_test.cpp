// That the expected instructions are chosen.
#include <doctest/doctest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "compiler/lower/builder.hpp"
#include "support/text.hpp"
#include "targets/llvm/disassemble.hpp"
#include "targets/targets.hpp"

namespace tilery::test {
namespace {

using namespace core;
using enum DType;

struct Kernel : Builder {
  explicit Kernel(Isa isa) : Builder(written, describe(isa)) {}
  explicit Kernel(const char* cpu) : Builder(written, describe_cpu(cpu)) {}

  VectorProgram written;
  const Address at = {define({.code = Opcode::parameter})};

  MachineCode code() const {
    verify(written, target());
    return core::emit(written, target());
  }
  std::string listing() const { return disassemble(code(), written, target()); }
  std::string mnemonics() const {
    const std::string lines = listing();
    std::vector<std::string> words;
    for (size_t line = 0; (line = lines.find("\n  ", line)) != std::string::npos;) {
      line += 3;
      if (lines[line] != '.') words.push_back(lines.substr(line, lines.find_first_of(" \n", line) - line));
    }
    return joined(words, " ");
  }
  bool inner_loop_avoids_stack() const {
    const std::string lines = listing();
    const size_t inner = lines.find("inner loop");
    return lines.find("[rsp", inner) > lines.find("jg ", inner);
  }
  bool has(const char* part) const { return listing().find(part) != std::string::npos; }
};

TEST_CASE("a narrow kernel has no frame and no vzeroupper, and folds its loads") {
  Kernel kernel(Isa::avx2);
  const Lanes one = {f64, 1};
  const Address data = {kernel.pointer({kernel.load_integer(kernel.at)})};
  const Reg sum = kernel.load(one, data);
  const Reg a = kernel.load(one, data + 8);
  kernel.fma(one, sum, kernel.splat(one, data + 16), a);
  kernel.store(one, data, kernel.binary(Opcode::multiply, one, sum, kernel.constant(one, 3)));
  CHECK_EQ(kernel.mnemonics(), "endbr64 mov vmovsd vmovsd vfmadd231sd vmulsd vmovlps ret");
}

TEST_CASE("a load is not folded into an instruction that would read past it") {
  Kernel kernel(Isa::avx2);
  const Reg a = kernel.load({f32, 8}, kernel.at);
  kernel.store({f32, 2}, kernel.at, kernel.binary(Opcode::add, {f32, 2}, a, kernel.load({f32, 2}, kernel.at)));
  CHECK_EQ(kernel.mnemonics(), "endbr64 vmovups vmovsd vaddps vmovlps vzeroupper ret");
}

TEST_CASE("conversions read and write memory themselves") {
  Kernel kernel(Isa::avx2);
  const Reg wide = kernel.convert_once({f32, 8}, f16, kernel.load({f16, 8}, kernel.at));
  kernel.store({f16, 8}, kernel.at, kernel.convert_once({f16, 8}, f32, wide));
  CHECK_EQ(kernel.mnemonics(), "endbr64 vcvtph2ps vcvtps2ph vzeroupper ret");
}

TEST_CASE("dot products have their encodings, with the signed bytes last") {
  const auto instruction = [](const char* cpu, DType sum, DType a_type, DType b_type) {
    Kernel kernel(cpu);
    const Lanes lanes = {sum, kernel.target().lanes(sum)};
    const Reg total = kernel.zero(lanes);
    const Reg a = kernel.load(lanes, kernel.at);
    kernel.dot(lanes, total, a_type, a, b_type, kernel.splat(lanes, kernel.at + 64));
    kernel.store(lanes, kernel.at, total);
    const std::string lines = kernel.listing();
    const size_t start = lines.rfind('\n', lines.find("dp")) + 3;
    return lines.substr(start, lines.find('\n', start) - start);
  };
  CHECK_EQ(instruction("zen5", f32, bf16, bf16), "vdpbf16ps     zmm0, zmm1, dword ptr [rdi + 64]{1to16}");
  CHECK_EQ(instruction("zen5", i32, u8, i8), "vpdpbusd      zmm0, zmm1, dword ptr [rdi + 64]{1to16}");
  CHECK_EQ(instruction("zen5", i32, i8, u8), "vpdpbusd      zmm0, zmm2, zmm1");
  CHECK_EQ(instruction("alder-lake", i32, u8, i8), "{vex} vpdpbusd ymm0, ymm1, ymm2");
}

TEST_CASE("AVX2 moves tails in pieces") {
  Kernel kernel(Isa::avx2);
  kernel.store({f64, 3}, kernel.at, kernel.load({f64, 3}, kernel.at));
  CHECK_EQ(kernel.mnemonics(), "endbr64 vmovsd vmovups vinsertf128 vmovups vextractf128 vmovlps vzeroupper ret");
}

TEST_CASE("AVX-512 sets its masks before the loop, broadcasts within the FMA, and takes the narrowest register") {
  Kernel kernel(Isa::avx512);
  const Lanes tail = {f32, 7};
  const Reg sum = kernel.zero(tail);
  kernel.repeat(9, 0, [&] {
    const Reg a = kernel.load(tail, kernel.at);
    kernel.fma(tail, sum, a, kernel.splat(tail, kernel.at + 64));
    kernel.advance(kernel.at.base, 128);
  });
  kernel.store(tail, kernel.at, sum);
  CHECK(kernel.mnemonics().starts_with("endbr64 kmovq vxorps mov nop"));
  CHECK(kernel.mnemonics().ends_with("nop vmovups vfmadd231ps add sub jg vmovups vzeroupper ret"));
  CHECK(kernel.has("{1to8}"));
  CHECK_FALSE(kernel.has("zmm"));
  CHECK_EQ(kernel.code().loops.at(0).begin % 32, 0);
}

TEST_CASE("equal constants share their place in the pool") {
  Kernel kernel(Isa::avx2);
  for (int i = 0; i < 10; ++i) kernel.store({f32, 8}, kernel.at, kernel.constant({f32, 8}, 1 + i % 2));
  const MachineCode code = kernel.code();
  CHECK_EQ(code.bytes.size(), round_up(static_cast<int64_t>(code.instruction_bytes), 8) + 16);
}

TEST_CASE("outer loops' integers go to the stack before the inner loop's") {
  Kernel kernel(Isa::avx2);
  const auto nest = [&](const auto& self, int depth, std::vector<Reg> pointers) -> void {
    for (Reg& pointer : pointers) pointer = kernel.pointer({pointer});
    kernel.repeat(2, depth, [&] {
      if (depth < 100) self(self, depth + 1, pointers);
      for (const Reg pointer : pointers) kernel.advance(pointer, 8);
    });
  };
  nest(nest, 0, std::vector<Reg>(4, kernel.at.base));
  CHECK(kernel.has("[rsp"));
  CHECK(kernel.inner_loop_avoids_stack());
}

TEST_CASE("a shallow inner loop keeps its registers beside a deep nest") {
  Kernel kernel(Isa::avx2);
  std::vector<Reg> outer(20);
  for (Reg& reg : outer) reg = kernel.pointer(kernel.at);
  const Reg pointer = kernel.pointer(kernel.at);
  kernel.repeat(2, 0, [&] { kernel.advance(pointer, 8); });
  kernel.repeat(2, 0, [&] {
    kernel.repeat(2, 1, [&] {
      for (const Reg reg : outer) kernel.advance(reg, 8);
      kernel.repeat(2, 2, [] {});
    });
  });
  CHECK(kernel.inner_loop_avoids_stack());
}

std::string shuffle_of(Isa isa, DType type, const std::vector<int16_t>& indices) {
  Kernel kernel(isa);
  const Lanes whole = {type, kernel.target().lanes(type)};
  const Reg a = kernel.load(whole, kernel.at);
  const Reg b = kernel.load(whole, kernel.at + 64);
  kernel.store(whole, kernel.at, kernel.shuffle(type, a, b, indices));
  kernel.store(whole, kernel.at + 64, b);
  const std::string all = kernel.mnemonics();
  const size_t begin = std::string_view("endbr64 vmovups vmovups ").size();
  return all.substr(begin, all.rfind(" vmovups vmovups vzeroupper") - begin);
}

TEST_CASE("shuffles are matched to their instructions") {
  const Isa avx2 = Isa::avx2;
  CHECK_EQ(shuffle_of(avx2, f32, {0, 8, 1, 9, 4, 12, 5, 13}), "vunpcklps");
  CHECK_EQ(shuffle_of(avx2, f32, {10, 11, 2, 3, 14, 15, 6, 7}), "vunpckhpd");
  CHECK_EQ(shuffle_of(avx2, u16, {4, 20, 5, 21, 6, 22, 7, 23}), "vpunpckhwd");
  CHECK_EQ(shuffle_of(avx2, f32, {0, 2, 8, 10, 4, 6, 12, 14}), "vshufps");
  CHECK_EQ(shuffle_of(avx2, f64, {1, 4, 2, 7}), "vshufpd");
  CHECK_EQ(shuffle_of(avx2, f32, {0, 9, 2, 3, 12, 13, 6, 15}), "vblendps");
  CHECK_EQ(shuffle_of(avx2, f32, {1, 2, 3, 8, 5, 6, 7, 12}), "vpalignr");
  CHECK_EQ(shuffle_of(avx2, u8, {0, 3, 6, 9, 12, 15, 1, 4}), "vpshufb");
  CHECK_EQ(shuffle_of(avx2, f64, {2, 3}), "vextractf128");
  CHECK_EQ(shuffle_of(avx2, f64, {0, 1, 4, 5}), "vinsertf128");
  CHECK_EQ(shuffle_of(avx2, f64, {2, 3, 6, 7}), "vperm2f128");
  CHECK_EQ(shuffle_of(avx2, f64, {0, 2, 1, 3}), "vpermpd");
  CHECK_EQ(shuffle_of(avx2, f32, {7, 6, 5, 4, 3, 2, 1, 0}), "vmovups vpermps");
  CHECK_EQ(shuffle_of(avx2, f32, {0, 0, 0, 0, 0, 0, 0, 0}), "vbroadcastss");
  CHECK_EQ(shuffle_of(Isa::avx512, c128, {0, 2, 4, 6}), "vshuff32x4");
  CHECK_EQ(shuffle_of(Isa::avx512, f64, {0, 8, 1, 9, 2, 10, 3, 11}), "vmovups vpermt2ps");
}

}  // namespace
}  // namespace tilery::test
