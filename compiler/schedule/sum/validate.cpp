#include <algorithm>

#include "compiler/analysis/ladder.hpp"
#include "compiler/analysis/long_sum.hpp"
#include "compiler/analysis/loops.hpp"
#include "compiler/analysis/packing.hpp"
#include "compiler/schedule/dot/dot.hpp"
#include "compiler/schedule/validate.hpp"
#include "support/text.hpp"

namespace tilery::core {
namespace {

constexpr double kMostPackedElements = 1 << 24;
constexpr double kMostPackingCopies = 16;
constexpr int64_t kMostUnrolledFmas = 4096;

// How many copy nests the code of a packing holds: they repeat in each variant of the loops around it.
double emitted_copies(const Nest& nest, const SumSchedule& schedule, const Target& target, const Packing& packing) {
  double copies = PackingCopies(nest, schedule, packing, target).count();
  for (int axis = 0; axis < nest.rank(); ++axis)
    if (nest[packing.operand].strides[axis] == 0 && last_loop(schedule, axis) < packing.depth)
      copies *=
          static_cast<double>(nest.is_named(axis) ? ladder_of(nest, schedule, target, axis).size()
                                                  : block_sizes(nest, schedule, target, axis, packing.depth).size());
  return copies;
}

std::string packing_error(const Nest& nest, const SumSchedule& schedule, const Target& target, const Packing& packing) {
  const std::string_view name = name_of(packing.operand);
  if (packing.operand > kB || !nest.has(packing.operand)) return text(name, " cannot be packed");
  if (schedule.packing(packing.operand) != &packing) return text(name, " is packed twice");
  if (packing.depth < 0 || packing.depth > static_cast<int>(schedule.loops.size()))
    return text(name, " is packed at depth ", packing.depth, ", but there are ", schedule.loops.size(), " loops");
  if (packing.is_shared && (packing.depth != 0 || packing.operand == kOut || nest[packing.operand].indirect()))
    return text(name, " can be shared only if it is an input in one piece, packed at depth 0");
  if (nest.indirect_axis != kNone && nest.moves(packing.operand, nest.indirect_axis) &&
      packing.depth <= last_loop(schedule, nest.indirect_axis))
    return text(name, " must be packed inside the loops of i", nest.indirect_axis, ", which walks addresses");
  if (packing.is_shared && nest.has_names()) return text(name, " cannot be shared where sizes have names");
  for (const TileSide& side : schedule.tile)
    if (side.count > 1 && nest.is_named(side.axis) && packing.operand != kOut &&
        nest.moves(packing.operand, side.axis) && last_loop(schedule, side.axis) < packing.depth)
      return text(name, " must be packed outside the last loop of i", side.axis, ", which is named");
  if (most_block_elements(nest, schedule, packing.operand, packing.depth) > kMostPackedElements)
    return text("the packed block of ", name, " is too large");
  if (packing.operand != kOut && emitted_copies(nest, schedule, target, packing) > kMostPackingCopies)
    return text("the packed block of ", name, " has too many ragged ends");
  return {};
}

std::string lookahead_error(const Nest& nest, const SumSchedule& schedule, const Lookahead& lookahead) {
  const Role role = lookahead.operand;
  if (role > kB || !nest.has(role) || schedule.lookahead(role) != &lookahead || !nest[role].named_strides.empty())
    return text(name_of(role), " cannot have this lookahead");
  const Packing* packing = schedule.packing(role);
  const int deepest = packing != nullptr && role != kOut ? packing->depth : microkernel_depth(nest, schedule);
  if (lookahead.depth < 1 || lookahead.depth > deepest)
    return text("the lookahead of ", name_of(role), " must have a depth from 1 to ", deepest);
  if (!nest.moves(role, schedule.loops[lookahead.depth - 1].axis) ||
      (nest[role].indirect() && lookahead.depth <= last_loop(schedule, nest.indirect_axis)))
    return text(name_of(role), " has no next block at depth ", lookahead.depth);
  return most_block_elements(nest, schedule, role, lookahead.depth) > kMostPackedElements
             ? text("the next block of ", name_of(role), " is too large")
             : "";
}

std::string partial_sum_error(const Nest& nest, const SumSchedule& schedule) {
  const int depth = microkernel_depth(nest, schedule);
  for (int outer = 0; outer < depth; ++outer)
    if (const int axis = schedule.loops[outer].axis; nest.is_counted(axis) && nest.is_reduction(axis))
      return text("i", axis, " may have no steps, so it must be summed in registers");
  const int loop = partial_sum_loop(nest, schedule);
  const Packing* packing = schedule.packing(kOut);
  if (loop == kNone) return packing != nullptr ? "out is packed, but there are no partial sums" : "";
  if (residual_depth(nest, schedule) != kNone) {
    const int items = nest.indirect_axis;
    if (items != kNone && !nest.is_reduction(items) && loop <= last_loop(schedule, items))
      return text("a sum in so many blocks needs residuals, so loop ", loop, " must lie inside the loops of i", items);
    if (most_block_elements(nest, schedule, kOut, loop) > kMostPackedElements)
      return text("a sum in so many blocks needs residuals, and the block of out at loop ", loop,
                  " is too large for that");
  }
  if (packing != nullptr && packing->depth > loop)
    return text("out must be packed outside loop ", loop, ", which sums into it");
  if (packing != nullptr) return {};
  if (nest[kOut].type != nest.sum_type) return "partial sums would be rounded: pack out";
  if (!nest.output_can_hold_partial_sums()) return "partial sums would replace the old output: pack out";
  return schedule.streaming ? "partial sums cannot be streamed: pack out" : "";
}

// Lanes that are not neighbours in memory move one by one, which multiplies the code.
int64_t code_per_fma(const Nest& nest, const SumSchedule& schedule, const RegisterTile& tile) {
  if (schedule.vector_axis == kNone) return 1;
  if (!schedule.row_axes.empty()) return tile.lanes;
  for (const Role role : {kA, kB}) {
    if (!nest.has(role) || schedule.packing(role) != nullptr) continue;
    const int64_t stride = nest[role].strides[schedule.vector_axis];
    if (stride != 1 && (stride != 0 || tile.reduces_lanes)) return tile.lanes;
  }
  return 1;
}

}  // namespace

std::string error_outside_copies(const Nest& nest, const SumSchedule& schedule, const Target& target) {
  if (std::string error = loop_error(nest, schedule, target); !error.empty()) return error;
  if (schedule.dot || nest.is_coded()) {
    const std::string error = dot_error(nest, schedule, target);
    return error.empty() ? partial_sum_error(nest, schedule) : error;
  }
  if (schedule.tile.size() > kMostTileSides) return text("the tile has more than ", kMostTileSides, " sides");
  if (schedule.streaming && nest.has_names()) return "a sum cannot stream where sizes have names";
  for (const Packing& packing : schedule.packings)
    if (std::string error = packing_error(nest, schedule, target, packing); !error.empty()) return error;
  for (const Lookahead& lookahead : schedule.lookaheads)
    if (std::string error = lookahead_error(nest, schedule, lookahead); !error.empty()) return error;
  if (std::string error = partial_sum_error(nest, schedule); !error.empty()) return error;
  const RegisterTile tile = register_tile(nest, schedule, target);
  if (schedule.splits < 1 || schedule.splits > tile.steps)
    return text("splits must be from 1 to the tile's ", tile.steps, " reduction steps");
  if (tile.registers > target.features.vector_registers)
    return text("the tile needs ", tile.registers, " registers, and the target has ", target.features.vector_registers);
  const int64_t fmas = tile.accumulators * tile.parts * tile.steps * tile_variants(nest, schedule, target) *
                       code_per_fma(nest, schedule, tile);
  if (static_cast<double>(fmas) * ladder_code(nest, schedule, target).growth > kMostUnrolledFmas)
    return "the tile is unrolled too far";
  return {};
}

std::string validation_error(const Nest& nest, const SumSchedule& schedule, const Target& target) {
  if (std::string error = error_outside_copies(nest, schedule, target); !error.empty()) return error;
  for (const Packing& packing : schedule.packings) {
    const std::string_view name = name_of(packing.operand);
    const std::vector<Nest> copies = copies_of(nest, schedule, packing, target);
    const size_t count = copies.size();
    if (packing.copies.size() != count)
      return text("packing ", name, " takes ", count, " copies, not ", packing.copies.size(),
                  ": without the braces, the model schedules them");
    for (size_t index = 0; index < count; ++index) {
      const CopySchedule& copy = packing.copies[index];
      const bool is_plain =
          !copy.streaming && !copy.aligned && (packing.is_shared || std::ranges::none_of(copy.loops, &Loop::parallel));
      const std::string error =
          is_plain ? validation_error(copies[index], copy, target) : "it cannot stream, align or be parallel";
      if (!error.empty()) return text("copy ", index, " that packs ", name, ": ", error);
    }
  }
  return {};
}

}  // namespace tilery::core
