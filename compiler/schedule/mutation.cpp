#include "compiler/schedule/mutation.hpp"

#include <algorithm>
#include <random>
#include <utility>

#include "compiler/analysis/copy_group.hpp"
#include "compiler/analysis/dot.hpp"
#include "compiler/analysis/packing.hpp"
#include "compiler/schedule/copy/group.hpp"
#include "compiler/schedule/sum/choose.hpp"
#include "compiler/schedule/validate.hpp"

namespace tilery::core {
namespace {

constexpr int kAttempts = 64;

// Changes the schedule of one nest, with no regard to validity.
template <class NestSchedule>
class Mutator {
  static constexpr bool kIsSum = std::is_same_v<NestSchedule, SumSchedule>;

 public:
  Mutator(const Nest& nest, const Target& target, uint64_t seed)
      : nest_(nest), multiplies_(target.multiplies), lanes_(target.lanes(nest.lane_type())), random_(seed) {}

  // Some good schedules are two changes apart, with nothing valid between them.
  void change(NestSchedule& schedule) {
    schedule_ = schedule;
    do change();
    while (below(3) == 0);
    schedule = schedule_;
  }

 private:
  void change() {
    using Change = void (Mutator::*)();
    constexpr std::array<Change, 15> kChanges = {
        &Mutator::change_flag,    &Mutator::change_packing,   &Mutator::resize_tile,     &Mutator::resize_tile,
        &Mutator::vectorize,      &Mutator::move_loop,        &Mutator::add_block,       &Mutator::resize_block,
        &Mutator::resize_block,   &Mutator::drop_block,       &Mutator::change_prefetch, &Mutator::change_parallel,
        &Mutator::change_balance, &Mutator::change_lookahead, &Mutator::change_lanes};
    (this->*kChanges[below(nest_.rank() > 0 ? kChanges.size() : 2)])();
  }

  int64_t below(size_t bound) { return static_cast<int64_t>(random_() % bound); }
  int any_axis() { return static_cast<int>(below(nest_.rank())); }
  int any_depth() { return static_cast<int>(below(schedule_.loops.size() + 1)); }
  Role any_tensor() { return static_cast<Role>(below(kB + 1)); }

  // A neighbour of a positive count: one more or less, half or double.
  int64_t near(int64_t count) {
    const std::array<int64_t, 4> neighbours = {count + 1, count - 1, count / 2, std::min(count, INT64_MAX / 4) * 2};
    return std::max<int64_t>(neighbours[below(neighbours.size())], 1);
  }

  void change_flag() {
    const int64_t which = below(3);
    if (which == 0) schedule_.tail = schedule_.tail == Tail::overlap ? Tail::partial : Tail::overlap;
    if (which == 1) schedule_.streaming = !schedule_.streaming;
    if constexpr (kIsSum) {
      if (schedule_.dot) return change_dot(*schedule_.dot, which);
      if (which == 2) schedule_.splits = static_cast<int>(near(schedule_.splits));
    } else {
      if (which == 2) schedule_.aligned = !schedule_.aligned;
    }
  }

  void change_dot(Dot& dot, int64_t which) {
    schedule_.tail = Tail::partial;
    schedule_.streaming = false;
    const Multiply& other = multiplies_[below(multiplies_.size())];
    if (which == 0) dot = {other.a, other.b, dot.run, below(2) == 0};
    if (which == 1) dot.run = below(4) == 0 ? 0 : kLeastRun * near(std::max<int64_t>(dot.run / kLeastRun, 1));
    if (which == 2) set_tile(nest_.rank() - 1, int64_t{1} << below(6));
  }

  // Takes the entry of some operand out of the list, and mostly puts another in its place.
  template <class Entry>
  Entry* replace_entry(std::vector<Entry>& entries) {
    const Role operand = any_tensor();
    if (std::erase_if(entries, [&](const Entry& each) { return each.operand == operand; }) > 0 && below(3) == 0)
      return nullptr;
    return &entries.emplace_back(Entry{operand, any_depth()});
  }

  void change_packing() {
    if constexpr (kIsSum)
      if (Packing* packing = replace_entry(schedule_.packings)) {
        packing->panels = below(3) > 0;
        packing->is_shared = packing->depth == 0 && below(3) == 0;
      }
  }

  void change_lookahead() {
    if constexpr (kIsSum) replace_entry(schedule_.lookaheads);
  }

  void change_prefetch() {
    std::vector<Prefetch>& prefetches = schedule_.prefetches;
    if (prefetches.empty() || below(3) == 0) {
      const int axis = any_axis();
      return prefetches.push_back({any_tensor(), axis, schedule_.tile_count(axis) * (below(2) << below(6))});
    }
    const auto chosen = prefetches.begin() + below(prefetches.size());
    if (below(2) == 0) {
      prefetches.erase(chosen);
    } else {
      chosen->distance = near(std::max<int64_t>(chosen->distance, 1));
    }
  }

  void resize_tile() {
    const int axis = any_axis();
    const int64_t unit = axis == schedule_.vector_axis && below(8) > 0 ? steps_in_vector() : 1;
    const int64_t which = below(8);
    set_tile(axis, which == 0   ? nest_.extents[axis]
                   : which == 1 ? unit
                                : near(ceil_div(schedule_.tile_count(axis), unit)) * unit);
  }

  int64_t steps_in_vector() const {
    int64_t steps = lanes_;
    for (const int axis : schedule_.row_axes) steps /= nest_.extents[axis];
    return std::max<int64_t>(schedule_.vector_steps != 0 ? schedule_.vector_steps : steps, 1);
  }

  // Narrows the vectors, or lets a short axis share them.
  void change_lanes() {
    if (!kIsSum || schedule_.vector_axis == kNone) return;
    const int64_t vectors = ceil_div(schedule_.tile_count(schedule_.vector_axis), steps_in_vector());
    const int axis = any_axis();
    if (axis == schedule_.vector_axis || nest_.extents[axis] > lanes_) {
      schedule_.vector_steps = below(3) == 0 ? 0 : static_cast<int>(near(steps_in_vector()));
    } else if (std::erase(schedule_.row_axes, axis) == 0) {
      schedule_.row_axes.push_back(axis);
      schedule_.vector_steps = 0;
      set_tile(axis, nest_.extents[axis]);
    }
    set_tile(schedule_.vector_axis, vectors * steps_in_vector());
  }

  void vectorize() {
    schedule_.row_axes.clear();
    schedule_.vector_steps = 0;
    const int old_axis = std::exchange(schedule_.vector_axis, below(8) == 0 ? kNone : any_axis());
    if (old_axis != kNone) set_tile(old_axis, ceil_div(schedule_.tile_count(old_axis), lanes_));
    if (const int axis = schedule_.vector_axis; axis != kNone) set_tile(axis, schedule_.tile_count(axis) * lanes_);
  }

  // Keeps the axis's loops in step with its new count.
  void set_tile(int axis, int64_t count) {
    const bool is_padded = schedule_.dot && nest_.is_reduction(axis);
    count = std::min({count, is_padded ? kPaddedSteps : nest_.most(axis), int64_t{1} << 16});
    if (kIsSum && nest_.is_named(axis) && axis == schedule_.vector_axis) count = round_up(count, lanes_);
    const auto side = std::ranges::find(schedule_.tile, axis, &TileSide::axis);
    const bool stays = count > 1 || axis == schedule_.vector_axis;
    if (side == schedule_.tile.end() && stays) {
      schedule_.tile.insert(schedule_.tile.begin() + below(schedule_.tile.size() + 1), {axis, count});
    } else if (stays) {
      side->count = count;
    } else if (side != schedule_.tile.end()) {
      schedule_.tile.erase(side);
    }
    if (last_loop(schedule_, axis) == kNone) insert_loop(any_depth(), {axis, count});
    schedule_.loops[last_loop(schedule_, axis)].step = count;
    if (count == nest_.extents[axis] && !nest_.varies(axis) && !is_padded)
      while (last_loop(schedule_, axis) != kNone) erase_loop(last_loop(schedule_, axis));
    align_steps(axis);
  }

  void align_steps(int axis) {
    int64_t inner = 0;
    for (auto loop = schedule_.loops.rbegin(); loop != schedule_.loops.rend(); ++loop) {
      if (loop->axis != axis) continue;
      if (inner > 0 && inner < INT64_MAX / 4)
        loop->step = std::max<int64_t>(ceil_div(loop->step - inner / 2, inner), 2) * inner;
      inner = loop->step;
    }
  }

  void insert_loop(int depth, const Loop& loop) {
    schedule_.loops.insert(schedule_.loops.begin() + depth, loop);
    if constexpr (kIsSum)
      schedule_.for_each_depth([&](int& each) { each += each > depth || (each == depth && below(2) == 0) ? 1 : 0; });
  }

  void erase_loop(int depth) {
    schedule_.loops.erase(schedule_.loops.begin() + depth);
    if constexpr (kIsSum) schedule_.for_each_depth([&](int& each) { each -= each > depth ? 1 : 0; });
  }

  // A loop's depth, or kNone.
  int any_loop() { return schedule_.loops.empty() ? kNone : static_cast<int>(below(schedule_.loops.size())); }
  int any_block_loop() {
    const int depth = any_loop();
    return depth == kNone || last_loop(schedule_, schedule_.loops[depth].axis) == depth ? kNone : depth;
  }

  void move_loop() {
    const int depth = any_loop();
    if (depth == kNone) return;
    const Loop loop = schedule_.loops[depth];
    erase_loop(depth);
    insert_loop(any_depth(), loop);
  }

  void add_block() {
    const int depth = any_loop();
    if (depth == kNone) return;
    const Loop loop = schedule_.loops[depth];
    const int64_t trips = trip_count(nest_, schedule_, depth);
    if (nest_.is_named(loop.axis) && below(2) == 0)
      return insert_loop(static_cast<int>(below(depth + 1)), {loop.axis, loop.step * (1 + below(4))});
    if (trips < 3) return;
    insert_loop(static_cast<int>(below(depth + 1)),
                {loop.axis, loop.step * std::max<int64_t>(ceil_div(trips, 2 + below(7)), 2)});
    for (TileSide& side : schedule_.tile) side.balanced &= side.axis != loop.axis;
  }

  void resize_block() {
    const int depth = any_block_loop();
    if (depth == kNone) return;
    Loop& loop = schedule_.loops[depth];
    loop.step = ceil_div(block_size(nest_, schedule_, loop.axis, depth), near(trip_count(nest_, schedule_, depth)));
    align_steps(loop.axis);
  }

  void drop_block() {
    if (const int depth = any_block_loop(); depth != kNone) erase_loop(depth);
  }

  void change_parallel() {
    if (const int depth = any_loop(); depth != kNone)
      schedule_.loops[depth].parallel = !schedule_.loops[depth].parallel;
  }

  void change_balance() {
    if (schedule_.tile.empty()) return;
    TileSide& side = schedule_.tile[below(schedule_.tile.size())];
    bool& flag = nest_.is_named(side.axis) ? side.exact : side.balanced;
    flag = !flag;
  }

  const Nest& nest_;
  const std::vector<Multiply>& multiplies_;
  int64_t lanes_;
  std::mt19937_64 random_;
  NestSchedule schedule_;
};

// Calls `change` on copies of the schedule until one comes out different and valid.
template <class Subject, class Kind, class Change>
Kind first_valid(const Subject& subject, const Kind& schedule, const Target& target, const Change& change) {
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    Kind changed = schedule;
    change(changed);
    if (changed != schedule && validation_error(subject, changed, target).empty()) return changed;
  }
  return schedule;
}

}  // namespace

CopySchedule mutate(const Nest& nest, const CopySchedule& schedule, const Target& target, uint64_t seed) {
  Mutator<CopySchedule> mutator(nest, target, seed);
  return first_valid(nest, schedule, target, [&](CopySchedule& changed) { mutator.change(changed); });
}

SumSchedule mutate(const Nest& nest, const SumSchedule& schedule, const Target& target, uint64_t seed) {
  std::mt19937_64 random(seed);
  Mutator<SumSchedule> mutator(nest, target, random());
  return first_valid(nest, schedule, target, [&](SumSchedule& changed) {
    for (Packing& packing : changed.packings) {
      if (packing.copies.empty() || random() % 8 != 0) continue;
      const size_t index = random() % packing.copies.size();
      const Nest copy = copies_of(nest, changed, packing, target)[index];
      packing.copies[index] = mutate(copy, packing.copies[index], target, random());
      return;
    }
    mutator.change(changed);
    if (!error_outside_copies(nest, changed, target).empty()) return;
    // A copy keeps its schedule only while it keeps its shape.
    for (Packing& packing : changed.packings)
      if (!packing.copies.empty() && copies_of(nest, changed, packing, target) !=
                                         copies_of(nest, schedule, *schedule.packing(packing.operand), target))
        packing.copies.clear();
    choose_packing_copies(nest, changed, target);
  });
}

GroupSchedule mutate(const Phase& phase, const GroupSchedule& schedule, const Target& target, uint64_t seed) {
  std::mt19937_64 random(seed);
  return first_valid(phase, schedule, target, [&](GroupSchedule& changed) {
    const uint64_t which = random() % 8;
    if (which == 0) {
      changed.parallel = !changed.parallel;
    } else if (which <= 3 || changed.members.empty()) {
      const int64_t extent = shared_extent(phase);
      const int64_t block = changed.block == 0 ? extent : changed.block;
      const int64_t wanted = which == 1 ? block : which == 2 ? std::min(block, extent / 2) * 2 : ceil_div(block, 2);
      changed.block = wanted < extent ? wanted : 0;
      changed.streaming ^= which == 1;
      choose_members(phase, changed, target);
    } else if (const auto member = changed.members.begin() + static_cast<int64_t>(random() % changed.members.size());
               which == 4) {
      changed.members.erase(member);
      changed.tables = true;
    } else {
      const Nest part = GroupBlock(phase, changed.block).part_of(phase.nests[member->nest]);
      member->schedule = mutate(part, member->schedule, target, random());
    }
  });
}

}  // namespace tilery::core
