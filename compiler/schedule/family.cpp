#include "compiler/schedule/family.hpp"

#include "compiler/analysis/copy_tile.hpp"
#include "support/text.hpp"

namespace tilery::core {

std::string family_of(const Nest& nest, const SumSchedule& schedule, const Target& /*target*/) {
  const int axis = schedule.vector_axis;
  if (const auto& dot = schedule.dot)
    return text("words of ", name_of(dot->a), " by ", name_of(dot->b), dot->widens ? ", b widened once" : "");
  std::string family = "scalar sums";
  if (axis != kNone) {
    const bool one_input_moves = nest.has(kB) && nest.moves(kA, axis) != nest.moves(kB, axis);
    family = text(nest.is_reduction(axis) ? "dot products"
                  : one_input_moves       ? "outer products"
                                          : "lane-by-lane sums",
                  " along i", axis);
    if (!schedule.row_axes.empty())
      family = text("several rows in a vector along i", axis, " and i", joined(schedule.row_axes, " and i"));
  }
  const bool packs_a = schedule.packing(kA) != nullptr;
  const bool packs_b = schedule.packing(kB) != nullptr;
  return text(family, packs_a && packs_b ? ", a and b packed"
                      : packs_a          ? ", a packed"
                      : packs_b          ? ", b packed"
                                         : ", no packing");
}

std::string family_of(const Nest& nest, const CopySchedule& schedule, const Target& target) {
  constexpr std::array kMethods = {"plain moves",      "splats",           "gathered groups",  "picked lanes",
                                   "interleaved rows", "transposed tiles", "transposed pixels"};
  const CopyMethod method = copy_tile(nest, schedule, target).method;
  return text(schedule.vector_axis == kNone ? "scalar moves" : kMethods.at(static_cast<size_t>(method)),
              schedule.aligned ? ", aligned" : "", schedule.streaming ? ", streamed" : "",
              schedule.prefetches.empty() ? "" : ", prefetched");
}

std::string family_of(const Phase& /*phase*/, const GroupSchedule& schedule, const Target& /*target*/) {
  return text(schedule.block > 0 ? "blocks of every input in turn" : "one input after another",
              schedule.tables ? ", from tables" : "", schedule.streaming ? ", streamed" : "");
}

}  // namespace tilery::core
