// Selects the instructions for vector ops: moves.cpp, arithmetic.cpp and shuffles.cpp hold a kind each.
#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "ir/target.hpp"
#include "ir/vector/liveness.hpp"
#include "ir/vector/shuffle_pattern.hpp"
#include "ir/vector/vector_ir.hpp"
#include "targets/x86/assembler.hpp"
#include "targets/x86/integers.hpp"
#include "targets/x86/masks.hpp"
#include "targets/x86/vector_registers.hpp"

namespace tilery::core::x86 {

class Vectors {
 public:
  Vectors(Assembler& assembler, Integers& integers, Masks& masks, const VectorProgram& program, const Target& target,
          std::span<const LiveRange> ranges)
      : as_(assembler),
        integers_(integers),
        masks_(masks),
        program_(program),
        target_(target),
        ranges_(ranges),
        registers_(assembler, target, ranges),
        has_avx512_(target.isa == Isa::avx512) {}

  // An op that reads or writes a vector register.
  void emit(const Op& op, int index);
  void join(int index) { registers_.join(index); }
  bool used_wide_registers() const { return registers_.used_wide(); }

 private:
  using Temporary = VectorRegisters::Temporary;
  class Shuffler;

  // A load, splat or constant that only the next op reads waits for it, to become its memory operand if it can.
  bool can_wait(const Op& op, int index) const;
  bool is_waiting(Reg reg) const { return waiting_ != nullptr && waiting_->dst == reg; }
  Zmm source(Reg reg, int width) {
    if (is_waiting(reg)) fetch(*std::exchange(waiting_, nullptr));
    return registers_.sized(registers_.number(reg), width);
  }
  // The last operand of the next instruction, which reads `bytes`, and can broadcast a lane of `lane_bytes` if not 0.
  Place last_source(Reg reg, int bytes, int lane_bytes = 0) {
    return is_waiting(reg) ? folded(bytes, lane_bytes) : source(reg, width_for(bytes));
  }
  Place folded(int bytes, int lane_bytes);
  static uint64_t repeated_bits(const Op& constant);
  Zmm result(const Op& op, int width) { return registers_.sized(registers_.number(op.dst), width); }
  Zmm resized(const Xmm& reg, int width) { return registers_.sized(reg.getIdx(), width); }
  Memory memory(const Op& op, int skip = 0) { return as_.ptr[integers_.address(op, skip)]; }
  void move(const Xmm& to, const Xmm& from) {
    if (to.getIdx() != from.getIdx()) as_.vmovaps(to, from);
  }

  // moves.cpp
  void fetch(const Op& op);
  void load(const Op& op, int bytes);
  // With the instruction whose mask has a bit for each lane of the type.
  template <class To, class From>
  void move_lanes(const To& to, const From& from, DType type);
  void load_short(const Xmm& to, const Op& op, int skip, int bytes);
  void insert_piece(const Xmm& to, const Xmm& from, const Memory& piece, int position, int bytes);
  void broadcast(const Zmm& to, const RegisterOrMemory& element, int bytes);
  void insert_group(const Zmm& to, const Zmm& from, const RegisterOrMemory& group, int number);
  void extract_group(const RegisterOrMemory& to, const Zmm& from, int number);
  int load_part(const Op& op);
  void store(const Op& op);
  void store_short(const Op& op, int skip, const Xmm& from, int bytes);
  void store_piece(const Memory& to, const Xmm& from, int position, int bytes);
  void store_part(const Op& op, int index);

  // arithmetic.cpp
  void arithmetic(const Op& op);
  void shift(const Op& op);
  void dot(const Op& op);
  void compare(const Op& op);
  void convert(const Op& op, int index);
  void narrow_integers(const Op& op);
  void narrow_to_16_bits(const Op& op, int index);

  // shuffles.cpp
  void shuffle(const Op& op);

  Assembler& as_;
  Integers& integers_;
  Masks& masks_;
  const VectorProgram& program_;
  const Target& target_;
  std::span<const LiveRange> ranges_;
  VectorRegisters registers_;
  bool has_avx512_;
  const Op* waiting_ = nullptr;
  const Op* done_store_ = nullptr;  // the conversion before it wrote to memory itself
  // The group that the last store_part moved to a free register, where the next one may find it.
  struct {
    int index = -1;
    Reg source = kNoReg;
    int group = 0;
    int number = 0;
  } extracted_;
};

}  // namespace tilery::core::x86
