// Emits the straight-line code that moves one tile of a copy.
#pragma once

#include <array>
#include <span>

#include "compiler/analysis/copy_tile.hpp"
#include "compiler/lower/builder.hpp"

namespace tilery::core {

// Where a tile lies, and how it is stored.
struct TilePlace {
  Address in;    // with a list, the distance from each base; it may then lack a register
  Address list;  // the input's bases, if the tile spans several
  Address out;
  bool overlaps = true;  // a last vector may be shifted inward
  // 0, or a group's or a line's size, of which `out` is a multiple: aligned stores then bypass the caches.
  int stream_alignment = 0;
  bool streams_runs = false;
  // For each digit of a step's `named`, the registers of the strides that have a name.
  std::array<Reg, kMostNamedSteps> named_in = {kNoReg, kNoReg, kNoReg, kNoReg};
  std::array<Reg, kMostNamedSteps> named_out = named_in;
};

void lower_copy_tile(Builder& builder, const CopyTile& tile, const TilePlace& place);

// Prefetches the lines that a tile with those sides would read, or write.
void prefetch_copy_tile(Builder& builder, const CopyTile& tile, const TilePlace& place, std::span<const CopySide> sides,
                        bool output);

}  // namespace tilery::core
