#include "compiler/analysis/copy_tile.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <tuple>
#include <utility>

namespace tilery::core {
namespace {

// Elements this far apart or less are picked out of whole loads.
constexpr int kLongestPickedStride = 8;

bool picks(const CopyTile& tile) {
  const CopyStep& step = tile.row.step;
  const int64_t stride = std::abs(step.in) / size_of(tile.from);
  return step.item == 0 && step.in % size_of(tile.from) == 0 && stride < tile.group && stride <= kLongestPickedStride &&
         tile.column.count <= stride;
}

bool interleaves(const CopyTile& tile, const Target& target) {
  return tile.column.step.in == size_of(tile.from) && tile.column.step.out == tile.row.count * size_of(tile.to) &&
         tile.row.count < std::max(tile.lanes, 2 * tile.group) &&
         can_interleave(static_cast<int>(tile.row.count), target);
}

// Takes an unrolled side that moves by `bytes` in the input or the output.
std::optional<CopySide> take_side(CopyTile& tile, int64_t CopyStep::* operand, int64_t bytes, int64_t least_count = 2) {
  const auto side = std::ranges::find_if(tile.unrolled, [&](const CopySide& each) {
    return each.step.*operand == bytes && each.step.item == 0 && each.count >= least_count;
  });
  if (side == tile.unrolled.end()) return std::nullopt;
  const CopySide taken = *side;
  tile.unrolled.erase(side);
  return taken;
}

// Lengthens a row or column with the sides that continue it in the operand where it is contiguous.
void lengthen(CopyTile& tile, CopySide& line, std::vector<CopySide>& digits, int64_t CopyStep::* operand) {
  while (const auto next =
             line.step.*operand > 0 ? take_side(tile, operand, line.count * (line.step.*operand)) : std::nullopt) {
    if (digits.empty()) digits.push_back(line);
    digits.push_back(*next);
    line.room = line.count *= next->count;
  }
}

// The pixels become the tile's elements, if whole groups of them can be loaded and stored.
bool take_triples(CopyTile& tile) {
  const int size = size_of(tile.from);
  if (tile.row.count != 3 || size > 2 || tile.from != tile.to || tile.unrolled.size() < 2) return false;
  CopyTile taken = tile;
  const int64_t least = ceil_div(kShuffleGroupBytes, 3 * size);
  const auto row = take_side(taken, &CopyStep::out, int64_t{3} * size, least);
  const auto column = take_side(taken, &CopyStep::in, int64_t{3} * size, least);
  if (!row || !column) return false;
  tile.unrolled = std::move(taken.unrolled);
  std::tie(tile.row, tile.column) = std::pair(*row, *column);
  return true;
}

CopyStep along(const CopySide& line, const std::vector<CopySide>& digits, int64_t index) {
  if (digits.empty()) return CopyStep{}.plus(line.step, index);
  CopyStep at;
  for (const CopySide& digit : digits)
    at = at.plus(digit.step, std::exchange(index, index / digit.count) % digit.count);
  return at;
}

}  // namespace

CopyStep CopyTile::along_row(int64_t index) const { return along(row, row_digits, index); }
CopyStep CopyTile::along_column(int64_t index) const { return along(column, column_digits, index); }

bool can_interleave(int rows, const Target& target) {
  const int live = rows + odd_factor(rows) + 1 + std::max(target.features.shuffle_temporaries, kMostConvertTemporaries);
  return rows <= kMostInterleavedRows && odd_factor(rows) <= kMostOddParts && live <= target.features.vector_registers;
}

CopyTile::CopyTile(std::span<const CopySide> sides, DType in_type, DType out_type, bool vectors, const Target& target)
    : from(in_type), to(out_type) {
  std::vector<CopySide> longer;
  std::ranges::copy_if(sides, std::back_inserter(longer), [](const CopySide& side) { return side.room > 1; });
  CopyShape shape = copy_shape(vectors ? longer : std::span<const CopySide>(), from, to, target);
  if (shape.unit != kNone) from = to = bits_type(shape.in_size);
  work = work_type(from, to);
  lanes = shape.lanes;
  group = shape.group;
  row = shape.row != kNone ? longer[shape.row] : CopySide{.step = {shape.in_size, shape.out_size}};
  const bool is_dense = shape.row == kNone || shape.dense;
  const bool splats = row.step.in == 0 && row.step.item == 0 && row.count >= group;
  if (is_dense || splats) shape.column = kNone;
  if (shape.column != kNone) column = longer[shape.column];
  for (int index = 0; index < std::ssize(longer); ++index)
    if (index != shape.unit && index != shape.row && index != shape.column) unrolled.push_back(longer[index]);

  const bool can_mix = interleaves(*this, target);
  const bool has_named_steps = std::ranges::any_of(longer, [](const CopySide& side) { return side.step.named != 0; });
  if (vectors && from == to && row.count < group && !has_named_steps && !(can_mix && column.count >= group)) {
    if (shape.unit != kNone) longer.erase(longer.begin() + shape.unit);
    gathered = gather_groups(std::move(longer), shape.in_size);
  }
  using enum CopyMethod;
  method = !gathered.empty() ? gather
           : is_dense        ? move
           : splats          ? splat
           : picks(*this)    ? pick
           : can_mix         ? interleave
                             : transpose;
  if (method == move && vectors && take_triples(*this)) method = triples;
  if (method != transpose || column.count == 1) return;
  if (row.count < lanes) lengthen(*this, row, row_digits, &CopyStep::out);
  if (column.count < lanes) lengthen(*this, column, column_digits, &CopyStep::in);
}

double CopyTile::loads(bool prefetches) const {
  int64_t each = row.count * ceil_div(column.count, group);
  if (method == CopyMethod::triples) each = row.count * ceil_div(4 * column.count, group);
  if (method == CopyMethod::move || method == CopyMethod::splat) each = ceil_div(row.count, lanes);
  if (method == CopyMethod::move && !prefetches) each = std::min<int64_t>(each, kMostUnrolledVectors);
  auto total = static_cast<double>(each);
  for (const CopySide& side : unrolled) total *= static_cast<double>(side.count);
  return total;
}

CopyTile copy_tile(const Nest& nest, const CopySchedule& schedule, const Target& target) {
  std::vector<CopySide> sides;
  sides.reserve(schedule.tile.size());
  for (const TileSide& side : schedule.tile) sides.push_back(side_of(nest, side.axis, side.count));
  return {sides, nest[kA].type, nest[kOut].type, schedule.vector_axis != kNone, target};
}

}  // namespace tilery::core
