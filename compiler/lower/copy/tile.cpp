#include "compiler/lower/copy/tile.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "compiler/lower/convert.hpp"
#include "compiler/lower/copy/run.hpp"
#include "compiler/lower/copy/shuffles.hpp"
#include "compiler/lower/copy/triples.hpp"

namespace tilery::core {
namespace {

// Cuts a side into pieces of `most` elements, then of smaller powers of 2, and calls `body(first, size)` for each.
// Where there is room, one piece of at least `least` elements takes all that is left, by starting early.
template <class Body>
void cover(const CopySide& side, int most, int least, const Body& body) {
  for (int64_t first = 0; first < side.count;) {
    const auto left = static_cast<unsigned>(std::min<int64_t>(side.count - first, most));
    int size = std::max(static_cast<int>(std::bit_ceil(left)), least);
    if (size > side.room) size = static_cast<int>(std::bit_ceil(left));
    if (size > side.room) size /= 2;
    body(std::min(first, side.count - size), size);
    first += size;
  }
}

class TileMover {
 public:
  TileMover(Builder& builder, const CopyTile& tile, const TilePlace& place)
      : builder_(builder), tile_(tile), place_(place) {}

  void emit() { tile_.method == CopyMethod::gather ? gather() : unroll(0, {}); }

  // Along a side whose steps are short, one element of each line's worth stands for the others.
  void prefetch(std::span<const CopySide> sides, bool output, const CopyStep& at) {
    if (sides.empty()) return builder_.prefetch(output ? target(at) : source(at), 1);
    const CopySide& side = sides.front();
    const int64_t stride = output ? side.step.out : side.step.item != 0 ? kCacheLine : side.step.in;
    const int64_t step = stride == 0 ? side.count : std::max<int64_t>(std::abs(kCacheLine / stride), 1);
    for (int64_t index = 0; index < side.count; index += step)
      prefetch(sides.subspan(1), output, at.plus(side.step, index));
  }

 private:
  void unroll(size_t depth, CopyStep at) {
    if (depth < tile_.unrolled.size()) {
      for (int64_t index = 0; index < tile_.unrolled[depth].count; ++index)
        unroll(depth + 1, at.plus(tile_.unrolled[depth].step, index));
    } else if (tile_.method == CopyMethod::move || splats()) {
      move_row(at);
    } else if (tile_.method == CopyMethod::pick) {
      cover(row_, lanes_, group_, [&](int64_t first, int size) {
        const CopyStep start = at.plus(row_.step, first);
        size < group_ ? transpose({size, size, row_.step}, column_, start) : pick_columns(size, start);
      });
    } else if (tile_.method == CopyMethod::interleave) {
      cover(column_, lanes_, group_, [&](int64_t first, int size) {
        const CopyStep start = at.plus(column_.step, first);
        size < group_ ? transpose(row_, {size, size, column_.step}, start) : interleave_rows(size, start);
      });
    } else if (tile_.method == CopyMethod::triples) {
      lower_triples(
          builder_, tile_, [&](const CopyStep& step) { return source(at.plus(step, 1)); },
          [&](const CopyStep& step) { return target(at.plus(step, 1)); });
    } else {
      transpose(row_, column_, at);
    }
  }

  void gather() {
    for (const GatheredGroup& group : tile_.gathered) {
      Strand loaded;
      for (int index = 0; index < group.load_count; ++index) loaded.add(load({.in = group.loads[index]}, group_));
      store({.out = group.out}, group_,
            Shuffler(builder_, 1).pick(loaded, in_size_, [&](int lane) { return group.positions[lane]; }));
    }
  }

  bool splats() const { return tile_.method == CopyMethod::splat; }

  // Puts the named strides in the place of their stand-ins.
  Address with_names(Address at, int64_t digits, std::span<const Reg> strides) {
    for (size_t side = 0; digits != 0; ++side) {
      const auto steps = static_cast<int16_t>(digits);
      digits = (digits - steps) >> 16;
      if (strides[side] != kNoReg) at = builder_.stepped(at + -steps * kFarStride, strides[side], steps);
    }
    return at;
  }

  Address target(const CopyStep& at) { return with_names(place_.out + at.out, at.named, place_.named_out); }

  Address source(const CopyStep& at) {
    if (place_.list.base == kNoReg) return with_names(place_.in + at.in, at.named, place_.named_in);
    Base& base = bases_[static_cast<uint64_t>(at.item / kAddressBytes) % bases_.size()];
    if (base.reg == kNoReg || base.item != at.item) {
      base = {at.item, builder_.load_integer(place_.list + at.item)};
      if (place_.in.base != kNoReg) builder_.with_register(Opcode::offset, base.reg, place_.in.base, base.reg);
    }
    return with_names(Address{base.reg, place_.in.offset} + at.in, at.named, place_.named_in);
  }

  // Loads `count` elements into each of `groups` groups, `apart` from one to the next.
  Reg load(const CopyStep& at, int count, int groups = 1, const CopyStep& apart = {}) {
    return load_groups(count, groups, [&](int group) { return at.plus(apart, group); });
  }

  template <class Place>
  Reg load_groups(int count, int groups, const Place& place_of) {
    Reg value = builder_.load({tile_.from, count}, source(place_of(0)));
    for (int group = 1; group < groups; ++group)
      value = builder_.load_part({tile_.from, count}, group * group_, source(place_of(group)), value);
    return convert(builder_, value, tile_.from, {work_, groups > 1 ? groups * group_ : count});
  }

  Reg narrowed(Reg value, int count) { return convert(builder_, value, work_, {tile_.to, count}); }

  void store(const CopyStep& at, int count, Reg value) {
    const Lanes lanes{tile_.to, count};
    const int piece = std::min(lanes.bytes(), place_.stream_alignment);
    if (piece < kShuffleGroupBytes || !std::has_single_bit(static_cast<unsigned>(count)) || at.out % piece != 0)
      return builder_.store(lanes, target(at), value);
    for (int first = 0; first < lanes.bytes(); first += piece) {
      const Reg part = first == 0 ? value : extract_group(builder_, value, first / kShuffleGroupBytes);
      builder_.stream({tile_.to, piece / out_size_}, place_.out + at.out + first, part);
    }
  }

  void move_row(const CopyStep& at) {
    if (!splats() && row_.count > int64_t{kMostUnrolledVectors} * lanes_)
      return lower_long_run(builder_, {tile_.from, tile_.to, source(at), target(at), place_.streams_runs}, row_.count);
    Reg repeated = kNoReg;
    if (splats()) {
      const Reg value = builder_.splat({tile_.from, lanes_}, source(at));
      repeated = convert(builder_, value, tile_.from, {tile_.to, lanes_});
    }
    const auto move = [&](int64_t first, int size) {
      const CopyStep start = at.plus(row_.step, first);
      store(start, size, repeated != kNoReg ? repeated : narrowed(load(start, size), size));
    };
    if (place_.overlaps) return cover(row_, lanes_, 1, move);
    for (int64_t first = 0; first < row_.count; first += lanes_)
      move(first, static_cast<int>(std::min<int64_t>(row_.count - first, lanes_)));
  }

  // The row's elements lie close together in the input: loads all that they span, and sorts it into columns.
  void pick_columns(int size, const CopyStep& at) {
    const auto stride = static_cast<int>(row_.step.in / in_size_);
    const auto columns = static_cast<int>(column_.count);
    const int column_stride = column_.step.in < 0 ? -1 : 1;
    const int lowest = std::min(stride * (group_ - 1), 0) + std::min(column_stride * (columns - 1), 0);
    const int span = std::abs(stride) * (group_ - 1) + columns;
    const int last_start = span - group_;  // the last load ends with the span
    const int groups = size / group_;
    Strand loaded;
    for (int first = 0; first < span; first += group_) {
      const CopyStep start = at.plus({in_size_}, lowest + std::min(first, last_start));
      loaded.add(load(start, group_, groups, CopyStep{}.plus(row_.step, group_)));
    }
    Shuffler shuffler(builder_, groups);
    const bool halves =
        lowest == 0 && columns == stride && std::has_single_bit(static_cast<unsigned>(columns)) && columns * group_ > 8;
    if (halves) loaded = shuffler.deinterleave(loaded, size_of(work_));
    const int last = (loaded.count - 1) * group_;
    for (int column = 0; column < columns; ++column) {
      const auto position = [&](int lane) {
        const int element = lane * stride + column * column_stride - lowest;
        return element < last ? element : element + last - last_start;
      };
      const Reg value = halves ? loaded[column] : shuffler.pick(loaded, size_of(work_), position);
      store(at.plus(column_.step, column), size, narrowed(value, size));
    }
  }

  // The rows are short and follow each other in the output: whole vectors of each column become whole vectors of it.
  void interleave_rows(int size, const CopyStep& at) {
    Shuffler shuffler(builder_, size / group_);
    const Strand mixed = shuffler.interleave(static_cast<int>(row_.count), size_of(work_), kShuffleGroupBytes,
                                             [&](int index) { return load(at.plus(row_.step, index), size); });
    for (int index = 0; index < mixed.count; ++index)
      store(at.plus({0, out_size_}, int64_t{index} * size), size, narrowed(shuffler.join_groups(mixed, index), size));
  }

  // Squares of one group's width are transposed side by side: along the row while that fills the vector, since a
  // load into a group is cheaper than a store from one, and along the column for what is left of the row.
  void transpose(const CopySide& row, const CopySide& column, const CopyStep& at) {
    const int deepest = can_interleave(group_, builder_.target()) ? group_ : group_ / 2;
    const int widest = column.count * in_size_ < 4 && in_size_ == size_of(work_) ? group_ : lanes_;
    const auto piece = [&](int64_t in_row, int width, int64_t in_column, int depth) {
      transpose_piece(in_row, width, in_column, depth, at);
    };
    cover(column, deepest, 1, [&](int64_t in_column, int depth) {
      cover(row, widest, 1, [&](int64_t in_row, int width) {
        if (width > group_) piece(in_row, width, in_column, depth);
      });
    });
    cover(row, widest, 1, [&](int64_t in_row, int width) {
      const int most = width < group_ ? group_ : deepest < group_ ? deepest : lanes_;
      if (width <= group_)
        cover(column, most, 1, [&](int64_t in_column, int depth) { piece(in_row, width, in_column, depth); });
    });
  }

  // `width` elements of the row by `depth` of the column, of which at most one exceeds a group.
  void transpose_piece(int64_t in_row, int width, int64_t in_column, int depth, const CopyStep& start) {
    // Columns count in the order of the input's addresses.
    const auto at = [&](int row, int column) {
      return start.plus(tile_.along_row(in_row + row), 1)
          .plus(tile_.along_column(in_column + (column_.step.in < 0 ? depth - 1 - column : column)), 1);
    };
    const int rows = std::min(width, group_);
    const int columns = std::min(depth, group_);
    const int groups = width / rows * (depth / columns);
    const Strand mixed =
        Shuffler(builder_, groups).interleave(rows, size_of(work_), columns * size_of(work_), [&](int row) {
          return load_groups(depth, width / rows, [&](int group) { return at(row + group * group_, 0); });
        });
    const int each = columns / mixed.count;  // columns in a group
    for (int index = 0; index < mixed.count; ++index) {
      const Reg value = narrowed(mixed[index], groups * each * rows);
      store(at(0, index * each), width, value);
      for (int part = 1; part < each * (depth / columns); ++part) {
        const int column = index * each + (each > 1 ? part : part * group_);
        builder_.store_part({tile_.to, rows}, part * rows, target(at(0, column)), value);
      }
    }
  }

  struct Base {
    int64_t item = 0;
    Reg reg = kNoReg;
  };

  Builder& builder_;
  const CopyTile& tile_;
  const TilePlace& place_;
  const CopySide& row_ = tile_.row;
  const CopySide& column_ = tile_.column;
  DType work_ = tile_.work;
  int in_size_ = size_of(tile_.from);
  int out_size_ = size_of(tile_.to);
  int lanes_ = tile_.lanes;
  int group_ = tile_.group;
  std::array<Base, 8> bases_{};  // the latest, as many as may stay in registers
};

}  // namespace

void lower_copy_tile(Builder& builder, const CopyTile& tile, const TilePlace& place) {
  TileMover(builder, tile, place).emit();
}

void prefetch_copy_tile(Builder& builder, const CopyTile& tile, const TilePlace& place, std::span<const CopySide> sides,
                        bool output) {
  TileMover(builder, tile, place).prefetch(sides, output, {});
}

}  // namespace tilery::core
