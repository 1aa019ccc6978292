#include <algorithm>

#include "compiler/lower/sum/activation.hpp"
#include "compiler/lower/sum/compensation.hpp"
#include "compiler/lower/sum/complex.hpp"
#include "compiler/lower/sum/tile.hpp"

namespace tilery::core {
namespace {

// Each step passes over all the accumulators, so the old output is read whole before any of it is stored: tails may
// overlap.
class TileFinisher {
 public:
  TileFinisher(const TileContext& context, const Block& block, Accumulators accumulators)
      : context_(context),
        builder_(context.builder),
        nest_(context.nest),
        block_(block),
        accumulators_(std::move(accumulators)) {
    widest_ = {context.tile.type, 1};
    for (const Accumulator& sum : accumulators_.vectors) widest_.count = std::max(widest_.count, sum.point.lanes);
  }

  void finish() {
    const Cursor& partial = block_.cursors[block_.cursors[kPartialSums].layout != nullptr ? kPartialSums : int{kOut}];
    const EpilogueParts parts(nest_.epilogue);
    const Cursor& residuals = block_.cursors[kResiduals];
    const bool is_compensated = residuals.layout != nullptr;
    const auto start = [&] {
      apply(parts.first_block);
      if (is_compensated) clear(residuals);
    };
    const auto resume = [&] { is_compensated ? add_compensated(partial, residuals) : add(partial); };
    const auto end = [&] {
      apply(parts.last_block);
      store_output();
    };
    apply(parts.every_block);
    if (block_.k_blocks_before == kNoReg) {
      start();
    } else {
      builder_.when(block_.k_blocks_before, Comparison::not_equal, 0, resume, start);
    }
    if (block_.k_blocks_after == kNoReg) {
      end();
    } else {
      builder_.when(block_.k_blocks_after, Comparison::not_equal, 0, [&] { store(partial); }, end);
    }
  }

 private:
  Lanes lanes_of(const Accumulator& sum) const { return {widest_.type, sum.point.lanes}; }
  LaneAddresses elements(const Cursor& cursor, const Accumulator& sum) const {
    return context_.elements(cursor, sum.point, accumulators_.lane_axis);
  }
  Reg load(const Cursor& cursor, const Accumulator& sum) {
    return WindowLoader(builder_, std::min<int64_t>(context_.tile.spare_windows, 0))
        .load(elements(cursor, sum), {is_real_part(cursor) ? cursor.layout->type : widest_.type, sum.point.lanes});
  }

  // Whether it is a real operand of a complex sum.
  bool is_real_part(const Cursor& cursor) const { return is_complex(widest_.type) && !is_complex(cursor.layout->type); }

  void apply(std::span<const EpilogueOp> ops) {
    for (const EpilogueOp& op : ops) {
      switch (op.kind) {
        case EpilogueOp::Kind::scale:
          scale(op);
          break;
        case EpilogueOp::Kind::add_output:
          add_output(op);
          break;
        case EpilogueOp::Kind::add:
          op.operand == kNone ? combine(Opcode::add, scalar(op).straight) : add(block_.cursors[op.operand]);
          break;
        case EpilogueOp::Kind::accumulate:
          add_compensated(block_.cursors[kOut], block_.cursors[op.operand]);
          break;
        case EpilogueOp::Kind::multiply:
          multiply(block_.cursors[op.operand]);
          break;
        case EpilogueOp::Kind::activate:
          activate(op.activation);
      }
    }
  }

  void combine(Opcode code, Reg value) {
    for (const Accumulator& sum : accumulators_.vectors) builder_.binary(code, lanes_of(sum), value, sum.reg, sum.reg);
  }

  void add(const Cursor& cursor) {
    for (const Accumulator& sum : accumulators_.vectors) {
      const Lanes lanes = lanes_of(sum);
      const Reg value = load(cursor, sum);
      builder_.binary(Opcode::add, lanes, sum.reg, is_real_part(cursor) ? from_real(builder_, lanes, value) : value,
                      sum.reg);
    }
  }

  void multiply(const Cursor& cursor) {
    for (const Accumulator& sum : accumulators_.vectors) {
      const Lanes lanes = lanes_of(sum);
      const Reg value = load(cursor, sum);
      if (is_complex(cursor.layout->type)) {
        const Reg real = spread_part(builder_, lanes, value, 0);
        multiply_by(builder_, lanes, sum.reg,
                    multiplier(builder_, lanes, real, spread_part(builder_, lanes, value, 1)));
      } else {
        builder_.binary(Opcode::multiply, lanes, sum.reg,
                        is_real_part(cursor) ? spread_real(builder_, lanes, value) : value, sum.reg);
      }
    }
  }

  void clear(const Cursor& cursor) {
    const Reg zero = builder_.zero(widest_);
    for (const Accumulator& sum : accumulators_.vectors)
      store_lanes(builder_, elements(cursor, sum), lanes_of(sum), zero);
  }

  void add_compensated(const Cursor& partial, const Cursor& residuals) {
    add(residuals);
    for (const Accumulator& sum : accumulators_.vectors) {
      const Reg error = add_with_error(builder_, lanes_of(sum), sum.reg, load(partial, sum));
      store_lanes(builder_, elements(residuals, sum), lanes_of(sum), finite_or_zero(builder_, lanes_of(sum), error));
    }
  }

  // An integer that is zero where the op's scalar is +0 or -0.
  Reg magnitude_bits(const EpilogueOp& op) {
    const Address at = block_.cursors[op.operand].at;
    const auto masked = [&](Address from, DType type, int64_t mask) {
      return builder_.with_constant(Opcode::mask, builder_.load_integer(from, type), mask);
    };
    if (widest_.type == DType::f32) return masked(at, DType::u32, INT32_MAX);
    const Reg first = masked(at, DType::i64, widest_.type == DType::c64 ? 0x7fffffff7fffffff : INT64_MAX);
    if (widest_.type != DType::c128) return first;
    return builder_.with_register(Opcode::offset, first, masked(at + size_of(DType::f64), DType::i64, INT64_MAX));
  }

  Multiplier scalar(const EpilogueOp& op) {
    if (op.operand == kNone) {
      const Reg real = builder_.constant(widest_, op.constant);
      return {real, op.imaginary == 0 ? kNoReg : complex_constant(builder_, widest_, -op.imaginary, op.imaginary)};
    }
    const Address at = block_.cursors[op.operand].at;
    const Reg real = splat_part(builder_, widest_, at, 0);
    return is_complex(widest_.type) ? multiplier(builder_, widest_, real, splat_part(builder_, widest_, at, 1))
                                    : Multiplier{real};
  }

  void scale(const EpilogueOp& op) {
    const auto scale_all = [&] {
      const Multiplier factor = scalar(op);
      for (const Accumulator& sum : accumulators_.vectors) multiply_by(builder_, lanes_of(sum), sum.reg, factor);
    };
    if (op.operand == kNone) return scale_all();
    // Multiplying by zero would let the inputs' NaNs through.
    builder_.when(magnitude_bits(op), Comparison::not_equal, 0, scale_all, [&] {
      for (const Accumulator& sum : accumulators_.vectors) builder_.zero(lanes_of(sum), sum.reg);
    });
  }

  void add_output(const EpilogueOp& op) {
    const Cursor& out = block_.cursors[kOut];
    const auto add_scaled = [&] {
      const Multiplier factor = scalar(op);
      for (const Accumulator& sum : accumulators_.vectors)
        add_multiple(builder_, lanes_of(sum), sum.reg, load(out, sum), factor);
    };
    if (op.operand != kNone) return builder_.when(magnitude_bits(op), Comparison::not_equal, 0, add_scaled);
    op.has_constant(1) ? add(out) : add_scaled();
  }

  void activate(Activation activation) {
    if (!needs_scratch(activation)) {
      combine(Opcode::maximum, builder_.zero(widest_));
      if (activation == Activation::relu6) combine(Opcode::minimum, builder_.constant(widest_, 6));
      return;
    }
    const int64_t bytes = builder_.target().features.vector_bytes;
    const auto count = std::ssize(accumulators_.vectors);
    for (int64_t i = 0; i < count; ++i)
      builder_.store(widest_, context_.scratch + i * bytes, accumulators_.vectors[i].reg);
    activate_in_memory(builder_, activation, widest_, context_.scratch, count);
    for (int64_t i = 0; i < count; ++i)
      accumulators_.vectors[i].reg = builder_.load(widest_, context_.scratch + i * bytes);
  }

  void store(const Cursor& cursor) {
    for (const Accumulator& sum : accumulators_.vectors)
      store_lanes(builder_, elements(cursor, sum), lanes_of(sum), sum.reg);
  }

  void store_output() {
    const Cursor& out = block_.cursors[kOut];
    if (!context_.schedule.streaming) return store(out);
    const auto stream = [&] {
      for (const Accumulator& sum : accumulators_.vectors) {
        const LaneAddresses to = elements(out, sum);
        const bool aligned = (to.at.offset - out.at.offset) % kShuffleGroupBytes == 0;
        (aligned ? stream_lanes : store_lanes)(builder_, to, lanes_of(sum), sum.reg);
      }
    };
    const Reg misalignment = builder_.with_constant(Opcode::mask, builder_.pointer(out.at), kShuffleGroupBytes - 1);
    builder_.when(misalignment, Comparison::equal, 0, stream, [&] { store(out); });
  }

  const TileContext& context_;
  Builder& builder_;
  const Nest& nest_;
  const Block& block_;
  Accumulators accumulators_;
  Lanes widest_;
};

}  // namespace

void finish_tile(const TileContext& context, const Block& block, Accumulators accumulators) {
  TileFinisher(context, block, std::move(accumulators)).finish();
}

}  // namespace tilery::core
