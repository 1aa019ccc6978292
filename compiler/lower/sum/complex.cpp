#include "compiler/lower/sum/complex.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "compiler/analysis/lane_windows.hpp"

namespace tilery::core {
namespace {

template <class Source>
Reg rearranged(Builder& builder, Lanes lanes, Reg value, const Source& source_of) {
  const Lanes parts = lanes.parts();
  std::array<int16_t, kMostSumLanes> indices{};
  for (int lane = 0; lane < parts.count; ++lane) indices[lane] = static_cast<int16_t>(source_of(lane));
  return builder.shuffle(parts.type, value, kNoReg, std::span(indices).first(parts.count));
}

// An op's own constant has only 64 bits, so a c128 lies among the program's data.
Reg with_bits_in_parts(Builder& builder, Lanes lanes, uint64_t real, uint64_t imaginary) {
  if (lanes.type == DType::c64)
    return builder.constant_bits({DType::u64, lanes.count}, imaginary << 32 | (real & UINT32_MAX));
  const std::array words = {static_cast<int64_t>(real), static_cast<int64_t>(imaginary)};
  std::vector<int64_t>& data = builder.program().data;
  const int64_t place = std::ranges::search(data, words).begin() - data.begin();
  if (place == std::ssize(data)) data.insert(data.end(), words.begin(), words.end());
  return builder.splat(lanes, {builder.reused({.code = Opcode::data_address, .imm = place})});
}

}  // namespace

Reg spread_part(Builder& builder, Lanes lanes, Reg value, int part) {
  return rearranged(builder, lanes, value, [&](int lane) { return lane / 2 * 2 + part; });
}

Reg splat_part(Builder& builder, Lanes lanes, Address element, int part) {
  return builder.splat(lanes.parts(), element + int64_t{part} * size_of(part_type(lanes.type)));
}

Reg spread_real(Builder& builder, Lanes lanes, Reg value) {
  return rearranged(builder, lanes, value, [](int lane) { return lane / 2; });
}

Reg from_real(Builder& builder, Lanes lanes, Reg value) {
  const Reg both = spread_real(builder, lanes, value);
  return builder.binary(Opcode::bit_and, lanes, both, with_bits_in_parts(builder, lanes, UINT64_MAX, 0));
}

Reg swap_parts(Builder& builder, Lanes lanes, Reg value) {
  return rearranged(builder, lanes, value, [](int lane) { return lane ^ 1; });
}

Reg complex_constant(Builder& builder, Lanes lanes, double real, double imaginary) {
  const auto bits = [&](double part) -> uint64_t {
    return lanes.type == DType::c128 ? std::bit_cast<uint64_t>(part)
                                     : std::bit_cast<uint32_t>(static_cast<float>(part));
  };
  return with_bits_in_parts(builder, lanes, bits(real), bits(imaginary));
}

Multiplier multiplier(Builder& builder, Lanes lanes, Reg real, Reg imaginary) {
  return {real, builder.binary(Opcode::bit_xor, lanes, imaginary, complex_constant(builder, lanes, -0.0, 0))};
}

void multiply_by(Builder& builder, Lanes lanes, Reg value, Multiplier factor) {
  const Reg swapped = factor.crossed == kNoReg ? kNoReg : swap_parts(builder, lanes, value);
  builder.binary(Opcode::multiply, lanes, factor.straight, value, value);
  if (swapped != kNoReg) builder.fma(lanes, value, factor.crossed, swapped);
}

void add_multiple(Builder& builder, Lanes lanes, Reg sum, Reg value, Multiplier factor) {
  builder.fma(lanes, sum, factor.straight, value);
  if (factor.crossed != kNoReg) builder.fma(lanes, sum, factor.crossed, swap_parts(builder, lanes, value));
}

void join_parts(Builder& builder, Lanes lanes, const PartSums& sums) {
  if (sums.conjugates_whole) {
    const Reg signs = complex_constant(builder, lanes, 0, -0.0);
    for (const Reg sum : sums.by_real) builder.binary(Opcode::bit_xor, lanes, sum, signs, sum);
  }
  if (sums.by_imaginary.empty()) return;
  const double sign = sums.conjugates_parted ? -1 : 1;
  const Reg signs = complex_constant(builder, lanes, sums.conjugates_whole ? sign : -sign, sign);
  for (size_t index = 0; index < sums.by_real.size(); ++index)
    builder.fma(lanes, sums.by_real[index], signs, swap_parts(builder, lanes, sums.by_imaginary[index]));
}

}  // namespace tilery::core
