#include <algorithm>

#include "compiler/frontend/checks.hpp"
#include "compiler/frontend/nests/product.hpp"
#include "compiler/frontend/ops/ops.hpp"
#include "support/error.hpp"

namespace tilery::core {
namespace {

SummedAxes as_lists(const SummedAxes& axes, size_t a_rank) {
  if (!axes.count) return axes;
  return {std::nullopt, sequence(*axes.count, static_cast<int64_t>(a_rank) - *axes.count), sequence(*axes.count)};
}

void normalize_list(Ints& axes, size_t rank, std::string_view name) {
  for (auto axis = axes.begin(); axis != axes.end(); ++axis) {
    *axis = normalize_axis(*axis, rank, name);
    if (std::find(axes.begin(), axis, *axis) != axis) refuse(name, " names axis ", *axis, " twice");
  }
}

// A's axes are their own labels.
Contraction contraction_of(const Problem& problem) {
  const Ints a = viewed_shape(problem.input(0));
  const Ints b = viewed_shape(problem.input(1));
  const SummedAxes axes = as_lists(problem.axes, a.size());
  Contraction result{a, {sequence(a.size()), {}}};
  for (const int64_t axis : result.inputs[0]) {
    if (std::ranges::count(axes.a, axis) == 0) result.output.push_back(axis);
  }
  for (int64_t axis = 0; axis < std::ssize(b); ++axis) {
    const auto pair = std::ranges::find(axes.b, axis);
    const int64_t label = pair == axes.b.end() ? std::ssize(result.extents) : axes.a[pair - axes.b.begin()];
    result.inputs[1].push_back(label);
    if (pair == axes.b.end()) {
      result.output.push_back(label);
      result.extents.push_back(b[axis]);
    } else if (a[label] != b[axis]) {
      refuse("the summed axes differ: axis ", label, " of A has extent ", problem.sizes.text(a[label]), ", axis ", axis,
             " of B has ", problem.sizes.text(b[axis]));
    }
  }
  if (problem.perm) result.output = permuted(result.output, *problem.perm);
  return result;
}

Ints check(Problem& problem) {
  const size_t a_rank = viewed_shape(problem.input(0)).size();
  const size_t b_rank = viewed_shape(problem.input(1)).size();
  if (const auto count = problem.axes.count;
      count && (*count < 0 || *count > static_cast<int64_t>(std::min(a_rank, b_rank)))) {
    refuse("axes=", *count, " does not fit A of rank ", a_rank, " and B of rank ", b_rank);
  }
  SummedAxes axes = as_lists(problem.axes, a_rank);
  if (axes.a.size() != axes.b.size()) refuse("axes names ", axes.a.size(), " of A's but ", axes.b.size(), " of B's");
  normalize_list(axes.a, a_rank, "axes of A");
  normalize_list(axes.b, b_rank, "axes of B");
  const SummedAxes counted{std::ssize(axes.a)};
  problem.axes = axes == as_lists(counted, a_rank) ? counted : axes;
  if (problem.perm) {
    normalize_permutation(*problem.perm, a_rank + b_rank - 2 * axes.a.size(), "perm");
    if (std::ranges::is_sorted(*problem.perm)) problem.perm.reset();
  }
  return contraction_of(problem).shape();
}

void build(const Problem& problem, ProgramBuilder& builder) {
  add_contraction(problem, contraction_of(problem), builder);
}

double flops(const Problem& problem) { return contraction_of(problem).flops(problem); }

std::string label_name(const Problem& problem, int64_t label) {
  const Contraction contraction = contraction_of(problem);
  const Ints& in_b = contraction.inputs[1];
  return label < std::ssize(contraction.inputs[0]) ? text('A', label)
                                                   : text('B', std::ranges::find(in_b, label) - in_b.begin());
}

}  // namespace

constexpr OpRules kTensordot = {"tensordot", 2,     2,     kProductOptions | OptionSet{Option::axes, Option::perm},
                                check,       build, flops, label_name};

}  // namespace tilery::core
