// Brings the inputs of a dot product into the form that its tile reads: a in rows of words, and b in panels of words.
#pragma once

#include <array>
#include <bit>
#include <span>
#include <vector>

#include "compiler/analysis/dot.hpp"
#include "compiler/lower/sum/tile.hpp"
#include "support/function_ref.hpp"

namespace tilery::core {

class DotInputs {
 public:
  DotInputs(const TileContext& tile_context, const Frame& frame, FunctionRef<Address(int64_t)> allocate);

  void add_indices(Block& whole) const;
  // Emits the packing and widening that belong at this depth, and points the block to their results.
  void pack(int depth, Block& block);

  // The tile's vectors. Each is loaded and multiplied at its `width`.
  std::vector<Point> columns(const Block& block) const;
  static int width(const Point& columns) {
    return static_cast<int>(std::bit_ceil(static_cast<unsigned>(columns.lanes)));
  }
  Reg steps(const Block& block) const;

  // b's first words in the block, with a register of their own, and the bytes to its next ones.
  Cursor first_words(const Block& block) const;
  int64_t word_pitch() const { return shape.panel_columns * kWordBytes; }
  // A field of each word, as elements of `type`.
  Reg load_field(Cursor words, const Point& columns, const WordField& field, DType type) const;

  // b's scale or zero for the block's first column, at a step of K.
  Cursor table_at(const Block& block, int operand, Reg step) const;
  Reg load_table(Cursor table, int operand, const Point& columns) const;

  const TileContext& context;
  Builder& builder;
  const Nest& nest;
  const DotShape shape;
  Address widened;  // for each word of K, the tile's vectors

 private:
  void emit_copies(const Packing& packing, const Block& block, Address buffer);
  void pack_rows(const Packing& packing, Block& block);
  void pad_rows(const Block& block);
  void pack_panel(const Packing& packing, Block& block);
  void widen(const Block& block);
  void dequantize(const Block& block, const Point& columns, Reg step, size_t count, FunctionRef<Reg(size_t)> codes,
                  FunctionRef<void(int64_t, Reg)> store) const;
  Reg extract(Reg words, int width, int field, DType type) const;
  Address with_jumps(Address at, const Block& block, int operand, Reg step) const;
  int64_t panel_jump(int operand, const Point& columns) const;
  Layout layout_along(DType type, int axis, int64_t stride) const;

  Frame frame_;
  Address staged_;
  Address rows_;
  Address panel_;
  Layout staged_layout_;
  Layout row_layout_;
  Layout word_layout_;
  Layout column_index_;
  Layout step_index_;
  std::array<Layout, 2> table_layouts_;
};

// Fills the packed rows of a from contiguous ones, of whole chunks: quantized, widened, reordered and with their
// records.
void recode_rows(const DotInputs& inputs, const Block& block, const Cursor& from, const Cursor& to);

// Emits the last loop, and the tile within it.
Accumulators lower_dot_microkernel(const DotInputs& inputs, const Block& block);

// The size of a block along an axis, in a new register; 1 for kNone.
Reg span_of(Builder& builder, const Block& block, int axis);

// Cursors with registers of their own, which go through the rows of a block together.
void for_each_row(Builder& builder, const Block& block, int row_axis, std::span<Cursor> cursors,
                  FunctionRef<void()> body);

}  // namespace tilery::core
