// The general-purpose side of a kernel: its frame, integer ops, comparisons and addresses.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <variant>

#include "ir/vector/liveness.hpp"
#include "ir/vector/vector_ir.hpp"
#include "support/arithmetic.hpp"
#include "targets/x86/assembler.hpp"
#include "targets/x86/integer_homes.hpp"
#include "targets/x86/unwind.hpp"

namespace tilery::core::x86 {

// A register or a memory operand, held by value.
class Place {
 public:
  Place(const Xbyak::Reg& reg) : place_(reg) {}    // NOLINT(*-explicit-*)
  Place(const Memory& memory) : place_(memory) {}  // NOLINT(*-explicit-*)
  const RegisterOrMemory& operator*() const {
    return std::visit([](const RegisterOrMemory& place) -> const RegisterOrMemory& { return place; }, place_);
  }

 private:
  std::variant<Xbyak::Reg, Memory> place_;
};

class Integers {
 public:
  Integers(Assembler& assembler, const VectorProgram& program, std::span<const LiveRange> ranges)
      : as_(assembler), program_(program), homes_(assign_integer_homes(program, ranges)) {}

  // The plain entry sets the parameters that its caller does not pass, and runs on into the task entry.
  void emit_plain_entry(std::span<const LiveRange> ranges);
  void open_frame();
  void close_frame();
  // After the last instruction.
  UnwindTable take_unwind_table() { return std::move(unwind_).finish(as_.getSize()); }

  // An op with an integer result.
  void emit(const Op& op);
  void move_bytes(const Op& op);
  // Leaves in rax a 1 for each of the lowest `count` bits.
  void set_low_bits(Reg count);
  // Both set the flags of a - value.
  void compare(Reg a, int64_t value);
  void subtract(Reg a, int64_t value);

  // Of a memory op, `skip` bytes on. It may rest on rax, so use it before making the next.
  Xbyak::RegExp address(const Op& op, int skip = 0) {
    const int64_t offset = wrapping_add(op.imm, skip);
    if (op.c != kNoReg) return indexed(op.a, op.c, op.shift, offset);
    if (in_register(op.a) && fits_32_bits(offset)) return Reg64(homes_.of[op.a]) + offset;
    return address_in_scratch(op.a, offset);
  }

 private:
  static bool fits_32_bits(int64_t value) { return value == static_cast<int32_t>(value); }
  bool in_register(Reg reg) const { return homes_.of[reg] < kGprCount; }
  // Only these move the stack pointer, so that the unwind table is right at every instruction.
  void push(const RegisterOrMemory& value);
  void pop(const Reg64& to);
  void grow_stack(int bytes);

  Place home(Reg reg, int pushes = 0) const;
  Xbyak::RegExp address_in_scratch(Reg base, int64_t offset);
  Xbyak::RegExp indexed(Reg base, Reg index, int shift, int64_t offset);
  void divide(const Op& op);
  void set(const Reg64& to, int64_t value);
  void compute(const Op& op, const Reg64& result);
  void combine(Opcode code, const Reg64& result, const RegisterOrMemory& other);
  void combine_registers(const Op& op, const Reg64& result);
  void combine_constant(const Op& op, const Reg64& result);

  Assembler& as_;
  const VectorProgram& program_;
  IntegerHomes homes_;
  UnwindWriter unwind_;
};

}  // namespace tilery::core::x86
