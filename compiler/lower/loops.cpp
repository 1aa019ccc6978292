#include "compiler/lower/loops.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "compiler/analysis/ladder.hpp"
#include "compiler/analysis/loops.hpp"
#include "compiler/lower/shares.hpp"

namespace tilery::core {
namespace {

// Gives an indirect operand the base that its list points to.
void resolve(Builder& builder, Cursor& cursor) {
  const Reg base = builder.load_integer(cursor.list);
  if (cursor.at.base != kNoReg) builder.with_register(Opcode::offset, base, cursor.at.base, base);
  cursor.at.base = base;
  cursor.entry = std::exchange(cursor.list, {});
}

Reg load_count(Builder& builder, const Frame& frame, const Nest& nest) {
  return builder.load_integer({builder.load_integer({frame.args, nest.count_argument * kAddressBytes})});
}

}  // namespace

void with_tasks(Builder& builder, Frame& frame, int64_t count, FunctionRef<void()> body) {
  if (frame.first_task == kNoReg) return body();
  builder.when(frame.end_task, Comparison::greater, 0,
               [&] { builder.when(frame.first_task, Comparison::less, count, body); });
  frame.first_task = builder.pointer({frame.first_task, -count});
  frame.end_task = builder.pointer({frame.end_task, -count});
}

void on_one_thread(Builder& builder, const Frame& frame, FunctionRef<void(const Frame&)> body) {
  if (frame.first_task == kNoReg) return body(frame);
  builder.when(frame.first_task, Comparison::less, 1,
               [&] { builder.when(frame.end_task, Comparison::greater, 0, [&] { body(frame.serial()); }); });
}

void where_nest_runs(Builder& builder, const Frame& frame, const Nest& nest, const Schedule& schedule,
                     FunctionRef<void(const Frame&)> body) {
  if (!frame.has_shares && !nest.has_names()) return body(frame);
  frame.sizes->prepare(nest);
  const auto emit = [&] {
    std::ranges::any_of(schedule.loops, &Loop::parallel) ? body(frame) : on_one_thread(builder, frame, body);
  };
  Reg least = kNoReg;
  for (int axis = 0; axis < nest.rank(); ++axis) {
    if (!nest.is_named(axis) && !(nest.is_counted(axis) && !nest.is_reduction(axis))) continue;
    const Reg extent = nest.is_named(axis) ? frame.sizes->value(nest.extent(axis)) : load_count(builder, frame, nest);
    least = least == kNoReg ? extent : builder.with_register(Opcode::least, least, extent);
  }
  least == kNoReg ? emit() : builder.when(least, Comparison::greater, 0, emit);
}

Address tile_along(Builder& builder, Address at, const Layout& layout, const Schedule& schedule, int axis,
                   int64_t elements) {
  if (layout.panel_strides.empty() || layout.panel_strides[axis] == 0) return layout.moved(builder, at, axis, elements);
  return at + wrapping_multiply(ceil_div(elements, schedule.tile_count(axis)), layout.panel_strides[axis]);
}

// One loop, emitted as runs of equal steps. `next_` is the block of the step to come.
class LoopWalker::Walk {
 public:
  Walk(LoopWalker& walker, int depth, const Block& block, Body body)
      : builder_(walker.builder_),
        nest_(walker.nest_),
        schedule_(walker.schedule_),
        loop_(schedule_.loops[depth]),
        body_(body),
        span_(block.spans[loop_.axis]),
        is_last_(last_loop(schedule_, loop_.axis) == depth),
        next_(block) {
    if (block.has_shares && PositionRange::divides(schedule_, depth))
      positions_.emplace(builder_, schedule_, depth, next_);
    if (!block.has_shares && loop_.parallel && block.first_task != kNoReg) start_tasks(depth);
    const bool one_step = span_.reg == kNoReg && span_.size <= loop_.step;
    if (!one_step && depth < walker.tracked_depth_ && nest_.is_reduction(loop_.axis)) start_k_blocks(walker);
  }

  void emit() {
    if (!is_last_) {
      emit_blocks();
    } else if (nest_.is_named(loop_.axis)) {
      emit_ladder();
    } else if (span_.reg != kNoReg) {
      emit_tiles_of_any_block();
    } else {
      for (const TileRun& run : tile_runs(nest_, schedule_, builder_.target(), loop_.axis, span_.size)) emit_run(run);
    }
  }

 private:
  void start_tasks(int depth) {
    tasks_per_step_ = 1;
    for (int inner = depth + 1; inner < static_cast<int>(schedule_.loops.size()); ++inner)
      if (schedule_.loops[inner].parallel) tasks_per_step_ *= trip_count(nest_, schedule_, inner);
    next_.first_task = builder_.pointer({next_.first_task});
    next_.end_task = builder_.pointer({next_.end_task});
  }

  void start_k_blocks(const LoopWalker& walker) {
    counts_before_ = walker.tracks_before_;
    counts_after_ = walker.tracks_after_;
    if (counts_before_) next_.k_blocks_before = builder_.materialize({next_.k_blocks_before});
    if (counts_after_) {
      next_.k_blocks_after = builder_.materialize({next_.k_blocks_after, span_.reg == kNoReg ? span_.size : 0});
      if (span_.reg != kNoReg)
        builder_.with_register(Opcode::offset, next_.k_blocks_after, span_.reg, next_.k_blocks_after);
    }
  }

  // A ragged last block shares the code of the others, with its size in a register.
  void emit_blocks() {
    const bool counted = nest_.is_counted(loop_.axis);
    if (span_.reg == kNoReg && span_.size <= loop_.step) return emit_run({1, span_.size});
    const int64_t last = (span_.reg == kNoReg ? span_.size : span_.last) % loop_.step;
    own_addresses();
    const Reg left = builder_.materialize({span_.reg, span_.reg == kNoReg ? span_.size : 0});
    builder_.count_down(left, loop_.step, !counted, loop_.axis, [&] {
      if (last == 0 && !nest_.varies(loop_.axis)) return emit_step({loop_.step, loop_.step}, left);
      emit_step({counted ? loop_.step : std::min(loop_.step, span_.size), last,
                 builder_.with_constant(Opcode::least, left, loop_.step)},
                left);
    });
  }

  void emit_tiles_of_any_block() {
    const bool counted = nest_.is_counted(loop_.axis);
    const int64_t size = loop_.step;
    own_addresses();
    const Reg left = builder_.materialize({span_.reg, 1 - size});
    builder_.count_down(left, size, !counted && span_.last >= size, loop_.axis, [&] { emit_step({size, size}, left); });
    if (const int64_t rest = span_.last % size; rest > 0)
      builder_.when(left, Comparison::greater, 1 - size, [&] { emit_step({rest, rest}, kNoReg); });
  }

  void emit_ladder() {
    std::vector<Rung> rungs = ladder_of(nest_, schedule_, builder_.target(), loop_.axis);
    // Single steps along lanes would not find their panels.
    const bool has_single_steps = nest_.is_reduction(loop_.axis) && loop_.axis != schedule_.vector_axis;
    if (next_.is_brief && has_single_steps) rungs = {{}};
    own_addresses();
    emit_rungs(rungs, builder_.materialize({span_.reg}));
  }

  // `left` counts the elements that are left.
  void emit_rungs(std::span<const Rung> rungs, Reg left) {
    if (rungs.empty()) return;
    const Rung& rung = rungs.front();
    const Span whole = {rung.size, rung.size};
    const bool was_brief = next_.is_brief;
    const auto later_rungs = [&] {
      next_.is_brief = was_brief;
      emit_rungs(rungs.subspan(1), left);
    };
    next_.is_brief |= rung.is_brief;
    within_panel_ = rung.size < loop_.step;
    switch (rung.kind) {
      case Rung::Kind::runs:
        return emit_blocks();
      case Rung::Kind::repeated:
        builder_.advance(left, 1 - rung.size);
        builder_.count_down(left, rung.size, false, loop_.axis, [&] { emit_step(whole, left); });
        if (rungs.size() > 1) builder_.advance(left, rung.size - 1);
        return later_rungs();
      case Rung::Kind::once:
        builder_.when(left, Comparison::greater, rung.size - 1, [&] {
          emit_step(whole, left);
          builder_.advance(left, -rung.size);
        });
        return later_rungs();
      default:
        builder_.when(
            left, Comparison::greater, rung.least - 1,
            [&] { rung.kind == Rung::Kind::last ? emit_last(rung, left) : emit_overlapping(rung.size, left); },
            later_rungs);
    }
  }

  void emit_last(const Rung& rung, Reg left) {
    Span span = {rung.size, rung.size};
    if (rung.least < rung.size) {
      const int lanes = builder_.target().lanes(nest_.sum_type);
      span.end = {builder_.pointer({left, -rung.size}), rung.size > lanes ? 0 : static_cast<int>(rung.size / 2),
                  masks_ragged_vector(nest_, schedule_, builder_.target())};
      if (span.end.is_masked)
        builder_.emit({.code = Opcode::set_mask, .a = builder_.pointer({span.end.shortfall, lanes})});
    }
    visit(span, kNoReg);
  }

  void emit_overlapping(int64_t size, Reg left) {
    builder_.count_down(left, size, true, loop_.axis, [&] {
      emit_step({size, size}, left);
      // The next tile steps back to end with the axis. After the last, that does no harm.
      builder_.when(left, Comparison::less, 2 * size, [&] {
        const Reg back = builder_.pointer({left, -2 * size});
        for_each_moving([&](Address& address, const Layout* layout) {
          const Reg stride = layout->named_stride(loop_.axis);
          if (stride == kNoReg) return builder_.advance(address.base, back, layout->strides[loop_.axis]);
          builder_.advance(address.base, builder_.with_register(Opcode::scale, back, stride), 1);
        });
      });
    });
  }

  void emit_run(TileRun run) {
    if (run.count == 1) emit_step({run.size, run.size}, kNoReg);
    if (run.count <= 1) return;
    own_addresses();
    const Reg left = builder_.integer(run.count);
    builder_.count_down(left, 1, true, loop_.axis, [&] { emit_step({run.size, run.size}, left); });
  }

  // In a machine loop the addresses move in their registers; elsewhere their constant offsets do.
  void emit_step(Span span, Reg counter) {
    visit(span, counter);
    // The last block of a named axis is followed by none, so all may count as whole.
    const int64_t elements = span.reg != kNoReg ? loop_.step : span.size;
    for_each_moving([&](Address& address, const Layout* layout) {
      if (const Reg stride = layout != nullptr ? layout->named_stride(loop_.axis) : kNoReg;
          stride != kNoReg && counter != kNoReg)
        return builder_.advance(address.base, stride, elements);
      const Address next = layout == nullptr ? address + wrapping_multiply(elements, kAddressBytes)
                           : within_panel_   ? layout->moved(builder_, address, loop_.axis, elements)
                                             : tile_along(builder_, address, *layout, schedule_, loop_.axis, elements);
      if (counter != kNoReg)
        return builder_.advance(address.base, wrapping_add(next.offset, wrapping_multiply(address.offset, -1)));
      address = builder_.without_index(next);
    });
  }

  // A step, without moving on.
  void visit(Span span, Reg counter) {
    next_.counter = counter;
    next_.spans[loop_.axis] = span;
    if (counts_after_ && span.reg == kNoReg) builder_.advance(next_.k_blocks_after, -span.size);
    if (counts_after_ && span.reg != kNoReg)
      builder_.with_register(Opcode::offset, next_.k_blocks_after, builder_.with_constant(Opcode::scale, span.reg, -1),
                             next_.k_blocks_after);
    if (counts_after_ && span.end.shortfall != kNoReg) builder_.advance(next_.k_blocks_after, span.end.shortfall, -1);
    if (positions_) {
      positions_->step(next_, [&] { emit_body(); });
    } else if (tasks_per_step_ == 0) {
      emit_body();
    } else {
      builder_.when(next_.end_task, Comparison::greater, 0,
                    [&] { builder_.when(next_.first_task, Comparison::less, tasks_per_step_, [&] { emit_body(); }); });
      builder_.advance(next_.first_task, -tasks_per_step_);
      builder_.advance(next_.end_task, -tasks_per_step_);
    }
    if (counts_before_) builder_.advance(next_.k_blocks_before, 1);
  }

  void emit_body() {
    if (!is_last_ || loop_.axis != nest_.indirect_axis || loop_.step > 1) return body_(next_);
    const auto unresolved = next_.cursors;
    for (Cursor& cursor : next_.cursors)
      if (cursor.list.base != kNoReg) resolve(builder_, cursor);
    body_(next_);
    next_.cursors = unresolved;
  }

  // A list of addresses has no layout.
  template <class Visit>
  void for_each_moving(const Visit& visit) {
    for (Cursor& cursor : next_.cursors) {
      if (cursor.layout == nullptr) continue;
      if (loop_.axis == nest_.indirect_axis && cursor.list.base != kNoReg) {
        visit(cursor.list, nullptr);
      } else if (cursor.layout->strides[loop_.axis] != 0) {
        visit(cursor.at, cursor.layout);
      }
    }
  }

  // Copies the registers that this loop moves, so that outer loops need not move them back.
  void own_addresses() {
    if (owns_addresses_) return;
    owns_addresses_ = true;
    for_each_moving([&](Address& address, const Layout*) { address = {builder_.materialize(address)}; });
  }

  Builder& builder_;
  const Nest& nest_;
  const Schedule& schedule_;
  const Loop& loop_;
  Body body_;
  Span span_;
  bool is_last_;
  Block next_;
  int64_t tasks_per_step_ = 0;  // 0 in a serial loop
  bool counts_before_ = false;
  bool counts_after_ = false;
  bool owns_addresses_ = false;
  bool within_panel_ = false;
  std::optional<PositionRange> positions_;
};

LoopWalker::LoopWalker(Builder& builder, const Nest& nest, const Schedule& schedule)
    : builder_(builder), nest_(nest), schedule_(schedule) {
  for (size_t index = 0; index < nest.operands.size(); ++index) {
    const Operand& operand = nest.operands[index];
    layouts_[index] = {operand.type, operand.strides};
    for (int64_t& stride : layouts_[index].strides) stride = wrapping_multiply(stride, size_of(operand.type));
  }
}

Block LoopWalker::unplaced() const {
  Block block;
  block.spans.reserve(nest_.extents.size());
  for (int axis = 0; axis < nest_.rank(); ++axis) block.spans.push_back({nest_.most(axis), nest_.most(axis)});
  for (size_t index = 0; const Operand& operand : nest_.operands) {
    block.cursors[index] = {{kNoReg, wrapping_multiply(operand.offset, size_of(operand.type))}, {}, &layouts_[index]};
    ++index;
  }
  return block;
}

void LoopWalker::add_names(Block& block, SizeRegisters* sizes) {
  for (int axis = 0; axis < nest_.rank(); ++axis)
    if (nest_.is_named(axis)) block.spans[axis].reg = sizes->value(nest_.extent(axis));
  for (size_t index = 0; index < nest_.operands.size(); ++index) {
    const Operand& operand = nest_.operands[index];
    const int bytes = size_of(operand.type);
    layouts_[index].named_strides.clear();
    for (const Size& stride : operand.named_strides)
      layouts_[index].named_strides.push_back(stride.is_named() ? sizes->value(stride * bytes) : kNoReg);
    for (const Size& offset : operand.named_offsets)
      block.cursors[index].at = builder_.displaced(block.cursors[index].at, sizes->value(offset * bytes));
  }
}

Block LoopWalker::whole(const Frame& frame) {
  Block block = unplaced();
  block.first_task = frame.first_task;
  block.end_task = frame.end_task;
  const auto slot = [&](int64_t index) { return Address{frame.args, index * kAddressBytes}; };
  const auto follow_shared_loop = [&](Address& address, int64_t argument) {
    if (const int bytes = frame.shared_loop != nullptr ? frame.shared_loop->steps[argument] : 0; bytes != 0)
      address = builder_.displaced(address, builder_.with_constant(Opcode::scale, frame.shared_step, bytes));
  };
  for (size_t index = 0; const Operand& operand : nest_.operands) {
    Cursor& cursor = block.cursors[index++];
    if (operand.place == Place::temporary) {
      cursor.at = Address{frame.shared_workspace, operand.index} + cursor.at.offset;
      continue;
    }
    const bool is_list = operand.place == Place::address_list;
    cursor.list = is_list ? Address{builder_.load_integer(slot(operand.index))} : slot(operand.index);
    if (is_list) follow_shared_loop(cursor.list, operand.index);
    const int axis = nest_.indirect_axis;
    if (!operand.indirect() || (last_loop(schedule_, axis) == kNone && nest_.extents[axis] == 1))
      resolve(builder_, cursor);
    if (!is_list) follow_shared_loop(cursor.at, operand.index);
  }
  for (size_t index = 0; index < nest_.operands.size(); ++index) {
    const Operand& operand = nest_.operands[index];
    if (!is_4_bit(operand.type)) continue;
    Address& at = block.cursors[index].at;
    at = {builder_.with_constant(Opcode::scale, at.base, 2),
          at.offset + (operand.place == Place::temporary ? operand.index : 0)};
  }
  if (nest_.count_argument != kNone) block.spans[nest_.indirect_axis].reg = load_count(builder_, frame, nest_);
  add_names(block, frame.sizes);
  if (frame.has_shares && frame.first_task != kNoReg) shares_to_positions(builder_, schedule_, block);
  return block;
}

Block LoopWalker::whole(Address out, Address in, SizeRegisters* sizes) {
  Block block = unplaced();
  block.cursors[kOut].at = out + block.cursors[kOut].at.offset;
  block.cursors[kA].at = in + block.cursors[kA].at.offset;
  add_names(block, sizes);
  return block;
}

void LoopWalker::walk(int depth, const Block& block, Body body) { Walk(*this, depth, block, body).emit(); }

void LoopWalker::walk(int depth, int end, const Block& block, Body body) {
  if (depth == end) return body(block);
  walk(depth, block, [&](const Block& inner) { walk(depth + 1, end, inner, body); });
}

void LoopWalker::track_k_blocks(int depth, bool before, bool after) {
  tracked_depth_ = depth;
  tracks_before_ = before;
  tracks_after_ = after;
}

}  // namespace tilery::core
