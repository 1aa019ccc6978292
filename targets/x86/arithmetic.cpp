// Arithmetic, comparisons and conversions.
#include <array>
#include <utility>

#include "targets/x86/vectors.hpp"

namespace tilery::core::x86 {
namespace {

using Code = Xbyak::CodeGenerator;
// Xbyak's three-operand instructions have one signature or the other.
using Classic = void (Code::*)(const Xmm&, const RegisterOrMemory&, const RegisterOrMemory&);
using Strict = void (Code::*)(const Xmm&, const Xmm&, const RegisterOrMemory&);

// One opcode's instructions: for vectors of 4-byte lanes and of 8-byte lanes, then for one such lane.
template <class Instruction>
struct Forms {
  Opcode code;
  std::array<Instruction, 4> instructions;
};

constexpr auto kFloatAndBitwise = std::to_array<Forms<Classic>>({
    {Opcode::add, {&Code::vaddps, &Code::vaddpd, &Code::vaddss, &Code::vaddsd}},
    {Opcode::subtract, {&Code::vsubps, &Code::vsubpd, &Code::vsubss, &Code::vsubsd}},
    {Opcode::multiply, {&Code::vmulps, &Code::vmulpd, &Code::vmulss, &Code::vmulsd}},
    {Opcode::divide, {&Code::vdivps, &Code::vdivpd, &Code::vdivss, &Code::vdivsd}},
    {Opcode::maximum, {&Code::vmaxps, &Code::vmaxpd, &Code::vmaxss, &Code::vmaxsd}},
    {Opcode::minimum, {&Code::vminps, &Code::vminpd, &Code::vminss, &Code::vminsd}},
    {Opcode::bit_and, {&Code::vandps, &Code::vandpd}},
    {Opcode::bit_or, {&Code::vorps, &Code::vorpd}},
    {Opcode::bit_xor, {&Code::vxorps, &Code::vxorpd}},
});
// The third form is for 2-byte lanes.
constexpr auto kInteger = std::to_array<Forms<Strict>>({
    {Opcode::add, {&Code::vpaddd, &Code::vpaddq, &Code::vpaddw}},
    {Opcode::subtract, {&Code::vpsubd, &Code::vpsubq, &Code::vpsubw}},
    {Opcode::multiply, {&Code::vpmulld}},
    {Opcode::maximum, {&Code::vpmaxud}},
});
constexpr std::array<Strict, 4> kFma = {&Code::vfmadd231ps, &Code::vfmadd231pd, &Code::vfmadd231ss, &Code::vfmadd231sd};

constexpr uint8_t kEvenQuadwords = 0x08;

auto instruction(const auto& table, Opcode code, int form) {
  for (const auto& row : table)
    if (row.code == code) return row.instructions[form];
  broken("no x86 form of ", traits_of(code).name);
}

bool is_bitwise(Opcode code) { return code == Opcode::bit_and || code == Opcode::bit_or || code == Opcode::bit_xor; }
bool commutes(Opcode code) {
  return code == Opcode::add || code == Opcode::multiply || code == Opcode::fma || is_bitwise(code);
}

}  // namespace

// vmaxps and vminps give their last operand if either is NaN, which is what the IR asks.
void Vectors::arithmetic(const Op& op) {
  Reg first = op.a;
  Reg second = op.b;
  if (is_waiting(first) && commutes(op.code)) std::swap(first, second);
  const bool is_scalar = op.lanes == 1 && is_float(op.type) && !is_bitwise(op.code);
  const int lane_bytes = size_of(op.type) == 8 ? 8 : 4;
  const int form = lane_bytes / 8 + (is_scalar ? 2 : 0);
  const int width = width_for(bytes_of(op));

  if (op.code == Opcode::fma && waiting_ == nullptr) {
    uint32_t key = width + form;
    for (const Reg reg : {op.dst, first, second}) key = key << 5 | registers_.number(reg);
    return as_.repeatable(
        key, [&] { (as_.*kFma[form])(source(op.dst, width), source(first, width), source(second, width)); });
  }
  const Zmm to = op.code == Opcode::fma ? source(op.dst, width) : result(op, width);
  const Zmm a = source(first, width);
  const bool is_short = size_of(op.type) == 2 && !is_bitwise(op.code);
  const Place b = last_source(second, is_scalar ? lane_bytes : width, is_short ? 0 : lane_bytes);
  if (op.code == Opcode::fma) return (as_.*kFma[form])(to, a, *b);
  if (is_float(op.type) || is_bitwise(op.code)) return (as_.*instruction(kFloatAndBitwise, op.code, form))(to, a, *b);
  (as_.*instruction(kInteger, op.code, is_short ? 2 : form))(to, a, *b);
}

void Vectors::shift(const Op& op) {
  const int width = width_for(bytes_of(op));
  const Zmm to = result(op, width);
  const Zmm a = source(op.a, width);
  const auto bits = static_cast<uint8_t>(op.imm);
  const int size = size_of(op.type);
  if (op.code == Opcode::shift_left)
    return size == 2 ? as_.vpsllw(to, a, bits) : size == 4 ? as_.vpslld(to, a, bits) : as_.vpsllq(to, a, bits);
  if (op.type == DType::i16) return as_.vpsraw(to, a, bits);
  if (op.type == DType::i32) return as_.vpsrad(to, a, bits);
  size <= 2 ? as_.vpsrlw(to, a, bits) : size == 4 ? as_.vpsrld(to, a, bits) : as_.vpsrlq(to, a, bits);
  if (size > 1) return;
  std::array<uint8_t, 64> own_bits{};
  own_bits.fill(0xff >> bits);
  as_.vandps(to, to, as_.pooled(own_bits.data(), width));
}

// The last operand of an integer one is signed, and only that may lie in memory.
void Vectors::dot(const Op& op) {
  const int width = width_for(bytes_of(op));
  const bool accumulates = op.code == Opcode::dot;
  const bool commutes = op.type == (accumulates ? DType::f32 : DType::i32);
  const bool swaps = commutes ? is_waiting(op.a) : accumulates && dot_type_a(op.imm) == DType::i8;
  const Zmm to = accumulates ? source(op.dst, width) : result(op, width);
  const Zmm a = source(swaps ? op.b : op.a, width);
  const Place b = last_source(swaps ? op.a : op.b, width, accumulates ? 4 : 0);
  if (!accumulates) return op.type == DType::i32 ? as_.vpmaddwd(to, a, *b) : as_.vpmaddubsw(to, a, *b);
  if (op.type == DType::f32) return as_.vdpbf16ps(to, a, *b);
  as_.vpdpbusd(to, a, *b, has_avx512_ ? Xbyak::EvexEncoding : Xbyak::VexEncoding);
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

void Vectors::convert(const Op& op, int index) {
  const auto from = static_cast<DType>(op.lane);
  if (from == DType::i32 && op.type != DType::f32) return narrow_integers(op);
  if (size_of(op.type) == 2) return narrow_to_16_bits(op, index);
  const int width = width_for(bytes_of(op));
  const Zmm to = result(op, width);
  if (from == DType::f64) return as_.vcvtpd2ps(to, source(op.a, width_for(2 * bytes_of(op))));
  const Place a = last_source(op.a, width * size_of(from) / size_of(op.type));
  switch (from) {
    case DType::f16:
      return as_.vcvtph2ps(to, *a);
    case DType::f32:
      return op.type == DType::i32 ? as_.vcvtps2dq(to, *a) : as_.vcvtps2pd(to, *a);
    case DType::i32:
      return as_.vcvtdq2ps(to, *a);
    case DType::u16:
      return as_.vpmovzxwd(to, *a);
    default:
      from == DType::i8 ? as_.vpmovsxbd(to, *a) : as_.vpmovzxbd(to, *a);
      return as_.vcvtdq2ps(to, to);
  }
}

void Vectors::narrow_integers(const Op& op) {
  const int width = width_for(op.lanes * size_of(DType::i32));
  const Zmm a = source(op.a, width);
  if (has_avx512_)
    return op.type == DType::i16 ? as_.vpmovdw(result(op, width_for(width / 2)), a) : as_.vpmovdb(result(op, 16), a);
  const Zmm to = result(op, width);
  as_.vpackssdw(to, a, a);
  if (width > 16) as_.vpermq(to, to, kEvenQuadwords);
  const Zmm low = resized(to, 16);
  if (op.type == DType::i8) as_.vpacksswb(low, low, low);
  if (op.type == DType::u8) as_.vpackuswb(low, low, low);
}

void Vectors::narrow_to_16_bits(const Op& op, int index) {
  constexpr uint8_t kNearestEven = 0;
  const int width = width_for(2 * bytes_of(op));
  const Zmm a = source(op.a, width);
  if (op.type == DType::u16 && !has_avx512_) {
    const Zmm to = result(op, width);
    as_.vpackusdw(to, a, a);
    if (width > 16) as_.vpermq(to, to, kEvenQuadwords);
    return;
  }
  const Op* next = ranges_[op.dst].last == index + 1 ? &program_.ops[index + 1] : nullptr;
  const bool stores = next != nullptr && next->code == Opcode::store && !next->masked && bytes_of(*next) == width / 2;
  if (stores) done_store_ = next;
  const Place to = stores ? Place(memory(*next)) : Place(result(op, width_for(width / 2)));
  op.type == DType::f16 ? as_.vcvtps2ph(*to, a, kNearestEven) : as_.vpmovdw(*to, a);
}

}  // namespace tilery::core::x86
