// copy, and the ops that are a copy through one more view.
#include <algorithm>
#include <utility>

#include "compiler/frontend/checks.hpp"
#include "compiler/frontend/nests/arguments.hpp"
#include "compiler/frontend/ops/ops.hpp"
#include "support/error.hpp"

namespace tilery::core {
namespace {

Ints check_copy(Problem& problem) { return viewed_shape(problem.input(0)); }

Ints check_permute(Problem& problem) {
  const Ints shape = viewed_shape(problem.input(0));
  if (!problem.perm) std::ranges::reverse(problem.perm.emplace(sequence(shape.size())));
  normalize_permutation(*problem.perm, shape.size(), "perm");
  return permuted(shape, *problem.perm);
}

Ints check_reshape(Problem& problem) {
  if (!problem.shape) refuse("reshape needs shape=[..]");
  normalize_reshape(*problem.shape, viewed_shape(problem.input(0)), "shape", problem.sizes);
  return *problem.shape;
}

View inverse(const View& view, const Ints& shape_before) {
  View result{view.kind, shape_before};
  if (view.kind == View::Kind::permute) {
    for (int64_t axis = 0; axis < std::ssize(view.values); ++axis) result.values[view.values[axis]] = axis;
  }
  return result;
}

void build(const Problem& problem, ProgramBuilder& builder) {
  const Tensor& input = problem.input(0);
  std::vector<View> views = input.views;
  if (problem.perm) views.push_back({View::Kind::permute, *problem.perm});
  if (problem.shape)
    views.push_back({problem.order == Order::f ? View::Kind::reshape_f : View::Kind::reshape, *problem.shape});
  std::vector<Ints> shapes = {input.shape};
  for (const View& view : views) shapes.push_back(viewed_shape(shapes.back(), view));

  // A reshape that does not line up with the input often does with the output, so the last views are undone there.
  Strided out = write_output(problem, 0, builder);
  while (!views.empty() && out.apply(inverse(views.back(), shapes[views.size() - 1]))) views.pop_back();
  builder.add_phase(
      builder.copy(std::move(out), builder.viewed(ProgramBuilder::stored(input, 0, Access::read), views)));
}

}  // namespace

constexpr OpRules kCopy = {"copy", 1, 1, {Option::out}, check_copy, build, nullptr};
constexpr OpRules kPermute = {"permute", 1, 1, {Option::perm, Option::out}, check_permute, build, nullptr};
constexpr OpRules kReshape = {"reshape",     1,     1,      {Option::shape, Option::order, Option::out},
                              check_reshape, build, nullptr};

}  // namespace tilery::core
