#include "compiler/lower/copy/group.hpp"

#include "compiler/analysis/loops.hpp"
#include "compiler/lower/copy/nest.hpp"
#include "compiler/lower/copy/table.hpp"

namespace tilery::core {
namespace {

// Copies one block from every nest. With a task range in the frame, the tasks of the nests follow each other; with
// shares, each nest is divided in the same way.
void lower_block(Builder& builder, const Phase& phase, const GroupSchedule& schedule, const GroupBlock& block,
                 Reg first, Frame frame) {
  for (const GroupSchedule::Member& member : schedule.members) {
    const Nest& whole = phase.nests[member.nest];
    const Nest nest = block.part_of(whole);
    if (frame.has_shares || nest.has_names()) {
      lower_copy_phase(builder, nest, member.schedule, frame);
      continue;
    }
    const auto place = [&](LoopWalker& walker) {
      Block start = walker.whole(frame);
      if (first == kNoReg) return start;
      for (const Role role : {kOut, kA}) {
        const Reg bytes = builder.with_constant(Opcode::scale, first, block.stride(whole, role));
        start.cursors[role].at = builder.displaced(start.cursors[role].at, bytes);
      }
      return start;
    };
    with_tasks(builder, frame, tasks_of(nest, member.schedule, 0).tasks,
               [&] { lower_copy_nest(builder, nest, member.schedule, place); });
  }
  for (const auto& table : tables_of(phase, schedule, builder.target())) {
    const auto lower = [&](const Frame& own) {
      lower_copy_table(builder, table.second, block, first, schedule.streaming, own);
    };
    frame.has_shares ? on_one_thread(builder, frame, lower)
                     : with_tasks(builder, frame, std::ssize(table.second), [&] { lower(frame); });
  }
}

}  // namespace

// Each block of the shared axis is copied from every input before the next, so that the output is written in order.
void lower_copy_group(Builder& builder, const Phase& phase, const GroupSchedule& schedule, const Frame& frame) {
  const GroupBlock block(phase, schedule.block);
  const Frame serial = frame.serial();
  if (schedule.block == 0)
    return lower_block(builder, phase, schedule, block, kNoReg, schedule.parallel ? frame : serial);
  const Reg next = builder.integer(0);
  const Reg left = builder.integer(block.count());
  if (schedule.parallel && frame.first_task != kNoReg) {
    builder.with_constant(Opcode::scale, frame.first_task, schedule.block, next);
    builder.with_register(Opcode::offset, builder.with_constant(Opcode::least, frame.end_task, block.count()),
                          builder.with_constant(Opcode::scale, frame.first_task, -1), left);
  }
  builder.count_down(left, 1, false, 0, [&] {
    lower_block(builder, phase, schedule, block, builder.with_constant(Opcode::least, next, block.last_start()),
                serial);
    builder.advance(next, schedule.block);
  });
}

}  // namespace tilery::core
