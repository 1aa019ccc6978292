// What a schedule's dot product implies. Choosing, validating and lowering all ask here.
//
// With za and zb for the zeros, a run's sum of (a - za)(b - zb) is  sum(a b) - za sum(b) - zb sum(a - za).
// Packing a works out the last sum, and takes za off unless a stays 8 bits wide. Only then is sum(b) needed.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/nest/nest.hpp"
#include "ir/nest/words.hpp"
#include "ir/schedule/schedule.hpp"
#include "ir/target.hpp"

namespace tilery::core {

// Groups, runs and blocks of K are multiples of this, which is a whole number of vectors on every target.
constexpr int64_t kLeastRun = 16;
// A sum of 16 bits holds so many products of i8 and u4. One of 32 bits holds the second number of any two
// codes, with their corrections.
constexpr int64_t kLongestShortRun = 32;
constexpr int64_t kLongestRun = 1 << 14;

// Packing a changes the order of steps only within so many.
constexpr int kReorderedSteps = 8;

// What packing a notes for each run of each row, at these bytes.
enum RunRecord : uint8_t {
  kRowScale = 0,   // f32
  kRowOffset = 4,  // -zb sum(a - za), where zb is a constant: in the type of the products' sums
  kRowSum = 8,     // -sum(a - za), where zb is an operand: in the type of the nest's sums
  kRowZero = 12,   // -za, as i32
  kRunRecordBytes = 16,
};

// Whether an input, its scale or its zero moves along an axis.
bool side_moves(const Nest& nest, Role input, int axis);
// Why the nest cannot use this instruction, whatever the tile; or null.
const char* dot_type_error(const Nest& nest, const Dot& dot, const Target& target);

// A half or a quarter of each word, or all of it: what one instruction multiplies.
struct WordField {
  int word = 0;
  int index = 0;
};

// What follows from the instruction alone. It must be one that the nest can use.
struct DotForm {
  DotForm(const Nest& nest, const Dot& dot, const Target& target);

  bool is_integer() const { return multiply->sum != DType::f32; }
  // Whether widening b applies its scales and zeros too.
  bool dequantizes() const { return dot.widens && !is_integer(); }
  // The tile's steps of K are a multiple of this.
  int64_t least_unit() const { return dequantizes() ? multiply->k_steps : least_steps; }
  // Whether a word of b takes any work after its load.
  bool extracts() const { return !dot.widens && (words != dot.b || is_4_bit(words)); }
  bool has_records() const { return has_row_scale || has_offset || has_row_sum || sums_columns; }
  // The fields that hold `steps` steps of b, in the order in which the words of a meet them.
  std::vector<WordField> fields(int64_t steps, int steps_in_field) const;
  // Which step of each 8 lies at a place in the packed a.
  int step_at(int place) const;
  // The registers of a tile of so many rows and vectors.
  int64_t registers(int64_t rows, int64_t vectors, bool has_runs) const;
  bool holds_b(int64_t rows, int64_t vectors) const { return !by_lane && vectors <= rows + (sums_columns ? 1 : 0); }

  Dot dot;
  const Multiply* multiply;
  bool by_lane;
  bool is_prepacked;        // b lies in words already; otherwise the schedule packs it
  bool in_blocks = false;   // the two codes of a byte lie 16 steps apart
  DType words = DType::u8;  // of b's elements in its words
  int64_t least_steps = 1;  // that fill whole words of b
  // What is added to the codes to give them the signedness of the instruction.
  int shift_a = 0;
  int shift_b = 0;
  bool quantizes = false;
  bool has_row_scale = false;
  bool has_offset = false;
  bool has_row_sum = false;
  bool sums_columns = false;
  bool has_column_scale = false;
  bool follows_groups = false;  // no run may span two groups
  bool reorders = false;
  bool recodes = false;  // packing a takes more than a copy
  int spare_registers = 0;
  int finishing = 2;  // registers
};

// For a schedule whose loops and packings are valid.
struct DotShape : DotForm {
  DotShape(const Nest& nest, const SumSchedule& schedule, const Target& target);

  int k_axis;
  int column_axis;
  int row_axis = kNone;
  int64_t rows = 1;  // of the tile
  int64_t vectors = 1;
  int64_t unit;         // the tile's steps of K
  int64_t block_steps;  // the most in a block of K
  int64_t run;
  bool has_runs;
  int widening_depth = kNone;

  // A packed row of a has its words, and then its records. Unless it can be recoded from where it lies, a copy first
  // stages it in a row of its own, where it is contiguous and padded to whole chunks.
  int64_t chunk;
  bool stages = false;
  DType staged_type;
  int64_t block_rows = 1;
  int64_t staged_pitch = 0;
  int64_t records_start = 0;
  int64_t row_pitch = 0;

  // The block that the schedule packs of b is one panel. Its scales and zeros follow, with a row for each group.
  int64_t panel_columns = kPanelColumns;
  int64_t scales_start = 0;
  int64_t zeros_start = 0;
  int64_t panel_bytes = 0;

 private:
  void lay_out_rows(const Nest& nest, const SumSchedule& schedule, const Packing& packing);
  void lay_out_panel(const Nest& nest, const SumSchedule& schedule, const Packing& packing, int lanes);
};

// A copy that packs an operand's block. Extents that differ between blocks have these names of its own.
struct DotCopy {
  enum Name : int8_t { kLines = -1, kWholeWords = -2, kRest = -3, kGroups = -4 };

  Nest nest;
  int operand = kA;
  int64_t start = 0;  // in the buffer
};
std::vector<DotCopy> dot_copies(const Nest& nest, const SumSchedule& schedule, const Packing& packing,
                                const Target& target);

}  // namespace tilery::core
