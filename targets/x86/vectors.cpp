#include "targets/x86/vectors.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace tilery::core::x86 {

void Vectors::emit(const Op& op, int index) {
  registers_.begin(op, index);
  int extent = width_for(bytes_of(op));
  const Op* waiting = nullptr;
  switch (op.code) {
    case Opcode::load:
    case Opcode::splat:
    case Opcode::constant:
      if (can_wait(op, index)) {
        waiting = &op;
      } else {
        fetch(op);
      }
      if (op.code == Opcode::constant && op.imm == 0) extent = 16;
      break;
    case Opcode::load_part:
      extent = load_part(op);
      break;
    case Opcode::store:
      if (&op != done_store_) store(op);
      break;
    case Opcode::store_part:
      store_part(op, index);
      break;
    case Opcode::stream:
      as_.vmovntps(memory(op), source(op.b, extent));
      break;
    case Opcode::shift_left:
    case Opcode::shift_right:
      shift(op);
      break;
    case Opcode::dot:
    case Opcode::multiply_pairs:
      dot(op);
      break;
    case Opcode::compare:
      compare(op);
      break;
    case Opcode::convert:
      convert(op, index);
      break;
    case Opcode::shuffle:
      shuffle(op);
      break;
    default:
      arithmetic(op);
  }
  waiting_ = waiting;
  if (op.dst != kNoReg) registers_.set_extent(op.dst, extent);
  registers_.end();
}

bool Vectors::can_wait(const Op& op, int index) const {
  if (ranges_[op.dst].last != index + 1) return false;
  if (op.code == Opcode::constant && op.imm == 0) return false;
  if (op.code == Opcode::load && (op.masked || !std::has_single_bit(op.lanes))) return false;
  const Op& next = program_.ops[index + 1];
  const bool computes = traits_of(next.code).a == RegisterKind::vector;
  return computes && std::ranges::count(std::array{next.dst, next.a, next.b}, op.dst) == 1;
}

Place Vectors::folded(int bytes, int lane_bytes) {
  const Op& op = *waiting_;
  const int size = size_of(op.type);
  const bool can_broadcast = has_avx512_ && lane_bytes == size && bytes >= 16;
  if (op.code == Opcode::constant) {
    std::array<uint64_t, 8> lanes{};
    lanes.fill(repeated_bits(op));
    return as_.pooled(lanes.data(), can_broadcast ? 8 : std::max(bytes, 8), can_broadcast);
  }
  if (bytes <= (op.code == Opcode::load ? bytes_of(op) : size)) return memory(op);
  if (op.code == Opcode::splat && can_broadcast) return as_.ptr_b[integers_.address(op)];
  return source(op.dst, width_for(bytes));
}

uint64_t Vectors::repeated_bits(const Op& constant) {
  auto bits = static_cast<uint64_t>(constant.imm);
  for (int size = size_of(constant.type); size < 8; size *= 2) {
    bits &= (uint64_t{1} << 8 * size) - 1;
    bits |= bits << 8 * size;
  }
  return bits;
}

}  // namespace tilery::core::x86
