// Loads and stores. AVX2 moves a tail in pieces: its masked stores are slow on AMD, and no masked move can take its
// data from a store that is still in flight.
#include <algorithm>
#include <bit>
#include <optional>

#include "targets/x86/vectors.hpp"

namespace tilery::core::x86 {
namespace {

constexpr int kGroup = kShuffleGroupBytes;

int largest_piece(int bytes) { return static_cast<int>(std::bit_floor(static_cast<unsigned>(bytes))); }

// Bochs 2.7 scales the short displacement of EVEX vpinsrb and vpextrw wrongly, and what ships should be what is tested.
Memory undisplaced(Assembler& assembler, const Memory& memory, bool is_evex) {
  if (!is_evex) return memory;
  assembler.lea(assembler.rax, memory);
  return assembler.ptr[assembler.rax];
}

}  // namespace

void Vectors::fetch(const Op& op) {
  const int bytes = bytes_of(op);
  if (op.code == Opcode::constant) {
    const Zmm to = result(op, op.imm == 0 ? kGroup : width_for(bytes));
    return op.imm == 0 ? as_.vxorps(to, to, to) : broadcast(to, as_.pooled(repeated_bits(op)), 8);
  }
  if (op.code == Opcode::load || op.lanes == 1) return load(op, bytes);
  broadcast(result(op, width_for(bytes)), memory(op), size_of(op.type));
}

void Vectors::broadcast(const Zmm& to, const RegisterOrMemory& element, int bytes) {
  switch (bytes) {
    case 1:
      return as_.vpbroadcastb(to, element);
    case 2:
      return as_.vpbroadcastw(to, element);
    case 4:
      return as_.vbroadcastss(to, element);
    case 8:
      return to.isXMM() ? as_.vpbroadcastq(to, element) : as_.vbroadcastsd(to, element);
    default:
      return has_avx512_ ? as_.vbroadcastf32x4(to, element.getAddress()) : as_.vbroadcastf128(to, element.getAddress());
  }
}

void Vectors::insert_group(const Zmm& to, const Zmm& from, const RegisterOrMemory& group, int number) {
  has_avx512_ ? as_.vinsertf32x4(to, from, group, number) : as_.vinsertf128(to, from, group, number);
}

void Vectors::extract_group(const RegisterOrMemory& to, const Zmm& from, int number) {
  has_avx512_ ? as_.vextractf32x4(to, from, number) : as_.vextractf128(to, from, number);
}

template <class To, class From>
void Vectors::move_lanes(const To& to, const From& from, DType type) {
  switch (size_of(type)) {
    case 1:
      return as_.vmovdqu8(to, from);
    case 2:
      return as_.vmovdqu16(to, from);
    case 4:
      return as_.vmovups(to, from);
    default:
      return as_.vmovupd(to, from);
  }
}

void Vectors::load(const Op& op, int bytes) {
  const Zmm to = result(op, width_for(bytes));
  if (op.masked) return move_lanes(to | Masks::of_set_mask() | Xbyak::util::T_z, memory(op), op.type);
  if (bytes == width_for(bytes)) return as_.vmovups(to, memory(op));
  if (has_avx512_ && tail_mask(bytes) != 0) {
    const Xmm masked = to | masks_.holding(tail_mask(bytes)) | Xbyak::util::T_z;
    return bytes % 4 == 0 ? as_.vmovups(masked, memory(op)) : as_.vmovdqu8(masked, memory(op));
  }
  if (bytes < kGroup) return load_short(to, op, 0, bytes);

  std::optional<Temporary> temporary;
  if (registers_.has_free()) temporary.emplace(registers_, kGroup);
  const Zmm high = temporary ? **temporary : resized(to, kGroup);
  const int rest = bytes - kGroup;
  if (rest == 4 || rest == 8) {
    load_short(high, op, kGroup, rest);
  } else {
    as_.vmovups(high, memory(op, rest));
    as_.vpsrldq(high, high, kGroup - rest);
  }
  if (temporary) as_.vmovups(resized(to, kGroup), memory(op));
  as_.vinsertf128(to, to, high, 1);
  if (!temporary) as_.vinsertf128(to, to, memory(op), 0);
}

// Fewer than 16 bytes, and zeros past them.
void Vectors::load_short(const Xmm& to, const Op& op, int skip, int bytes) {
  int done = largest_piece(bytes);
  if (done == 8) {
    as_.vmovsd(to, memory(op, skip));
  } else if (done == 4) {
    as_.vmovss(to, memory(op, skip));
  } else {
    as_.movzx(as_.eax, (done == 2 ? as_.word : as_.byte)[integers_.address(op, skip)]);
    as_.vmovd(to, as_.eax);
  }
  for (; done < bytes; done += largest_piece(bytes - done)) {
    insert_piece(to, to, memory(op, skip + done), done, largest_piece(bytes - done));
  }
}

void Vectors::insert_piece(const Xmm& to, const Xmm& from, const Memory& piece, int position, int bytes) {
  switch (bytes) {
    case 1:
      return as_.vpinsrb(to, from, undisplaced(as_, piece, to.hasEvex() || from.hasEvex()), position);
    case 2:
      return as_.vpinsrw(to, from, piece, position / 2);
    case 4:
      return as_.vinsertps(to, from, piece, position / 4 << 4);
    default:
      return position == 0 ? as_.vmovlps(to, from, piece) : as_.vmovhps(to, from, piece);
  }
}

// Gives the extent of the result. An instruction zeroes all past its own width, so it must span all that b holds.
int Vectors::load_part(const Op& op) {
  const int bytes = bytes_of(op);
  const int position = op.lane * size_of(op.type);
  const int width = std::max(registers_.extent(op.b), width_for(position + bytes));
  const Zmm to = result(op, width);
  const Zmm from = source(op.b, width);
  if (bytes == width) {
    as_.vmovups(to, memory(op));
  } else if (bytes == 2 * kGroup) {
    as_.vinsertf32x8(to, from, memory(op), position / bytes);
  } else if (bytes == kGroup) {
    insert_group(to, from, memory(op), position / bytes);
  } else if (width == kGroup) {
    insert_piece(to, from, memory(op), position, bytes);
  } else if (has_avx512_ && bytes >= 4) {
    move(to, from);
    const Zmm masked = to | masks_.holding(uint64_t{1} << position / bytes);
    broadcast(masked, memory(op), bytes);
  } else if (bytes >= 4) {
    const Temporary piece(registers_, width);
    broadcast(*piece, memory(op), bytes);
    as_.vblendps(to, from, *piece, (bytes == 4 ? 1 : 3) << position / 4);
  } else {
    const Temporary group(registers_, kGroup);
    const bool is_high = position >= kGroup;
    if (is_high) extract_group(*group, from, position / kGroup);
    insert_piece(*group, is_high ? *group : resized(from, kGroup), memory(op), position % kGroup, bytes);
    insert_group(to, from, *group, position / kGroup);
  }
  return width;
}

void Vectors::store(const Op& op) {
  const int bytes = bytes_of(op);
  const Zmm from = source(op.b, width_for(bytes));
  if (op.masked) return move_lanes(memory(op) | Masks::of_set_mask(), from, op.type);
  if (bytes == width_for(bytes)) return as_.vmovups(memory(op), from);
  if (has_avx512_ && tail_mask(bytes) != 0) {
    const Opmask mask = masks_.holding(tail_mask(bytes));
    return bytes % 4 == 0 ? as_.vmovups(memory(op) | mask, from) : as_.vmovdqu8(memory(op) | mask, from);
  }
  if (bytes < kGroup) return store_short(op, 0, from, bytes);

  as_.vmovups(memory(op), resized(from, kGroup));
  std::optional<Temporary> temporary;
  if (!registers_.dies(op.b)) temporary.emplace(registers_, kGroup);
  const Zmm high = temporary ? **temporary : resized(from, kGroup);
  as_.vextractf128(high, from, 1);
  store_short(op, kGroup, high, bytes - kGroup);
}

void Vectors::store_short(const Op& op, int skip, const Xmm& from, int bytes) {
  for (int done = 0; done < bytes; done += largest_piece(bytes - done)) {
    store_piece(memory(op, skip + done), from, done, largest_piece(bytes - done));
  }
}

void Vectors::store_piece(const Memory& to, const Xmm& from, int position, int bytes) {
  switch (bytes) {
    case 1:
      return as_.vpextrb(to, from, position);
    case 2:
      return as_.vpextrw(undisplaced(as_, to, from.hasEvex()), from, position / 2);
    case 4:
      return position == 0 ? as_.vmovss(to, from) : as_.vextractps(to, from, position / 4);
    default:
      return position == 0 ? as_.vmovlps(to, from) : as_.vmovhps(to, from);
  }
}

void Vectors::store_part(const Op& op, int index) {
  const int bytes = bytes_of(op);
  const int position = op.lane * size_of(op.type);
  if (position == 0) return store(op);
  const int group = position / kGroup;
  const Zmm from = source(op.b, width_for(position + bytes));
  if (bytes == 2 * kGroup) return as_.vextractf32x8(memory(op), from, 1);
  if (bytes == kGroup) return extract_group(memory(op), from, group);
  if (group == 0) return store_piece(memory(op), from, position, bytes);

  if (extracted_.index == index - 1 && extracted_.source == op.b && extracted_.group == group) {
    extracted_.index = index;
    return store_piece(memory(op), Xmm(extracted_.number), position % kGroup, bytes);
  }
  const Temporary lanes(registers_, kGroup);
  extract_group(*lanes, from, group);
  store_piece(memory(op), *lanes, position % kGroup, bytes);
  if (!lanes.is_borrowed()) extracted_ = {index, op.b, group, (*lanes).getIdx()};
}

}  // namespace tilery::core::x86
