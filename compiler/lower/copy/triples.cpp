#include "compiler/lower/copy/triples.hpp"

#include <algorithm>

#include "compiler/lower/copy/shuffles.hpp"

namespace tilery::core {
namespace {

constexpr int kGroup = kShuffleGroupBytes;
constexpr int kPixelBytes = 12;  // of the pixels that one group takes

class TripleMover {
 public:
  TripleMover(Builder& builder, const CopyTile& tile, FunctionRef<Address(const CopyStep&)> source,
              FunctionRef<Address(const CopyStep&)> target)
      : builder_(builder), tile_(tile), source_(source), target_(target) {}

  // A last piece starts early, to be whole.
  void emit() {
    const int64_t most_groups = builder_.target().features.vector_bytes / kGroup;
    for (int64_t column = 0; column < tile_.column.count; column += pixels_) {
      for (int64_t row = 0, groups = 0; row < tile_.row.count; row += groups * pixels_) {
        groups = std::clamp<int64_t>((tile_.row.count - row) / pixels_, 1, most_groups);
        move(std::min(row, tile_.row.count - pixels_), static_cast<int>(groups),
             std::min(column, tile_.column.count - pixels_));
      }
    }
  }

 private:
  void move(int64_t row, int groups, int64_t column) {
    Shuffler shuffler(builder_, groups);
    // A load takes a whole group, so the last one starts before its pixels.
    const int early = (tile_.column.count - column) * 3 * size_ < kGroup ? kGroup - kPixelBytes : 0;
    const Strand mixed = shuffler.interleave(pixels_, 4 * size_, kGroup, [&](int index) {
      Reg value = kNoReg;
      for (int group = 0; group < groups; ++group) {
        const Address from =
            source_(tile_.along_row(row + group * pixels_ + index).plus(tile_.column.step, column)) + -early;
        value = group == 0 ? builder_.load({DType::u8, kGroup}, from)
                           : builder_.load_part({DType::u8, kGroup}, group * kGroup, from, value);
      }
      return shuffler.pick({{value}, 1}, size_,
                           [&](int lane) { return early / size_ + lane / 4 * 3 + std::min(lane % 4, 2); });
    });
    for (int index = 0; index < pixels_; ++index) {
      const Reg value = shuffler.pick({{mixed[index]}, 1}, size_,
                                      [&](int lane) { return std::min(lane / 3 * 4 + lane % 3, kGroup / size_ - 1); });
      for (int group = 0; group < groups; ++group) store(value, group, row + group * pixels_, column + index);
    }
  }

  // Within the row, a store takes the whole group: the next one overwrites its excess.
  void store(Reg value, int group, int64_t row, int64_t column) {
    const Address to = target_(tile_.along_row(row).plus(tile_.column.step, column));
    if ((tile_.row.count - row) * 3 * size_ >= kGroup)
      return builder_.store_part({DType::u8, kGroup}, group * kGroup, to, value);
    builder_.store_part({DType::u8, 8}, group * kGroup, to, value);
    builder_.store_part({DType::u8, 4}, group * kGroup + 8, to + 8, value);
  }

  Builder& builder_;
  const CopyTile& tile_;
  FunctionRef<Address(const CopyStep&)> source_;
  FunctionRef<Address(const CopyStep&)> target_;
  int size_ = size_of(tile_.from);
  int pixels_ = kPixelBytes / 3 / size_;  // in a group
};

}  // namespace

void lower_triples(Builder& builder, const CopyTile& tile, FunctionRef<Address(const CopyStep&)> source,
                   FunctionRef<Address(const CopyStep&)> target) {
  TripleMover(builder, tile, source, target).emit();
}

}  // namespace tilery::core
