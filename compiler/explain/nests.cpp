// A phase's nest, in the user's own terms.
#include <algorithm>
#include <cstdlib>

#include "compiler/explain/facts.hpp"
#include "support/text.hpp"

namespace tilery::core {
namespace {

// So many nests are listed, of a concat or a long einsum.
constexpr size_t kMostListed = 8;

std::string source_of(const Program& program, size_t phase, Role role) {
  const Operand& operand = program.phases[phase].nests.front()[role];
  if (operand.place != Place::temporary) return role == kOut ? "out" : text("input", operand.index);
  const auto writes = [&](const Nest& nest) {
    return nest[kOut].place == Place::temporary && nest[kOut].index == operand.index;
  };
  if (role != kOut) {
    do --phase;
    while (phase > 0 && std::ranges::none_of(program.phases[phase].nests, writes));
  }
  return text("phase", phase);
}

// With its axes in the order in which they lie in memory.
std::string subscripted(const Program& program, size_t phase, Role role) {
  const Nest& nest = program.phases[phase].nests.front();
  std::vector<int> axes;
  for (int axis = 0; axis < nest.rank(); ++axis)
    if (nest.moves(role, axis)) axes.push_back(axis);
  std::ranges::stable_sort(
      axes, {}, [&](int axis) { return std::pair(axis != nest.indirect_axis, -std::abs(nest[role].strides[axis])); });
  std::vector<std::string> labels;
  for (const int axis : axes) labels.push_back(joined(nest.labels[axis]));
  const std::string element = text(source_of(program, phase, role), '[', joined(labels), ']');
  return nest[role].is_conjugated ? text("conj(", element, ')') : element;
}

}  // namespace

Json axes_of(const Nest& nest, const SizeTable& sizes) {
  Json axes = Json::array();
  for (int axis = 0; axis < nest.rank(); ++axis) {
    axes.push_back({{"axis", text('i', axis)},
                    {"labels", nest.labels[axis]},
                    {"extent", nest.extents[axis]},
                    {"summed", nest.is_reduction(axis)}});
    if (nest.is_named(axis)) axes.back()["size"] = sizes.text(nest.extent(axis));
  }
  return axes;
}

Json operands_of(const Program& program, size_t phase) {
  Json operands;
  for (const Role role : kRoles)
    if (program.phases[phase].nests.front().has(role)) operands[text(name_of(role))] = source_of(program, phase, role);
  return operands;
}

std::string formula_of(const Program& program, size_t phase) {
  const std::vector<Nest>& nests = program.phases[phase].nests;
  const Nest& nest = nests.front();
  std::string value = nest.has(kA) ? subscripted(program, phase, kA) : "0";
  if (nest.has(kB)) value += " * " + subscripted(program, phase, kB);
  const bool sums = nest.rank() > 0 && (nest.is_reduction(0) || nest.is_reduction(nest.rank() - 1));
  return text(
      subscripted(program, phase, kOut), " = ", sums ? "sum " : "", value,
      nest.epilogue.empty() ? "" : ", then the epilogue",
      nests.size() > 1 ? text(", and ", nests.size() - 1, nests.size() > 2 ? " more copies" : " more copy") : "");
}

std::string axes_text(const Program& program) {
  std::string result;
  size_t listed = 0;
  for (size_t phase = 0; phase < program.phases.size(); ++phase) {
    const std::vector<Nest>& nests = program.phases[phase].nests;
    for (size_t index = 0; index < nests.size(); ++index) {
      if (++listed > kMostListed) return result + "; `tilery dump --stage nest` has the rest";
      const Nest& nest = nests[index];
      std::vector<std::string> axes;
      for (int axis = 0; axis < nest.rank(); ++axis)
        axes.push_back(text('i', axis, " = ", joined(nest.labels[axis], " x "), " (",
                            program.sizes.text(nest.extent(axis)), nest.is_reduction(axis) ? ", summed)" : ")"));
      result += text("; the axes", nests.size() > 1 ? text(" of nest ", index) : "",
                     program.phases.size() > 1 ? text(" of phase ", phase) : "", " are ",
                     axes.empty() ? "none" : joined(axes, ", "));
    }
  }
  return result;
}

}  // namespace tilery::core
