#include "compiler/lower/dot/inputs.hpp"

#include <algorithm>

#include "compiler/analysis/loops.hpp"
#include "compiler/lower/convert.hpp"
#include "compiler/lower/copy/nest.hpp"
#include "support/arithmetic.hpp"

namespace tilery::core {

Reg span_of(Builder& builder, const Block& block, int axis) {
  if (axis == kNone) return builder.integer(1);
  const Span& span = block.spans[axis];
  return span.reg == kNoReg ? builder.integer(span.size) : builder.pointer({span.reg});
}

void for_each_row(Builder& builder, const Block& block, int row_axis, std::span<Cursor> cursors,
                  FunctionRef<void()> body) {
  if (row_axis == kNone) return body();
  for (Cursor& cursor : cursors)
    if (cursor.layout != nullptr) cursor.at = {builder.pointer(cursor.at)};
  builder.count_down(span_of(builder, block, row_axis), 1, true, row_axis, [&] {
    body();
    for (const Cursor& cursor : cursors) {
      if (cursor.layout == nullptr) continue;
      const Reg stride = cursor.layout->named_stride(row_axis);
      stride == kNoReg ? builder.advance(cursor.at.base, cursor.layout->strides[row_axis])
                       : builder.advance(cursor.at.base, stride, 1);
    }
  });
}

DotInputs::DotInputs(const TileContext& tile_context, const Frame& frame, FunctionRef<Address(int64_t)> allocate)
    : context(tile_context),
      builder(context.builder),
      nest(context.nest),
      shape(nest, context.schedule, builder.target()),
      frame_(frame.serial()),
      staged_(allocate(shape.block_rows * shape.staged_pitch)),
      rows_(allocate(shape.block_rows * shape.row_pitch)),
      panel_(allocate(shape.panel_bytes)),
      staged_layout_(layout_along(shape.staged_type, shape.row_axis, shape.staged_pitch)),
      row_layout_(layout_along(shape.dot.a, shape.row_axis, shape.row_pitch)),
      word_layout_(layout_along(DType::u32, shape.column_axis, kWordBytes)),
      column_index_(layout_along(DType::u8, shape.column_axis, 1)),
      step_index_(layout_along(DType::u8, shape.k_axis, 1)) {
  if (shape.dot.widens)
    widened = allocate(round_up(shape.block_steps, kPaddedSteps) / shape.multiply->k_steps * shape.vectors *
                       builder.target().features.vector_bytes);
}

Layout DotInputs::layout_along(DType type, int axis, int64_t stride) const {
  Layout layout = {type, std::vector<int64_t>(nest.rank())};
  if (axis != kNone) layout.strides[axis] = stride;
  return layout;
}

void DotInputs::add_indices(Block& whole) const {
  if (nest[kB].jumps_along(shape.column_axis)) whole.cursors[kColumnIndex].layout = &column_index_;
  whole.cursors[kStepIndex].layout = &step_index_;
}

Reg DotInputs::steps(const Block& block) const { return span_of(builder, block, shape.k_axis); }

void DotInputs::pack(int depth, Block& block) {
  for (const Packing& packing : context.schedule.packings) {
    if (packing.depth == depth && packing.operand == kA) pack_rows(packing, block);
    if (packing.depth == depth && packing.operand == kB) pack_panel(packing, block);
  }
  if (depth == shape.widening_depth) widen(block);
}

// The walker has applied the strides. Without `step`, the jumps along K are those of the block's start.
Address DotInputs::with_jumps(Address at, const Block& block, int operand, Reg step) const {
  const Operand& own = nest.operands[operand];
  for (const Jump& jump : own.jumps) {
    const bool along_k = jump.axis == shape.k_axis;
    const Address index =
        along_k && step != kNoReg ? Address{step} : block.cursors[along_k ? kStepIndex : kColumnIndex].at;
    const Size bytes = jump.elements * size_of(own.type);
    if (index.base == kNoReg && !bytes.is_named()) {
      at = at + wrapping_multiply(index.offset / jump.period, bytes.factor);
      continue;
    }
    const Reg count = builder.with_constant(
        Opcode::quotient, index.offset == 0 && index.base != kNoReg ? index.base : builder.materialize(index),
        jump.period);
    at =
        builder.displaced(at, bytes.is_named() ? builder.with_register(Opcode::scale, count, frame_.sizes->value(bytes))
                                               : builder.with_constant(Opcode::scale, count, bytes.factor));
  }
  return at;
}

void DotInputs::emit_copies(const Packing& packing, const Block& block, Address buffer) {
  const auto* schedule = packing.copies.data();
  for (const DotCopy& copy : dot_copies(nest, context.schedule, packing, builder.target())) {
    Address from = with_jumps(block.cursors[copy.operand].at, block, copy.operand, kNoReg);
    if (copy.operand == kB && is_4_bit(shape.words))
      from = {builder.with_constant(Opcode::quotient, builder.pointer(from), 2)};
    const auto place = [&](LoopWalker& walker) { return walker.whole(buffer + copy.start, from, frame_.sizes); };
    frame_.sizes->in_branch([&] {
      where_nest_runs(builder, frame_, copy.nest, *schedule,
                      [&](const Frame&) { lower_copy_nest(builder, copy.nest, *schedule, place); });
    });
    ++schedule;
  }
}

void DotInputs::pack_rows(const Packing& packing, Block& block) {
  Cursor rows = block.cursors[kA];
  if (shape.stages) {
    if (nest.extent(shape.k_axis).factor % shape.chunk != 0) pad_rows(block);
    frame_.sizes->define(DotCopy::kLines, span_of(builder, block, shape.row_axis));
    frame_.sizes->define(DotCopy::kRest, steps(block));
    emit_copies(packing, block, staged_);
    rows = {staged_, {}, &staged_layout_};
  }
  block.cursors[kA] = shape.recodes ? Cursor{rows_, {}, &row_layout_} : rows;
  if (shape.recodes) recode_rows(*this, block, rows, block.cursors[kA]);
  for (const int operand : {nest.codes[kA].scale, nest.codes[kA].zero})
    if (operand != kNone) block.cursors[operand] = {};
}

// Fills the last chunk of each staged row with a's zero, so that it adds nothing whatever b holds there.
void DotInputs::pad_rows(const Block& block) {
  const Codes& codes = nest.codes[kA];
  const int size = size_of(shape.staged_type);
  const Reg last = builder.with_constant(Opcode::mask, builder.pointer({steps(block), -1}), -shape.chunk);
  std::array cursors = {
      Cursor{builder.displaced(staged_, builder.with_constant(Opcode::scale, last, size)), {}, &staged_layout_},
      codes.zero == kNone ? Cursor{} : block.cursors[codes.zero]};
  for_each_row(builder, block, shape.row_axis, cursors, [&] {
    const Lanes lanes = {bits_type(size),
                         static_cast<int>(std::min<int64_t>(shape.chunk, builder.target().lanes(shape.staged_type)))};
    const Reg zero = codes.zero == kNone ? builder.constant_bits(lanes, codes.zero_code & 0xff)
                                         : builder.splat(lanes, cursors[1].at);
    for (int64_t done = 0; done < shape.chunk * size; done += lanes.bytes())
      builder.store(lanes, cursors[0].at + done, zero);
  });
}

void DotInputs::pack_panel(const Packing& packing, Block& block) {
  const bool in_pairs = is_4_bit(shape.words);
  const int together = steps_in_word(in_pairs ? DType::u8 : shape.words);
  const Reg elements =
      in_pairs ? builder.with_constant(Opcode::quotient, builder.pointer({steps(block), 1}), 2) : steps(block);
  frame_.sizes->define(DotCopy::kLines, span_of(builder, block, shape.column_axis));
  frame_.sizes->define(DotCopy::kWholeWords, builder.with_constant(Opcode::quotient, elements, together));
  frame_.sizes->define(DotCopy::kRest, builder.with_constant(Opcode::mask, elements, together - 1));
  Reg first_group = kNoReg;
  if (nest.group > 0) {
    const Reg first = builder.materialize(block.cursors[kStepIndex].at);
    const Reg end = builder.pointer({first, nest.group - 1, steps(block)});
    const Reg groups = builder.with_constant(Opcode::quotient, end, nest.group);
    first_group = builder.with_constant(Opcode::quotient, first, nest.group);
    builder.advance(groups, first_group, -1);
    frame_.sizes->define(DotCopy::kGroups, groups);
  }
  // Any code is a number, but other bits may be NaN.
  if (shape.words == DType::bf16 && nest.extent(shape.k_axis).factor % shape.unit != 0) {
    const Reg last = builder.with_constant(Opcode::mask, builder.pointer({elements, -1}), -shape.unit);
    const Reg next =
        builder.pointer(builder.displaced(panel_, builder.with_constant(Opcode::scale, last, word_pitch() / together)));
    const Lanes lanes = {DType::u32, builder.target().lanes(DType::u32)};
    builder.repeat(shape.unit / together * shape.panel_columns / lanes.count, kNone, [&] {
      builder.store(lanes, {next}, builder.zero(lanes));
      builder.advance(next, lanes.bytes());
    });
  }
  emit_copies(packing, block, panel_);

  block.cursors[kB] = {panel_, {}, &word_layout_};
  for (const bool is_zero : {false, true}) {
    const int operand = is_zero ? nest.codes[kB].zero : nest.codes[kB].scale;
    if (operand == kNone) continue;
    const DType type = in_whole_bytes(nest.operands[operand].type);
    Layout& layout = table_layouts_[is_zero ? 1 : 0] = layout_along(type, shape.column_axis, size_of(type));
    // Where the table would start if it had the groups of earlier blocks too.
    Address at = panel_ + (is_zero ? shape.zeros_start : shape.scales_start);
    if (!nest.operands[operand].jumps.empty())
      at = builder.displaced(at,
                             builder.with_constant(Opcode::scale, first_group, -shape.panel_columns * size_of(type)));
    block.cursors[operand] = {at, {}, &layout};
  }
}

std::vector<Point> DotInputs::columns(const Block& block) const {
  if (shape.column_axis == kNone) return {Point{}};
  const Span& span = block.spans[shape.column_axis];
  const int lanes = context.tile.lanes;
  std::vector<Point> all;
  for (int first = 0; first < span.size; first += lanes) {
    Point& point = all.emplace_back(Point{.lanes = std::min(lanes, static_cast<int>(span.size) - first)});
    point.index[context.schedule.side(shape.column_axis) - context.schedule.tile.data()] = first;
    if (first + lanes >= span.size) point.end = span.end;
  }
  return all;
}

Cursor DotInputs::first_words(const Block& block) const {
  const Address at = block.cursors[kB].at;
  const Reg start = builder.pointer(shape.is_prepacked ? with_jumps(at, block, kB, kNoReg) : at);
  const bool counts_halves = shape.is_prepacked && is_4_bit(shape.words);
  return {{counts_halves ? builder.with_constant(Opcode::quotient, start, 2) : start}, {}, &word_layout_};
}

// A tile starts with a panel, or lies within one.
int64_t DotInputs::panel_jump(int operand, const Point& columns) const {
  const Operand& own = nest.operands[operand];
  const Jump* jump = find_by(own.jumps, &Jump::axis, shape.column_axis);
  if (jump == nullptr) return 0;
  return std::ranges::max(columns.index) / jump->period * jump->elements.factor * size_of(own.type) /
         (is_4_bit(own.type) ? 2 : 1);
}

Reg DotInputs::load_field(Cursor words, const Point& columns, const WordField& field, DType type) const {
  words.at = words.at + panel_jump(kB, columns) + field.word * word_pitch();
  const LaneAddresses from = context.elements(words, columns, shape.column_axis);
  const bool starts_line = field.index == 0 && std::ranges::max(columns.index) % kPanelColumns == 0;
  for (const Prefetch& each : context.schedule.prefetches)
    if (starts_line && each.operand == kB)
      builder.prefetch(from.at +
                       wrapping_multiply(nest[kB].distance(each.axis, each.distance), bits_of(shape.words)) / 8);
  return extract(load_lanes(builder, from, width(columns), {DType::u32, width(columns)}), width(columns), field.index,
                 type);
}

Reg DotInputs::extract(Reg words, int width, int field, DType type) const {
  const Lanes whole = {DType::u32, width};
  const auto shifted = [&](Opcode code, DType lanes, Reg value, int bits) {
    return bits == 0 ? value : builder.shift(code, {lanes, width * steps_in_word(lanes)}, value, bits);
  };
  if (shape.words == type && !is_4_bit(type)) return words;
  if (shape.words == DType::bf16)
    return field == 0 ? shifted(Opcode::shift_left, DType::u32, words, 16)
                      : builder.with_bits(Opcode::bit_and, whole, words, 0xffff0000);
  const int bits = bits_of(shape.words);
  if (is_code(type)) {
    if (shape.shift_b != 0)
      words = builder.with_bits(Opcode::bit_xor, whole, words, bits == 4 ? 0x88888888 : 0x80808080);
    if (bits == 8) return words;
    return field == 0 ? builder.with_bits(Opcode::bit_and, whole, words, 0x0f0f0f0f)
                      : shifted(Opcode::shift_right, DType::u8, words, 4);
  }
  const bool is_short = type == DType::i16;
  const int above = bits_of(type) - bits * (field + 1);
  if (is_signed_code(shape.words)) {
    const DType lanes = is_short ? DType::i16 : DType::i32;
    words = shifted(Opcode::shift_right, lanes, shifted(Opcode::shift_left, lanes, words, above), bits_of(type) - bits);
  } else {
    words = shifted(Opcode::shift_right, is_short ? DType::u16 : DType::u32, words, bits * field);
    if (above > 0)
      words = builder.with_bits(Opcode::bit_and, whole, words, greatest_code(shape.words) * (is_short ? 0x10001 : 1));
  }
  return is_short ? words : builder.convert_once({DType::f32, width}, DType::i32, words);
}

Cursor DotInputs::table_at(const Block& block, int operand, Reg step) const {
  if (operand == kNone) return {};
  Cursor table = block.cursors[operand];
  if (shape.is_prepacked) {
    table.at = with_jumps(table.at, block, operand, step);
  } else if (!nest.operands[operand].jumps.empty()) {
    const Reg group = builder.with_constant(Opcode::quotient, step, nest.group);
    table.at = builder.displaced(
        table.at, builder.with_constant(Opcode::scale, group, shape.panel_columns * size_of(table.layout->type)));
  }
  return table;
}

Reg DotInputs::load_table(Cursor table, int operand, const Point& columns) const {
  table.at = table.at + panel_jump(operand, columns);
  return load_lanes(builder, context.elements(table, columns, shape.column_axis), width(columns),
                    {DType::f32, width(columns)});
}

void DotInputs::widen(const Block& block) {
  const int64_t stride = std::max({kLeastRun, shape.least_steps, shape.unit});
  const int64_t vector_bytes = builder.target().features.vector_bytes;
  const int in_word = shape.multiply->k_steps;
  const std::vector<WordField> fields = shape.fields(stride, shape.dequantizes() ? 1 : in_word);
  const Cursor words = first_words(block);
  const Reg step = builder.materialize(block.cursors[kStepIndex].at);
  const Reg next = builder.pointer(widened);
  builder.count_down(steps(block), stride, true, shape.k_axis, [&] {
    for (int64_t vector = 0; const Point& point : columns(block)) {
      const auto store = [&](int64_t word, Reg value) {
        builder.store({DType::u32, width(point)}, {next, (word * shape.vectors + vector) * vector_bytes}, value);
      };
      const auto codes = [&](size_t index) {
        return load_field(words, point, fields[index], shape.dequantizes() ? DType::f32 : shape.dot.b);
      };
      if (shape.dequantizes()) {
        dequantize(block, point, step, fields.size(), codes, store);
      } else {
        for (size_t index = 0; index < fields.size(); ++index) store(static_cast<int64_t>(index), codes(index));
      }
      ++vector;
    }
    builder.advance(words.at.base, stride / steps_in_word(shape.words) * word_pitch());
    builder.advance(step, stride);
    builder.advance(next, stride / in_word * shape.vectors * vector_bytes);
  });
}

// Each word of the result is one float, or two bf16.
void DotInputs::dequantize(const Block& block, const Point& columns, Reg step, size_t count,
                           FunctionRef<Reg(size_t)> codes, FunctionRef<void(int64_t, Reg)> store) const {
  const Codes& own = nest.codes[kB];
  const Lanes floats = {DType::f32, width(columns)};
  const Lanes bits = {DType::u32, floats.count};
  const auto table = [&](int operand) { return load_table(table_at(block, operand, step), operand, columns); };
  const Reg scale = own.scale == kNone ? kNoReg : table(own.scale);
  const Reg zero = own.zero != kNone    ? table(own.zero)
                   : own.zero_code != 0 ? builder.constant(floats, own.zero_code)
                                        : kNoReg;
  const auto in_word = static_cast<size_t>(shape.multiply->k_steps);
  const auto weights = [&](size_t index) {
    Reg value = codes(index);
    if (zero != kNoReg) value = builder.binary(Opcode::subtract, floats, value, zero);
    if (scale != kNoReg) value = builder.binary(Opcode::multiply, floats, value, scale);
    if (in_word == 1) return value;
    return builder.convert_once(bits, DType::u16, convert(builder, value, DType::f32, {DType::bf16, floats.count}));
  };
  for (size_t first = 0; first < count; first += in_word) {
    Reg word = weights(first);
    if (in_word == 2)
      word =
          builder.binary(Opcode::bit_or, bits, word, builder.shift(Opcode::shift_left, bits, weights(first + 1), 16));
    store(static_cast<int64_t>(first / in_word), word);
  }
}

}  // namespace tilery::core
