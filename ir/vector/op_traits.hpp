// What each opcode of the vector IR reads and writes.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "ir/vector/vector_ir.hpp"

namespace tilery::core {

enum class RegisterKind : uint8_t { none, integer, vector };

// The groups of vector_ir.hpp. Back ends dispatch on these.
enum class OpKind : uint8_t { control, integer, memory, vector };

struct OpTraits {
  Opcode code;
  std::string_view name;
  OpKind kind;
  RegisterKind dst = RegisterKind::none;
  RegisterKind a = RegisterKind::none;
  RegisterKind b = RegisterKind::none;
  RegisterKind c = RegisterKind::none;

  bool has_lanes() const { return dst == RegisterKind::vector || b == RegisterKind::vector; }
};

inline constexpr auto kOpTraits = [] {
  constexpr RegisterKind kNo = RegisterKind::none;
  constexpr RegisterKind kInt = RegisterKind::integer;
  constexpr RegisterKind kVec = RegisterKind::vector;
  return std::to_array<OpTraits>({
      {Opcode::loop, "loop", OpKind::control, kNo, kInt},
      {Opcode::end_loop, "end_loop", OpKind::control, kNo, kInt},
      {Opcode::if_, "if", OpKind::control, kNo, kInt},
      {Opcode::else_, "else", OpKind::control},
      {Opcode::end_if, "end_if", OpKind::control},
      {Opcode::parameter, "parameter", OpKind::integer, kInt},
      {Opcode::integer, "integer", OpKind::integer, kInt},
      {Opcode::data_address, "data_address", OpKind::integer, kInt},
      {Opcode::load_integer, "load_integer", OpKind::integer, kInt, kInt},
      {Opcode::offset, "offset", OpKind::integer, kInt, kInt, kInt},
      {Opcode::scale, "scale", OpKind::integer, kInt, kInt, kInt},
      {Opcode::mask, "mask", OpKind::integer, kInt, kInt, kInt},
      {Opcode::least, "least", OpKind::integer, kInt, kInt, kInt},
      {Opcode::quotient, "quotient", OpKind::integer, kInt, kInt, kInt},
      {Opcode::load, "load", OpKind::memory, kVec, kInt},
      {Opcode::load_part, "load_part", OpKind::memory, kVec, kInt, kVec},
      {Opcode::splat, "splat", OpKind::memory, kVec, kInt},
      {Opcode::store, "store", OpKind::memory, kNo, kInt, kVec},
      {Opcode::store_part, "store_part", OpKind::memory, kNo, kInt, kVec},
      {Opcode::stream, "stream", OpKind::memory, kNo, kInt, kVec},
      {Opcode::fence, "fence", OpKind::memory},
      {Opcode::prefetch, "prefetch", OpKind::memory, kNo, kInt},
      {Opcode::increment, "increment", OpKind::memory, kNo, kInt},
      {Opcode::move_bytes, "move_bytes", OpKind::memory, kNo, kInt, kInt, kInt},
      {Opcode::set_mask, "set_mask", OpKind::memory, kNo, kInt},
      {Opcode::constant, "constant", OpKind::vector, kVec},
      {Opcode::add, "add", OpKind::vector, kVec, kVec, kVec},
      {Opcode::subtract, "subtract", OpKind::vector, kVec, kVec, kVec},
      {Opcode::multiply, "multiply", OpKind::vector, kVec, kVec, kVec},
      {Opcode::divide, "divide", OpKind::vector, kVec, kVec, kVec},
      {Opcode::maximum, "maximum", OpKind::vector, kVec, kVec, kVec},
      {Opcode::minimum, "minimum", OpKind::vector, kVec, kVec, kVec},
      {Opcode::fma, "fma", OpKind::vector, kVec, kVec, kVec},
      {Opcode::fma_lane, "fma_lane", OpKind::vector, kVec, kVec, kVec},
      {Opcode::dot, "dot", OpKind::vector, kVec, kVec, kVec},
      {Opcode::dot_lane, "dot_lane", OpKind::vector, kVec, kVec, kVec},
      {Opcode::multiply_pairs, "multiply_pairs", OpKind::vector, kVec, kVec, kVec},
      {Opcode::bit_and, "bit_and", OpKind::vector, kVec, kVec, kVec},
      {Opcode::bit_or, "bit_or", OpKind::vector, kVec, kVec, kVec},
      {Opcode::bit_xor, "bit_xor", OpKind::vector, kVec, kVec, kVec},
      {Opcode::shift_left, "shift_left", OpKind::vector, kVec, kVec},
      {Opcode::shift_right, "shift_right", OpKind::vector, kVec, kVec},
      {Opcode::compare, "compare", OpKind::vector, kVec, kVec, kVec},
      {Opcode::convert, "convert", OpKind::vector, kVec, kVec},
      {Opcode::shuffle, "shuffle", OpKind::vector, kVec, kVec, kVec},
  });
}();

constexpr const OpTraits& traits_of(Opcode code) { return kOpTraits.at(static_cast<size_t>(code)); }
static_assert(std::ranges::all_of(kOpTraits, [](const OpTraits& row) { return &traits_of(row.code) == &row; }),
              "each opcode's row must be at its index");

constexpr bool reads_dst(Opcode code) {
  return code == Opcode::fma || code == Opcode::fma_lane || code == Opcode::dot || code == Opcode::dot_lane;
}
constexpr bool is_control(Opcode code) { return traits_of(code).kind == OpKind::control; }
// Whether the op addresses memory at a + imm.
constexpr bool has_address(Opcode code) {
  if (traits_of(code).kind != OpKind::memory) return code == Opcode::load_integer;
  return code != Opcode::fence && code != Opcode::move_bytes && code != Opcode::set_mask;
}
constexpr int bytes_of(const Op& op) { return op.lanes * size_of(op.type); }

// Whether the loop holds no other. `loop` must be an element of its program's ops, not a copy.
inline bool is_innermost(const Op& loop) {
  const Op* op = &loop + 1;
  while (op->code != Opcode::loop && op->code != Opcode::end_loop) ++op;
  return op->code == Opcode::end_loop;
}

}  // namespace tilery::core
