#include "compiler/lower/sum/nest.hpp"

#include <algorithm>
#include <optional>

#include "compiler/analysis/packing.hpp"
#include "compiler/lower/dot/inputs.hpp"
#include "compiler/lower/sum/activation.hpp"
#include "compiler/lower/sum/packing.hpp"
#include "compiler/lower/sum/tile.hpp"

namespace tilery::core {
namespace {

class SumLowering {
 public:
  SumLowering(Builder& builder, const Nest& nest, const SumSchedule& schedule, const Frame& frame)
      : frame_(frame), walker_(builder, nest, schedule), context_{builder,
                                                                  nest,
                                                                  schedule,
                                                                  walker_,
                                                                  register_tile(nest, schedule, builder.target()),
                                                                  microkernel_depth(nest, schedule)} {
    if (std::ranges::any_of(nest.epilogue, needs_scratch, &EpilogueOp::activation))
      context_.scratch = allocate(context_.tile.accumulators * builder.target().features.vector_bytes);
    if (schedule.dot) dots_.emplace(context_, frame, [&](int64_t bytes) { return allocate(bytes); });
    for (const Packing& packing : schedule.packings)
      if (!dots_ || packing.operand == kOut)
        buffers_[packing.operand] = allocate_block(packing, layouts_[packing.operand]);
    context_.folding = folding_of(nest, schedule, context_.tile);
    if (context_.folding.depth != kNone)
      context_.totals = allocate(context_.tile.accumulators * schedule.splits * context_.tile.parts *
                                 builder.target().features.vector_bytes);
    if (residual_depth_ != kNone) residuals_ = allocate_block({kOut, residual_depth_}, residual_layout_);
    // With beta 1, the first block's work is that of the others.
    const bool out_is_packed = schedule.packing(kOut) != nullptr;
    const EpilogueParts parts(nest.epilogue);
    const bool first_adds_output =
        parts.first_block.size() == 1 && parts.first_block[0] == EpilogueOp{EpilogueOp::Kind::add_output};
    walker_.track_k_blocks(context_.microkernel_depth, out_is_packed || !first_adds_output || residual_depth_ != kNone,
                           out_is_packed || !parts.last_block.empty());
  }

  void lower() {
    Block whole = walker_.whole(frame_);
    if (dots_) dots_->add_indices(whole);
    enter(0, whole);
  }

 private:
  Address allocate(int64_t bytes) {
    const Address start = {frame_.private_workspace, allocated_};
    allocated_ += round_up(bytes, kCacheLine);
    int64_t& needed = context_.builder.program().private_bytes;
    needed = std::max(needed, allocated_);
    return start;
  }

  Cursor allocate_block(const Packing& packing, Layout& layout) {
    PackedLayout packed = packed_layout(context_.nest, context_.schedule, packing, context_.builder.target());
    const DType type = context_.nest.packed_type(packing.operand);
    const int64_t element_bytes = size_of(type);
    for (int64_t& stride : packed.strides) stride *= element_bytes;
    for (int64_t& stride : packed.panel_strides) stride *= element_bytes;
    layout = {type, std::move(packed.strides), std::move(packed.panel_strides)};
    if (!packing.is_shared) return {allocate(packed.elements * element_bytes), {}, &layout};
    return {shared_buffer(context_.nest, context_.schedule, packing.operand, frame_, context_.builder.target()),
            {},
            &layout};
  }

  void enter(int depth, const Block& block) {
    const size_t outer = context_.prefetchers.size();
    for (const Lookahead& lookahead : context_.schedule.lookaheads)
      if (lookahead.depth == depth)
        context_.prefetchers.emplace_back(context_.builder, context_.nest, context_.schedule, lookahead, block);
    pack_and_descend(depth, block);
    while (context_.prefetchers.size() > outer) context_.prefetchers.pop_back();
  }

  void pack_and_descend(int depth, const Block& block) {
    const std::vector<Packing>& packings = context_.schedule.packings;
    if (!dots_ && depth != residual_depth_ && std::ranges::find(packings, depth, &Packing::depth) == packings.end())
      return descend(depth, block);
    Block packed = block;
    if (depth == residual_depth_) packed.cursors[kResiduals] = residuals_;
    for (const Packing& packing : packings) {
      if (packing.depth != depth || (dots_ && packing.operand != kOut)) continue;
      const Cursor& buffer = buffers_[packing.operand];
      if (packing.operand != kOut && !packing.is_shared)
        lower_packing(context_.builder, context_.nest, context_.schedule, packing, block, buffer.at, frame_);
      packed.cursors[packing.operand == kOut ? kPartialSums : int{packing.operand}] = buffer;
    }
    if (dots_) dots_->pack(depth, packed);
    descend(depth, packed);
  }

  void descend(int depth, const Block& block) {
    if (depth < context_.microkernel_depth)
      return walker_.walk(depth, block, [&](const Block& inner) { enter(depth + 1, inner); });
    finish_tile(context_, block, dots_ ? lower_dot_microkernel(*dots_, block) : lower_microkernel(context_, block));
  }

  const Frame& frame_;
  LoopWalker walker_;
  TileContext context_;
  std::optional<DotInputs> dots_;
  std::array<Layout, kRoles.size()> layouts_;
  std::array<Cursor, kRoles.size()> buffers_;
  int residual_depth_ = residual_depth(context_.nest, context_.schedule);
  Layout residual_layout_;
  Cursor residuals_;
  int64_t allocated_ = 0;
};

}  // namespace

void lower_sum(Builder& builder, const Nest& nest, const SumSchedule& schedule, const Frame& frame) {
  where_nest_runs(builder, frame, nest, schedule,
                  [&](const Frame& own) { SumLowering(builder, nest, schedule, own).lower(); });
}

}  // namespace tilery::core
