#include "compiler/analysis/copy_shape.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "compiler/analysis/loops.hpp"

namespace tilery::core {
namespace {

bool keeps_alignment(const Nest& nest, int axis, int64_t steps, int64_t alignment) {
  return wrapping_multiply(nest[kOut].strides[axis], wrapping_multiply(steps, size_of(nest[kOut].type))) % alignment ==
         0;
}

}  // namespace

CopyShape copy_shape(std::span<const CopySide> sides, DType from, DType to, const Target& target) {
  CopyShape shape = {.in_size = size_of(from), .out_size = size_of(to)};
  const auto find = [&](const auto& test) {
    for (int index = static_cast<int>(sides.size()) - 1; index >= 0; --index)
      if (index != shape.unit && index != shape.row && test(sides[index])) return index;
    return kNone;
  };
  const auto is_dense = [&](const CopySide& side) {
    return side.step.item == 0 && side.step.in == shape.in_size && side.step.out == shape.out_size;
  };
  shape.unit = find([&](const CopySide& side) {
    return from == to && is_dense(side) && side.count <= kShuffleGroupBytes / shape.in_size &&
           std::has_single_bit(static_cast<uint64_t>(side.count));
  });
  const int unit = shape.unit == kNone ? 1 : static_cast<int>(sides[shape.unit].count);
  shape.in_size *= unit;
  shape.out_size *= unit;
  shape.row = find([&](const CopySide& side) { return side.step.out == shape.out_size; });
  if (shape.row != kNone) {
    shape.dense = is_dense(sides[shape.row]);
    const int64_t row_end = wrapping_multiply(sides[shape.row].count, shape.out_size);
    shape.next = find([&](const CopySide& side) { return side.count > 1 && side.step.out == row_end; });
  }
  if (!shape.dense)
    shape.column =
        find([&](const CopySide& side) { return side.step.item == 0 && std::abs(side.step.in) == shape.in_size; });
  const int work_size = unit * size_of(work_type(from, to));
  shape.lanes = target.features.vector_bytes / work_size;
  shape.group = kShuffleGroupBytes / work_size;
  return shape;
}

CopySide side_of(const Nest& nest, int axis, int64_t count) {
  const auto bytes = [&](Role role) {
    return nest[role].is_named(axis) ? kFarStride
                                     : wrapping_multiply(nest[role].strides[axis], size_of(nest[role].type));
  };
  const int64_t named = nest.has_named_stride(axis) ? 1 : 0;
  if (axis != nest.indirect_axis) return {count, count, {bytes(kA), bytes(kOut), 0, named}};
  // An axis that no tile can take must not become the row.
  return {count, count, {bytes(kA), can_tile_addresses(nest) ? bytes(kOut) : 0, kAddressBytes, named}};
}

CopyShape copy_shape(const Nest& nest, const Target& target) {
  std::vector<CopySide> sides(nest.rank());
  for (int axis = 0; axis < nest.rank(); ++axis)
    // A named axis never is a unit.
    sides[axis] = side_of(
        nest, axis,
        nest.is_named(axis) ? std::max<int64_t>(nest.extents[axis], kShuffleGroupBytes + 1) : nest.extents[axis]);
  return copy_shape(sides, nest[kA].type, nest[kOut].type, target);
}

bool transposes(const Nest& nest, const CopyShape& shape) {
  return shape.row != kNone && shape.column != kNone &&
         (nest.moves(kA, shape.row) || nest.extents[shape.row] < shape.group);
}

int axis_with_stride(const Nest& nest, Role role, int64_t stride) {
  for (int axis = 0; axis < nest.rank(); ++axis)
    if (nest[role].strides[axis] == stride && axis != nest.indirect_axis && !nest[role].is_named(axis)) return axis;
  return kNone;
}

bool transposes_triples(const Nest& nest, const CopyShape& shape) {
  if (!shape.dense || shape.unit != kNone || nest.extent(shape.row) != Size{3} || shape.in_size > 2 ||
      nest[kA].type != nest[kOut].type)
    return false;
  const int row = axis_with_stride(nest, kOut, 3);
  const int column = axis_with_stride(nest, kA, 3);
  return row != kNone && column != kNone && row != column &&
         3 * shape.in_size * std::min(nest.extents[row], nest.extents[column]) >= kShuffleGroupBytes;
}

double written_bytes(const Nest& nest) {
  double bytes = size_of(nest[kOut].type);
  for (const int64_t extent : nest.extents) bytes *= static_cast<double>(extent);
  return bytes;
}

double written_bytes(const Phase& phase) {
  double bytes = 0;
  for (const Nest& nest : phase.nests) bytes += written_bytes(nest);
  return bytes;
}

CopyShape tile_shape(const Nest& nest, const CopySchedule& schedule, const Target& target) {
  if (schedule.vector_axis == kNone) return {};
  const CopyShape shape = copy_shape(nest, target);
  return shape.unit == kNone || schedule.tile_count(shape.unit) == nest.extents[shape.unit] ? shape : CopyShape{};
}

bool can_align(const Nest& nest, const CopySchedule& schedule, const Target& target) {
  const CopyShape shape = tile_shape(nest, schedule, target);
  for (int axis = 0; axis < nest.rank(); ++axis)
    if (axis != shape.unit && !keeps_alignment(nest, axis, axis == shape.row ? nest.extents[axis] : 1, kCacheLine))
      return false;
  return shape.row != kNone && shape.column != kNone && nest.indirect_axis == kNone && !nest.has_names() &&
         schedule.tile_count(shape.row) * shape.out_size == kCacheLine;
}

Streams streams_of(const Nest& nest, const CopySchedule& schedule, const Target& target) {
  if (!schedule.streaming || nest[kOut].indirect()) return Streams::none;
  if (schedule.aligned) return Streams::lines;
  const CopyShape shape = tile_shape(nest, schedule, target);
  if (shape.row == kNone) return Streams::none;
  if (shape.is_run(schedule.tile_count(shape.row))) return Streams::runs;
  if (nest.has_names()) return Streams::none;
  const auto keeps_groups = [&](const Loop& loop) {
    return keeps_alignment(nest, loop.axis, loop.step, kShuffleGroupBytes);
  };
  return std::ranges::all_of(schedule.loops, keeps_groups) ? Streams::groups : Streams::none;
}

}  // namespace tilery::core
