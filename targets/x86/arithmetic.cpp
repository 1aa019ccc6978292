// Arithmetic, comparisons and conversions.
#include <array>
#include <utility>

#include "targets/x86/vectors.hpp"

namespace tilery::core::x86 {
namespace {

using Xbyak::CodeGenerator;
// Xbyak's three-operand instructions have one signature or the other.
using Classic = void (CodeGenerator::*)(const Xmm&, const RegisterOrMemory&, const RegisterOrMemory&);
using Strict = void (CodeGenerator::*)(const Xmm&, const Xmm&, const RegisterOrMemory&);

// For vectors of 4-byte lanes and of 8-byte lanes, then for one such lane.
template <class Instruction>
using Forms = std::array<Instruction, 4>;

constexpr std::array<Forms<Classic>, 6> kAddToMinimum = {{
    {&CodeGenerator::vaddps, &CodeGenerator::vaddpd, &CodeGenerator::vaddss, &CodeGenerator::vaddsd},
    {&CodeGenerator::vsubps, &CodeGenerator::vsubpd, &CodeGenerator::vsubss, &CodeGenerator::vsubsd},
    {&CodeGenerator::vmulps, &CodeGenerator::vmulpd, &CodeGenerator::vmulss, &CodeGenerator::vmulsd},
    {&CodeGenerator::vdivps, &CodeGenerator::vdivpd, &CodeGenerator::vdivss, &CodeGenerator::vdivsd},
    {&CodeGenerator::vmaxps, &CodeGenerator::vmaxpd, &CodeGenerator::vmaxss, &CodeGenerator::vmaxsd},
    {&CodeGenerator::vminps, &CodeGenerator::vminpd, &CodeGenerator::vminss, &CodeGenerator::vminsd},
}};
constexpr Forms<Strict> kFma = {&CodeGenerator::vfmadd231ps, &CodeGenerator::vfmadd231pd, &CodeGenerator::vfmadd231ss,
                                &CodeGenerator::vfmadd231sd};
constexpr std::array<Forms<Classic>, 3> kAndToXor = {{
    {&CodeGenerator::vandps, &CodeGenerator::vandpd},
    {&CodeGenerator::vorps, &CodeGenerator::vorpd},
    {&CodeGenerator::vxorps, &CodeGenerator::vxorpd},
}};
constexpr std::array<Forms<Strict>, 2> kIntegerAddToSubtract = {{
    {&CodeGenerator::vpaddd, &CodeGenerator::vpaddq},
    {&CodeGenerator::vpsubd, &CodeGenerator::vpsubq},
}};

int steps_from(Opcode first, Opcode code) { return static_cast<int>(code) - static_cast<int>(first); }

bool commutes(Opcode code) { return code == Opcode::add || code == Opcode::multiply || code >= Opcode::fma; }

// The truth table of vpternlog for `condition ? then : otherwise`, given each one's place among the three operands.
uint8_t choice_table(int condition, int then, int otherwise) {
  constexpr std::array<uint8_t, 3> kOperands = {0xf0, 0xcc, 0xaa};
  return (kOperands[condition] & kOperands[then]) | (~kOperands[condition] & kOperands[otherwise]);
}

}  // namespace

// vmaxps and vminps give their last operand if either is NaN, which is what the IR asks.
void Vectors::arithmetic(const Op& op) {
  ensure(op.code != Opcode::fma_lane, "x86 has no FMA by lane");
  Reg first = op.a;
  Reg second = op.b;
  if (is_waiting(first) && commutes(op.code)) std::swap(first, second);
  const bool is_bitwise = op.code >= Opcode::bit_and;
  const bool is_scalar = op.lanes == 1 && is_float(op.type) && !is_bitwise;
  const int lane_bytes = size_of(op.type) == 8 ? 8 : 4;
  const int form = lane_bytes / 8 + (is_scalar ? 2 : 0);
  const int width = width_for(bytes_of(op));

  const Zmm to = op.code == Opcode::fma ? source(op.dst, width) : result(op, width);
  const Zmm a = source(first, width);
  const Place b = last_source(second, is_scalar ? lane_bytes : width, lane_bytes);
  if (op.code == Opcode::fma) return (as_.*kFma[form])(to, a, *b);
  if (is_bitwise) return (as_.*kAndToXor[steps_from(Opcode::bit_and, op.code)][form])(to, a, *b);
  if (is_float(op.type)) return (as_.*kAddToMinimum[steps_from(Opcode::add, op.code)][form])(to, a, *b);
  (as_.*kIntegerAddToSubtract[steps_from(Opcode::add, op.code)][form])(to, a, *b);
}

void Vectors::shift(const Op& op) {
  const int width = width_for(bytes_of(op));
  const Zmm to = result(op, width);
  const Zmm a = source(op.a, width);
  const auto bits = static_cast<uint8_t>(op.imm);
  if (op.code == Opcode::shift_left) return op.type == DType::u32 ? as_.vpslld(to, a, bits) : as_.vpsllq(to, a, bits);
  op.type == DType::u32 ? as_.vpsrld(to, a, bits) : as_.vpsrlq(to, a, bits);
}

void Vectors::compare(const Op& op) {
  constexpr std::array<uint8_t, 4> kQuietPredicates = {0x00, 0x04, 0x11, 0x1e};
  const uint8_t predicate = kQuietPredicates[op.lane];
  const bool is_single = op.type == DType::f32;
  const int width = width_for(bytes_of(op));
  const Zmm to = result(op, width);
  const Zmm a = source(op.a, width);
  const Place b = last_source(op.b, width, size_of(op.type));
  if (!has_avx512_) return is_single ? as_.vcmpps(to, a, *b, predicate) : as_.vcmppd(to, a, *b, predicate);
  const Opmask holds = masks_.scratch();
  is_single ? as_.vcmpps(holds, a, *b, predicate) : as_.vcmppd(holds, a, *b, predicate);
  is_single ? as_.vpmovm2d(to, holds) : as_.vpmovm2q(to, holds);
}

void Vectors::select(const Op& op) {
  const int width = width_for(bytes_of(op));
  const Zmm to = result(op, width);
  const Zmm condition = source(op.a, width);
  const Zmm then = source(op.b, width);
  const Zmm otherwise = source(op.c, width);
  if (!has_avx512_) return as_.vblendvps(to, otherwise, then, condition);
  if (to.getIdx() == then.getIdx()) return as_.vpternlogd(to, condition, otherwise, choice_table(1, 0, 2));
  if (to.getIdx() == otherwise.getIdx()) return as_.vpternlogd(to, condition, then, choice_table(1, 2, 0));
  move(to, condition);
  as_.vpternlogd(to, then, otherwise, choice_table(0, 1, 2));
}

void Vectors::convert(const Op& op, int index) {
  const auto from = static_cast<DType>(op.lane);
  if (size_of(op.type) == 2) return narrow_to_16_bits(op, index);
  const int width = width_for(bytes_of(op));
  const Zmm to = result(op, width);
  if (from == DType::f64) return as_.vcvtpd2ps(to, source(op.a, width_for(2 * bytes_of(op))));
  const Place a = last_source(op.a, width * size_of(from) / size_of(op.type));
  switch (from) {
    case DType::f16:
      return as_.vcvtph2ps(to, *a);
    case DType::f32:
      return as_.vcvtps2pd(to, *a);
    case DType::u16:
      return as_.vpmovzxwd(to, *a);
    default:
      from == DType::i8 ? as_.vpmovsxbd(to, *a) : as_.vpmovzxbd(to, *a);
      return as_.vcvtdq2ps(to, to);
  }
}

void Vectors::narrow_to_16_bits(const Op& op, int index) {
  constexpr uint8_t kNearestEven = 0;
  constexpr uint8_t kEvenQuadwords = 0x08;
  const int width = width_for(2 * bytes_of(op));
  const Zmm a = source(op.a, width);
  if (op.type == DType::u16 && !has_avx512_) {
    const Zmm to = result(op, width);
    as_.vpackusdw(to, a, a);
    if (width > 16) as_.vpermq(to, to, kEvenQuadwords);
    return;
  }
  const Op* next = ranges_[op.dst].last == index + 1 ? &program_.ops[index + 1] : nullptr;
  const bool stores = next != nullptr && next->code == Opcode::store && bytes_of(*next) == width / 2;
  if (stores) done_store_ = next;
  const Place to = stores ? Place(memory(*next)) : Place(result(op, width_for(width / 2)));
  op.type == DType::f16 ? as_.vcvtps2ph(*to, a, kNearestEven) : as_.vpmovdw(*to, a);
}

}  // namespace tilery::core::x86
