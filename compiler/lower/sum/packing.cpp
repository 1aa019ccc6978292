#include "compiler/lower/sum/packing.hpp"

#include "compiler/analysis/copy_shape.hpp"
#include "compiler/analysis/packing.hpp"
#include "compiler/lower/copy/nest.hpp"

namespace tilery::core {
namespace {

struct Packer {
  Builder& builder;
  const PackingCopies copies;
  const Packing& packing;
  const Block& block;
  Address buffer;
  const Frame frame;

  // Branches on the block's size along each axis from `axis` on, and emits the copies that such a block needs.
  void emit(int axis, size_t index) const {
    if (axis == std::ssize(block.spans)) {
      const auto place = [&](LoopWalker& walker) {
        return walker.whole(buffer, block.cursors[packing.operand].at, frame.sizes);
      };
      const Nest copy = copies.copy(index);
      return where_nest_runs(builder, frame, copy, packing.copies[index],
                             [&](const Frame&) { lower_copy_nest(builder, copy, packing.copies[index], place); });
    }
    const auto& pieces = copies.pieces(axis);
    if (pieces.empty()) return emit(axis + 1, index);
    const auto with_size = [&](int64_t size) {
      for (size_t piece = 0; piece < pieces.size(); ++piece)
        if (pieces[piece].span == size) emit(axis + 1, index * pieces.size() + piece);
    };
    const Span span = block.spans[axis];
    if (pieces.front().span == 0) return with_size(0);
    if (span.reg == kNoReg) return with_size(span.size);
    builder.when(span.reg, Comparison::equal, span.size, [&] { with_size(span.size); }, [&] { with_size(span.last); });
  }
};

template <class Visit>
void for_each_shared_copy(const Nest& nest, const SumSchedule& schedule, const Target& target, const Visit& visit) {
  for (const Packing& packing : schedule.packings) {
    if (!packing.is_shared) continue;
    const PackingCopies copies(nest, schedule, packing, target);
    for (size_t index = 0; index < packing.copies.size(); ++index)
      visit(packing.operand, copies.copy(index), packing.copies[index]);
  }
}

}  // namespace

Address shared_buffer(const Nest& nest, const SumSchedule& schedule, Role operand, const Frame& frame,
                      const Target& target) {
  return {frame.shared_workspace, frame.shared_panels + shared_bytes_before(nest, schedule, operand, target)};
}

PhaseTasks shared_packing_tasks(const Nest& nest, const SumSchedule& schedule, const Target& target) {
  PhaseTasks all = {.tasks = 0};
  for_each_shared_copy(nest, schedule, target, [&](Role, const Nest& copy, const CopySchedule& own) {
    all.tasks += tasks_of(copy, own, 0).tasks;
    all.cycles += copy_cycles(written_bytes(copy));
  });
  return all;
}

void lower_shared_packings(Builder& builder, const Nest& nest, const SumSchedule& schedule, Frame frame) {
  for_each_shared_copy(nest, schedule, builder.target(), [&](Role operand, const Nest& copy, const CopySchedule& own) {
    const auto place = [&](LoopWalker& walker) {
      const Address input = LoopWalker(builder, nest, schedule).whole(frame).cursors[operand].at;
      Block block = walker.whole(shared_buffer(nest, schedule, operand, frame, builder.target()), input, frame.sizes);
      block.first_task = frame.first_task;
      block.end_task = frame.end_task;
      return block;
    };
    with_tasks(builder, frame, tasks_of(copy, own, 0).tasks, [&] { lower_copy_nest(builder, copy, own, place); });
  });
}

void lower_packing(Builder& builder, const Nest& nest, const SumSchedule& schedule, const Packing& packing,
                   const Block& block, Address buffer, const Frame& frame) {
  const Packer packer = {builder, {nest, schedule, packing, builder.target()}, packing, block, buffer, frame.serial()};
  for (int axis = 0; axis < nest.rank(); ++axis) {
    if (const auto& pieces = packer.copies.pieces(axis); pieces.empty() || pieces.front().span != 0) continue;
    Reg rest = block.spans[axis].reg;
    if (packer.copies.has_panels(axis)) {
      const Reg panels = builder.with_constant(Opcode::quotient, rest, schedule.tile_count(axis));
      rest = builder.pointer({rest});
      builder.advance(rest, panels, -schedule.tile_count(axis));
      frame.sizes->define(PackingCopies::name_of_panels(axis), panels);
    }
    frame.sizes->define(PackingCopies::name_of_rest(axis), rest);
  }
  packer.emit(0, 0);
}

}  // namespace tilery::core
