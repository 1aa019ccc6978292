#include "compiler/schedule/excerpt.hpp"

#include <algorithm>
#include <cmath>

#include "compiler/analysis/packing.hpp"
#include "compiler/analysis/register_tile.hpp"
#include "compiler/schedule/copy/choose.hpp"
#include "compiler/schedule/validate.hpp"
#include "support/arithmetic.hpp"

namespace tilery::core {
namespace {

// A packed element that is used this often costs so little that fewer uses than in the whole do no harm.
constexpr int64_t kUsesThatHidePacking = 384;

// Shortens the loops from the outside in, but keeps each packed block whole.
std::vector<int> cut(Nest& nest, const Schedule& schedule, const std::vector<Packing>& packings, double share,
                     int threads) {
  // A buffer for partial sums is valid only with several blocks of K.
  const bool needs_two_blocks =
      !nest.output_can_hold_partial_sums() || std::ranges::count(packings, kOut, &Packing::operand) > 0;
  std::vector<int> axes;
  for (int depth = 0; depth < std::ssize(schedule.loops); ++depth) {
    const Loop& loop = schedule.loops[depth];
    const int64_t trips = trip_count(nest, schedule, depth);
    auto steps = static_cast<int64_t>(std::ceil(std::min(share, 1.0) * static_cast<double>(trips)));
    if (nest.is_reduction(loop.axis) && needs_two_blocks) steps = std::max<int64_t>(steps, 2);
    if (loop.parallel) steps = round_up(steps, threads);
    for (const Packing& packing : packings) {
      if (packing.depth > depth || packing.operand == kOut) continue;
      steps =
          nest.moves(packing.operand, loop.axis) ? trips : std::max(steps, ceil_div(kUsesThatHidePacking, loop.step));
    }
    if (nest.is_counted(loop.axis) || share > 0.5) break;
    const bool is_outermost = block_size(nest, schedule, loop.axis, depth) == nest.extents[loop.axis];
    if (steps >= trips || !is_outermost) continue;
    share *= static_cast<double>(nest.extents[loop.axis]) / static_cast<double>(steps * loop.step);
    nest.extents[loop.axis] = steps * loop.step;
    if (std::ranges::count(axes, loop.axis) == 0) axes.push_back(loop.axis);
  }
  return axes;
}

// A part lacks some ragged ends, and so some of the copies that pack the whole.
void keep_packing_copies(const Nest& whole, const Nest& part, SumSchedule& schedule, const Target& target) {
  for (Packing& packing : schedule.packings) {
    if (packing.operand == kOut) continue;
    const PackingCopies before(whole, schedule, packing, target);
    const PackingCopies after(part, schedule, packing, target);
    std::vector<CopySchedule> kept;
    for (size_t index = 0; index < static_cast<size_t>(after.count()); ++index) {
      const Nest copy = after.copy(index);
      size_t same = 0;
      while (same < packing.copies.size() && before.copy(same) != copy) ++same;
      kept.push_back(same < packing.copies.size() ? packing.copies[same] : choose_packing_copy(copy, target));
    }
    packing.copies = std::move(kept);
  }
}

}  // namespace

Excerpt excerpt_of(const Phase& phase, const PhaseSchedule& schedule, const Target& target, double share, int threads) {
  Excerpt part = {phase, schedule};
  Nest& nest = part.phase.nests.front();
  bool is_valid = false;
  if (auto* sum = std::get_if<SumSchedule>(&part.schedule); sum != nullptr && !sum->dot) {
    const bool has_partial_sums = partial_sum_loop(nest, *sum) != kNone;
    part.cut_axes = cut(nest, *sum, sum->packings, share, threads);
    // A lone block of K stands for those that add to partial sums.
    if (has_partial_sums && partial_sum_loop(nest, *sum) == kNone) nest.epilogue = {{EpilogueOp::Kind::add_output}};
    is_valid = error_outside_copies(nest, *sum, target).empty();
    if (is_valid) keep_packing_copies(phase.nests.front(), nest, *sum, target);
  } else if (const auto* copy = std::get_if<CopySchedule>(&part.schedule)) {
    part.cut_axes = cut(nest, *copy, {}, share, threads);
    is_valid = validation_error(nest, *copy, target).empty();
  }
  return is_valid ? part : Excerpt{phase, schedule};
}

}  // namespace tilery::core
