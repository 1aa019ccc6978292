#include "compiler/frontend/ops/contraction_order.hpp"

#include <bit>
#include <cmath>
#include <optional>
#include <tuple>
#include <utility>

#include "compiler/frontend/ops/cheapest_tree.hpp"

namespace tilery::core {
namespace {

// For so few operands the exact search needs no bound to be quick.
constexpr int kFewOperands = 8;

class Planner {
 public:
  Planner(std::vector<LabelSet> inputs, const LabelSet& output, const Ints& extents)
      : operands_(std::move(inputs)), output_(output), extents_(extents) {
    LabelSet all;
    for (int i = 0; i < std::ssize(operands_); ++i) {
      pending_.push_back(i);
      all |= operands_[i];
    }
    for (size_t label = 0; label < extents.size(); ++label) {
      if (all[label]) labels_.push_back(label);
    }
  }

  std::vector<ContractionStep> plan(const std::vector<Ints>& path) && {
    for (const Ints& step : path) {
      group_.clear();
      for (const int64_t place : step) group_.push_back(pending_[place]);
      contract_group();
    }
    group_ = pending_;
    if (path.empty()) contract_group();
    if (steps_.empty()) contract(0, kNone);
    return std::move(steps_);
  }

 private:
  double size(const LabelSet& set) const {
    double product = 1;
    for (const size_t label : labels_) product *= set[label] ? static_cast<double>(extents_[label]) : 1;
    return product;
  }

  LabelSet needed_without(int a, int b) const {
    LabelSet needed = output_;
    for (const int operand : pending_) {
      if (operand != a && operand != b) needed |= operands_[operand];
    }
    return needed;
  }

  int contract(int a, int b) {
    const LabelSet walked = b == kNone ? operands_[a] : operands_[a] | operands_[b];
    steps_.push_back({a, b, walked & needed_without(a, b), size(walked)});
    for (std::vector<int>* list : {&pending_, &group_}) {
      std::erase_if(*list, [&](int operand) { return operand == a || operand == b; });
      list->push_back(static_cast<int>(operands_.size()));
    }
    operands_.push_back(steps_.back().result);
    return pending_.back();
  }

  // A label of one input alone is summed first, unless no product would read that input more than once.
  void sum_private_labels() {
    for (const int input : std::vector(group_)) {
      const LabelSet others = needed_without(input, kNone);
      if ((operands_[input] & ~others).any() && (group_.size() == 1 || (others & ~operands_[input]).any()))
        contract(input, kNone);
    }
  }

  void contract_group() {
    sum_private_labels();
    while (std::ssize(group_) > kMostLeaves) contract_greedily();
    if (group_.size() > 2) contract_exactly();
    while (group_.size() > 1) contract_greedily();
    // An operand that a step leaves as it is moves to the end too.
    std::erase(pending_, group_.front());
    pending_.push_back(group_.front());
  }

  double greedy_cost() const {
    Planner trial = *this;
    double cost = 0;
    while (trial.group_.size() > 1) {
      trial.contract_greedily();
      cost += step_cost(trial.steps_.back().terms, size(trial.steps_.back().result));
    }
    return cost;
  }

  // Does nothing where the greedy order is as good.
  void contract_exactly() {
    std::vector<LabelSet> leaves;
    LabelSet kept = output_;
    for (const int operand : group_) leaves.push_back(operands_[operand]);
    for (const int operand : pending_)
      if (std::ranges::count(group_, operand) == 0) kept |= operands_[operand];
    const std::vector<unsigned> halves =
        cheapest_tree(leaves, kept, extents_, std::ssize(group_) > kFewOperands ? greedy_cost() : HUGE_VAL);
    if (!halves.empty()) contract_tree((1U << group_.size()) - 1, halves, std::vector(group_));
  }

  int contract_tree(unsigned set, const std::vector<unsigned>& halves, const std::vector<int>& leaves) {
    if (std::has_single_bit(set)) return leaves[std::countr_zero(set)];
    const int a = contract_tree(set ^ halves[set], halves, leaves);
    return contract(a, contract_tree(halves[set], halves, leaves));
  }

  // The pair that frees the most memory, outer products last. A tie goes to the latest result, so that a chain of
  // equal matrices keeps only two intermediates alive.
  void contract_greedily() {
    std::optional<std::tuple<bool, double, double, int, int>> best;
    for (size_t i = 0; i < group_.size(); ++i) {
      const LabelSet& a = operands_[group_[i]];
      for (size_t j = i + 1; j < group_.size(); ++j) {
        const LabelSet& b = operands_[group_[j]];
        const double growth = size((a | b) & needed_without(group_[i], group_[j])) - size(a) - size(b);
        const std::tuple candidate((a & b).none(), growth, size(a | b), -group_[j], group_[i]);
        if (!best || candidate < *best) best = candidate;
      }
    }
    if (best) contract(std::get<4>(*best), -std::get<3>(*best));
  }

  std::vector<LabelSet> operands_;
  LabelSet output_;
  const Ints& extents_;
  std::vector<size_t> labels_;  // those that some input has
  std::vector<int> pending_;
  std::vector<int> group_;  // those of them that are being contracted into one
  std::vector<ContractionStep> steps_;
};

}  // namespace

std::vector<ContractionStep> contraction_order(std::vector<LabelSet> inputs, const LabelSet& output,
                                               const Ints& extents, const std::vector<Ints>& path) {
  return Planner(std::move(inputs), output, extents).plan(path);
}

}  // namespace tilery::core
