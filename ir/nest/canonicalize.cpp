#include <algorithm>
#include <cstdlib>
#include <tuple>
#include <utility>

#include "ir/nest/nest.hpp"
#include "support/arithmetic.hpp"

namespace tilery::core {
namespace {

int64_t stride_of(const Nest& nest, Role role, int axis) { return nest.has(role) ? nest[role].strides[axis] : 0; }

// An indirect axis of one step stays only if an address has to be read from a list.
void drop_needless_indirection(Nest& nest) {
  const int axis = nest.indirect_axis;
  if (axis == kNone || nest.varies(axis) || nest.extents[axis] > 1) return;
  const auto is_listed = [](const Operand& operand) { return operand.place == Place::address_list; };
  if (std::ranges::any_of(nest.operands, is_listed)) return;
  for (Operand& operand : nest.operands)
    if (operand.place == Place::argument_run) operand.place = Place::argument;
  nest.indirect_axis = kNone;
}

// K of a coded sum, and the columns of weights in words, keep their direction and are never merged.
bool is_pinned(const Nest& nest, int axis) {
  if (!nest.is_coded()) return false;
  return axis == nest.rank() - 1 || (nest[kB].lies_in_words() && nest.moves(kB, axis));
}

// Reverses the axis if the first operand that moves along it moves backward.
void face_forward(Nest& nest, int axis) {
  int64_t leading = 0;
  for (const Role role : kRoles) leading = leading != 0 ? leading : stride_of(nest, role, axis);
  if (leading >= 0) return;
  for (Operand& operand : nest.operands) {
    operand.add_offset(operand.stride(axis) * nest.extent(axis));
    operand.add_offset(operand.stride(axis) * -1);
    if (operand.is_named(axis)) operand.named_strides[axis] = operand.named_strides[axis] * -1;
    operand.strides[axis] = -operand.strides[axis];
  }
}

bool continues(const Nest& nest, int outer, int inner) {
  int64_t extent = 0;
  if (outer == nest.indirect_axis || is_pinned(nest, outer) || is_pinned(nest, inner) ||
      __builtin_mul_overflow(nest.extents[outer], nest.extents[inner], &extent)) {
    return false;
  }
  return std::ranges::all_of(nest.operands, [&](const Operand& operand) {
    if (operand.is_named(outer) || operand.is_named(inner) || nest.is_named(inner))
      return operand.stride(outer) == operand.stride(inner) * nest.extent(inner);
    return operand.strides[outer] == wrapping_multiply(operand.strides[inner], nest.extents[inner]);
  });
}

void merge(Nest& nest, int outer, int inner) {
  if (nest.is_named(outer) || nest.is_named(inner))
    nest.named_extents[inner] = {nest.extent(inner) * nest.extent(outer),
                                 largest({nest.most(inner), {0}}, std::array{nest.most(outer)})};
  nest.extents[inner] *= nest.extents[outer];
  if (nest.labels.empty()) return;
  nest.labels[inner].insert(nest.labels[inner].begin(), nest.labels[outer].begin(), nest.labels[outer].end());
}

template <class Value>
void select(std::vector<Value>& values, const std::vector<int>& axes, std::vector<Value>& scratch) {
  scratch.assign(values.begin(), values.end());
  values.resize(axes.size());
  for (size_t i = 0; i < axes.size(); ++i) values[i] = scratch[axes[i]];
}

// For a list that may be absent.
template <class Value>
void select(std::vector<Value>& values, const std::vector<int>& axes) {
  if (std::vector<Value> scratch; !values.empty()) select(values, axes, scratch);
}

}  // namespace

Nest canonicalize(Nest nest) {
  drop_needless_indirection(nest);
  std::vector<int> axes;
  axes.reserve(nest.extents.size());
  for (int axis = 0; axis < nest.rank(); ++axis) {
    const bool stays = axis == nest.indirect_axis || is_pinned(nest, axis);
    if (!stays && nest.extents[axis] == 1 && !nest.is_named(axis)) continue;
    if (!stays) face_forward(nest, axis);
    axes.push_back(axis);
  }
  std::ranges::sort(axes, {}, [&](int axis) {
    return std::tuple(axis != nest.indirect_axis, -std::abs(stride_of(nest, kOut, axis)), -stride_of(nest, kA, axis),
                      -std::abs(stride_of(nest, kB, axis)), axis);
  });
  size_t kept = 0;
  for (const int axis : axes) {
    if (kept > 0 && continues(nest, axes[kept - 1], axis)) merge(nest, axes[--kept], axis);
    axes[kept++] = axis;
  }
  axes.resize(kept);
  std::vector<int64_t> scratch;
  select(nest.extents, axes, scratch);
  for (Operand& operand : nest.operands) select(operand.strides, axes, scratch);
  select(nest.labels, axes);
  select(nest.named_extents, axes);
  for (Operand& operand : nest.operands) {
    select(operand.named_strides, axes);
    for (Jump& jump : operand.jumps) jump.axis = static_cast<int>(std::ranges::find(axes, jump.axis) - axes.begin());
    if (std::ranges::none_of(operand.named_strides, &Size::is_named)) operand.named_strides.clear();
  }
  if (nest.indirect_axis != kNone) nest.indirect_axis = 0;
  return nest;
}

Program canonicalize(Program program) {
  for (Phase& phase : program.phases) {
    for (Nest& nest : phase.nests) nest = canonicalize(std::move(nest));
  }
  return program;
}

}  // namespace tilery::core
