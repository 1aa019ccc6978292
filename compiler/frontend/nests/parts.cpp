#include "compiler/frontend/nests/parts.hpp"

#include <algorithm>
#include <cstdlib>
#include <tuple>
#include <utility>

#include "support/arithmetic.hpp"
#include "support/text.hpp"

namespace tilery::core {
namespace {

// Shorter sums are over before a second thread has started.
constexpr double kLeastTerms = 1 << 18;
constexpr double kLeastLength = 1 << 14;
// Storing a part's sums and adding them again is then about a hundredth of its work.
constexpr double kLeastPartLength = 2048;
// So many sums give each of 64 threads a few register tiles.
constexpr double kEnoughSums = 1 << 17;
constexpr double kMostParts = 128;
// A named length has one number of parts for all its values, and the workspace holds their sums in every call.
constexpr double kMostOutputsOfNamedSum = 1024;
constexpr int64_t kPartsOfNamedSum = 32;
// Of an input's contiguous row, in each part. With less, most lines would be read for two parts.
constexpr int64_t kLeastRunBytes = 128;

// The parts that an axis can give, up to about `wanted`: a divisor of its extent, unless the rest would be tiny.
int64_t parts_along(const Nest& nest, int axis, int64_t wanted) {
  const int64_t extent = nest.extents[axis];
  wanted = std::min(wanted, extent);
  for (const Role role : {kA, kB}) {
    if (!nest.moves(role, axis)) continue;
    const int64_t bytes = std::min(std::abs(nest[role].strides[axis]), kLeastRunBytes) * size_of(nest[role].type);
    wanted = std::min(wanted, extent / ceil_div(kLeastRunBytes, bytes));
  }
  if (wanted < 2) return 1;
  if (extent / wanted >= 8 * wanted) return wanted;
  while (extent % wanted != 0) --wanted;
  return wanted;
}

// With the operands as they are at `first` along the axis, and `extent` steps of it.
Nest slice(Nest nest, int axis, const Size& first, const Size& extent, const Assumptions& assumed) {
  nest.set_extent(axis, extent, assumed.typical, assumed.bounds);
  for (Operand& operand : nest.operands) operand.add_offset(first * operand.stride(axis));
  return nest;
}

// A new axis, along which the first operands move by these strides.
void add_axis(Nest& nest, int64_t extent, const std::vector<Size>& strides, const std::string& label,
              const Assumptions& assumed) {
  const int axis = nest.add_axis(extent);
  for (size_t index = 0; index < strides.size(); ++index)
    nest.operands[index].set_stride(axis, strides[index], assumed.typical);
  if (!nest.labels.empty()) nest.labels.push_back({label});
}

}  // namespace

std::optional<SumInParts> SumInParts::of(const Nest& nest) {
  if (nest.body != Body::sum || nest.indirect_axis != kNone || nest.is_coded()) return std::nullopt;
  double outputs = 1;
  double length = 1;
  for (int axis = 0; axis < nest.rank(); ++axis)
    (nest.is_reduction(axis) ? length : outputs) *= static_cast<double>(nest.most(axis));
  if (length < std::max(kLeastLength, outputs) || length * outputs < kLeastTerms) return std::nullopt;

  const auto wanted = static_cast<int64_t>(std::min({length / kLeastPartLength, kEnoughSums / outputs, kMostParts}));
  SumInParts sum;
  sum.whole_ = canonicalize(nest);
  sum.outputs_ = static_cast<int64_t>(std::min(outputs, kEnoughSums));
  if (const auto& named = sum.whole_.named_extents; !named.empty()) {
    const auto is_named = [](const NamedExtent& extent) { return extent.size.is_named(); };
    sum.axis_ = static_cast<int>(std::ranges::find_if(named, is_named) - named.begin());
    const auto others = length / static_cast<double>(sum.whole_.most(sum.axis_));
    sum.parts_ = kPartsOfNamedSum;
    sum.least_extent_ =
        static_cast<int64_t>(std::max({kPartsOfNamedSum * kLeastPartLength / others, kLeastTerms / outputs / others,
                                       1.0 * kPartsOfNamedSum * kLeastRunBytes}));
    const bool suits = std::ranges::count_if(named, is_named) == 1 && sum.whole_.is_reduction(sum.axis_) &&
                       outputs <= kMostOutputsOfNamedSum && sum.least_extent_ <= sum.whole_.most(sum.axis_);
    return suits ? std::optional(sum) : std::nullopt;
  }
  for (int axis = 0; axis < sum.whole_.rank(); ++axis) {
    const int64_t parts = sum.whole_.is_reduction(axis) ? parts_along(sum.whole_, axis, wanted) : 1;
    if (parts > sum.parts_) std::tie(sum.axis_, sum.parts_) = std::pair(axis, parts);
  }
  if (sum.parts_ == 1) return std::nullopt;
  return sum;
}

Guard SumInParts::guard() const {
  return whole_.is_named(axis_) ? Guard{{whole_.extent(axis_)}, least_extent_} : Guard{};
}

std::vector<Nest> SumInParts::nests(Operand temporary, SizeTable& sizes, Assumptions& assumed) const {
  const Size extent = whole_.extent(axis_);
  const Size part =
      extent.is_named() ? sizes.quotient(sizes.sum({extent, {-1}}), parts_) : Size{extent.factor / parts_};
  const Size rest = sizes.sum({extent, part * -parts_});
  if (extent.is_named()) {
    sizes[part.names[0]].typical = least_extent_;
    sizes[rest.names[0]].typical = sizes[rest.names[0]].bound = parts_;
  }
  assumed.follow(sizes);
  temporary.strides.assign(whole_.rank(), 0);
  for (int64_t axis = whole_.rank() - 1, stride = 1; axis >= 0; --axis)
    if (!whole_.is_reduction(static_cast<int>(axis)))
      temporary.strides[axis] = std::exchange(stride, stride * whole_.extents[axis]);
  const std::string label = whole_.labels.empty() ? "" : text("part of ", joined(whole_.labels[axis_], " x "));

  Nest products = whole_;
  products.epilogue.clear();
  products.operands.resize(1 + whole_.inputs);
  products[kOut] = temporary;
  std::vector<Size> strides;
  for (const Operand& operand : products.operands) strides.push_back(part * operand.stride(axis_));
  strides[kOut] = {outputs_};
  std::vector<Nest> all = {slice(products, axis_, {}, part, assumed)};
  add_axis(all.back(), parts_, strides, label, assumed);
  if (leaves_rest())
    all.emplace_back(slice(products, axis_, part * parts_, rest, assumed))[kOut].offset = parts_ * outputs_;

  Nest& join = all.emplace_back(whole_);
  for (int axis = 0; axis < whole_.rank(); ++axis)
    if (whole_.is_reduction(axis)) join.set_extent(axis, {1}, {}, {});
  join.drop_inputs(kB);
  join[kA] = temporary;
  add_axis(join, slots(), {{}, {outputs_}}, label, assumed);
  return all;
}

}  // namespace tilery::core
