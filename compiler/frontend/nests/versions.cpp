#include "compiler/frontend/nests/versions.hpp"

#include <algorithm>
#include <cmath>

#include "support/arithmetic.hpp"

namespace tilery::core {
namespace {

// Typical extents have many divisors, so that they favour no register tile.
constexpr int64_t kTypicalExtent = 96;
constexpr double kMany = 960;
// Up to this size on every side, a product stays in L2, and the ends of its tiles matter more than packing.
constexpr int64_t kSmall = 128;
constexpr double kTypicalSmall = 48;
// So few rows fit one register tile, so the other input is read once.
constexpr int64_t kFew = 8;
// So many share each element of the other input too little to repay packing it at any price.
constexpr int64_t kSome = 64;
constexpr double kTypicalSome = 24;
// A narrow product streams its other input, from memory as likely as not.
constexpr double kTypicalStreamed = 1920;
// Only the last version carries the code that compensates the additions of many blocks of K. Up to these lengths, the
// short blocks of a narrow product and the deep ones of any other are few enough without.
constexpr int64_t kLongNarrowSum = 1 << 14;
constexpr int64_t kLongSum = 1 << 18;
constexpr double kTypicalBesideLongSum = 24;
// For all versions of a sum together. With the error of the scheduler's estimate, they stay within 64 KiB.
constexpr int kCodeBytes = 48 << 10;
// In bytes. Larger copies outgrow most caches.
constexpr int64_t kCachedCopy = 1 << 24;
constexpr double kTypicalCachedCopy = 1 << 18;
constexpr double kTypicalLargeCopy = 1 << 27;
// A phase of more copies has one version.
constexpr size_t kMostCopiesInVersions = 24;

// With the epilogue alone.
Nest without_terms(Nest nest) {
  for (int axis = 0; axis < nest.rank(); ++axis) {
    if (!nest.is_reduction(axis)) continue;
    nest.set_extent(axis, {1}, {}, {});
    if (axis == nest.indirect_axis) nest.indirect_axis = nest.count_argument = kNone;
  }
  nest.body = Body::sum;
  // The scales and zeros come last.
  for (const Codes& codes : nest.codes)
    for (const int index : {codes.scale, codes.zero})
      if (index != kNone) nest.operands.resize(std::min<size_t>(nest.operands.size(), index));
  nest.drop_inputs(kA);
  std::erase_if(nest.epilogue, [](const EpilogueOp& op) { return op.kind == EpilogueOp::Kind::scale; });
  return nest;
}

}  // namespace

Assumptions::Assumptions(const Problem& problem) : bounds(problem.sizes.column(&NamedSize::bound)) {
  if (problem.sizes.empty()) return;
  for (const int64_t bound : bounds) typical.push_back(std::clamp<int64_t>(bound, 1, kTypicalExtent));
  for_each_tensor(problem, [&](const Tensor& tensor) {
    if (!has_names(tensor.strides)) return;
    const Order order = tensor.strides.front() == 1 || tensor.strides.front() == -1 ? Order::f : Order::c;
    const std::vector<Size> dense = strides_of({.shape = tensor.shape, .order = order});
    for (size_t axis = 0; axis < dense.size(); ++axis)
      if (const int64_t stride = tensor.strides[axis]; is_name(stride) && !problem.sizes[name_index(stride)].is_extent)
        pitches.emplace_back(name_index(stride), dense[axis]);
  });
  settle(problem.sizes);
}

Assumptions& Assumptions::follow(const SizeTable& sizes) {
  for (auto index = static_cast<int>(typical.size()); index < sizes.count(); ++index) {
    bounds.push_back(sizes[index].bound);
    typical.push_back(sizes[index].typical);
    if (typical.back() > 0) continue;
    int64_t sum = 0;
    for (const Size& term : sizes[index].terms) sum = wrapping_add(sum, term.at(typical));
    typical.back() = sum / sizes[index].divisor;
  }
  return *this;
}

void Assumptions::aim(const Size& size, double value) {
  if (!size.is_named()) return;
  const double each = std::pow(value / static_cast<double>(size.factor), 1 / static_cast<double>(size.names.size()));
  for (const int name : size.names)
    typical[name] = std::max<int64_t>(std::min<int64_t>(std::llround(each), bounds[name]), 1);
}

void Assumptions::settle(const SizeTable& sizes) {
  // An odd number of cache lines, which the cost model takes for neither short nor crowding.
  constexpr int64_t kLine = 16;
  constexpr double kLargestPitch = 1e12;
  for (const auto& [name, pitch] : pitches)
    typical[name] = round_up(std::llround(std::min(pitch.real_at(typical), kLargestPitch)), 2 * kLine) + kLine;
  typical = sizes.values(typical);
}

Versions::Versions(const SizeTable& sizes, const Assumptions& assumed, const Nest& nest, std::vector<Size> summed)
    : sizes_(sizes), assumed_(assumed), nest_(canonicalize(nest)), summed_(std::move(summed)) {
  if (!summed_.empty()) add(without_terms(nest_), {{summed_, 0, 0}});
}

void Versions::add(Nest nest, std::vector<Guard> guards) {
  is_complete_ = guards.empty();
  phases_.push_back({{std::move(nest)}, std::move(guards), !phases_.empty()});
}

void Versions::add_steps(std::vector<Nest> steps, const Guard& guard) {
  std::vector<Guard> guards;
  if (!guard.sizes.empty()) guards.push_back(guard);
  add(std::move(steps.front()), guards);
  if (!summed_.empty()) guards.push_back({summed_, 1});
  for (Nest& step : std::span(steps).subspan(1)) later_steps_.push_back({{std::move(step)}, guards});
  if (guard.sizes.empty()) return;
  const Size& length = guard.sizes.front();
  for (const int name : length.names)
    assumed_.bounds[name] = std::min(assumed_.bounds[name], guard.least / length.factor);
}

// A version for the calls in which every range holds, unless there are none.
void Versions::add(int weight, const std::vector<Range>& ranges) {
  if (is_complete_ || std::ranges::any_of(ranges, [](const Range& range) { return range.size.factor > range.most; }))
    return;
  Assumptions own = assumed_;
  std::vector<bool> is_pinned(sizes_.count());
  std::vector<Guard> guards;
  for (const auto& [size, most, typical] : ranges) {
    const Guard guard = {{size}, 0, most};
    if (largest(size, assumed_.bounds) > most && std::ranges::count(guards, guard) == 0) guards.push_back(guard);
    for (const int name : size.names) {
      own.bounds[name] = std::min(own.bounds[name], most / size.factor);
      is_pinned[name] = is_pinned[name] || most == 1;
    }
    own.aim(size, typical);
  }
  // Without its axis, the nest would no longer stop at an extent of 0.
  for (const Range& range : ranges) {
    if (range.most != 1 || !range.size.is_named()) continue;
    std::erase(guards, Guard{{range.size}, 0, 1});
    guards.push_back({{range.size}, 1, 1});
  }
  own.settle(sizes_);
  Nest nest = nest_;
  nest.code_bytes = weight;
  assume(nest, own.typical, own.bounds, is_pinned);
  for (NamedExtent& extent : nest.named_extents)
    for (const Range& range : ranges)
      if (extent.size == range.size) extent.most = std::min(extent.most, range.most);
  add(std::move(nest), std::move(guards));
}

void Versions::add_sums() {
  Size rows = {1};
  Size columns = {1};
  Size depth = {1};
  for (int axis = 0; axis < nest_.rank(); ++axis) {
    if (axis == nest_.indirect_axis) continue;
    if (nest_.is_reduction(axis)) {
      depth = depth * nest_.extent(axis);
    } else if (nest_.moves(kA, axis) != nest_.moves(kB, axis)) {
      Size& own = nest_.moves(kA, axis) ? rows : columns;
      own = own * nest_.extent(axis);
    }
  }
  const auto many = [](const Size& size) { return Range{size, INT64_MAX, kMany}; };
  const auto streamed = [](const Size& size, int64_t most = INT64_MAX) {
    return Range{size, std::max(most, size.factor), kTypicalStreamed};
  };
  const auto for_each_narrow = [&](const auto& add_own) {
    // Beside a fixed side that is narrow already, no version of its own pays.
    for (const auto& [narrow, wide] : {std::pair(rows, columns), std::pair(columns, rows)})
      if (narrow.is_named() && narrow != wide && (wide.is_named() || wide.factor > kFew)) add_own(narrow, wide);
  };
  // A dot product has its lanes along the columns, and cuts K into blocks whatever its length.
  if (nest_.is_coded()) {
    if (rows.is_named()) add(1, {streamed(depth), streamed(columns), {rows, 1}});
    if (rows.is_named()) add(1, {streamed(depth), streamed(columns), {rows, kFew, kFew}});
    add(1, {many(depth), many(rows), many(columns)});
  }
  const Range narrow_depth = streamed(depth, kLongNarrowSum);
  for_each_narrow([&](const Size& narrow, const Size& wide) { add(2, {narrow_depth, streamed(wide), {narrow, 1}}); });
  if (rows.is_named() || columns.is_named() || depth.is_named())
    add(7, {{rows, kSmall, kTypicalSmall}, {columns, kSmall, kTypicalSmall}, {depth, kSmall, kTypicalSmall}});
  for_each_narrow([&](const Size& narrow, const Size& wide) {
    add(3, {narrow_depth, streamed(wide), {narrow, kFew, kFew}});
    if (!wide.is_named()) add(4, {narrow_depth, {narrow, kSome, kTypicalSome}});
  });
  add(5, {{depth, std::max(kLongSum, depth.factor), kMany}, many(rows), many(columns)});
  add(3, {{rows, INT64_MAX, kTypicalBesideLongSum},
          {columns, INT64_MAX, kTypicalBesideLongSum},
          {depth, INT64_MAX, 2 * kLongSum}});
  int weights = 0;
  for (const Phase& phase : phases_) weights += phase.nests.front().code_bytes;
  for (Phase& phase : phases_) phase.nests.front().code_bytes *= kCodeBytes / std::max(weights, 1);
}

std::vector<Phase> Versions::finish(bool for_speed) && {
  if (for_speed && nest_.body == Body::copy && phases_.empty()) {
    Size elements = {1};
    for (int axis = 0; axis < nest_.rank(); ++axis) elements = elements * nest_.extent(axis);
    return versions_of_copies({{std::move(nest_)}}, elements, sizes_, std::move(assumed_));
  }
  if (for_speed && nest_.has(kA)) add_sums();
  if (!is_complete_) add(std::move(nest_), {});
  phases_.insert(phases_.end(), later_steps_.begin(), later_steps_.end());
  return std::move(phases_);
}

std::vector<Phase> versions_of_copies(Phase phase, const Size& elements, const SizeTable& sizes, Assumptions assumed) {
  if (!elements.is_named() || phase.nests.size() > kMostCopiesInVersions) return {std::move(phase)};
  const int element_bytes = size_of(phase.nests.front()[kOut].type);
  const auto version = [&](double bytes) {
    assumed.aim(elements, bytes / element_bytes);
    // The length of a concat's axis passes its share on to the names that it adds up.
    for (const int name : elements.names)
      for (const Size& term : sizes[name].terms)
        assumed.aim(term, static_cast<double>(assumed.typical[name]) / static_cast<double>(sizes[name].terms.size()));
    assumed.settle(sizes);
    Phase own = phase;
    for (Nest& nest : own.nests) assume(nest, assumed.typical, assumed.bounds);
    return own;
  };
  const int64_t most = kCachedCopy / element_bytes;
  if (elements.factor > most) return {version(kTypicalLargeCopy)};
  std::vector<Phase> versions = {version(kTypicalCachedCopy)};
  if (largest(elements, assumed.bounds) <= most) return versions;
  versions.front().guards = {{{elements}, 0, most}};
  versions.push_back(version(kTypicalLargeCopy));
  versions.back().is_alternative = true;
  return versions;
}

}  // namespace tilery::core
