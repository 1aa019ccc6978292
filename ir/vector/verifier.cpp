#include <algorithm>
#include <bit>
#include <vector>

#include "ir/vector/liveness.hpp"
#include "ir/vector/op_traits.hpp"
#include "ir/vector/shuffle_pattern.hpp"
#include "ir/vector/vector_ir.hpp"
#include "support/error.hpp"

namespace tilery::core {
namespace {

bool is_real(DType type) { return type == DType::f32 || type == DType::f64; }
bool is_word(DType type) {
  return type == DType::i16 || type == DType::i32 || type == DType::u32 || type == DType::u64;
}

bool converts(DType from, DType to) {
  if (from == DType::i32) return to == DType::f32 || to == DType::i16 || to == DType::i8 || to == DType::u8;
  if (to == DType::f32) return from == DType::f16 || from == DType::f64 || from == DType::i8 || from == DType::u8;
  if (from == DType::f32) return to == DType::f16 || to == DType::f64 || to == DType::i32;
  return (from == DType::u16 && to == DType::u32) || (from == DType::u32 && to == DType::u16);
}

class Verifier {
 public:
  Verifier(const VectorProgram& program, const Target& target)
      : program_(program), target_(target), kinds_(program.register_count, RegisterKind::none) {}

  void run() {
    ensure(program_.shared_bytes % 64 == 0 && program_.private_bytes % 64 == 0, "a workspace is not whole lines");
    for (index_ = 0; index_ < std::ssize(program_.ops); ++index_) {
      const Op& op = program_.ops[index_];
      check_registers(op);
      if (traits_of(op.code).has_lanes()) check_lanes(op);
      if (is_control(op.code)) {
        check_control(op);
      } else {
        check_fields(op);
      }
    }
    ensure(open_.empty(), "a loop or an if of the vector program never ends");
    check_pressure();
  }

 private:
  void require(bool holds, const char* rule) const {
    if (!holds) broken("vector op ", index_, " (", traits_of(program_.ops[index_].code).name, "): ", rule);
  }

  void check_register(Reg reg, RegisterKind kind, bool read) {
    if (kind == RegisterKind::none) return require(reg == kNoReg, "it has a register too many");
    require(reg >= 0 && reg < program_.register_count, "a register is missing or out of range");
    if (kinds_[reg] == RegisterKind::none) {
      require(!read, "a register is read before it is assigned");
      kinds_[reg] = kind;
    }
    require(kinds_[reg] == kind, "a register is both an integer and a vector");
  }

  void check_registers(const Op& op) {
    const OpTraits& traits = traits_of(op.code);
    const bool b_is_optional = traits.kind == OpKind::integer || op.code == Opcode::shuffle;
    check_register(op.a, traits.a, true);
    if (!b_is_optional || op.b != kNoReg) check_register(op.b, traits.b, true);
    check_register(op.c, has_address(op.code) && op.c != kNoReg ? RegisterKind::integer : traits.c, true);
    require(op.shift == 0 || (op.shift <= 3 && (op.code == Opcode::offset ? op.b : op.c) != kNoReg), "bad shift");
    require(!op.masked || (sets_mask_ && (op.code == Opcode::load || op.code == Opcode::store)), "it has no mask");
    check_register(op.dst, traits.dst, reads_dst(op.code));
  }

  void check_lanes(const Op& op) const {
    require(op.lanes >= 1 && bytes_of(op) <= target_.features.vector_bytes, "its lanes do not fit a vector");
  }

  void check_control(const Op& op) {
    if (op.code == Opcode::loop || op.code == Opcode::if_) {
      require(op.code == Opcode::loop ? op.imm > 0 : is_comparison(op.lane), "bad step or comparison");
      open_.push_back(&op);
      return;
    }
    require(!open_.empty(), "nothing is open");
    const Op& opener = *open_.back();
    open_.pop_back();
    if (op.code == Opcode::end_loop) {
      require(opener.code == Opcode::loop && opener.a == op.a && opener.imm == op.imm, "it does not match its loop");
    } else {
      require(opener.code == Opcode::if_ || (opener.code == Opcode::else_ && op.code == Opcode::end_if), "no open if");
      if (op.code == Opcode::else_) open_.push_back(&op);
    }
  }

  static bool is_comparison(int lane) { return lane <= static_cast<int>(Comparison::greater); }

  void check_parameter(const Op& op) {
    const Parameter last = program_.has_task_entry ? Parameter::end_task : Parameter::private_workspace;
    require(op.imm >= 0 && op.imm <= static_cast<int>(last), "the entry has no such parameter");
    require(std::popcount(parameters_) == index_ && (parameters_ >> op.imm & 1) == 0, "it is late or repeated");
    parameters_ |= 1U << op.imm;
  }

  void check_shuffle(const Op& op) const {
    require(op.imm >= 0 && op.imm + op.lanes <= std::ssize(program_.shuffles), "its indices are out of the table");
    const int limit = target_.lanes(op.type) * (op.b == kNoReg ? 1 : 2);
    for (int lane = 0; lane < op.lanes; ++lane) require(program_.shuffles[op.imm + lane] < limit, "no such lane");
  }

  void check_dot(const Op& op) const {
    const Multiply* multiply = target_.multiply(dot_type_a(op.imm), dot_type_b(op.imm));
    require(multiply != nullptr && multiply->accumulates && multiply->k_steps > 1 && multiply->sum == op.type,
            "the target has no such dot product");
    require(op.code == Opcode::dot || (target_.features.fma_by_lane && op.lane < target_.lanes(op.type)),
            "the target has no such lane to multiply by");
  }

  void check_fields(const Op& op) {
    switch (op.code) {
      case Opcode::parameter:
        return check_parameter(op);
      case Opcode::data_address:
        return require(op.imm >= 0 && op.imm <= std::ssize(program_.data), "no such data");
      case Opcode::quotient:
        return require(op.b != kNoReg || op.imm > 0, "bad divisor");
      case Opcode::set_mask:
        sets_mask_ = true;
        return require(target_.features.masked_moves, "the target has no masks");
      case Opcode::load_integer:
        return require(op.type == DType::i64 || op.type == DType::u32, "wrong type");
      case Opcode::load_part:
      case Opcode::store_part:
        require(std::has_single_bit(op.lanes) && op.lane % op.lanes == 0, "the part is not aligned to its size");
        return require(op.lane < target_.lanes(op.type), "no such lane");
      case Opcode::stream:
        return require(bytes_of(op) >= 16 && std::has_single_bit(op.lanes), "wrong size");
      case Opcode::prefetch:
        return require(op.lane == 1 || op.lane == 2, "no such cache level");
      case Opcode::constant:
        return require(op.imm == 0 || size_of(op.type) <= 8, "its lanes are wider than its bits");
      case Opcode::add:
      case Opcode::subtract:
        return require(is_real(op.type) || is_word(op.type), "wrong type");
      case Opcode::fma_lane:
        require(target_.features.fma_by_lane && op.lane < target_.lanes(op.type),
                "the target has no such lane to multiply by");
        [[fallthrough]];
      case Opcode::divide:
      case Opcode::minimum:
      case Opcode::fma:
        return require(is_real(op.type), "wrong type");
      case Opcode::multiply:
        return require(is_real(op.type) || op.type == DType::i32, "wrong type");
      case Opcode::maximum:
        return require(is_real(op.type) || op.type == DType::u32, "wrong type");
      case Opcode::dot:
      case Opcode::dot_lane:
        return check_dot(op);
      case Opcode::multiply_pairs:
        return require(op.type == DType::i16 || op.type == DType::i32, "wrong type");
      case Opcode::shift_left:
      case Opcode::shift_right:
        require(is_word(op.type) || op.type == DType::u16 || (op.type == DType::u8 && op.code == Opcode::shift_right),
                "wrong type");
        return require(op.imm >= 0 && op.imm / 8 < size_of(op.type), "wrong distance");
      case Opcode::compare:
        return require(is_real(op.type) && is_comparison(op.lane), "wrong type or comparison");
      case Opcode::convert:
        require(converts(static_cast<DType>(op.lane), op.type), "no such conversion");
        return require(op.lanes <= target_.lanes(static_cast<DType>(op.lane)), "its source does not fit a vector");
      case Opcode::shuffle:
        return check_shuffle(op);
      default:
        return;
    }
  }

  void check_pressure() {
    const std::vector<LiveRange> ranges = live_ranges(program_);
    std::vector<int> deaths(program_.ops.size());
    for (Reg reg = 0; reg < program_.register_count; ++reg) {
      if (kinds_[reg] == RegisterKind::vector) ++deaths[ranges[reg].last];
    }
    int live = 0;
    for (index_ = 0; index_ < std::ssize(program_.ops); ++index_) {
      const Op& op = program_.ops[index_];
      const bool born = traits_of(op.code).dst == RegisterKind::vector && ranges[op.dst].first == index_;
      const bool source_dies = deaths[index_] > (born && ranges[op.dst].last == index_ ? 1 : 0);
      int needed = live + (born && !source_dies ? 1 : 0);
      if (op.code == Opcode::shuffle &&
          needed + target_.features.shuffle_temporaries > target_.features.vector_registers &&
          ShufflePattern::of(program_, op, target_).needs_temporaries()) {
        needed += target_.features.shuffle_temporaries;
      }
      require(needed <= target_.features.vector_registers, "it needs more vector registers than the target has");
      live += (born ? 1 : 0) - deaths[index_];
    }
  }

  const VectorProgram& program_;
  const Target& target_;
  std::vector<RegisterKind> kinds_;
  std::vector<const Op*> open_;
  unsigned parameters_ = 0;
  bool sets_mask_ = false;
  int index_ = 0;
};

}  // namespace

void verify(const VectorProgram& program, const Target& target) { Verifier(program, target).run(); }

}  // namespace tilery::core
