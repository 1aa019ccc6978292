#include "targets/x86/masks.hpp"

#include <algorithm>
#include <bit>

#include "ir/vector/op_traits.hpp"

namespace tilery::core::x86 {

uint64_t tail_mask(int bytes) {
  if (std::has_single_bit(static_cast<unsigned>(bytes))) return 0;
  return (uint64_t{1} << (bytes % 4 == 0 ? bytes / 4 : bytes)) - 1;
}

void Masks::enter(std::span<const Op> ops) {
  if (pinned_depth_ > 0) {
    ++pinned_depth_;
    return;
  }
  auto* end = pinned_.begin();
  int depth = 0;
  bool has_loops = false;
  bool overflows = false;
  for (const Op& op : ops) {
    if (op.code == Opcode::end_loop && depth-- == 0) break;
    if (op.code == Opcode::loop) has_loops = ++depth > 0;
    if (overflows && has_loops) return;
    if (op.code != Opcode::load && op.code != Opcode::store) continue;
    const uint64_t bits = tail_mask(bytes_of(op));
    if (bits == 0 || std::find(pinned_.begin(), end, bits) != end) continue;
    overflows = end == pinned_.begin() + most_pinned_;
    if (!overflows) *end++ = bits;
  }
  if (overflows && has_loops) return;
  pinned_count_ = static_cast<int>(end - pinned_.begin());
  pinned_depth_ = 1;
  for (int index = 0; index < pinned_count_; ++index) as_.kmovq(Opmask(index + 1), as_.pooled(pinned_[index]));
}

void Masks::leave() {
  if (pinned_depth_ > 0 && --pinned_depth_ == 0) pinned_count_ = 0;
}

Opmask Masks::holding(uint64_t bits) {
  for (int index = 0; index < pinned_count_; ++index) {
    if (pinned_[index] == bits) return Opmask(index + 1);
  }
  if (loose_ != bits) as_.kmovq(Opmask(kLoose), as_.pooled(bits));
  loose_ = bits;
  return Opmask(kLoose);
}

Opmask Masks::scratch() {
  loose_ = 0;
  return Opmask(kLoose);
}

}  // namespace tilery::core::x86
