// Dynamic programming over the sets of leaves, smaller sets first. A set that costs too much already is dropped.
#include "compiler/frontend/ops/cheapest_tree.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

namespace tilery::core {
namespace {

constexpr int kMostLeavesOfFullSearch = 12;

// A LabelSet, renumbered so that its labels are the lowest bits.
using Bits = __uint128_t;

class TreeSearch {
 public:
  TreeSearch(std::span<const LabelSet> leaves, const LabelSet& kept, const Ints& extents)
      : all_((1U << leaves.size()) - 1), is_full_(std::ssize(leaves) <= kMostLeavesOfFullSearch) {
    LabelSet used;
    for (const LabelSet& leaf : leaves) used |= leaf;
    for (size_t label = 0, bit = 0; label < extents.size(); ++label) {
      if (!used[label]) continue;
      if (bit % 8 == 0) sizes_.push_back({1});
      for (size_t below = 0, own = size_t{1} << bit % 8; below < own; ++below)
        sizes_.back()[own + below] = sizes_.back()[below] * static_cast<double>(extents[label]);
      kept_ |= Bits{kept[label]} << bit;
      for (size_t leaf = 0; leaf < leaves.size(); ++leaf) unions_[1U << leaf] |= Bits{leaves[leaf][label]} << bit;
      ++bit;
    }
    for (unsigned leaf = 1; leaf <= all_; leaf *= 2)
      for (unsigned other = 1; other <= all_; other *= 2)
        if ((unions_[leaf] & unions_[other] & ~kept_) != 0) neighbours_[leaf] |= other;
  }

  std::vector<unsigned> find(double to_beat) && {
    for (unsigned set = 1; set <= all_; ++set) {
      const unsigned rest = set & (set - 1);
      unions_[set] = unions_[rest] | unions_[set ^ rest];
      neighbours_[set] = neighbours_[rest] | neighbours_[set ^ rest];
    }
    for (unsigned set = 1; set <= all_; ++set) {
      if (std::has_single_bit(set)) {
        costs_[set] = 0;
      } else if (is_full_ || is_worth_trying(set)) {
        find_split(set, to_beat);
      }
      if (costs_[set] < HUGE_VAL) kept_sets_[std::countr_zero(set)].push_back(set);
    }
    if (halves_[all_] == 0) halves_.clear();
    return std::move(halves_);
  }

 private:
  double size(Bits labels) const {
    double product = 1;
    for (const auto& table : sizes_) product *= table[static_cast<uint8_t>(std::exchange(labels, labels >> 8))];
    return product;
  }

  Bits labels_of(unsigned set) const {
    return std::has_single_bit(set) ? unions_[set] : unions_[set] & (kept_ | unions_[all_ ^ set]);
  }

  // Summed labels hold it together, or none ties it to any other leaf.
  bool is_worth_trying(unsigned set) const {
    unsigned reached = set & -set;
    for (unsigned before = 0; reached != before;) reached |= neighbours_[before = reached] & set;
    return reached == set || (neighbours_[set] & ~set) == 0;
  }

  void find_split(unsigned set, double to_beat) {
    const double results = size(labels_of(set));
    // A later step has a term for each of these results, at least.
    double best = to_beat - (set == all_ ? 0 : results);
    const double least_step = step_cost(results, results);
    if (least_step >= best) return;
    const auto offer = [&](unsigned half) {
      const double before = costs_[half] + costs_[set ^ half];
      if (before + least_step >= best) return;
      const double cost = before + step_cost(size(labels_of(half) | labels_of(set ^ half)), results);
      if (cost >= best) return;
      costs_[set] = best = cost;
      halves_[set] = std::max(half, set ^ half);
    };
    const std::vector<unsigned>& kept = kept_sets_[std::countr_zero(set)];
    if (!is_full_ && kept.size() < 1U << (std::popcount(set) - 1)) {
      for (const unsigned half : kept)
        if ((half & ~set) == 0) offer(half);
    } else {
      for (unsigned half = (set - 1) & set; half > (set ^ half); half = (half - 1) & set) offer(half);
    }
  }

  unsigned all_;
  bool is_full_;
  Bits kept_ = 0;
  std::vector<std::array<double, 256>> sizes_;  // for each byte of a set of labels, the product of their extents
  // By set.
  std::vector<Bits> unions_ = std::vector<Bits>(all_ + 1);
  std::vector<unsigned> neighbours_ = std::vector<unsigned>(all_ + 1);
  std::vector<double> costs_ = std::vector<double>(all_ + 1, HUGE_VAL);
  std::vector<unsigned> halves_ = std::vector<unsigned>(all_ + 1);
  std::array<std::vector<unsigned>, kMostLeaves> kept_sets_;  // those not dropped, by their first leaf
};

}  // namespace

std::vector<unsigned> cheapest_tree(std::span<const LabelSet> leaves, const LabelSet& kept, const Ints& extents,
                                    double to_beat) {
  return TreeSearch(leaves, kept, extents).find(to_beat);
}

}  // namespace tilery::core
