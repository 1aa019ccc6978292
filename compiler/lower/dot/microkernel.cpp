// The register tile of a dot product: runs of K, each of which is summed, corrected for the zeros, and scaled.
#include <algorithm>
#include <utility>

#include "compiler/lower/convert.hpp"
#include "compiler/lower/dot/inputs.hpp"

namespace tilery::core {
namespace {

class DotKernel {
 public:
  DotKernel(const DotInputs& inputs, const Block& block) : inputs_(inputs), block_(block) {}

  Accumulators sum() {
    prefetch_output();
    a_.at = {builder_.pointer(a_.at)};
    b_ = shape_.dot.widens ? Cursor{{builder_.pointer(inputs_.widened)}} : inputs_.first_words(block_);
    if (shape_.has_records()) records_.at = {builder_.pointer(a_.at + shape_.records_start)};
    if (shape_.has_column_scale || shape_.has_row_sum) step_ = builder_.materialize(block_.cursors[kStepIndex].at);
    const Span& span = block_.spans[shape_.k_axis];
    if (!shape_.has_runs) {
      add_run(span.size <= shape_.unit ? kNoReg : inputs_.steps(block_));
    } else {
      for (size_t index = 0; index < totals_.size(); ++index)
        totals_[index] = builder_.zero(lanes(nest_.sum_type, index % vectors_));
      const Reg left = inputs_.steps(block_);
      builder_.count_down(left, shape_.run, true, shape_.k_axis, [&] {
        add_run(shape_.run == shape_.unit ? kNoReg : builder_.with_constant(Opcode::least, left, shape_.run));
        if (shape_.has_records()) builder_.advance(records_.at.base, kRunRecordBytes);
        if (step_ != kNoReg) builder_.advance(step_, shape_.run);
      });
    }
    Accumulators result = {{}, shape_.column_axis};
    for (size_t index = 0; index < totals_.size(); ++index)
      result.vectors.push_back({point(index / vectors_, columns_[index % vectors_]), totals_[index]});
    return result;
  }

 private:
  struct Addition {
    Lanes lanes;
    Reg sum;
    Reg product;
  };

  Lanes lanes(DType type, size_t vector) const {
    return {type, DotInputs::width(columns_[vector]) * steps_in_word(type)};
  }

  Point point(size_t row, Point columns = {}) const {
    const Schedule& schedule = inputs_.context.schedule;
    if (shape_.row_axis != kNone)
      columns.index[schedule.side(shape_.row_axis) - schedule.tile.data()] = static_cast<int>(row);
    return columns;
  }
  Address in_row(const Cursor& cursor, size_t row) const {
    return inputs_.context.elements(cursor, point(row), kNone).at;
  }
  Reg recorded(size_t row, RunRecord field, size_t vector) {
    return builder_.splat(lanes(DType::u32, vector), in_row(records_, row) + field);
  }
  Reg& sum_of(size_t row, size_t vector) { return sums_[row * vectors_ + vector]; }

  // Without a count, the run is one tile.
  void add_run(Reg steps) {
    const bool is_short = multiply_.sum == DType::i16;
    for (size_t row = 0; row < all_rows_; ++row) {
      for (size_t vector = 0; vector < vectors_; ++vector) {
        Reg& sum = sum_of(row, vector) = kNoReg;
        if (shape_.has_offset && !is_short && row < rows_) {
          sum = recorded(row, kRowOffset, vector);
        } else if (steps != kNoReg || multiply_.accumulates) {
          sum = builder_.zero(lanes(multiply_.sum, vector));
        }
      }
    }
    steps == kNoReg ? add_steps() : builder_.count_down(steps, shape_.unit, true, shape_.k_axis, [&] { add_steps(); });
    const Cursor scales = inputs_.table_at(block_, shape_.has_column_scale ? nest_.codes[kB].scale : kNone, step_);
    const Cursor zeros = inputs_.table_at(block_, shape_.has_row_sum ? nest_.codes[kB].zero : kNone, step_);
    for (size_t vector = 0; vector < vectors_; ++vector) {
      if (shape_.is_integer()) finish_integers(vector);
      rescale(vector, scales, zeros);
    }
  }

  void add_steps() {
    const auto words = static_cast<int>(shape_.unit / multiply_.k_steps);
    const std::vector<WordField> fields =
        shape_.dot.widens ? std::vector<WordField>(words) : shape_.fields(shape_.unit, multiply_.k_steps);
    const bool holds_b = shape_.holds_b(static_cast<int64_t>(rows_), static_cast<int64_t>(vectors_));
    const int held_words = shape_.by_lane ? inputs_.context.tile.lanes : 1;
    std::vector<Reg> held(holds_b ? vectors_ : all_rows_);
    for (int word = 0; word < words; ++word) {
      if (holds_b) {
        for (size_t vector = 0; vector < vectors_; ++vector) held[vector] = load_b(vector, word, fields[word]);
        for (size_t row = 0; row < all_rows_; ++row) {
          const Reg a = load_a(row, word, 1);
          for (size_t vector = 0; vector < vectors_; ++vector)
            add_product(row, vector, a, held[vector], 0, vector + 2 == vectors_);
        }
        continue;
      }
      for (size_t row = 0; row < all_rows_ && word % held_words == 0; ++row)
        held[row] = load_a(row, word, std::min(held_words, words - word));
      for (size_t vector = 0; vector < vectors_; ++vector) {
        const Reg b = load_b(vector, word, fields[word]);
        for (size_t row = 0; row < all_rows_; ++row)
          add_product(row, vector, held[row], b, word % held_words, row + 2 == all_rows_);
      }
    }
    builder_.advance(a_.at.base, int64_t{words} * kWordBytes);
    builder_.advance(b_.at.base, shape_.dot.widens ? words * shape_.vectors * vector_bytes_
                                                   : shape_.unit / steps_in_word(shape_.words) * inputs_.word_pitch());
  }

  // One more row, of ones, sums the columns.
  Reg load_a(size_t row, int word, int count) {
    if (row == rows_) return builder_.constant_bits({DType::u32, inputs_.context.tile.lanes}, 0x01010101);
    const Address from = in_row(a_, row) + int64_t{word} * kWordBytes;
    return shape_.by_lane ? builder_.load({DType::u32, count}, from) : builder_.splat(lanes(DType::u32, 0), from);
  }

  Reg load_b(size_t vector, int word, const WordField& field) {
    const Point& columns = columns_[vector];
    if (shape_.dot.widens)
      return builder_.load(lanes(DType::u32, vector),
                           b_.at + (word * shape_.vectors + static_cast<int64_t>(vector)) * vector_bytes_);
    return inputs_.load_field(b_, columns, field, shape_.dot.b);
  }

  // The last product of a streamed value takes over its register, so the addition before it can wait for that. Two
  // multiplications in a row keep the additions off their pipes: on Zen 3 that gains a twentieth or more.
  void add_product(size_t row, size_t vector, Reg a, Reg b, int lane, bool may_wait) {
    Reg& sum = sum_of(row, vector);
    const Lanes sums = lanes(multiply_.sum, vector);
    if (!multiply_.accumulates) {
      const Reg product = builder_.binary(Opcode::multiply_pairs, sums, b, a);
      if (sum == kNoReg) sum = product;
      if (sum != product) waiting_.push_back({sums, sum, product});
      if (may_wait) return;
      for (const Addition& each : std::exchange(waiting_, {}))
        builder_.binary(Opcode::add, each.lanes, each.sum, each.product, each.sum);
    } else if (multiply_.k_steps > 1) {
      builder_.dot(sums, sum, shape_.dot.b, b, shape_.dot.a, a, shape_.by_lane ? lane : kNone);
    } else {
      shape_.by_lane ? builder_.fma_lane(sums, sum, b, a, lane) : builder_.fma(sums, sum, b, a);
    }
  }

  // The exact part: the sums become i32, without the terms of a's zero and of a constant zero of b.
  void finish_integers(size_t vector) {
    const Lanes ints = lanes(DType::i32, vector);
    for (size_t row = 0; row < all_rows_ && multiply_.sum == DType::i16; ++row) {
      Reg& sum = sum_of(row, vector);
      sum = builder_.binary(Opcode::multiply_pairs, ints, sum, builder_.constant_bits(ints, 0x10001));
      if (shape_.has_offset && row < rows_)
        sum = builder_.binary(Opcode::add, ints, sum, recorded(row, kRowOffset, vector));
    }
    for (size_t row = 0; row < rows_ && shape_.sums_columns; ++row)
      add_times(ints, sum_of(row, vector), sum_of(rows_, vector), recorded(row, kRowZero, vector));
  }

  void add_times(Lanes lanes, Reg sum, Reg a, Reg b) {
    if (is_float(lanes.type)) return builder_.fma(lanes, sum, a, b);
    builder_.binary(Opcode::add, lanes, sum, builder_.binary(Opcode::multiply, lanes, a, b), sum);
  }

  void rescale(size_t vector, const Cursor& scales, const Cursor& zeros) {
    const Lanes sums = lanes(nest_.sum_type, vector);
    const Codes& codes = nest_.codes[kB];
    const Reg zero = !shape_.has_row_sum
                         ? kNoReg
                         : convert(builder_, inputs_.load_table(zeros, codes.zero, columns_[vector]), DType::f32, sums);
    const Reg scale = shape_.has_column_scale ? inputs_.load_table(scales, codes.scale, columns_[vector]) : kNoReg;
    for (size_t row = 0; row < rows_; ++row) {
      Reg sum = convert(builder_, sum_of(row, vector), shape_.is_integer() ? DType::i32 : DType::f32, sums);
      if (zero != kNoReg) add_times(sums, sum, zero, recorded(row, kRowSum, vector));
      Reg factor = scale;
      if (shape_.has_row_scale) {
        if (scale != kNoReg) sum = builder_.binary(Opcode::multiply, sums, sum, scale);
        factor = recorded(row, kRowScale, vector);
      }
      Reg& total = totals_[row * vectors_ + vector];
      if (total == kNoReg) {
        total = factor == kNoReg ? sum : builder_.binary(Opcode::multiply, sums, sum, factor);
      } else if (factor == kNoReg) {
        builder_.binary(Opcode::add, sums, total, sum, total);
      } else {
        builder_.fma(sums, total, sum, factor);
      }
    }
  }

  void prefetch_output() {
    for (const Prefetch& each : inputs_.context.schedule.prefetches) {
      if (each.operand != kOut) continue;
      Cursor out = block_.cursors[kOut];
      out.at = out.layout->moved(builder_, out.at, each.axis, each.distance);
      for (size_t row = 0; row < rows_; ++row)
        for (const Point& columns : columns_)
          builder_.prefetch(inputs_.context.elements(out, point(row, columns), kNone).at);
    }
  }

  const DotInputs& inputs_;
  const Block& block_;
  Builder& builder_ = inputs_.builder;
  const Nest& nest_ = inputs_.nest;
  const DotShape& shape_ = inputs_.shape;
  const Multiply& multiply_ = *shape_.multiply;
  int64_t vector_bytes_ = builder_.target().features.vector_bytes;
  std::vector<Point> columns_ = inputs_.columns(block_);
  size_t vectors_ = columns_.size();
  size_t rows_ = shape_.row_axis == kNone ? 1 : block_.spans[shape_.row_axis].size;
  size_t all_rows_ = rows_ + (shape_.sums_columns ? 1 : 0);
  std::vector<Reg> sums_ = std::vector<Reg>(all_rows_ * vectors_, kNoReg);  // of the run in hand
  std::vector<Reg> totals_ = std::vector<Reg>(rows_ * vectors_, kNoReg);
  std::vector<Addition> waiting_;
  Cursor a_ = block_.cursors[kA];
  Cursor records_ = a_;
  Cursor b_;
  Reg step_ = kNoReg;  // the run's first
};

}  // namespace

Accumulators lower_dot_microkernel(const DotInputs& inputs, const Block& block) {
  return DotKernel(inputs, block).sum();
}

}  // namespace tilery::core
