#include "compiler/frontend/ops/equation.hpp"

#include <algorithm>

#include "compiler/frontend/checks.hpp"
#include "compiler/frontend/spec/scanner.hpp"
#include "support/error.hpp"

namespace tilery::core {
namespace {

// A letter's label is its place here, which is also its place in an implicit output. The labels of `...` follow.
constexpr std::string_view kLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
constexpr std::string_view kEllipsis = "...";
constexpr std::string_view kArrow = "->";
constexpr int64_t kFirstUnnamed = kLetters.size();

int64_t letter_count(std::string_view subscripts) { return std::ranges::count_if(subscripts, is_letter); }
bool has_ellipsis(std::string_view subscripts) { return subscripts.find(kEllipsis) != std::string_view::npos; }

// `...` stands for `unnamed` axes, which broadcast from the right.
Ints labels_of(std::string_view subscripts, int64_t unnamed) {
  Ints labels;
  const size_t ellipsis = subscripts.find(kEllipsis);
  for (size_t i = 0; i < subscripts.size(); ++i) {
    if (i == ellipsis) {
      for (int64_t from_right = unnamed - 1; from_right >= 0; --from_right)
        labels.push_back(kFirstUnnamed + from_right);
      i += kEllipsis.size() - 1;
    } else if (is_letter(subscripts[i])) {
      labels.push_back(static_cast<int64_t>(kLetters.find(subscripts[i])));
    } else {
      refuse("unexpected ", excerpt(first_character(subscripts.substr(i))), " in the equation's ", excerpt(subscripts),
             ", which may hold ASCII letters and one '...'");
    }
  }
  return labels;
}

std::string label_name(int64_t label) {
  return label < kFirstUnnamed ? text("label ", kLetters[label]) : std::string("an axis of '...'");
}

void add_input(Contraction& contraction, std::string_view subscripts, const Ints& shape, const SizeTable& sizes) {
  const size_t input = contraction.inputs.size();
  const int64_t unnamed = std::ssize(shape) - letter_count(subscripts);
  // A stray character explains a wrong rank, so it is reported first.
  const Ints& labels = contraction.inputs.emplace_back(labels_of(subscripts, unnamed));
  if (labels.size() != shape.size()) {
    refuse("input ", input, " has rank ", shape.size(), ", but the equation gives it the labels ", excerpt(subscripts));
  }
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t label = labels[axis];
    if (label >= std::ssize(contraction.extents)) contraction.extents.resize(label + 1, 1);
    int64_t& extent = contraction.extents[label];
    const int64_t own = shape[std::ranges::find(labels, label) - labels.begin()];
    if (shape[axis] != own)
      refuse(label_name(label), " has extents ", sizes.text(own), " and ", sizes.text(shape[axis]), " in input ",
             input);
    if (own != extent && own != 1 && extent != 1) {
      refuse(label_name(label), " has extent ", sizes.text(own), " in input ", input, ", but ", sizes.text(extent),
             " in an earlier one");
    }
    if (own != 1) extent = own;
  }
}

}  // namespace

std::string equation_label_name(const Problem& /*problem*/, int64_t label) {
  return label < kFirstUnnamed ? text(kLetters[label]) : text(kEllipsis, kFirstUnnamed - 1 - label);
}

std::string explicit_equation(std::string_view equation) {
  std::string result(equation);
  std::erase_if(result, is_space);
  if (result.find(kArrow) != std::string::npos) return result;
  std::string output(has_ellipsis(result) ? kEllipsis : "");
  for (const char letter : kLetters) {
    if (std::ranges::count(result, letter) == 1) output += letter;
  }
  return text(result, kArrow, output);
}

Contraction equation_contraction(const Problem& problem) {
  const std::string_view equation = problem.equation;
  const std::string_view inputs = equation.substr(0, equation.find(kArrow));
  const std::string_view output = equation.substr(inputs.size() + kArrow.size());
  if (const int64_t count = std::ranges::count(inputs, ',') + 1; count != std::ssize(problem.inputs)) {
    refuse("the equation ", excerpt(equation), " names ", count, " inputs, but there are ", problem.inputs.size());
  }
  Contraction result{Ints(kFirstUnnamed, 1)};
  size_t begin = 0;
  for (const Input& input : problem.inputs) {
    const std::string_view subscripts = inputs.substr(begin, inputs.find(',', begin) - begin);
    add_input(result, subscripts, viewed_shape(input.tensor), problem.sizes);
    begin += subscripts.size() + 1;
  }
  const int64_t unnamed = std::ssize(result.extents) - kFirstUnnamed;
  result.output = labels_of(output, unnamed);
  if (unnamed > 0 && !has_ellipsis(output))
    refuse("the equation's output needs a '...' for ", unnamed, " axes of the inputs");
  for (const char c : output) {
    if (!is_letter(c)) continue;
    if (output.find(c) != output.rfind(c)) refuse("the equation's output has label ", c, " twice");
    if (inputs.find(c) == std::string_view::npos) refuse("the equation's output has label ", c, ", which no input has");
  }
  return result;
}

}  // namespace tilery::core
