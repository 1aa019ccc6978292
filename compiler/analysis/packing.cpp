#include "compiler/analysis/packing.hpp"

#include <algorithm>
#include <bit>

#include "compiler/analysis/cache_sets.hpp"
#include "compiler/analysis/dot.hpp"
#include "support/arithmetic.hpp"

namespace tilery::core {
namespace {

// A packed block's pitch is lengthened by a line where its rows would start at no more offsets than this in a way.
constexpr int64_t kFewOffsets = 4;

// So that no vector straddles a cache line.
int64_t padded(int64_t count, int lanes) {
  return count < lanes ? static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(count))) : round_up(count, lanes);
}

}  // namespace

PackedLayout packed_layout(const Nest& nest, const SumSchedule& schedule, const Packing& packing,
                           const Target& target) {
  PackedLayout layout = {std::vector<int64_t>(nest.rank()), std::vector<int64_t>(nest.rank())};
  const int64_t element_bytes = size_of(nest.packed_type(packing.operand));
  const auto unplaced = [&](int axis) { return nest[packing.operand].strides[axis] != 0 && layout.strides[axis] == 0; };
  const auto size = [&](int axis) { return largest_block(nest, schedule, axis, packing.depth); };
  const auto place = [&](int64_t& stride, int64_t count) {
    if (count > 1 && offsets_in_way(wrapping_multiply(layout.elements, element_bytes), target) <= kFewOffsets)
      layout.elements = wrapping_add(layout.elements, kCacheLine / element_bytes);
    stride = layout.elements;
    // The layout of a block that is too large is asked for before it is refused.
    layout.elements = wrapping_multiply(layout.elements, count);
  };

  const int vector_axis = schedule.vector_axis;
  for (auto axis = schedule.row_axes.rbegin(); axis != schedule.row_axes.rend(); ++axis)
    if (unplaced(*axis)) place(layout.strides[*axis], size(*axis));
  if (vector_axis != kNone && unplaced(vector_axis))
    place(layout.strides[vector_axis], padded(packing.panels ? schedule.tile_count(vector_axis) : size(vector_axis),
                                              steps_in_vector(nest, schedule, target)));
  std::vector<bool> in_panels(nest.rank());
  if (packing.panels) {
    for (auto side = schedule.tile.rbegin(); side != schedule.tile.rend(); ++side) {
      if (!nest.moves(packing.operand, side->axis) || (nest.is_reduction(side->axis) && side->axis != vector_axis))
        continue;
      in_panels[side->axis] = true;
      if (unplaced(side->axis)) place(layout.strides[side->axis], side->count);
    }
  }
  for (auto side = schedule.tile.rbegin(); side != schedule.tile.rend(); ++side)
    if (unplaced(side->axis) && last_loop(schedule, side->axis) == kNone)
      place(layout.strides[side->axis], side->count);
  for (auto loop = schedule.loops.rbegin(); loop != schedule.loops.rend(); ++loop) {
    const int axis = loop->axis;
    if (unplaced(axis)) {
      place(layout.strides[axis], size(axis));
    } else if (in_panels[axis] && layout.panel_strides[axis] == 0) {
      place(layout.panel_strides[axis], ceil_div(size(axis), loop->step));
    }
  }
  return layout;
}

int64_t shared_bytes_before(const Nest& nest, const SumSchedule& schedule, Role operand, const Target& target) {
  int64_t bytes = 0;
  for (const Packing& packing : schedule.packings) {
    if (!packing.is_shared) continue;
    if (packing.operand == operand) break;
    bytes +=
        round_up(packed_layout(nest, schedule, packing, target).elements * size_of(nest.packed_type(packing.operand)),
                 kCacheLine);
  }
  return bytes;
}

CopyExtent fixed_extent(int64_t count) { return {{{count}, count}, count}; }

CopyStride stride_along(const Operand& input, int axis, int64_t steps) {
  return {input.stride(axis) * steps, wrapping_multiply(input.strides[axis], steps)};
}

void add_copy_axis(Nest& copy, const CopyExtent& count, int64_t out_stride, const CopyStride& in_stride) {
  const int axis = copy.add_axis(count.typical);
  copy[kOut].strides[axis] = out_stride;
  copy[kA].strides[axis] = in_stride.typical;
  if (count.extent.size.is_named()) {
    copy.named_extents.resize(copy.rank());
    copy.named_extents[axis] = count.extent;
  }
  if (in_stride.size.is_named()) {
    copy[kA].named_strides.resize(copy.rank());
    copy[kA].named_strides[axis] = in_stride.size;
  }
}

PackingCopies::PackingCopies(const Nest& nest, const SumSchedule& schedule, const Packing& packing,
                             const Target& target)
    : input_(&nest[packing.operand]),
      type_(nest.packed_type(packing.operand)),
      layout_(packed_layout(nest, schedule, packing, target)),
      pieces_(nest.rank()) {
  for (int axis = 0; axis < nest.rank(); ++axis) {
    if (input_->strides[axis] == 0) continue;
    if (nest.is_named(axis) && last_loop(schedule, axis) >= packing.depth) {
      add_named_pieces(nest, schedule, axis, packing.depth);
      continue;
    }
    for (const int64_t span : block_sizes(nest, schedule, target, axis, packing.depth)) {
      const auto runs = layout_.panel_strides[axis] != 0 ? tile_runs(nest, schedule, target, axis, span)
                                                         : std::array<TileRun, 3>{{{1, span}}};
      Piece piece = {span};
      for (const TileRun& run : runs) {
        piece.panels = fixed_extent(run.count);
        piece.size = fixed_extent(run.size);
        if (run.count > 0) pieces_[axis].push_back(piece);
        piece.first_element.factor += run.count * run.size;
        piece.first_panel.factor += run.count;
      }
    }
  }
}

void PackingCopies::add_named_pieces(const Nest& nest, const SumSchedule& schedule, int axis, int depth) {
  const int64_t most = largest_block(nest, schedule, axis, depth);
  const int64_t typical = block_size(nest, schedule, axis, depth);
  const int64_t tile = schedule.tile_count(axis);
  const Size panels = {1, {name_of_panels(axis)}};
  const Size rest = {1, {name_of_rest(axis)}};
  if (!has_panels(axis)) return pieces_[axis].push_back({0, fixed_extent(1), {{rest, most}, typical}});
  if (most >= tile)
    pieces_[axis].push_back({0, {{panels, most / tile}, std::max<int64_t>(typical / tile, 1)}, fixed_extent(tile)});
  if (const int64_t most_rest = std::min(most, tile - 1); nest.extent(axis).factor % tile != 0)
    pieces_[axis].push_back({0, fixed_extent(1), {{rest, most_rest}, most_rest}, panels * tile, panels});
}

double PackingCopies::count() const {
  double count = 1;
  for (const auto& each : pieces_) count *= std::max(1.0, static_cast<double>(each.size()));
  return count;
}

Nest PackingCopies::copy(size_t index) const {
  Nest nest = {.operands = {{.type = type_}, {.type = input_->type}}};
  auto later = static_cast<size_t>(count());
  for (int axis = 0; axis < std::ssize(pieces_); ++axis) {
    if (pieces_[axis].empty()) continue;
    later /= pieces_[axis].size();
    const Piece& piece = pieces_[axis][index / later % pieces_[axis].size()];
    add_copy_axis(nest, piece.panels, layout_.panel_strides[axis], stride_along(*input_, axis, piece.size.typical));
    add_copy_axis(nest, piece.size, layout_.strides[axis], stride_along(*input_, axis));
    nest[kOut].add_offset(piece.first_panel * layout_.panel_strides[axis]);
    nest[kA].add_offset(piece.first_element * input_->stride(axis));
  }
  return canonicalize(std::move(nest));
}

std::vector<Nest> copies_of(const Nest& nest, const SumSchedule& schedule, const Packing& packing,
                            const Target& target) {
  std::vector<Nest> all;
  if (schedule.dot) {
    for (DotCopy& copy : dot_copies(nest, schedule, packing, target)) all.push_back(std::move(copy.nest));
  } else if (packing.operand != kOut) {
    const PackingCopies copies(nest, schedule, packing, target);
    for (size_t index = 0; index < static_cast<size_t>(copies.count()); ++index) all.push_back(copies.copy(index));
  }
  return all;
}

}  // namespace tilery::core
