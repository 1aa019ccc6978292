#include "compiler/analysis/dot.hpp"

#include <algorithm>
#include <tuple>

#include "compiler/analysis/loops.hpp"
#include "compiler/analysis/register_tile.hpp"
#include "support/arithmetic.hpp"

namespace tilery::core {
namespace {

// Whether neighbouring steps share a byte throughout a 4-bit operand.
bool lies_in_pairs(const Operand& b) {
  const auto is_odd = [](const Size& size) { return size.factor % 2 != 0; };
  const auto k_axis = static_cast<int>(b.strides.size()) - 1;
  for (int axis = 0; axis < k_axis; ++axis)
    if (is_odd(b.stride(axis))) return false;
  return b.stride(k_axis) == Size{1} && b.offset % 2 == 0 && std::ranges::none_of(b.named_offsets, is_odd);
}

DType word_type(const Operand& b) {
  if (is_float(b.type)) return DType::bf16;
  return b.lies_in_words() || lies_in_pairs(b) ? b.type : in_whole_bytes(b.type);
}

// An odd number of lines, so that rows fall into different sets of L1.
int64_t pitch_for(int64_t bytes) { return (ceil_div(bytes, kCacheLine) | 1) * kCacheLine; }

}  // namespace

bool side_moves(const Nest& nest, Role input, int axis) {
  const auto moves = [&](int index) { return index != kNone && nest.moves(nest.operands[index], axis); };
  return moves(input) || moves(nest.codes[input].scale) || moves(nest.codes[input].zero);
}

const char* dot_type_error(const Nest& nest, const Dot& dot, const Target& target) {
  const Multiply* multiply = target.multiply(dot.a, dot.b);
  if (multiply == nullptr || dot.a == DType::f64) return "the target has no such dot product";
  if (!nest.is_coded() && (nest.precision != Precision::bf16 || !nest.has(kB) || dot.a != DType::bf16))
    return "floats have only the dot product of bf16, and that with precision=bf16";
  for (int axis = 0; axis < std::max(nest.rank(), 1); ++axis)
    if (nest.rank() == 0 || nest.is_reduction(axis) != (axis == nest.rank() - 1) ||
        nest.indirect_axis == nest.rank() - 1)
      return "a dot product needs one summed axis, which does not walk addresses";
  const bool has_codes = is_code(nest[kB].type);
  if (dot.widens && (!has_codes || bits_of(word_type(nest[kB])) >= bits_of(in_whole_bytes(dot.b))))
    return "only codes are widened, and only to more bits";
  if (multiply->sum == DType::f32) {
    if (nest.sum_type == DType::i32) return "an exact sum needs a dot product of integers";
    const bool may_round = nest.precision == Precision::bf16 && is_float(nest[kA].type) && (dot.widens || !has_codes);
    return dot.a == DType::f32 || may_round ? nullptr : "bf16 needs that precision, a float a, and any codes widened";
  }
  if (!has_codes) return "a dot product of integers needs codes in b";
  if (is_float(nest[kA].type) && (nest.precision != Precision::i8 || dot.a == DType::u8))
    return "a float a is quantized only with precision=i8, and to signed codes";
  return bits_of(word_type(nest[kB])) > bits_of(dot.b) ? "b's codes are too wide for the dot product" : nullptr;
}

DotForm::DotForm(const Nest& nest, const Dot& own, const Target& target)
    : dot(own),
      multiply(target.multiply(dot.a, dot.b)),
      by_lane(target.features.fma_by_lane && multiply->accumulates),
      is_prepacked(nest[kB].lies_in_words()),
      in_blocks(is_prepacked && nest[kB].strides.back() > 1),
      words(word_type(nest[kB])),
      least_steps(in_blocks ? kPaddedSteps : steps_in_word(words)),
      quantizes(is_integer() && is_float(nest[kA].type)) {
  const Codes& a = nest.codes[kA];
  const Codes& b = nest.codes[kB];
  if (is_code(dot.a) && !quantizes) {
    shift_a = least_code(dot.a) - least_code(nest[kA].type);
    sums_columns = a.zero != kNone || a.zero_code + shift_a != 0;
  }
  if (is_code(dot.b)) shift_b = (is_4_bit(words) ? 0 : least_code(dot.b)) - least_code(words);
  has_row_scale = quantizes || (is_integer() && a.scale != kNone);
  if (!dequantizes()) {
    has_offset = b.zero_code + shift_b != 0;
    has_row_sum = b.zero != kNone;
    has_column_scale = b.scale != kNone;
    const auto has_groups = [&](int index) {
      return index != kNone && nest.operands[index].jumps_along(nest.rank() - 1);
    };
    follows_groups = nest.group > 0 && (quantizes || has_groups(b.scale) || has_groups(b.zero));
  }
  reorders = step_at(1) != 1;
  recodes = has_records() || reorders || (is_code(nest[kA].type) && nest[kA].type != dot.a);
  // NEON multiplies pairs in two halves, and keeps its masks in registers throughout.
  if (target.features.fma_by_lane && !multiply->accumulates) spare_registers = 3;
  finishing = finishing_registers(nest, target);
}

std::vector<WordField> DotForm::fields(int64_t steps, int steps_in_field) const {
  const int in_word = steps_in_word(words);
  std::vector<WordField> all;
  for (int step = 0; step < steps; ++step) {
    const int byte = step % (kPaddedSteps / 2);
    const WordField place = in_blocks ? WordField{byte / kWordBytes, byte % kWordBytes * 2 + (step > byte ? 1 : 0)}
                                      : WordField{step / in_word, step % in_word};
    if (place.index < in_word / steps_in_field) all.push_back(place);
  }
  return all;
}

// A field's elements lie at equal distances throughout its word.
int DotForm::step_at(int place) const {
  const int in_field = multiply->k_steps;
  const int in_word = in_blocks ? kWordBytes : steps_in_word(words);
  if (dequantizes() || in_field == 1) return place;
  const int within = place % in_word;
  return place - within + within % in_field * (in_word / in_field) + within / in_field;
}

int64_t DotForm::registers(int64_t rows, int64_t vectors, bool has_runs) const {
  const int64_t all_rows = rows + (sums_columns ? 1 : 0);
  const int64_t sums = (all_rows + (has_runs ? rows : 0)) * vectors;
  // A product that does not accumulate needs a register, and so does a mask while no other is free.
  int64_t stepping = (holds_b(rows, vectors) ? vectors : all_rows) + 1;
  if (!multiply->accumulates || (extracts() && !holds_b(rows, vectors))) ++stepping;
  const int rescaling = (has_column_scale ? 1 : 0) + (has_row_sum ? 1 : 0) + 1;
  return std::max(sums + std::max<int64_t>(stepping, rescaling) + spare_registers, rows * vectors + finishing);
}

DotShape::DotShape(const Nest& nest, const SumSchedule& schedule, const Target& target)
    : DotForm(nest, schedule.dot.value_or(Dot{}), target),
      k_axis(nest.rank() - 1),
      column_axis(schedule.vector_axis),
      unit(schedule.tile_count(k_axis)),
      block_steps(largest_block(nest, schedule, k_axis, static_cast<int>(schedule.loops.size()) - 1)),
      run(dot.run > 0 ? std::min(dot.run, block_steps) : block_steps),
      has_runs(run < block_steps),
      chunk(recodes ? std::max<int64_t>({unit, target.lanes(DType::f32), kReorderedSteps}) : unit),
      staged_type(recodes ? nest[kA].type : dot.a) {
  const int lanes = target.lanes(DType::f32);
  for (const TileSide& side : schedule.tile) {
    if (side.axis == column_axis) vectors = ceil_div(side.count, lanes);
    if (side.axis != column_axis && side.axis != k_axis) std::tie(row_axis, rows) = std::pair(side.axis, side.count);
  }
  if (const Packing* packing = schedule.packing(kA)) lay_out_rows(nest, schedule, *packing);
  const Packing* packing = schedule.packing(kB);
  if (packing != nullptr) lay_out_panel(nest, schedule, *packing, lanes);
  if (!dot.widens) return;
  widening_depth = packing != nullptr ? packing->depth : 0;
  for (int depth = widening_depth; depth + 1 < std::ssize(schedule.loops); ++depth)
    if (const int axis = schedule.loops[depth].axis;
        axis == column_axis || side_moves(nest, kB, axis) || axis == k_axis)
      widening_depth = depth + 1;
}

void DotShape::lay_out_rows(const Nest& nest, const SumSchedule& schedule, const Packing& packing) {
  const int64_t steps = round_up(block_steps, kPaddedSteps);
  stages = !recodes || nest[kA].stride(k_axis) != Size{1} || nest.extent(k_axis).factor % chunk != 0;
  block_rows = row_axis == kNone ? 1 : largest_block(nest, schedule, row_axis, packing.depth);
  staged_pitch = stages ? pitch_for(steps * size_of(staged_type)) : 0;
  records_start = steps * size_of(dot.a);
  if (recodes)
    row_pitch = pitch_for(records_start + (has_records() ? ceil_div(block_steps, run) * kRunRecordBytes : 0));
}

void DotShape::lay_out_panel(const Nest& nest, const SumSchedule& schedule, const Packing& packing, int lanes) {
  const int64_t columns = column_axis == kNone ? 1 : largest_block(nest, schedule, column_axis, packing.depth);
  // A ragged vector is loaded whole.
  panel_columns = round_up(columns + (schedule.tile_count(column_axis) % lanes != 0 ? lanes - 1 : 0), lanes);
  if (panel_columns > vectors * lanes) panel_columns = pitch_for(panel_columns * kWordBytes) / kWordBytes;
  const int64_t table_bytes = panel_columns * kWordBytes * (nest.group > 0 ? block_steps / nest.group + 2 : 1);
  scales_start = round_up(block_steps, kPaddedSteps) / steps_in_word(words) * panel_columns * kWordBytes;
  zeros_start = scales_start + (nest.codes[kB].scale != kNone ? table_bytes : 0);
  panel_bytes = zeros_start + (nest.codes[kB].zero != kNone ? table_bytes : 0);
}

}  // namespace tilery::core
