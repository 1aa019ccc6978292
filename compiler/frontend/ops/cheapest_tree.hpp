// The exact search for the order of an einsum.
#pragma once

#include <span>
#include <vector>

#include "compiler/frontend/ops/contraction_order.hpp"

namespace tilery::core {

constexpr int kMostLeaves = 16;

// Writing a result counts a little too, which breaks ties.
constexpr double step_cost(double terms, double results) { return terms + results / 1024; }

// A set of leaves has a bit for each. For each set in the cheapest tree of pairwise contractions, this gives one of the
// two sets that it is contracted from. It is empty if no tree costs less than `to_beat`.
// Beyond 12 leaves, no outer product is tried until both factors have no labels left to sum.
std::vector<unsigned> cheapest_tree(std::span<const LabelSet> leaves, const LabelSet& kept, const Ints& extents,
                                    double to_beat);

}  // namespace tilery::core
