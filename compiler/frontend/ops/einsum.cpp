#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "compiler/frontend/checks.hpp"
#include "compiler/frontend/frontend.hpp"
#include "compiler/frontend/nests/arguments.hpp"
#include "compiler/frontend/ops/contraction_order.hpp"
#include "compiler/frontend/ops/equation.hpp"
#include "compiler/frontend/ops/ops.hpp"
#include "support/error.hpp"

namespace tilery::core {
namespace {

// An axis of extent 1 broadcasts, so its label does not count.
LabelSet moving_labels(const Ints& labels, const Ints& shape) {
  LabelSet set;
  for (size_t axis = 0; axis < labels.size(); ++axis) {
    if (shape[axis] != 1) set.set(labels[axis]);
  }
  return set;
}

// A name counts as its bound, so the order avoids temporaries that would need one where it can.
Ints largest_extents(const Problem& problem, const Contraction& contraction) {
  Ints extents = contraction.extents;
  for (int64_t& extent : extents)
    if (is_name(extent)) extent = std::max<int64_t>(problem.sizes[name_index(extent)].bound, 2);
  return extents;
}

std::vector<ContractionStep> steps_of(const Problem& problem, const Contraction& contraction) {
  std::vector<LabelSet> inputs(problem.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i)
    inputs[i] = moving_labels(contraction.inputs[i], viewed_shape(problem.input(i)));
  return contraction_order(std::move(inputs), moving_labels(contraction.output, contraction.shape()),
                           largest_extents(problem, contraction), problem.path);
}

Ints labels_by_falling_stride(const Term& term, std::span<const int64_t> typical) {
  std::vector<Factor> factors = term.data.factors;
  std::ranges::stable_sort(factors, {},
                           [&](const Factor& factor) { return -std::abs(factor.stride.real_at(typical)); });
  Ints labels;
  for (const Factor& factor : factors) {
    std::erase(labels, term.labels[factor.axis]);
    labels.push_back(term.labels[factor.axis]);
  }
  return labels;
}

// The labels that both operands have, and those of each alone, stay together in their operand's order, so that they
// merge into long axes. Innermost comes a group that is also innermost in an operand: it can be the vector axis.
Ints temporary_labels(const Term& a, const Term* b, const LabelSet& kept, const Ints& extents,
                      std::span<const int64_t> typical) {
  const Ints in_a = labels_by_falling_stride(a, typical);
  const Ints in_b = b != nullptr ? labels_by_falling_stride(*b, typical) : Ints{};
  std::array<Ints, 3> groups;
  auto& [shared, a_alone, b_alone] = groups;
  for (const int64_t label : in_a) {
    if (kept[label]) (std::ranges::count(in_b, label) > 0 ? shared : a_alone).push_back(label);
  }
  for (const int64_t label : in_b) {
    if (kept[label] && std::ranges::count(in_a, label) == 0) b_alone.push_back(label);
  }
  std::ranges::stable_sort(groups, {}, [&](const Ints& group) -> double {
    const auto ends = [&](const Ints& labels) {
      return !group.empty() && !labels.empty() && labels.back() == group.back();
    };
    return ends(in_a) || ends(in_b) ? count_of(permuted(extents, group)).real_at(typical) : 0;
  });
  Ints labels;
  for (const Ints& group : groups) labels.insert(labels.end(), group.begin(), group.end());
  return labels;
}

// The type of each operand of the steps, as they number them.
std::vector<DType> operand_types(const Problem& problem, const std::vector<ContractionStep>& steps) {
  std::vector<DType> types;
  for (const Input& input : problem.inputs) types.push_back(input.tensor.type);
  for (const ContractionStep& step : steps) {
    const bool is_real = !is_complex(types[step.a]) && (step.b == kNone || !is_complex(types[step.b]));
    types.push_back(is_real ? part_type(problem.sum_type()) : problem.sum_type());
  }
  return types;
}

void normalize_path(std::vector<Ints>& path, int64_t operands) {
  constexpr int64_t kMostSteps = 4 * kMaxEinsumInputs;
  if (std::ssize(path) > kMostSteps) refuse("path has ", path.size(), " steps, past the limit of ", kMostSteps);
  for (Ints& step : path) {
    std::ranges::sort(step);
    if (step.empty()) refuse("path has an empty step");
    if (step.front() < 0 || step.back() >= operands || std::ranges::adjacent_find(step) != step.end())
      refuse("path's step ", listed(step), " must name different operands among the ", operands, " that are left");
    if (std::ssize(step) > kMaxRank && path.size() > 1)
      refuse("path has a step of ", step.size(), " operands, past the limit of ", kMaxRank);
    operands -= std::ssize(step) - 1;
  }
  if (!path.empty() && operands > 1) refuse("path leaves ", operands, " operands, but must end with one");
  // One step of all operands says nothing of their order.
  if (path.size() == 1) path.clear();
}

Ints check(Problem& problem) {
  problem.equation = explicit_equation(problem.equation);
  Ints shape = equation_contraction(problem).shape();
  normalize_path(problem.path, std::ssize(problem.inputs));
  return shape;
}

void build(const Problem& problem, ProgramBuilder& builder) {
  const Contraction contraction = equation_contraction(problem);
  if (!has_terms(problem, contraction)) {
    add_contraction(problem, contraction, builder);
    return;
  }
  const std::vector<ContractionStep> steps = steps_of(problem, contraction);
  const int inputs = static_cast<int>(problem.inputs.size());
  const std::vector<DType> types = operand_types(problem, steps);
  std::vector<Term> results;
  // An input is read at the step that uses it, so that any temporary which its views need is short-lived.
  const auto take = [&](int operand) {
    if (operand >= inputs) return std::move(results[operand - inputs]);
    return Term{read_input(problem, operand, builder), contraction.inputs[operand]};
  };
  for (const ContractionStep& step : std::span(steps).first(steps.size() - 1)) {
    Term a = take(step.a);
    Term second = step.b == kNone ? Term{} : take(step.b);
    Term* b = step.b == kNone ? nullptr : &second;
    const Ints labels = temporary_labels(a, b, step.result, contraction.extents, builder.typical());
    Term result{builder.temporary(types[inputs + results.size()], permuted(contraction.extents, labels)), labels};
    builder.add_phase(builder.sum(result, &a, b));
    results.push_back(std::move(result));
  }
  Product product = open_product(problem, contraction.output, builder);
  product.summed = contraction.names_outside(contraction.output);
  product.a = take(steps.back().a);
  if (steps.back().b != kNone) product.b = take(steps.back().b);
  add_product(problem, std::move(product), builder);
}

double flops(const Problem& problem) {
  const Contraction contraction = equation_contraction(problem);
  if (std::ranges::count(contraction.extents, 0) > 0) return 0;
  double total = 0;
  const std::vector<ContractionStep> steps = steps_of(problem, contraction);
  const std::vector<DType> types = operand_types(problem, steps);
  for (const ContractionStep& step : steps)
    total += (step.b == kNone ? parts_of(types[step.a]) : flops_per_term(types[step.a], types[step.b])) * step.terms;
  return total;
}

}  // namespace

std::vector<Ints> einsum_path(const Problem& problem) {
  if (problem.op != Operation::einsum) refuse("only an einsum has a path, not a ", rules_of(problem).name);
  Ints left = sequence(problem.inputs.size());
  std::vector<Ints> path;
  for (const ContractionStep& step : steps_of(problem, equation_contraction(problem))) {
    const auto is_taken = [&](int64_t operand) { return operand == step.a || operand == step.b; };
    const int64_t result = std::ssize(problem.inputs) + std::ssize(path);
    Ints& places = path.emplace_back();
    for (int64_t place = 0; place < std::ssize(left); ++place)
      if (is_taken(left[place])) places.push_back(place);
    std::erase_if(left, is_taken);
    left.push_back(result);
  }
  return path;
}

constexpr OpRules kEinsum = {"einsum", 1,     kMaxEinsumInputs,   kProductOptions | OptionSet{Option::path}, check,
                             build,    flops, equation_label_name};

}  // namespace tilery::core
