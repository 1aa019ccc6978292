// Packs the rows of a for a dot product. Every dtype goes through f32, which holds all codes exactly.
#include <array>
#include <bit>
#include <utility>

#include "compiler/analysis/lane_windows.hpp"
#include "compiler/lower/convert.hpp"
#include "compiler/lower/dot/inputs.hpp"

namespace tilery::core {
namespace {

constexpr double kLargestCode = 127;
// Below it, the scale's reciprocal might overflow.
constexpr double kLeastMagnitude = 0x1p-100;

class Recoder {
 public:
  Recoder(const DotInputs& inputs, const Block& block) : inputs_(inputs), block_(block) {}

  void emit(const Cursor& from, const Cursor& to) {
    const auto optional = [&](int operand) { return operand == kNone ? Cursor{} : block_.cursors[operand]; };
    std::array cursors = {from, to, optional(codes_.scale), optional(codes_.zero)};
    for_each_row(builder_, block_, shape_.row_axis, cursors, [&] {
      const auto of_row = [&](const Cursor& cursor) {
        return load_lanes(builder_, {cursor.at, 0, cursor.layout->type}, floats_.count, floats_);
      };
      scale_ = codes_.scale == kNone ? kNoReg : of_row(cursors[2]);
      zero_ = codes_.zero != kNone ? of_row(cursors[3]) : codes_.zero_code != 0 ? constant(codes_.zero_code) : kNoReg;
      in_ = builder_.pointer(cursors[0].at);
      out_ = builder_.pointer(cursors[1].at);
      const Reg record = builder_.pointer(cursors[1].at + shape_.records_start);
      const Reg left = inputs_.steps(block_);
      if (!shape_.has_runs) return recode_run(left, record);
      builder_.count_down(left, shape_.run, true, shape_.k_axis, [&] {
        recode_run(shape_.run == shape_.chunk ? kNoReg : builder_.with_constant(Opcode::least, left, shape_.run),
                   record);
        builder_.advance(record, kRunRecordBytes);
      });
    });
  }

 private:
  Reg constant(double value) { return builder_.constant(floats_, value); }
  Reg binary(Opcode code, Reg a, Reg b, Reg dst = kNoReg) { return builder_.binary(code, floats_, a, b, dst); }
  Reg integers(Reg value) { return builder_.convert_once({DType::i32, floats_.count}, DType::f32, value); }
  Reg load(Reg row, int64_t step) {
    return convert(builder_, builder_.load({type_, floats_.count}, {row, step * size_of(type_)}), type_, floats_);
  }

  // Without a count there is one chunk.
  void for_each_chunk(Reg steps, FunctionRef<void()> body) {
    steps == kNoReg ? body() : builder_.count_down(builder_.pointer({steps}), shape_.chunk, true, shape_.k_axis, body);
  }

  // Combines all lanes, into every lane.
  Reg across_lanes(Opcode code, DType type, Reg value) {
    for (int distance = floats_.count / 2; distance > 0; distance /= 2) {
      std::array<int16_t, kMostSumLanes> partners{};
      for (int lane = 0; lane < floats_.count; ++lane) partners[lane] = static_cast<int16_t>(lane ^ distance);
      const Reg other = builder_.shuffle(DType::f32, value, kNoReg, std::span(partners).first(floats_.count));
      value = builder_.binary(code, {type, floats_.count}, value, other);
    }
    return value;
  }

  // As integers, magnitudes keep their order, and NaN is the largest. It then spoils the scale, and so the whole row.
  Reg largest_magnitude(Reg steps) {
    const Lanes bits = {DType::u32, floats_.count};
    const Reg largest = constant(kLeastMagnitude);
    const Reg next = builder_.pointer({in_});
    for_each_chunk(steps, [&] {
      for (int64_t step = 0; step < shape_.chunk; step += floats_.count) {
        const Reg value = load(next, step);
        builder_.binary(Opcode::maximum, bits, largest,
                        binary(Opcode::bit_and, value, builder_.constant_bits(bits, INT32_MAX)), largest);
      }
      builder_.advance(next, shape_.chunk * size_of(type_));
    });
    return across_lanes(Opcode::maximum, DType::u32, largest);
  }

  void note(Reg record, RunRecord field, Reg value) { builder_.store({DType::f32, 1}, {record, field}, value); }

  void recode_run(Reg steps, Reg record) {
    Reg factor = shape_.is_integer() ? kNoReg : scale_;
    if (shape_.quantizes) {
      const Reg largest = largest_magnitude(steps);
      factor = binary(Opcode::divide, constant(kLargestCode), largest);
      note(record, kRowScale, binary(Opcode::divide, largest, constant(kLargestCode)));
    } else if (shape_.has_row_scale) {
      note(record, kRowScale, scale_);
    }
    if (shape_.sums_columns) {
      const Reg shift = constant(-shape_.shift_a);
      note(record, kRowZero, integers(zero_ == kNoReg ? shift : binary(Opcode::subtract, shift, zero_)));
    }
    const Reg sum = shape_.has_offset || shape_.has_row_sum ? builder_.zero(floats_) : kNoReg;
    for_each_chunk(steps, [&] { recode_chunk(factor, sum); });
    if (sum != kNoReg) note_sum(record, sum);
  }

  // In the type that the dot product takes.
  void recode_chunk(Reg factor, Reg sum) {
    const DType type = shape_.dot.a;
    const int together = shape_.is_integer() ? std::max(floats_.count, kReorderedSteps) : floats_.count;
    for (int64_t step = 0; step < shape_.chunk; step += together) {
      Reg words = recoded(step, factor, sum);
      if (together > floats_.count || shape_.reorders) {
        const Reg second = together > floats_.count ? recoded(step + floats_.count, factor, sum) : kNoReg;
        std::array<int16_t, kMostSumLanes> order{};
        for (int place = 0; place < together; ++place) {
          const int from = shape_.step_at(place);
          order[place] =
              static_cast<int16_t>(from < floats_.count ? from : from - floats_.count + builder_.target().lanes(type));
        }
        words = builder_.shuffle(type, words, second, std::span(order).first(together));
      }
      builder_.store({type, together}, {out_, step * size_of(type)}, words);
    }
    builder_.advance(in_, shape_.chunk * size_of(type_));
    builder_.advance(out_, shape_.chunk * size_of(shape_.dot.a));
  }

  // `sum` has the type of the products' sums.
  Reg recoded(int64_t step, Reg factor, Reg sum) {
    const Lanes ints = {DType::i32, floats_.count};
    const Reg code = load(in_, step);
    Reg value = zero_ == kNoReg ? code : binary(Opcode::subtract, code, zero_);
    if (factor != kNoReg) value = binary(Opcode::multiply, value, factor);
    if (!shape_.is_integer()) {
      if (sum != kNoReg) binary(Opcode::add, sum, value, sum);
      return value;
    }
    value = integers(value);
    if (sum != kNoReg) builder_.binary(Opcode::add, ints, sum, value, sum);
    if (is_code(shape_.dot.a) && !shape_.quantizes && (zero_ != kNoReg || shape_.shift_a != 0))
      value = integers(binary(Opcode::add, code, constant(shape_.shift_a)));
    return builder_.convert_once({shape_.dot.a, floats_.count}, DType::i32, value);
  }

  void note_sum(Reg record, Reg lanes) {
    const Lanes one = {shape_.is_integer() ? DType::i32 : DType::f32, 1};
    const Reg sum = across_lanes(Opcode::add, one.type, lanes);
    const auto times = [&](int factor) {
      return builder_.binary(Opcode::multiply, one, sum,
                             shape_.is_integer() ? builder_.constant_bits(one, static_cast<uint32_t>(factor))
                                                 : builder_.constant(one, factor));
    };
    if (shape_.has_offset) note(record, kRowOffset, times(-inputs_.nest.codes[kB].zero_code - shape_.shift_b));
    if (shape_.has_row_sum) note(record, kRowSum, convert(builder_, times(-1), one.type, {inputs_.nest.sum_type, 1}));
  }

  const DotInputs& inputs_;
  const Block& block_;
  Builder& builder_ = inputs_.builder;
  const DotShape& shape_ = inputs_.shape;
  const Codes& codes_ = inputs_.nest.codes[kA];
  DType type_ = inputs_.nest[kA].type;
  Lanes floats_ = {DType::f32, builder_.target().lanes(DType::f32)};
  // Of the row in hand.
  Reg scale_ = kNoReg;
  Reg zero_ = kNoReg;
  Reg in_ = kNoReg;
  Reg out_ = kNoReg;
};

}  // namespace

void recode_rows(const DotInputs& inputs, const Block& block, const Cursor& from, const Cursor& to) {
  Recoder(inputs, block).emit(from, to);
}

}  // namespace tilery::core
