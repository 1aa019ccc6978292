#include <algorithm>
#include <utility>

#include "compiler/frontend/checks.hpp"
#include "compiler/frontend/frontend.hpp"
#include "compiler/frontend/nests/arguments.hpp"
#include "compiler/frontend/ops/ops.hpp"
#include "support/error.hpp"

namespace tilery::core {
namespace {

bool has_elements(const Input& input) { return !is_empty(input.tensor.shape); }

Ints shape_as_joined(const Input& input) {
  Ints shape = viewed_shape(input.tensor);
  if (shape.empty()) shape.push_back(1);
  return shape;
}

Ints check(Problem& problem) {
  const auto filled = std::ranges::find_if(problem.inputs, has_elements);
  const bool skips_empty = filled != problem.inputs.end();
  const Ints first = shape_as_joined(skips_empty ? *filled : problem.inputs.front());
  const int64_t axis = problem.axis = normalize_axis(problem.axis, first.size(), "axis");
  const DType type = problem.input(0).type;
  int64_t length = 0;
  std::vector<Size> named_lengths;
  int64_t next = 0;
  for (const Input& input : problem.inputs) {
    const int64_t position = std::exchange(next, next + input.repeat);
    if (input.tensor.type != type) {
      refuse("concat takes one dtype, but input 0 is ", name_of(type), " and input ", position, " is ",
             name_of(input.tensor.type));
    }
    if (skips_empty && !has_elements(input)) continue;
    const Ints shape = shape_as_joined(input);
    bool fits = shape.size() == first.size();
    for (int64_t i = 0; fits && i < std::ssize(shape); ++i) fits = i == axis || shape[i] == first[i];
    if (!fits) {
      refuse("input ", position, " has shape ", listed(shape, problem.sizes), ", but must match ",
             listed(first, problem.sizes), " in rank and in every extent off axis ", axis);
    }
    if (is_name(shape[axis])) {
      named_lengths.push_back(Size::of(shape[axis]) * input.repeat);
      continue;
    }
    if (shape[axis] > (kMaxTensorSize - length) / input.repeat) refuse("the result is past the limit of 2^62 elements");
    length += shape[axis] * input.repeat;
  }
  Ints result = first;
  named_lengths.push_back({length});
  result[axis] = problem.sizes.code_of(problem.sizes.sum(std::move(named_lengths)));
  if (problem.out && problem.sizes.count() > problem.sizes.given_count())
    refuse("the length of axis ", axis, " follows the named sizes, so out takes only a dtype and an order");
  return result;
}

// One nest for each run of equal inputs, all in one phase.
void build(const Problem& problem, ProgramBuilder& builder) {
  const int64_t axis = problem.axis;
  Strided out = write_output(problem, 0, builder);
  if (out.is_split(axis)) builder.make_dense(out);
  Phase copies;
  copies.nests.reserve(problem.inputs.size());
  int64_t next = 0;
  Size filled;
  for (const Input& input : problem.inputs) {
    const int64_t argument = std::exchange(next, next + input.repeat);
    if (!has_elements(input)) continue;
    const int64_t length = shape_as_joined(input)[axis];
    Strided from = ProgramBuilder::stored(input.tensor, argument, Access::read);
    Strided to = out.slice(axis, filled, length);
    if (input.repeat > 1) {
      from.base.place = Place::argument_run;
      from.items = {.count = input.repeat};
      to.items = {.count = input.repeat, .stride = Size::of(length) * out.stride(axis)};
    }
    copies.nests.push_back(builder.copy(std::move(to), builder.viewed(std::move(from), input.tensor.views)));
    filled = builder.sizes().sum({filled, Size::of(length) * input.repeat});
  }
  builder.add_copies(std::move(copies), count_of(out.shape));
}

}  // namespace

constexpr OpRules kConcat = {"concat", 1, kMaxConcatInputs, {Option::axis, Option::out}, check, build, nullptr};

}  // namespace tilery::core
