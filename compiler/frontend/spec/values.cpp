// The values of a problem's names as text: `m=3 k=64`, and in a workload file `# sizes: m=1 k=64 | m=8 k=64`.
#include <algorithm>
#include <charconv>
#include <optional>

#include "compiler/frontend/checks.hpp"
#include "compiler/frontend/frontend.hpp"
#include "compiler/frontend/nests/versions.hpp"
#include "support/error.hpp"

namespace tilery::core {
namespace {

// Without the empty ones.
std::vector<std::string_view> split(std::string_view rest, std::string_view separators) {
  std::vector<std::string_view> parts;
  while (!rest.empty()) {
    const std::string_view part = rest.substr(0, rest.find_first_of(separators));
    if (part.find_first_not_of(" \t") != std::string_view::npos) parts.push_back(part);
    rest.remove_prefix(std::min(part.size() + 1, rest.size()));
  }
  return parts;
}

}  // namespace

std::vector<std::string_view> assignments_in(std::string_view comment) {
  constexpr std::string_view kPrefix = "sizes:";
  if (!comment.starts_with(kPrefix)) return {};
  return split(comment.substr(kPrefix.size(), comment.find('#') - kPrefix.size()), "|");
}

Ints parse_values(const Problem& problem, std::string_view assignments) {
  const SizeTable& sizes = problem.sizes;
  std::vector<std::optional<int64_t>> given(sizes.given_count());
  for (const std::string_view word : split(assignments, " \t,")) {
    const std::string_view name = word.substr(0, word.find('='));
    const std::string_view digits = word.substr(std::min(name.size() + 1, word.size()));
    int64_t value = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (error != std::errc() || end != digits.data() + digits.size())
      refuse(excerpt(word), " is not a name with a whole number, such as m=8");
    int index = 0;
    while (index < sizes.given_count() && sizes[index].name != name) ++index;
    if (index == sizes.given_count()) refuse("the spec has no size named ", excerpt(name));
    if (std::exchange(given[index], value)) refuse("the size ", name, " has two values");
  }
  Ints values;
  for (const std::optional<int64_t>& value : given) {
    if (!value) refuse("the size ", sizes[static_cast<int>(values.size())].name, " needs a value");
    values.push_back(*value);
  }
  with_values(problem, values);
  return values;
}

Ints typical_values(const Problem& problem) {
  Ints values = Assumptions(problem).typical;
  values.resize(problem.sizes.given_count());
  for (int index = 0; index < std::ssize(values); ++index)
    if (problem.sizes[index].is_extent) values[index] = std::min(values[index], problem.sizes[index].bound);
  return values;
}

}  // namespace tilery::core
