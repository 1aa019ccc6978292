#include "compiler/lower/builder.hpp"

#include <bit>

namespace tilery::core {

Reg Builder::constant(Lanes lanes, double value) {
  return constant_bits(lanes, lanes.type == DType::f64 ? std::bit_cast<uint64_t>(value)
                                                       : std::bit_cast<uint32_t>(static_cast<float>(value)));
}

Reg Builder::shuffle(DType type, Reg a, Reg b, std::span<const int16_t> indices) {
  const auto start = static_cast<int64_t>(program_.shuffles.size());
  program_.shuffles.insert(program_.shuffles.end(), indices.begin(), indices.end());
  return define(vector(Opcode::shuffle, {type, static_cast<int>(indices.size())}, kNoReg, a, b, 0, start));
}

}  // namespace tilery::core
