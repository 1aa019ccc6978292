// The register tile of a sum: the microkernel adds products into accumulators, and the epilogue stores them.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "compiler/analysis/long_sum.hpp"
#include "compiler/lower/loops.hpp"
#include "compiler/lower/sum/lookahead.hpp"
#include "compiler/lower/sum/windows.hpp"

namespace tilery::core {

// A place in the tile, by side; and how many lanes start there.
struct Point {
  std::array<int32_t, kMostTileSides> index{};
  int lanes = 1;
  RaggedEnd end;
};

struct Accumulator {
  Point point;
  Reg reg = kNoReg;
};

struct Accumulators {
  std::vector<Accumulator> vectors;
  int lane_axis = kNone;  // the output axis along which their lanes lie
};

// What all the variants of a nest's tile share.
struct TileContext {
  Builder& builder;
  const Nest& nest;
  const SumSchedule& schedule;
  LoopWalker& walker;
  RegisterTile tile;
  int microkernel_depth = 0;
  Address scratch;  // a vector for each accumulator, where the activation needs it
  Folding folding;
  Address totals;                            // into which the accumulators are folded
  std::vector<BlockPrefetcher> prefetchers;  // of the blocks that the tile lies in

  // An operand's elements from a point on, along `lane_axis`.
  LaneAddresses elements(const Cursor& cursor, const Point& point, int lane_axis) const {
    LaneAddresses result = {cursor.at, lane_axis == kNone ? 0 : cursor.layout->strides[lane_axis], cursor.layout->type};
    // Most of a compile's addresses take this way, which copies none of them.
    if (cursor.layout->named_strides.empty() && point.end.shortfall == kNoReg && schedule.row_axes.empty()) {
      for (size_t side = 0; side < schedule.tile.size(); ++side)
        result.at.offset = wrapping_add(
            result.at.offset, wrapping_multiply(point.index[side], cursor.layout->strides[schedule.tile[side].axis]));
      return result;
    }
    result.named_stride = cursor.layout->named_stride(lane_axis);
    if (point.end.shortfall != kNoReg && result.stride != 0) end_early(cursor, point, result);
    result.at = at_point(result.at, *cursor.layout, point);
    if (!schedule.row_axes.empty() && lane_axis != kNone) list_lanes(cursor, point.lanes, result);
    return result;
  }

 private:
  Address at_point(Address at, const Layout& layout, const Point& point) const {
    for (size_t side = 0; side < schedule.tile.size(); ++side)
      at = layout.moved(builder, at, schedule.tile[side].axis, point.index[side]);
    return at;
  }

  void end_early(const Cursor& cursor, const Point& point, LaneAddresses& lanes) const {
    lanes.is_masked = point.end.is_masked;
    if (lanes.is_masked) return;
    const Address start = builder.without_index(cursor.at);
    Address early = {start.base, start.offset, point.end.shortfall};
    if (lanes.is_contiguous() && lanes.stride <= kLargestIndexScale) {
      early.shift = static_cast<uint8_t>(std::countr_zero(static_cast<unsigned>(lanes.stride)));
    } else {
      early.index = builder.reused({.code = Opcode::scale,
                                    .a = early.index,
                                    .b = lanes.named_stride,
                                    .imm = lanes.named_stride == kNoReg ? lanes.stride : 0});
    }
    lanes.first_early_lane = point.end.first_early_lane;
    if (lanes.first_early_lane == 0) lanes.at = early;
    if (lanes.first_early_lane > 0) lanes.early = at_point(early, *cursor.layout, point);
  }

  void list_lanes(const Cursor& cursor, int count, LaneAddresses& lanes) const {
    lanes.offsets = lane_offsets(nest, schedule, cursor.layout->strides, count);
    lanes.stride = count > 1 ? lanes.offsets[1] : 0;
    const auto is_uneven = [&](int64_t offset, int64_t next) { return next - offset != lanes.stride; };
    if (std::ranges::adjacent_find(lanes.offsets, is_uneven) == lanes.offsets.end()) lanes.offsets.clear();
  }
};

// Emits the loops from `microkernel_depth` on, and the tile within them.
Accumulators lower_microkernel(const TileContext& context, const Block& block);

// Applies the epilogue, or this block's part of it together with the partial sums so far, and stores.
void finish_tile(const TileContext& context, const Block& block, Accumulators accumulators);

}  // namespace tilery::core
