// The table of a problem's names, and the fixed problem that it is at given values.
#include <algorithm>
#include <set>

#include "compiler/frontend/checks.hpp"
#include "compiler/frontend/frontend.hpp"
#include "compiler/frontend/spec/scanner.hpp"
#include "support/error.hpp"

namespace tilery::core {
namespace {

// Visits each list in which a name may stand, with whether its items are extents.
template <class Visit>
void for_each_list(Problem& problem, const Visit& visit) {
  for_each_tensor(problem, [&](Tensor& tensor) {
    visit(tensor.shape, true);
    visit(tensor.strides, false);
    for (View& view : tensor.views)
      if (view.kind != View::Kind::permute) visit(view.values, true);
  });
  if (problem.shape) visit(*problem.shape, true);
}

void check_name(const NamedSize& size) {
  const std::string& name = size.name;
  if (name.empty() || is_digit(name.front()) || !std::ranges::all_of(name, is_word_character))
    refuse("the name ", excerpt(name), " is not a C identifier");
  if (size.bound < 0 || size.bound > kLargestNamedExtent)
    refuse("the bound of ", name, " is ", size.bound, ", but must lie between 0 and the limit of ",
           kLargestNamedExtent);
  if (!size.is_extent && size.bound < kLargestNamedExtent) refuse(name, " is only a stride, so it takes no bound");
}

}  // namespace

void normalize_names(Problem& problem) {
  const SizeTable old = std::exchange(problem.sizes, {});
  if (old.empty()) return;
  // A concat that was normalized before works out the length of its axis again.
  const auto is_derived = [&](int64_t extent) { return is_name(extent) && name_index(extent) >= old.given_count(); };
  if (problem.out && std::ranges::any_of(problem.out->shape, is_derived)) {
    problem.out_type = problem.out->type;
    problem.out_order = problem.out->order;
    problem.out.reset();
  }
  Ints codes(old.given_count());
  for_each_list(problem, [&](Ints& list, bool are_extents) {
    for (int64_t& item : list) {
      if (!is_name(item)) continue;
      const int index = name_index(item);
      if (codes[index] == 0) codes[index] = problem.sizes.add_name(old[index].name, old[index].bound);
      item = codes[index];
      problem.sizes[name_index(item)].is_extent |= are_extents;
    }
  });
  std::set<std::string_view> seen;
  for (int index = 0; index < old.given_count(); ++index) {
    if (codes[index] == 0) refuse("no tensor has the name ", excerpt(old[index].name));
    check_name(problem.sizes[name_index(codes[index])]);
    if (!seen.insert(old[index].name).second) refuse("two sizes have the name ", old[index].name);
  }
}

Problem with_values(Problem problem, std::span<const int64_t> given) {
  const SizeTable sizes = std::exchange(problem.sizes, {});
  if (sizes.empty()) return problem;
  sizes.check_ranges(given);
  const Ints values = sizes.values(given);
  for_each_list(problem, [&](Ints& list, bool /*are_extents*/) { list = with_values(std::move(list), values); });
  try {
    return normalize(std::move(problem));
  } catch (const Error& error) {
    refuse("with ", sizes.assignments(given), ", ", error.what());
  }
}

}  // namespace tilery::core
