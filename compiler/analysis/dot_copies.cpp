// The copies that pack the inputs of a dot product.
#include <algorithm>
#include <utility>

#include "compiler/analysis/cache_sets.hpp"
#include "compiler/analysis/dot.hpp"
#include "compiler/analysis/loops.hpp"
#include "compiler/analysis/packing.hpp"
#include "support/arithmetic.hpp"

namespace tilery::core {
namespace {

class CopyMaker {
 public:
  CopyMaker(const Nest& nest, const SumSchedule& schedule, const Packing& packing, const Target& target)
      : nest_(nest), schedule_(schedule), depth_(packing.depth), target_(target), shape_(nest, schedule, target) {}

  std::vector<DotCopy> stage_rows() && {
    if (!shape_.stages) return {};
    Nest& copy = start(kA, shape_.staged_type, 0);
    add_lines(copy, kA, shape_.row_axis, shape_.staged_pitch / size_of(shape_.staged_type));
    add_copy_axis(copy, count(DotCopy::kRest, shape_.block_steps, typical_steps_, varies_), 1,
                  along(kA, shape_.k_axis));
    return finish();
  }

  std::vector<DotCopy> pack_panel() && {
    add_words();
    add_table(nest_.codes[kB].scale, shape_.scales_start);
    add_table(nest_.codes[kB].zero, shape_.zeros_start);
    return finish();
  }

 private:
  static CopyExtent count(int name, int64_t most, int64_t typical, bool varies) {
    return {{varies ? Size{1, {name}} : Size{most}, most}, varies ? std::clamp<int64_t>(typical, 1, most) : most};
  }
  bool varies(int axis) const {
    return nest_.is_named(axis) || block_sizes(nest_, schedule_, target_, axis, depth_).size() > 1;
  }
  CopyStride along(int operand, int axis, int64_t steps = 1) const {
    return stride_along(nest_.operands[operand], axis, steps);
  }

  Nest& start(int operand, DType type, int64_t bytes) {
    return copies_
        .emplace_back(Nest{.operands = {{.type = type}, {.type = nest_.operands[operand].type}}}, operand, bytes)
        .nest;
  }

  // The block's rows or columns.
  void add_lines(Nest& copy, int operand, int axis, int64_t out_stride, bool halves = false) const {
    if (axis == kNone) return;
    CopyStride stride = along(operand, axis);
    const int64_t most = nest_.is_named(axis) ? largest_block(nest_, schedule_, axis, depth_)
                                              : block_sizes(nest_, schedule_, target_, axis, depth_).front();
    if (halves) stride = {{stride.size.factor / 2, stride.size.names}, stride.typical / 2};
    if (halves && stride.size.is_named()) stride.typical = std::max<int64_t>(std::abs(stride.typical), 2);
    add_copy_axis(copy, count(DotCopy::kLines, most, block_size(nest_, schedule_, axis, depth_), varies(axis)),
                  out_stride, stride);
  }

  // Whole words, and then what is left of K. Pairs of 4-bit codes move as bytes.
  void add_words() {
    const bool in_pairs = is_4_bit(shape_.words);
    const DType type = in_pairs ? DType::u8 : shape_.words;
    const int64_t together = steps_in_word(type);
    const auto elements = [&](int64_t steps) { return in_pairs ? ceil_div(steps, 2) : steps; };
    const int64_t most = elements(shape_.block_steps);
    const CopyExtent words = count(DotCopy::kWholeWords, std::max<int64_t>(most / together, varies_ ? 1 : 0),
                                   elements(typical_steps_) / together, varies_);
    const auto begin = [&]() -> Nest& {
      Nest& copy = start(kB, type, 0);
      if (in_pairs) copy[kA].type = type;
      add_lines(copy, kB, shape_.column_axis, together, in_pairs);
      return copy;
    };
    const int64_t row = shape_.panel_columns * together;
    if (most >= together) {
      Nest& copy = begin();
      add_copy_axis(copy, words, row, along(kB, shape_.k_axis, together));
      add_copy_axis(copy, fixed_extent(together), 1, along(kB, shape_.k_axis));
    }
    const int64_t rest = elements(nest_.extent(shape_.k_axis).factor) % together;
    if (rest == 0 &&
        (!nest_.is_named(shape_.k_axis) || nest_.extent(shape_.k_axis).factor % steps_in_word(shape_.words) == 0))
      return;
    Nest& copy = begin();
    add_copy_axis(copy, count(DotCopy::kRest, varies_ ? together - 1 : rest, 1, varies_), 1, along(kB, shape_.k_axis));
    copy[kOut].add_offset(words.extent.size * row);
    copy[kA].add_offset(words.extent.size * along(kB, shape_.k_axis, together).size);
  }

  void add_table(int operand, int64_t bytes) {
    if (operand == kNone) return;
    Nest& copy = start(operand, in_whole_bytes(nest_.operands[operand].type), bytes);
    add_lines(copy, operand, shape_.column_axis, 1);
    for (const Jump& jump : nest_.operands[operand].jumps) {
      const bool is_one_block = shape_.block_steps == nest_.extents.back();
      const int64_t groups = ceil_div(shape_.block_steps, jump.period);
      add_copy_axis(copy, count(DotCopy::kGroups, groups + (is_one_block ? 0 : 1), groups, !is_one_block),
                    shape_.panel_columns,
                    {jump.elements, jump.elements.is_named() ? kPageBytes + kCacheLine : jump.elements.factor});
    }
  }

  std::vector<DotCopy> finish() {
    for (DotCopy& copy : copies_) copy.nest = canonicalize(std::move(copy.nest));
    return std::move(copies_);
  }

  const Nest& nest_;
  const SumSchedule& schedule_;
  int depth_;
  const Target& target_;
  DotShape shape_;
  bool varies_ = varies(shape_.k_axis);
  int64_t typical_steps_ = block_size(nest_, schedule_, shape_.k_axis, depth_);
  std::vector<DotCopy> copies_;
};

}  // namespace

std::vector<DotCopy> dot_copies(const Nest& nest, const SumSchedule& schedule, const Packing& packing,
                                const Target& target) {
  if (packing.operand == kOut) return {};
  CopyMaker maker(nest, schedule, packing, target);
  return packing.operand == kA ? std::move(maker).stage_rows() : std::move(maker).pack_panel();
}

}  // namespace tilery::core
