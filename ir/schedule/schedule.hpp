// The schedule: in what order, and in what pieces, a phase's work is done. It says everything that lowering needs.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ir/nest/nest.hpp"

namespace tilery::core {

// Rises whenever the same schedule text would come to mean something else.
constexpr int kScheduleRevision = 1;

// Walks an axis in steps. Naming the axis again walks one step in smaller ones, which must divide it. An axis's last
// loop steps by its count in the tile (1 if it is not there); an axis that the tile covers whole has no loop.
struct Loop {
  int axis = 0;
  int64_t step = 1;
  bool parallel = false;  // its steps may go to different threads; never a reduction
  bool operator==(const Loop&) const = default;
};

// One side of the register tile: this many steps of the axis are unrolled, or lie in lanes.
struct TileSide {
  int axis = 0;
  int64_t count = 1;
  // Ends the axis with several tiles that are each one row (or vector) short, not with one small tile.
  // Only for an axis of a sum, with one loop.
  bool balanced = false;
  // Only for a named axis of a sum's output. Whatever whole tiles leave gets one tile of its own size, whose loop over
  // K is unrolled as theirs is. Without it, the rest takes shorter and slower code.
  bool exact = false;
  bool operator==(const TileSide&) const = default;
};

// The tile prefetches the lines of an operand that lie `distance` elements further along an axis.
struct Prefetch {
  Role operand = kA;
  int axis = 0;
  int64_t distance = 0;
  bool operator==(const Prefetch&) const = default;
};

// What becomes of a last vector that is not full.
enum class Tail : uint8_t {
  partial,  // it touches fewer lanes
  overlap,  // it is shifted inward, where that is safe
};

// Each lane of the tile multiplies a word of a by a word of b, with the target's instruction for these types. A word
// is 4 bytes, which hold neighbouring steps of K. The last loop walks K, and may run past its end into padding.
struct Dot {
  DType a = DType::f32;
  DType b = DType::f32;
  int64_t run = 0;      // after so many steps the sums are scaled, and added to totals; 0 for a whole block of K
  bool widens = false;  // b's codes take the type `b` once for all rows, and not in the registers of each tile

  bool operator==(const Dot&) const = default;
};

// The first item whose field has the value, or null.
template <class Item, class Field>
const Item* find_by(const std::vector<Item>& items, Field Item::* field, Field value) {
  for (const Item& item : items)
    if (item.*field == value) return &item;
  return nullptr;
}

// What the schedule of any nest says.
struct Schedule {
  std::vector<Loop> loops;  // outermost first
  std::vector<TileSide> tile;
  int vector_axis = kNone;  // a side of the tile
  // Only for a sum whose vector axis is the output's. Each step of that axis fills a row of lanes with all elements of
  // the row axes, outermost first, and a vector holds `vector_steps` such rows; 0 means as many as fit.
  std::vector<int> row_axes;
  int vector_steps = 0;
  Tail tail = Tail::partial;
  bool streaming = false;  // the output's stores are non-temporal where the address allows
  std::vector<Prefetch> prefetches;
  std::optional<Dot> dot;  // only for a sum

  const TileSide* side(int axis) const { return find_by(tile, &TileSide::axis, axis); }
  bool is_row_axis(int axis) const { return std::find(row_axes.begin(), row_axes.end(), axis) != row_axes.end(); }
  int64_t tile_count(int axis) const { return side(axis) != nullptr ? side(axis)->count : 1; }
  bool operator==(const Schedule&) const = default;
};

struct CopySchedule : Schedule {
  bool aligned = false;  // the tiles start at the output's cache lines, wherever the output starts
  bool operator==(const CopySchedule&) const = default;
};

// Inside `depth` loops, an input's block is packed into the thread's workspace, in the sum's type. For the output, the
// block's partial sums are kept there instead.
struct Packing {
  Role operand = kA;
  int depth = 0;
  bool panels = true;                // each tile's elements lie together; otherwise plain rows
  std::vector<CopySchedule> copies;  // one for each shape of copy that an input's ragged blocks and panels call for
  bool is_shared = false;  // at depth 0: the threads pack the whole input together, once, before any of them sums
  bool operator==(const Packing&) const = default;
};

// Inside `depth` loops, the tiles of a sum share the work of prefetching the block that an operand has in the next
// step of the last of those loops.
struct Lookahead {
  Role operand = kA;
  int depth = 1;
  bool operator==(const Lookahead&) const = default;
};

struct SumSchedule : Schedule {
  int splits = 1;  // independent sets of accumulators, which hide the FMA's latency
  std::vector<Packing> packings;
  std::vector<Lookahead> lookaheads;

  const Packing* packing(Role operand) const { return find_by(packings, &Packing::operand, operand); }
  const Lookahead* lookahead(Role operand) const { return find_by(lookaheads, &Lookahead::operand, operand); }
  // Calls `visit` on the depth of each packing and lookahead, which must follow the loops when those change.
  template <class Visit>
  void for_each_depth(const Visit& visit) {
    for (Packing& each : packings)
      if (!each.is_shared) visit(each.depth);
    for (Lookahead& each : lookaheads) visit(each.depth);
  }
  bool operator==(const SumSchedule&) const = default;
};

// For a phase of several copies, such as a concat.
struct GroupSchedule {
  struct Member {
    int nest = 0;
    CopySchedule schedule;  // for the nest's part of one block
    bool operator==(const Member&) const = default;
  };

  int64_t block = 0;            // every nest copies this many steps of the shared axis before any goes on; 0 for all
  bool parallel = false;        // threads share the blocks, or without blocks the nests and their parallel loops
  bool streaming = false;       // the runs in the tables use non-temporal stores
  std::vector<Member> members;  // the nests that get code of their own, in order
  bool tables = false;          // the other nests are rows in tables, which one loop walks
  bool operator==(const GroupSchedule&) const = default;
};

using PhaseSchedule = std::variant<SumSchedule, CopySchedule, GroupSchedule>;

// One schedule for each phase of a program.
using Plan = std::vector<PhaseSchedule>;

// One line, with ` ; ` between phases.
std::string to_string(const Plan& plan);

// Each phase of the program says what kind of schedule its text is. The text may leave out the schedules of packing
// copies and of a group's members.
Plan parse_plan(std::string_view line, const Program& program);

// Refuses text that is no plan for any program.
void check_plan_syntax(std::string_view line);

}  // namespace tilery::core
