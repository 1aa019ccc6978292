// A schedule's tile and blocks, in the field's terms.
#include <algorithm>

#include "compiler/analysis/copy_group.hpp"
#include "compiler/analysis/loops.hpp"
#include "compiler/analysis/register_tile.hpp"
#include "compiler/explain/facts.hpp"
#include "compiler/schedule/family.hpp"
#include "support/text.hpp"

namespace tilery::core {
namespace {

const char* cache_for(double bytes, const Target& target) {
  const auto fits = [&](int64_t size) { return bytes <= static_cast<double>(size); };
  const Caches& caches = target.caches;
  return fits(caches.l1_bytes) ? "L1" : fits(caches.l2_bytes) ? "L2" : fits(caches.l3_bytes) ? "L3" : "memory";
}

double all_bytes(const Nest& nest) {
  double bytes = 0;
  for (const Role role : kRoles) bytes += nest.has(role) ? block_bytes(nest, {}, role, 0) : 0;
  return bytes;
}

// The part of an axis that its innermost loop walks.
int64_t innermost_block(const Nest& nest, const Schedule& schedule, int axis) {
  return block_size(nest, schedule, axis, std::max(last_loop(schedule, axis), 0));
}

// An operand's block is the packed one, or else what the innermost loop that reuses the operand comes back to.
Json residence_of(const Nest& nest, const SumSchedule& schedule, Role role, const Target& target) {
  const Packing* packing = schedule.packing(role);
  int depth = microkernel_depth(nest, schedule);
  while (depth > 0 && (nest.moves(role, schedule.loops[depth - 1].axis) || trip_count(nest, schedule, depth - 1) == 1))
    --depth;
  const bool is_reused = depth > 0;
  const double bytes = packing != nullptr
                           ? block_elements(nest, schedule, role, packing->depth) * size_of(nest.packed_type(role))
                           : block_bytes(nest, schedule, role, depth);
  return {{"packed", packing == nullptr ? Json() : Json(packing->panels ? "panels" : "rows")},
          {"shared", packing != nullptr && packing->is_shared},
          {"reused", is_reused},
          {"block_bytes", bytes},
          {"cache", cache_for(is_reused || packing != nullptr ? bytes : all_bytes(nest), target)}};
}

}  // namespace

Json blocking_of(const Nest& nest, const SumSchedule& schedule, const Target& target) {
  // As in BLIS, M is what a alone shares with the output, and N is the rest of the output that the tile spans.
  enum Group : uint8_t { kM, kN, kK };
  std::array<double, 3> in_tile = {1, 1, 1};
  std::array<double, 3> in_block = {1, 1, 1};
  const int depth = microkernel_depth(nest, schedule);
  for (int axis = 0; axis < nest.rank(); ++axis) {
    const Group group = nest.is_reduction(axis) ? kK : nest.moves(kA, axis) && !nest.moves(kB, axis) ? kM : kN;
    if (group == kN && nest.moves(kA, axis) && schedule.side(axis) == nullptr) continue;  // a batch
    in_tile[group] *= static_cast<double>(schedule.tile_count(axis));
    in_block[group] *= static_cast<double>(group == kK ? block_size(nest, schedule, axis, depth)
                                                       : innermost_block(nest, schedule, axis));
  }
  const auto whole = [](double count) { return static_cast<int64_t>(std::min(count, 0x1p62)); };
  const RegisterTile tile = register_tile(nest, schedule, target);
  Json blocking = {{"family", family_of(nest, schedule, target)},
                   {"MR", whole(in_tile[kM])},
                   {"NR", whole(in_tile[kN])},
                   {"unrolled_k", whole(in_tile[kK])},
                   {"accumulators", tile.accumulators * tile.parts * schedule.splits},
                   {"registers", tile.registers},
                   {"MC", whole(in_block[kM])},
                   {"NC", whole(in_block[kN])},
                   {"KC", whole(in_block[kK])}};
  for (const Role role : {kA, kB, kOut})
    if (nest.has(role)) blocking["operands"][text(name_of(role))] = residence_of(nest, schedule, role, target);
  return blocking;
}

Json blocking_of(const Nest& nest, const CopySchedule& schedule, const Target& target) {
  Json tile = Json::object();
  Json block = Json::object();
  for (int axis = 0; axis < nest.rank(); ++axis) {
    if (schedule.side(axis) != nullptr) tile[text('i', axis)] = schedule.tile_count(axis);
    if (const int64_t size = innermost_block(nest, schedule, axis); size < nest.extents[axis])
      block[text('i', axis)] = size;
  }
  return {{"family", family_of(nest, schedule, target)},
          {"tile", tile},
          {"block", block},
          {"cache", cache_for(all_bytes(nest), target)}};
}

Json blocking_of(const Phase& phase, const GroupSchedule& schedule, const Target& target) {
  Json block = Json::object();
  if (schedule.block > 0) block["i0"] = schedule.block;
  return {{"family", family_of(phase, schedule, target)},
          {"block", block},
          {"copies_with_own_code", schedule.members.size()},
          {"cache", cache_for(2 * written_bytes(phase), target)}};
}

}  // namespace tilery::core
