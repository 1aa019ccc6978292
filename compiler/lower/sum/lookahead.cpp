#include "compiler/lower/sum/lookahead.hpp"

#include <algorithm>
#include <cmath>

#include "compiler/analysis/cache_sets.hpp"
#include "compiler/analysis/loops.hpp"
#include "compiler/analysis/register_tile.hpp"

namespace tilery::core {
namespace {

constexpr int64_t kMostLinesPerBurst = 8;
// Memory serves one sequence of lines at about half the rate of several.
constexpr int64_t kStreamsOfALongRun = 2;

// The list may end with this item, which then stands in for the next.
Address next_item(Builder& builder, const Cursor& cursor, Reg items_left) {
  if (items_left == kNoReg) return cursor.at;
  const Reg more = builder.with_constant(Opcode::least, builder.pointer({items_left, -1}), 1);
  const Reg entry = builder.with_register(Opcode::offset, builder.with_constant(Opcode::scale, more, sizeof(void*)),
                                          cursor.entry.base);
  return {builder.load_integer({entry, cursor.entry.offset}), cursor.at.offset};
}

}  // namespace

BlockPrefetcher::BlockPrefetcher(Builder& builder, const Nest& nest, const SumSchedule& schedule,
                                 const Lookahead& lookahead, const Block& block)
    : builder_(builder) {
  const Cursor& cursor = block.cursors[lookahead.operand];
  const Loop& loop = schedule.loops[lookahead.depth - 1];
  const bool by_address = loop.axis == nest.indirect_axis && nest[lookahead.operand].indirect();
  Address start = by_address ? next_item(builder, cursor, block.counter)
                             : tile_along(builder, cursor.at, *cursor.layout, schedule, loop.axis, loop.step);
  for (int axis = 0; axis < nest.rank(); ++axis) {
    const int64_t stride = cursor.layout->strides[axis];
    const int64_t size = block.spans[axis].size;
    if (stride == 0 || size == 1) continue;
    if (stride < 0) start = start + stride * (size - 1);
    digits_.push_back({size, std::abs(stride)});
  }
  std::ranges::sort(digits_, {}, &Digit::stride);
  int64_t run = size_of(cursor.layout->type);
  while (!digits_.empty() && digits_.front().stride <= std::max(run, kCacheLine)) {
    run += digits_.front().stride * (digits_.front().count - 1);
    digits_.erase(digits_.begin());
  }

  // The run may start anywhere in a line.
  const int64_t lines = ceil_div(run + kCacheLine / 2, kCacheLine);
  double runs_per_step = 1;
  for (const Digit& digit : digits_) runs_per_step *= static_cast<double>(digit.count);
  for (int depth = lookahead.depth; depth < microkernel_depth(nest, schedule); ++depth)
    runs_per_step /= static_cast<double>(trip_count(nest, schedule, depth));
  // More prefetches than one burst would wait for each other, and hold up the tile behind them.
  const double k_steps = prefetching_steps(nest, schedule);
  steps_in_k_loop_ = k_steps > 1 && runs_per_step * static_cast<double>(lines) > kMostLinesPerBurst;
  if (steps_in_k_loop_) runs_per_step /= k_steps;
  const auto share = static_cast<int64_t>(std::ceil(runs_per_step * static_cast<double>(lines)));
  const int64_t bursts = ceil_div(lines, std::clamp<int64_t>(share, 1, kMostLinesPerBurst));
  lines_per_burst_ = ceil_div(lines, bursts);
  bursts_per_step_ = static_cast<int64_t>(std::ceil(runs_per_step * static_cast<double>(bursts)));
  const int64_t streams =
      std::clamp<int64_t>(run / kPageBytes, 1, steps_in_k_loop_ && share > 1 ? kStreamsOfALongRun : 1);
  const Digit along = {ceil_div(bursts, streams), lines_per_burst_ * kCacheLine};
  if (along.count > 1 || digits_.empty()) digits_.insert(digits_.begin(), along);
  if (streams > 1) digits_.insert(digits_.begin(), {streams, along.count * along.stride});

  next_ = builder.pointer(start);
  for (Digit& digit : digits_) digit.left = builder.integer(digit.count);
}

void BlockPrefetcher::step() const {
  const auto burst = [&] {
    builder_.when(digits_.back().left, Comparison::greater, 0, [&] {
      for (int64_t line = 0; line < lines_per_burst_; ++line) builder_.prefetch({next_, line * kCacheLine}, 2);
      builder_.advance(next_, digits_.front().stride);
      carry(0);
    });
  };
  bursts_per_step_ == 1 ? burst() : builder_.repeat(bursts_per_step_, kNone, burst);
}

void BlockPrefetcher::carry(size_t digit) const {
  const Reg left = digits_[digit].left;
  builder_.advance(left, -1);
  if (digit + 1 == digits_.size()) return;
  builder_.when(left, Comparison::equal, 0, [&] {
    builder_.integer(digits_[digit].count, left);
    builder_.advance(next_, wrapping_add(digits_[digit + 1].stride,
                                         -wrapping_multiply(digits_[digit].count, digits_[digit].stride)));
    carry(digit + 1);
  });
}

}  // namespace tilery::core
