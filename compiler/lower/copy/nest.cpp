#include "compiler/lower/copy/nest.hpp"

#include <algorithm>
#include <cstdlib>

#include "compiler/analysis/copy_group.hpp"
#include "compiler/analysis/copy_shape.hpp"
#include "compiler/lower/copy/run.hpp"
#include "compiler/lower/copy/tile.hpp"

namespace tilery::core {
namespace {

class NestMover {
 public:
  NestMover(Builder& builder, const Nest& nest, const CopySchedule& schedule, LoopWalker& walker)
      : builder_(builder), nest_(nest), schedule_(schedule), walker_(walker), sides_(schedule.tile.size()) {}

  void emit(const Block& whole) {
    const Streams streams = streams_of(nest_, schedule_, builder_.target());
    if (!schedule_.aligned && streams != Streams::groups) return sweep(0, whole, {.runs = streams == Streams::runs});
    if (schedule_.aligned) shape_ = copy_shape(nest_, builder_.target());
    const auto fitting = [&] { schedule_.aligned ? align(whole) : sweep(0, whole, {.alignment = kShuffleGroupBytes}); };
    const int needed = schedule_.aligned ? shape_.out_size : kShuffleGroupBytes;
    builder_.when(builder_.distance_to_multiple(whole.cursors[kOut].at, needed), Comparison::equal, 0, fitting,
                  [&] { sweep(0, whole, {}); });
  }

 private:
  struct Manner {
    int alignment = 0;  // of streamed stores
    bool runs = false;
    bool prefetches = true;
    Address row_offsets;  // if it has a register, a table that takes the place of the input's stride along the row
  };

  // Emits the loops from `depth` on, and the tiles.
  void sweep(int depth, const Block& start, const Manner& manner) {
    walker_.walk(depth, static_cast<int>(schedule_.loops.size()), start, [&](const Block& block) {
      const Cursor& in = block.cursors[kA];
      const Cursor& out = block.cursors[kOut];
      if (is_4_bit(nest_[kA].type))
        return widen_codes(in.at, out.at,
                           schedule_.tile.empty() ? 1 : static_cast<int>(block.spans[schedule_.vector_axis].size));
      if (schedule_.tile.size() == 1 && nest_.is_named(schedule_.tile.front().axis))
        if (const Reg count = block.spans[schedule_.tile.front().axis].reg; count != kNoReg)
          return lower_run(builder_, {nest_[kA].type, nest_[kOut].type, in.at, out.at, manner.runs}, count, kAnyRun);
      const bool tabled = manner.row_offsets.base != kNoReg;
      TilePlace place = {.in = in.at,
                         .list = tabled ? manner.row_offsets : in.list,
                         .out = out.at,
                         .overlaps = schedule_.tail == Tail::overlap,
                         .stream_alignment = manner.alignment,
                         .streams_runs = manner.runs};
      for (size_t index = 0, named = 0; index < sides_.size(); ++index) {
        const int axis = schedule_.tile[index].axis;
        const int64_t size = block.spans[axis].size;
        CopySide& side = sides_[index];
        side = side_of(nest_, axis, size);
        if (size < schedule_.tile[index].count && !nest_.is_named(axis))
          side.room = axis == shape_.next ? start.spans[axis].size : nest_.extents[axis];
        if (in.list.base == kNoReg) side.step.item = 0;
        if (axis == shape_.row && tabled) side.step = {0, side.step.out, table_pitch()};
        if (side.step.named == 0) continue;
        side.step.named <<= 16 * named;
        place.named_in.at(named) = in.layout->named_stride(axis);
        place.named_out.at(named++) = out.layout->named_stride(axis);
      }
      const CopyTile tile(sides_, nest_[kA].type, nest_[kOut].type, schedule_.vector_axis != kNone, builder_.target());
      for (const Prefetch& prefetch : manner.prefetches ? schedule_.prefetches : std::span<const Prefetch>()) {
        TilePlace ahead = place;
        Address& at = prefetch.operand == kOut ? ahead.out : ahead.in;
        at = builder_.without_index(
            block.cursors[prefetch.operand].layout->moved(builder_, at, prefetch.axis, prefetch.distance));
        prefetch_copy_tile(builder_, tile, ahead, sides_, prefetch.operand == kOut);
      }
      lower_copy_tile(builder_, tile, place);
    });
  }

  // Neighbouring 4-bit codes, whose address counts halves of bytes.
  void widen_codes(Address in, Address out, int count) {
    const Lanes words = {DType::u32, kShuffleGroupBytes / 4};
    const Reg halves = builder_.pointer(in);
    const Reg start = builder_.with_constant(Opcode::quotient, halves, 2);
    const auto move = [&](int skipped) {
      const Reg pairs = builder_.load({DType::u8, (skipped + count + 1) / 2}, {start});
      const Reg high = builder_.shift(Opcode::shift_right, {DType::u8, kShuffleGroupBytes}, pairs, 4);
      std::array<int16_t, kShuffleGroupBytes> order{};
      for (int lane = 0; lane < count; ++lane)
        order[lane] =
            static_cast<int16_t>((skipped + lane) / 2 + (skipped + lane) % 2 * builder_.target().lanes(DType::u8));
      Reg codes =
          builder_.shuffle(DType::u8, builder_.with_bits(Opcode::bit_and, words, pairs, 0x0f0f0f0f), high, order);
      // The sum carries from 8 on, which sets the upper half.
      if (is_signed_code(nest_[kA].type))
        codes = builder_.with_bits(Opcode::bit_xor, words, builder_.with_bits(Opcode::add, words, codes, 0x78787878),
                                   0x78787878);
      builder_.store({DType::u8, count}, out, codes);
    };
    builder_.when(
        builder_.with_constant(Opcode::mask, halves, 1), Comparison::equal, 0, [&] { move(0); }, [&] { move(1); });
  }

  int64_t line() const { return kCacheLine / shape_.out_size; }
  int64_t table_pitch() const { return std::max<int64_t>(shape_.out_size, kAddressBytes); }

  // The block with only `count` steps of the axis, from `first` on.
  static Block part(Block block, int axis, int64_t first, int64_t count) {
    block.spans[axis] = {count, count};
    for (const Role role : {kOut, kA})
      block.cursors[role].at =
          block.cursors[role].at + wrapping_multiply(first, block.cursors[role].layout->strides[axis]);
    return block;
  }

  // Where two lines' worth of elements lie in the input, if the first line's worth ends a row.
  Reg seam_table(const Layout& in) {
    std::vector<int64_t>& data = builder_.program().data;
    const Reg table = builder_.define({.code = Opcode::data_address, .imm = static_cast<int64_t>(data.size())});
    const int64_t next = shape_.next == kNone ? 0 : in.strides[shape_.next];
    for (int64_t index = 0; index < 2 * line(); ++index) {
      const int64_t in_row = index < line() ? index : index - nest_.extents[shape_.row];
      data.insert(data.end(), table_pitch() / kAddressBytes,
                  wrapping_add(wrapping_multiply(in_row, in.strides[shape_.row]), index < line() ? 0 : next));
    }
    return table;
  }

  // Every row starts equally far from a line. If that is not zero, the tiles start at each row's first whole line.
  // That leaves seams, the lines in which one row ends and the next starts, and the first row's start and last's end.
  void align(const Block& whole) {
    const int row = shape_.row;
    const int alignment = schedule_.streaming ? kCacheLine : 0;
    const int64_t extent = nest_.extents[row];
    const Reg head = builder_.distance_to_multiple(whole.cursors[kOut].at, kCacheLine);
    const Reg entry = builder_.with_constant(Opcode::scale, head, table_pitch() / shape_.out_size);
    const Address offsets = builder_.displaced({seam_table(*whole.cursors[kA].layout)}, entry);
    const auto cuts_rows = [&](const Loop& loop) { return loop.axis == row || loop.axis == shape_.next; };
    const auto depth = static_cast<int>(std::ranges::find_if(schedule_.loops, cuts_rows) - schedule_.loops.begin());
    walker_.walk(0, depth, whole, [&](const Block& rows) {
      Block inner = rows;
      inner.cursors[kOut].at = builder_.displaced(rows.cursors[kOut].at, head);
      Block seams = part(inner, row, extent - line(), line());
      inner.cursors[kA].at = builder_.displaced(rows.cursors[kA].at, builder_.load_integer(offsets));
      const Reg lost = builder_.with_constant(Opcode::scale, builder_.with_constant(Opcode::least, head, 1), -line());
      // Its last block may be ragged, but always by whole tiles.
      inner.spans[row] = {extent, line(), builder_.pointer({lost, extent})};
      builder_.when(inner.spans[row].reg, Comparison::greater, 0,
                    [&] { sweep(depth, inner, {.alignment = alignment}); });
      builder_.when(head, Comparison::greater, 0, [&] {
        if (shape_.next != kNone)
          sweep(depth, part(seams, shape_.next, 0, nest_.extents[shape_.next] - 1),
                {.alignment = alignment, .row_offsets = offsets});
        move_ends(depth, rows);
      });
    });
  }

  void move_ends(int depth, const Block& rows) {
    Block first = part(rows, shape_.row, 0, line());
    Block last = part(rows, shape_.row, nest_.extents[shape_.row] - line(), line());
    if (shape_.next != kNone) {
      first = part(first, shape_.next, 0, 1);
      last = part(last, shape_.next, nest_.extents[shape_.next] - 1, 1);
    }
    Block end = first;
    for (const Role role : {kOut, kA}) end.cursors[role].at = {builder_.pointer(first.cursors[role].at)};
    builder_.repeat(2, kNone, [&] {
      sweep(depth, end, {.prefetches = false});
      for (const Role role : {kOut, kA})
        builder_.advance(end.cursors[role].at.base, wrapping_add(last.cursors[role].at.offset,
                                                                 wrapping_multiply(first.cursors[role].at.offset, -1)));
    });
  }

  Builder& builder_;
  const Nest& nest_;
  const CopySchedule& schedule_;
  LoopWalker& walker_;
  std::vector<CopySide> sides_;
  CopyShape shape_;  // only where the tiles are aligned
};

}  // namespace

void lower_copy_nest(Builder& builder, const Nest& nest, const CopySchedule& schedule,
                     FunctionRef<Block(LoopWalker&)> place) {
  LoopWalker walker(builder, nest, schedule);
  NestMover(builder, nest, schedule, walker).emit(place(walker));
}

void lower_copy_phase(Builder& builder, const Nest& nest, const CopySchedule& schedule, const Frame& frame) {
  where_nest_runs(builder, frame, nest, schedule, [&](const Frame& own) {
    lower_copy_nest(builder, nest, schedule, [&](LoopWalker& walker) { return walker.whole(own); });
  });
}

}  // namespace tilery::core
