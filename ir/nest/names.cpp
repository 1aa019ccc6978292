// The named extents and strides of a nest.
#include <algorithm>
#include <cstdlib>
#include <utility>

#include "ir/nest/nest.hpp"
#include "support/arithmetic.hpp"

namespace tilery::core {
namespace {

// Keeps the cost model's products of extents and strides far from overflowing.
constexpr double kLargestTypical = 1e12;

int64_t typical_of(const Size& size, std::span<const int64_t> typical) {
  return static_cast<int64_t>(std::clamp(size.real_at(typical), -kLargestTypical, kLargestTypical));
}

Size pinned(Size size, std::span<const int64_t> values, const std::vector<bool>& is_pinned) {
  int64_t factor = 1;
  std::erase_if(size.names, [&](int name) {
    if (is_pinned.empty() || !is_pinned[name]) return false;
    factor = wrapping_multiply(factor, values[name]);
    return true;
  });
  return std::move(size) * factor;
}

}  // namespace

void Operand::set_stride(int axis, Size stride, std::span<const int64_t> typical) {
  strides[axis] = stride.is_named() ? typical_of(stride, typical) : stride.factor;
  // Small strides are taken for a layout that code can rely on.
  if (stride.is_named() && std::abs(strides[axis]) < 2) strides[axis] = stride.factor < 0 ? -2 : 2;
  if (!stride.is_named() && named_strides.empty()) return;
  named_strides.resize(strides.size());
  named_strides[axis] = stride.is_named() ? std::move(stride) : Size{};
  if (std::ranges::none_of(named_strides, &Size::is_named)) named_strides.clear();
}

void Operand::add_offset(Size elements) {
  if (elements.is_named()) return named_offsets.push_back(std::move(elements));
  offset = wrapping_add(offset, elements.factor);
}

int64_t Operand::distance(int axis, int64_t steps) const {
  int64_t elements = wrapping_multiply(strides[axis], steps);
  for (const Jump& jump : jumps)
    if (jump.axis == axis)
      elements = wrapping_add(elements, wrapping_multiply(jump.elements.factor, steps / jump.period));
  return elements;
}

bool Nest::has_named_stride(int axis) const {
  return std::ranges::any_of(operands, [&](const Operand& operand) { return operand.is_named(axis); });
}

bool Nest::has_names() const {
  return !named_extents.empty() || std::ranges::any_of(operands, [](const Operand& operand) {
    return !operand.named_strides.empty() || !operand.named_offsets.empty() ||
           std::ranges::any_of(operand.jumps, &Size::is_named, &Jump::elements);
  });
}

void Nest::set_extent(int axis, Size extent, std::span<const int64_t> typical, std::span<const int64_t> bounds) {
  extents[axis] = extent.factor;
  if (!extent.is_named() && named_extents.empty()) return;
  named_extents.resize(extents.size());
  named_extents[axis] = {};
  if (extent.is_named()) {
    const int64_t bound = std::max<int64_t>(largest(extent, bounds), 1);
    extents[axis] = std::clamp<int64_t>(typical_of(extent, typical), 1, bound);
    named_extents[axis] = {std::move(extent), bound};
  }
  if (std::ranges::none_of(named_extents, &Size::is_named, &NamedExtent::size)) named_extents.clear();
}

int Nest::add_axis(int64_t extent) {
  extents.push_back(extent);
  if (!named_extents.empty()) named_extents.emplace_back();
  for (Operand& operand : operands) {
    operand.strides.push_back(0);
    if (!operand.named_strides.empty()) operand.named_strides.emplace_back();
  }
  return rank() - 1;
}

void Nest::drop_inputs(Role first) {
  const int dropped = inputs + 1 - first;
  operands.erase(operands.begin() + first, operands.begin() + first + dropped);
  inputs -= dropped;
  codes = {};
  for (EpilogueOp& op : epilogue) op.operand -= op.operand != kNone ? dropped : 0;
}

void assume(Nest& nest, std::span<const int64_t> typical, std::span<const int64_t> bounds,
            const std::vector<bool>& is_pinned) {
  for (int axis = 0; axis < nest.rank(); ++axis)
    nest.set_extent(axis, pinned(nest.extent(axis), typical, is_pinned), typical, bounds);
  for (Operand& operand : nest.operands) {
    for (int axis = 0; axis < nest.rank(); ++axis)
      operand.set_stride(axis, pinned(operand.stride(axis), typical, is_pinned), typical);
    for (Size& offset : std::exchange(operand.named_offsets, {}))
      operand.add_offset(pinned(std::move(offset), typical, is_pinned));
    for (Jump& jump : operand.jumps) jump.elements = pinned(std::move(jump.elements), typical, is_pinned);
  }
}

Nest with_values(Nest nest, std::span<const int64_t> values) {
  for (int axis = 0; axis < nest.rank(); ++axis) nest.extents[axis] = nest.extent(axis).at(values);
  nest.named_extents.clear();
  for (Operand& operand : nest.operands) {
    for (int axis = 0; axis < nest.rank(); ++axis) operand.strides[axis] = operand.stride(axis).at(values);
    operand.named_strides.clear();
    for (const Size& offset : std::exchange(operand.named_offsets, {})) operand.add_offset({offset.at(values)});
    for (Jump& jump : operand.jumps) jump.elements = {jump.elements.at(values)};
  }
  return nest;
}

double work_over_typical(const Phase& phase, std::span<const int64_t> values) {
  double actual = 0;
  double typical = 0;
  for (const Nest& nest : phase.nests) {
    double points = 1;
    double typical_points = 1;
    for (int axis = 0; axis < nest.rank(); ++axis) {
      points *= nest.extent(axis).real_at(values);
      typical_points *= static_cast<double>(nest.extents[axis]);
    }
    actual += points;
    typical += typical_points;
  }
  return actual / typical;
}

size_t end_of_versions(const Program& program, size_t first) {
  do ++first;
  while (first < program.phases.size() && program.phases[first].is_alternative);
  return first;
}

bool runs_at(const Program& program, size_t phase, std::span<const int64_t> values) {
  if (!all_hold(program.phases[phase].guards, values)) return false;
  while (program.phases[phase].is_alternative)
    if (all_hold(program.phases[--phase].guards, values)) return false;
  return true;
}

}  // namespace tilery::core
