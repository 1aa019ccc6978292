// Moves between lanes and memory at any stride, and sums across lanes.
#pragma once

#include <span>
#include <vector>

#include "compiler/lower/builder.hpp"

namespace tilery::core {

// Elements `stride` bytes apart, unless `offsets` has each one's distance in bytes.
struct LaneAddresses {
  Address at;
  int64_t stride = 0;
  DType type = DType::f32;
  std::vector<int64_t> offsets;

  Reg named_stride = kNoReg;  // it takes the place of `stride`
  bool is_masked = false;
  // If not 0, the lanes from this one on lie as if the first were at `early`.
  int first_early_lane = 0;
  Address early;

  int64_t offset_of(int lane) const { return offsets.empty() ? wrapping_multiply(lane, stride) : offsets[lane]; }
  Address of_lane(Builder& builder, int lane) const {
    const Address first = first_early_lane > 0 && lane >= first_early_lane ? early : at;
    return named_stride != kNoReg ? builder.stepped(first, named_stride, lane) : first + offset_of(lane);
  }
  bool is_contiguous() const { return offsets.empty() && stride == size_of(type); }
  bool is_splat() const { return offsets.empty() && stride == 0; }
};

// Loads `count` elements into `to`, converted. Where `to` has more lanes, those are zero.
Reg load_lanes(Builder& builder, const LaneAddresses& from, int count, Lanes to);

// Stores the lanes, converted.
void store_lanes(Builder& builder, const LaneAddresses& to, Lanes from, Reg value);

// As store_lanes to an address that is a multiple of 16: neighbouring groups of 16 bytes bypass the caches.
void stream_lanes(Builder& builder, const LaneAddresses& to, Lanes from, Reg value);

// A vector whose lane i is the sum of all lanes of vectors[i]. `lanes` is a power of 2, of at least one shuffle group,
// and no fewer than the vectors, which are overwritten.
Reg sum_lanes(Builder& builder, Lanes lanes, std::span<Reg> vectors);

}  // namespace tilery::core
