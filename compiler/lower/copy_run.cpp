#include "compiler/lower/copy_run.hpp"

#include <array>

#include "compiler/lower/convert.hpp"
#include "compiler/schedule/copy_shape.hpp"

namespace tilery::core {
namespace {

constexpr int kUnroll = 4;

// Where nothing is converted it counts bytes, so that it can stop at any address.
class RunMover {
 public:
  RunMover(Builder& builder, const CopyRun& run)
      : builder_(builder),
        converts_(run.from != run.to),
        from_(converts_ ? run.from : DType::u8),
        to_(converts_ ? run.to : DType::u8),
        lanes_(builder.target().lanes(work_type(from_, to_))),
        unit_(converts_ ? 1 : size_of(run.to)),
        streams_(run.streams && !converts_),
        start_{run.in, run.out} {}

  int unit() const { return unit_; }

  void move_long(Reg count) {
    if (streams_) return stream(count);
    const Ends end = after(start_, count);
    // Stores that straddle lines cost most, so the loop starts where they are aligned.
    const Reg skipped = converts_ ? builder_.integer(0) : builder_.distance_to_multiple(start_.out, lanes_);
    if (!converts_) move(start_, 0, lanes_);
    sweep(after(start_, skipped), less(count, skipped), kUnroll, kUnroll * lanes_, false);
    for (int vector = -kUnroll; vector < 0; ++vector) move(end, vector * lanes_, lanes_);
  }

  void move_any(Reg count) {
    builder_.when(
        count, Comparison::less, streams_ ? kShortestStreamedRun : 4 * kUnroll * lanes_,
        [&] { move_short(start_, count, unit_); }, [&] { move_long(count); });
  }

 private:
  struct Ends {
    Address in;
    Address out;
  };

  Ends after(const Ends& at, Reg count) {
    const auto moved = [&](Address address, DType type) {
      const Reg bytes = size_of(type) == 1 ? count : builder_.with_constant(Opcode::scale, count, size_of(type));
      return builder_.displaced(address, bytes);
    };
    return {moved(at.in, from_), moved(at.out, to_)};
  }

  Reg less(Reg value, Reg amount) {
    return builder_.with_register(Opcode::offset, value, builder_.with_constant(Opcode::scale, amount, -1));
  }

  Reg load(const Ends& at, int64_t first, int count) {
    return convert(builder_, builder_.load({from_, count}, at.in + first * size_of(from_)), from_, {to_, count});
  }

  void move(const Ends& at, int64_t first, int count) {
    builder_.store({to_, count}, at.out + first * size_of(to_), load(at, first, count));
  }

  // Moves `vectors` at a time while more than `spare` of the `count` elements are left. It advances `at`'s registers.
  void sweep(const Ends& at, Reg count, int vectors, int64_t spare, bool streams) {
    const int64_t step = int64_t{vectors} * lanes_;
    builder_.count_down(builder_.pointer({count, -spare}), step, false, kNone, [&] {
      std::array<Reg, kUnroll> values{};
      for (int index = 0; index < vectors; ++index) values[index] = load(at, int64_t{index} * lanes_, lanes_);
      for (int index = 0; index < vectors; ++index) {
        const Address to = at.out + int64_t{index} * lanes_ * size_of(to_);
        streams ? builder_.stream({to_, lanes_}, to, values[index]) : builder_.store({to_, lanes_}, to, values[index]);
      }
      builder_.advance(at.in.base, step * size_of(from_));
      builder_.advance(at.out.base, step * size_of(to_));
    });
  }

  // A line that is both streamed and stored is slow, so the ends are cut exactly.
  void stream(Reg count) {
    const Reg head = builder_.distance_to_multiple(start_.out, kCacheLine);
    move_short(start_, head, 1);
    const Ends at = after(start_, head);
    const Reg left = less(count, head);
    sweep(at, left, static_cast<int>(kCacheLine) / lanes_, kCacheLine - 1, true);
    move_short(at, builder_.with_constant(Opcode::mask, left, kCacheLine - 1), 1);
  }

  // `count` is a multiple of `least`, and may be zero.
  void move_short(const Ends& start, Reg count, int least) {
    move_pieces(start, after(start, count), count, lanes_, least);
  }

  void move_pieces(const Ends& start, const Ends& end, Reg count, int size, int least) {
    const auto then = [&] {
      if (size == lanes_) {
        sweep({{builder_.pointer(start.in)}, {builder_.pointer(start.out)}}, count, 1, size, false);
      } else if (size > least) {
        move(start, 0, size);
      }
      move(end, -size, size);
    };
    if (size == least) return builder_.when(count, Comparison::greater, 0, then);
    builder_.when(count, Comparison::greater, size - 1, then, [&] { move_pieces(start, end, count, size / 2, least); });
  }

  Builder& builder_;
  bool converts_;
  DType from_;
  DType to_;
  int lanes_;
  int unit_;  // counts in an element
  bool streams_;
  Ends start_;
};

}  // namespace

void lower_long_run(Builder& builder, const CopyRun& run, int64_t count) {
  RunMover mover(builder, run);
  mover.move_long(builder.integer(count * mover.unit()));
}

void lower_run(Builder& builder, const CopyRun& run, Reg count) {
  RunMover mover(builder, run);
  mover.move_any(builder.with_constant(Opcode::scale, count, mover.unit()));
}

}  // namespace tilery::core
