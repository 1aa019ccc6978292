#include "compiler/lower/sum/lanes.hpp"

#include <array>

#include "compiler/lower/convert.hpp"

namespace tilery::core {
namespace {

constexpr int kMostLanes = 64;

Reg converted(Builder& builder, Reg value, DType from, Lanes to) {
  return from == to.type ? value : convert(builder, value, from, to);
}

// In each stretch of `period` lanes: the even (or odd) pieces of a, then those of b.
Reg alternate_pieces(Builder& builder, Lanes lanes, Reg a, Reg b, int piece, int period, int parity) {
  std::array<int16_t, kMostLanes> indices{};
  const int half = period / 2;
  for (int lane = 0; lane < lanes.count; ++lane) {
    const int place = lane % half;
    const int source = lane % period < half ? 0 : builder.target().lanes(lanes.type);
    indices[lane] =
        static_cast<int16_t>(source + lane / period * period + (place / piece * 2 + parity) * piece + place % piece);
  }
  return builder.shuffle(lanes.type, a, b, std::span(indices).first(lanes.count));
}

// Brings the group that starts at `lane` down to the lowest lanes.
Reg group_at(Builder& builder, DType type, Reg value, int lane) {
  if (lane == 0) return value;
  const int group = kShuffleGroupBytes / size_of(type);
  std::array<int16_t, kShuffleGroupBytes> indices{};
  for (int i = 0; i < group; ++i) indices[i] = static_cast<int16_t>(lane + i);
  return builder.shuffle(type, value, kNoReg, std::span(indices).first(group));
}

}  // namespace

Reg load_lanes(Builder& builder, const LaneAddresses& from, int count, Lanes to) {
  Reg value = kNoReg;
  if (const int half = from.first_early_lane; half > 0 && from.is_contiguous()) {
    value = builder.load({from.type, half}, from.at);
    value = builder.load_part({from.type, half}, half, from.of_lane(builder, half), value);
  } else if (count == 1 || from.is_contiguous()) {
    value = builder.load({from.type, count}, from.at, from.is_masked);
  } else if (from.is_splat() && count == to.count) {
    value = builder.splat({from.type, count}, from.at);
  } else {
    value = builder.load({from.type, 1}, from.at);
    for (int lane = 1; lane < count; ++lane)
      value = builder.load_part({from.type, 1}, lane, from.of_lane(builder, lane), value);
  }
  return converted(builder, value, from.type, to);
}

void store_lanes(Builder& builder, const LaneAddresses& to, Lanes from, Reg value) {
  value = converted(builder, value, from.type, {to.type, from.count});
  if (const int half = to.first_early_lane; half > 0 && to.is_contiguous()) {
    builder.store({to.type, half}, to.at, value);
    return builder.store_part({to.type, half}, half, to.of_lane(builder, half), value);
  }
  if (from.count == 1 || to.is_contiguous()) return builder.store({to.type, from.count}, to.at, value, to.is_masked);
  const int group = kShuffleGroupBytes / size_of(to.type);
  Reg source = value;
  for (int lane = 0; lane < from.count; ++lane) {
    // Single lanes leave the lowest group cheaply.
    if (lane % group == 0) source = group_at(builder, to.type, value, lane);
    builder.store_part({to.type, 1}, lane % group, to.of_lane(builder, lane), source);
  }
}

void stream_lanes(Builder& builder, const LaneAddresses& to, Lanes from, Reg value) {
  const int group = kShuffleGroupBytes / size_of(to.type);
  if (!to.is_contiguous() || from.count % group != 0) return store_lanes(builder, to, from, value);
  value = converted(builder, value, from.type, {to.type, from.count});
  for (int lane = 0; lane < from.count; lane += group)
    builder.stream({to.type, group}, to.at + lane * to.stride, group_at(builder, to.type, value, lane));
}

// Each round adds neighbours and packs two vectors into one: first lanes within groups, then whole groups.
Reg sum_lanes(Builder& builder, Lanes lanes, std::span<Reg> vectors) {
  const int group = kShuffleGroupBytes / size_of(lanes.type);
  size_t count = vectors.size();
  for (int summed = 1; summed < lanes.count; summed *= 2) {
    const int piece = summed < group ? 1 : group;
    const int period = summed < group ? group : lanes.count;
    for (size_t i = 0; i < count; i += 2) {
      const Reg a = vectors[i];
      const Reg b = i + 1 < count ? vectors[i + 1] : a;
      const Reg even = alternate_pieces(builder, lanes, a, b, piece, period, 0);
      vectors[i / 2] =
          builder.binary(Opcode::add, lanes, even, alternate_pieces(builder, lanes, a, b, piece, period, 1));
    }
    count = (count + 1) / 2;
  }
  return vectors[0];
}

}  // namespace tilery::core
