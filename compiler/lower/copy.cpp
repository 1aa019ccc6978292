#include "compiler/lower/copy.hpp"

#include "compiler/lower/copy_tile.hpp"
#include "compiler/schedule/copy.hpp"

namespace tilery::core {
namespace {

void lower_nest(Builder& builder, const Nest& nest, const Schedule& schedule, LoopWalker& walker, const Block& whole) {
  std::vector<CopySide> sides(schedule.tile.size());
  walker.walk(0, static_cast<int>(schedule.loops.size()), whole, [&](const Block& block) {
    const Cursor& in = block.cursors[kA];
    const Cursor& out = block.cursors[kOut];
    for (size_t index = 0; index < sides.size(); ++index) {
      const auto [axis, count, balanced] = schedule.tile[index];
      const int64_t size = block.spans[axis].size;
      sides[index] = {
          size, size < count ? nest.extents[axis] : size, {in.layout->strides[axis], out.layout->strides[axis]}};
    }
    lower_copy_tile(builder, {nest[kA].type, nest[kOut].type, in.at, in.list, out.at, sides,
                              schedule.vector_axis != kNone, schedule.tail == Tail::overlap});
  });
}

}  // namespace

void lower_copy_phase(Builder& builder, const Phase& phase, const Schedule& schedule, const Frame& frame) {
  for (const Nest& nest : phase.nests) {
    const Schedule own = phase.nests.size() == 1 ? schedule : choose_cached_copy(nest, builder.target());
    LoopWalker walker(builder, nest, own);
    lower_nest(builder, nest, own, walker, walker.whole(frame));
  }
}

PhaseTasks copy_tasks(const Phase& phase, const Schedule& schedule, const Target&) {
  return phase.nests.size() == 1 ? tasks_of(phase.nests[0], schedule, 0) : PhaseTasks{};
}

void lower_staged_copy(Builder& builder, Nest copy, Address out, Address in) {
  copy = canonicalize(std::move(copy));
  const Schedule schedule = choose_cached_copy(copy, builder.target());
  LoopWalker walker(builder, copy, schedule);
  lower_nest(builder, copy, schedule, walker, walker.whole(out, in));
}

}  // namespace tilery::core
