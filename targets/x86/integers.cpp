#include "targets/x86/integers.hpp"

#include <bit>
#include <ranges>
#include <utility>

namespace tilery::core::x86 {
namespace {

using Xbyak::util::rax;
using Xbyak::util::rcx;
using Xbyak::util::rdi;
using Xbyak::util::rdx;
using Xbyak::util::rsi;
using Xbyak::util::rsp;

constexpr int kSlotBytes = 8;

uint32_t immediate(int64_t value) { return static_cast<uint32_t>(value); }

}  // namespace

void Integers::emit_plain_entry(std::span<const LiveRange> ranges) {
  for (const Op& op : program_.ops) {
    if (op.code != Opcode::parameter) return;
    if (ranges[op.dst].last == ranges[op.dst].first) continue;
    const Reg64 gpr(kParameterGprs[op.imm]);
    switch (static_cast<Parameter>(op.imm)) {
      case Parameter::private_workspace:
        set(gpr, program_.shared_bytes);
        as_.add(gpr, rsi);
        break;
      case Parameter::phase:
        set(gpr, -1);
        break;
      case Parameter::first_task:
        set(gpr, 0);
        break;
      case Parameter::end_task:
        set(gpr, kAllTasks);
        break;
      default:
        break;
    }
  }
}

void Integers::open_frame() {
  for (const Gpr gpr : kCalleeSavedGprs) {
    if ((homes_.used_gprs >> gpr & 1) == 0) continue;
    push(Reg64(gpr));
    unwind_.save(gpr);
  }
  // A large frame is touched as it grows, so that it cannot step over the page that guards the stack.
  constexpr int kProbeBytes = 2048;
  int left = homes_.slots * kSlotBytes;
  for (; left > kProbeBytes; left -= kProbeBytes) {
    as_.reserve();
    grow_stack(kProbeBytes);
    as_.mov(as_.qword[rsp], rax);
  }
  if (left > 0) grow_stack(left);
}

void Integers::close_frame() {
  if (homes_.slots > 0) grow_stack(-homes_.slots * kSlotBytes);
  for (const Gpr gpr : std::views::reverse(kCalleeSavedGprs)) {
    if ((homes_.used_gprs >> gpr & 1) != 0) pop(Reg64(gpr));
  }
}

void Integers::push(const RegisterOrMemory& value) {
  as_.push(value);
  unwind_.grow_stack(as_.getSize(), kSlotBytes);
}

void Integers::pop(const Reg64& to) {
  as_.pop(to);
  unwind_.grow_stack(as_.getSize(), -kSlotBytes);
}

void Integers::grow_stack(int bytes) {
  bytes > 0 ? as_.sub(rsp, bytes) : as_.add(rsp, -bytes);
  unwind_.grow_stack(as_.getSize(), bytes);
}

Place Integers::home(Reg reg, int pushes) const {
  if (in_register(reg)) return Reg64(homes_.of[reg]);
  return as_.qword[rsp + static_cast<size_t>(homes_.of[reg] - kGprCount + pushes) * kSlotBytes];
}

Xbyak::RegExp Integers::address_in_scratch(Reg base, int64_t offset) {
  if (fits_32_bits(offset)) {
    as_.mov(rax, *home(base));
    return rax + offset;
  }
  set(rax, offset);
  as_.add(rax, *home(base));
  return rax;
}

Xbyak::RegExp Integers::indexed(Reg base, Reg index, int shift, int64_t offset) {
  if (in_register(index)) {
    const bool is_plain = in_register(base) && fits_32_bits(offset);
    return (is_plain ? Reg64(homes_.of[base]) + offset : address_in_scratch(base, offset)) +
           Reg64(homes_.of[index]) * (1 << shift);
  }
  as_.mov(rax, *home(index));
  if (in_register(base) && fits_32_bits(offset)) return Reg64(homes_.of[base]) + rax * (1 << shift) + offset;
  if (shift > 0) as_.shl(rax, shift);
  as_.add(rax, *home(base));
  if (fits_32_bits(offset)) return rax + offset;
  as_.add(rax, as_.pooled(offset));
  return rax;
}

void Integers::set_low_bits(Reg count) {
  push(rcx);
  as_.mov(rcx, *home(count, 1));
  as_.neg(rcx);
  set(rax, -1);
  as_.shr(rax, as_.cl);
  pop(rcx);
}

// Into rax. A constant divisor becomes a product with its reciprocal, which is exact for 63 bits (Granlund and
// Montgomery).
void Integers::divide(const Op& op) {
  const auto divisor = static_cast<uint64_t>(op.imm);
  as_.mov(rax, *home(op.a));
  if (op.b == kNoReg && std::has_single_bit(divisor)) return as_.shr(rax, std::countr_zero(divisor));
  push(rdx);
  if (op.b == kNoReg) {
    const int bits = std::bit_width(divisor);
    as_.mov(rdx, static_cast<uint64_t>((__uint128_t{1} << (63 + bits)) / divisor + 1));
    as_.mul(rdx);
    as_.shr(rdx, bits - 1);
    as_.mov(rax, rdx);
  } else {
    const bool is_in_rdx = homes_.of[op.b] == kRdx;
    set(rdx, 0);
    as_.div(*(is_in_rdx ? Place(as_.qword[rsp]) : home(op.b, 1)));
  }
  pop(rdx);
}

void Integers::set(const Reg64& to, int64_t value) {
  if (value == 0) return as_.xor_(to.cvt32(), to.cvt32());
  as_.mov(to, static_cast<uint64_t>(value));
}

void Integers::emit(const Op& op) {
  if (in_register(op.dst)) return compute(op, Reg64(homes_.of[op.dst]));
  if (op.code == Opcode::offset && op.b == kNoReg && homes_.of[op.a] == homes_.of[op.dst] && fits_32_bits(op.imm)) {
    if (op.imm != 0) as_.add(*home(op.dst), immediate(op.imm));
    return;
  }
  compute(op, rax);
  as_.mov(*home(op.dst), rax);
}

void Integers::compute(const Op& op, const Reg64& result) {
  switch (op.code) {
    case Opcode::parameter:
      if (result.getIdx() != kParameterGprs[op.imm]) as_.mov(result, Reg64(kParameterGprs[op.imm]));
      return;
    case Opcode::integer:
      return set(result, op.imm);
    case Opcode::data_address:
      return as_.lea(result, as_.data_address(op.imm));
    case Opcode::load_integer:
      if (op.type == DType::u32) return as_.mov(result.cvt32(), as_.ptr[address(op)]);
      return as_.mov(result, as_.ptr[address(op)]);
    case Opcode::quotient:
      divide(op);
      if (result != rax) as_.mov(result, rax);
      return;
    default:
      if (op.shift > 0) return as_.lea(result, as_.ptr[indexed(op.a, op.b, op.shift, 0)]);
      return op.b == kNoReg ? combine_constant(op, result) : combine_registers(op, result);
  }
}

// All four ops commute.
void Integers::combine(Opcode code, const Reg64& result, const RegisterOrMemory& other) {
  switch (code) {
    case Opcode::offset:
      return as_.add(result, other);
    case Opcode::scale:
      return as_.imul(result, other);
    case Opcode::mask:
      return as_.and_(result, other);
    default:
      as_.cmp(result, other);
      return as_.cmovg(result, other);
  }
}

void Integers::combine_registers(const Op& op, const Reg64& result) {
  Reg first = op.a;
  Reg second = op.b;
  if (homes_.of[second] == result.getIdx()) std::swap(first, second);
  if (homes_.of[first] != result.getIdx()) {
    if (op.code == Opcode::offset && in_register(first) && in_register(second)) {
      return as_.lea(result, as_.ptr[Reg64(homes_.of[first]) + Reg64(homes_.of[second])]);
    }
    as_.mov(result, *home(first));
  }
  combine(op.code, result, *home(second));
}

void Integers::combine_constant(const Op& op, const Reg64& result) {
  const bool in_place = homes_.of[op.a] == result.getIdx();
  if (op.code == Opcode::least || !fits_32_bits(op.imm)) {
    set(in_place ? rax : result, op.imm);
    return combine(op.code, result, *(in_place ? Place(rax) : home(op.a)));
  }
  if (op.code == Opcode::scale) return as_.imul(result, *home(op.a), static_cast<int>(op.imm));
  if (op.code == Opcode::offset && op.imm != 0 && !in_place && in_register(op.a)) {
    return as_.lea(result, as_.ptr[address(op)]);
  }
  if (!in_place) as_.mov(result, *home(op.a));
  if (op.code == Opcode::mask) return as_.and_(result, immediate(op.imm));
  if (op.imm != 0) as_.add(result, immediate(op.imm));
}

void Integers::compare(Reg a, int64_t value) {
  if (value == 0 && in_register(a)) return as_.test(*home(a), Reg64(homes_.of[a]));
  if (fits_32_bits(value)) return as_.cmp(*home(a), immediate(value));
  set(rax, value);
  as_.cmp(*home(a), rax);
}

void Integers::subtract(Reg a, int64_t value) {
  if (fits_32_bits(value)) return as_.sub(*home(a), immediate(value));
  set(rax, value);
  as_.sub(*home(a), rax);
}

// The operands reach their fixed registers by way of the stack, which costs little beside starting the move.
void Integers::move_bytes(const Op& op) {
  int pushes = 0;
  for (const Reg64& gpr : {rdi, rsi, rcx}) {
    push(gpr);
    ++pushes;
  }
  for (const Reg reg : {op.a, op.b, op.c}) push(*home(reg, pushes++));
  for (const Reg64& gpr : {rcx, rsi, rdi}) pop(gpr);
  as_.rep();
  as_.movsb();
  for (const Reg64& gpr : {rcx, rsi, rdi}) pop(gpr);
}

}  // namespace tilery::core::x86
