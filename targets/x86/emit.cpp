// One pass over the ops: control flow here, all else in Integers and Vectors.
#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "ir/vector/liveness.hpp"
#include "ir/vector/op_traits.hpp"
#include "support/error.hpp"
#include "targets/x86/assembler.hpp"
#include "targets/x86/integers.hpp"
#include "targets/x86/masks.hpp"
#include "targets/x86/vectors.hpp"
#include "targets/x86/x86.hpp"

namespace tilery::core::x86 {
namespace {

constexpr size_t kTypicalOpBytes = 8;
constexpr size_t kLoopAlignment = 32;

class Emitter {
 public:
  Emitter(const VectorProgram& program, const Target& target)
      : ops_(program.ops),
        has_task_entry_(program.has_task_entry),
        has_masks_(target.isa == Isa::avx512),
        ranges_(live_ranges(program)),
        as_(ops_.size() * kTypicalOpBytes, program.data),
        integers_(as_, program, ranges_),
        masks_(as_, has_masks_ && std::ranges::count(ops_, Opcode::set_mask, &Op::code) > 0),
        vectors_(as_, integers_, masks_, program, target, ranges_) {}

  MachineCode run() && {
    as_.endbr64();  // under CET, an indirect call may land only on this
    integers_.emit_plain_entry(ranges_);
    code_.task_entry = as_.getSize();
    if (has_task_entry_) as_.endbr64();
    integers_.open_frame();
    if (has_masks_) masks_.enter(ops_);
    for (int index = 0; index < std::ssize(ops_); ++index) {
      as_.reserve();
      emit(ops_[index], index);
    }
    as_.reserve();
    if (vectors_.used_wide_registers()) as_.vzeroupper();
    integers_.close_frame();
    as_.ret();
    code_.unwind = integers_.take_unwind_table();
    as_.finish(code_);
    return std::move(code_);
  }

 private:
  // A loop or an if whose end has not been emitted yet.
  struct OpenScope {
    size_t exit = 0;  // the jump past it, if any
    size_t loop = 0;  // its place in the code's loops
  };

  void emit(const Op& op, int index) {
    if (traits_of(op.code).has_lanes()) return vectors_.emit(op, index);
    if (is_control(op.code)) {
      emit_control(op, index);
      masks_.join();
      return vectors_.join(index);
    }
    switch (op.code) {
      case Opcode::fence:
        return as_.sfence();
      case Opcode::prefetch:
        if (op.lane == 1) return as_.prefetcht0(as_.ptr[integers_.address(op)]);
        return as_.prefetcht1(as_.ptr[integers_.address(op)]);
      case Opcode::increment: {
        const Xbyak::Address counter = as_.qword[integers_.address(op)];
        as_.lock();
        return as_.inc(counter);
      }
      case Opcode::set_mask:
        integers_.set_low_bits(op.a);
        return as_.kmovq(Masks::of_set_mask(), as_.rax);
      case Opcode::move_bytes:
        return integers_.move_bytes(op);
      default:
        return integers_.emit(op);
    }
  }

  void emit_control(const Op& op, int index) {
    constexpr std::array kOpposites = {Condition::not_equal, Condition::equal, Condition::not_less,
                                       Condition::not_greater};
    switch (op.code) {
      case Opcode::loop:
        return open_loop(op, index);
      case Opcode::if_:
        integers_.compare(op.a, op.imm);
        return open_.push_back({as_.jump_forward(kOpposites[op.lane])});
      case Opcode::else_:
        return as_.land(std::exchange(open_.back().exit, as_.jump_forward()));
      case Opcode::end_loop:
        close_loop(op);
        break;
      default:
        break;
    }
    if (open_.back().exit != 0) as_.land(open_.back().exit);
    open_.pop_back();
  }

  void open_loop(const Op& op, int index) {
    OpenScope scope{.loop = code_.loops.size()};
    if (op.lanes == 0) {
      integers_.compare(op.a, 0);
      scope.exit = as_.jump_forward(Condition::not_greater);
    }
    if (has_masks_) masks_.enter(ops_.subspan(index + 1));
    if (is_innermost(op)) as_.pad_to(kLoopAlignment);
    code_.loops.push_back({.begin = as_.getSize(), .op = static_cast<size_t>(index)});
    open_.push_back(scope);
  }

  void close_loop(const Op& op) {
    MachineCode::LoopRange& loop = code_.loops[open_.back().loop];
    integers_.subtract(op.a, op.imm);
    as_.jump_back(Condition::greater, loop.begin);
    loop.end = as_.getSize();
    masks_.leave();
  }

  std::span<const Op> ops_;
  bool has_task_entry_;
  bool has_masks_;
  std::vector<LiveRange> ranges_;
  Assembler as_;
  Integers integers_;
  Masks masks_;
  Vectors vectors_;
  std::vector<OpenScope> open_;
  MachineCode code_;
};

}  // namespace

MachineCode emit(const VectorProgram& program, const Target& target) {
  try {
    return Emitter(program, target).run();
  } catch (const Xbyak::Error& error) {
    broken("Xbyak: ", error.what());
  }
}

}  // namespace tilery::core::x86
