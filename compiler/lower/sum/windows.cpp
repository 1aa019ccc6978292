#include "compiler/lower/sum/windows.hpp"

#include <algorithm>

#include "compiler/lower/convert.hpp"

namespace tilery::core {

Reg WindowLoader::load(const LaneAddresses& from, Lanes to, Readable readable) {
  if (spare_windows_ < 0 || to.count == 1 || from.is_contiguous() || from.is_splat() || from.named_stride != kNoReg ||
      from.first_early_lane > 0)
    return load_lanes(builder_, from, to.count, to);
  const int size = size_of(from.type);
  std::array<int64_t, kMostSumLanes> all_offsets{};
  const std::span<int64_t> offsets = std::span(all_offsets).first(to.count);
  for (int lane = 0; lane < to.count; ++lane) offsets[lane] = from.offset_of(lane) / size;
  const auto [lowest, highest] = std::ranges::minmax(offsets);
  readable = {std::min(readable.lowest / size, lowest), std::max(readable.highest / size, highest),
              readable.anchor / size + lowest};
  const LaneWindows plan = lane_windows(offsets, readable, to.type, builder_.target());
  if (plan.count == 0) return load_lanes(builder_, from, to.count, to);

  // Each shuffle takes the lanes of one more window. Until the first, the value is the first window as it lies.
  Reg value = load(from, plan.windows[0], to.type);
  const int whole = builder_.target().lanes(to.type);
  for (int shuffle = 1; shuffle <= plan.shuffles; ++shuffle) {
    std::array<int16_t, kMostSumLanes> indices{};
    for (int lane = 0; lane < to.count; ++lane) {
      const int window = plan.window_of[lane];
      const int held = shuffle == 1 ? plan.place_of[lane] : lane;
      indices[lane] = static_cast<int16_t>(window > shuffle    ? -1
                                           : window == shuffle ? whole + plan.place_of[lane]
                                                               : held);
    }
    const Reg next = shuffle < plan.count ? load(from, plan.windows[shuffle], to.type) : kNoReg;
    value = builder_.shuffle(to.type, value, next, std::span(indices).first(to.count));
  }
  return value;
}

Reg WindowLoader::load(const LaneAddresses& from, Window window, DType type) {
  const int size = size_of(from.type);
  const Address at = from.at + std::exchange(window.start, 0) * size;
  for (const Loaded& each : kept_)
    if (each.at == at && each.window == window) return each.reg;

  const int group = kShuffleGroupBytes / size_of(type);
  const int lanes = window.groups > 1 ? window.groups * group : window.width;
  Reg value = kNoReg;
  if (window.groups > 1 && window.pitch == 0) {
    value = builder_.splat({bits_type(window.width * size), lanes / window.width}, at);
  } else {
    value = builder_.load({from.type, window.is_contiguous ? lanes : window.width}, at);
    for (int index = 1; index < window.groups && !window.is_contiguous; ++index)
      value = builder_.load_part({from.type, window.width}, index * group, at + index * window.pitch * size, value);
  }
  value = convert(builder_, value, from.type, {type, lanes});
  if (std::ssize(kept_) < spare_windows_) kept_.push_back({at, window, value});
  return value;
}

}  // namespace tilery::core
