// Emits a schedule's loops, for any body: moves the operands' addresses, ends ragged axes, and keeps to a task range.
#pragma once

#include <array>
#include <vector>

#include "compiler/lower/builder.hpp"
#include "compiler/lower/sizes.hpp"
#include "ir/nest/nest.hpp"
#include "ir/schedule/schedule.hpp"
#include "support/function_ref.hpp"

namespace tilery::core {

// The registers of the function's parameters, as a phase sees them.
struct Frame {
  Reg args = kNoReg;
  Reg shared_workspace = kNoReg;
  Reg private_workspace = kNoReg;
  Reg first_task = kNoReg;  // kNoReg where there is no task entry, and in a packing copy
  Reg end_task = kNoReg;
  // Inside a shared loop: that loop, and the number of its present step.
  const SharedLoop* shared_loop = nullptr;
  Reg shared_step = kNoReg;
  int64_t shared_panels = 0;  // where shared packings start in the shared workspace

  SizeRegisters* sizes = nullptr;
  bool has_shares = false;  // the range counts shares of the work, not tasks

  Frame serial() const {
    Frame frame = *this;
    frame.first_task = frame.end_task = kNoReg;
    return frame;
  }
};

// Emits `body` for the next `count` tasks of a phase, where the frame's range holds any, and moves the range past them.
void with_tasks(Builder& builder, Frame& frame, int64_t count, FunctionRef<void()> body);

// Emits `body` for the thread whose range has the first task, or for the only one.
void on_one_thread(Builder& builder, const Frame& frame, FunctionRef<void(const Frame&)> body);

// Emits `body` where no named extent of the nest is 0. With shares, a nest without parallel loops is left to one
// thread.
void where_nest_runs(Builder& builder, const Frame& frame, const Nest& nest, const Schedule& schedule,
                     FunctionRef<void(const Frame&)> body);

// Where an operand's elements lie, in bytes.
struct Layout {
  DType type = DType::f32;
  std::vector<int64_t> strides;
  std::vector<int64_t> panel_strides;  // empty, or from tile to tile along each axis; 0 where it has no panels
  std::vector<Reg> named_strides;      // empty, or for each axis kNoReg or the stride; `strides` then has a typical one

  Reg named_stride(int axis) const { return named_strides.empty() || axis == kNone ? kNoReg : named_strides[axis]; }
  // The address so many elements further along an axis, within a panel.
  Address moved(Builder& builder, Address at, int axis, int64_t elements) const {
    const Reg stride = named_stride(axis);
    return stride == kNoReg ? at + wrapping_multiply(elements, strides[axis]) : builder.stepped(at, stride, elements);
  }
};

// The address of the tile that lies `elements` further along an axis.
Address tile_along(Builder& builder, Address at, const Layout& layout, const Schedule& schedule, int axis,
                   int64_t elements);

struct Cursor {
  // The block's first element. Outside the last loop of the indirect axis, an indirect operand has no base yet:
  // `at` is then a distance from it (with no register if that is constant), and `list` points to the next base.
  // So it stays in a copy whose tile takes several steps of that axis.
  Address at;
  Address list;
  const Layout* layout = nullptr;  // null for an absent operand
  Address entry;                   // where an indirect operand's base came from
};

// Of the last vector of a tile, where it is not known how many lanes are left for it.
struct RaggedEnd {
  Reg shortfall = kNoReg;    // 0 or negative
  int first_early_lane = 0;  // the lanes from this one on lie `shortfall` elements further, unless they are masked
  bool is_masked = false;
};

// How much of an axis a block covers: `size`, unless a register holds it. Then it is `size` or `last`, or, on an axis
// that varies, anything up to `size`.
struct Span {
  int64_t size = 1;
  int64_t last = 1;
  Reg reg = kNoReg;
  RaggedEnd end;
};

// The cursors of partial sums in the workspace, and of their residuals, follow those of the operands.
constexpr int kPartialSums = kMostOperands;
constexpr int kResiduals = kMostOperands + 1;
// For operands with jumps: two cursors whose addresses are the indices of the block's first column and first step of K.
constexpr int kColumnIndex = kMostOperands + 2;
constexpr int kStepIndex = kMostOperands + 3;

// The part of a nest that the loops so far have selected.
struct Block {
  std::array<Cursor, kStepIndex + 1> cursors;
  std::vector<Span> spans;
  Reg first_task = kNoReg;  // counted from this block's first task
  Reg end_task = kNoReg;
  // Zero in the first, and in the last, of the blocks that sum into the same outputs; kNoReg if all are.
  Reg k_blocks_before = kNoReg;
  Reg k_blocks_after = kNoReg;
  // Of the innermost loop, or kNoReg if that is unrolled. Where it steps by 1: the steps left, with this one.
  Reg counter = kNoReg;
  bool has_shares = false;  // the range counts positions among the elements of the divided axes, not tasks
  bool is_brief = false;    // it lies in a rung that unrolls no loop over K
};

class LoopWalker {
 public:
  using Body = FunctionRef<void(const Block&)>;

  LoopWalker(Builder& builder, const Nest& nest, const Schedule& schedule);

  // The whole nest, with its addresses found as the operands' places say.
  Block whole(const Frame& frame);
  // The whole of a serial copy between two given addresses, to which the operands' offsets are added.
  Block whole(Address out, Address in, SizeRegisters* sizes);

  // Emits loop `depth`, calling `body` once for each distinct size that the tile takes there. After an axis's last
  // loop its span is constant. A block with no task range runs parallel loops as serial ones.
  void walk(int depth, const Block& block, Body body);
  // Emits the loops from `depth` up to `end`.
  void walk(int depth, int end, const Block& block, Body body);

  // Makes `k_blocks_before` and `k_blocks_after` follow the reduction loops outside this depth.
  void track_k_blocks(int depth, bool before, bool after);

 private:
  class Walk;

  Block unplaced() const;
  void add_names(Block& block, SizeRegisters* sizes);

  Builder& builder_;
  const Nest& nest_;
  const Schedule& schedule_;
  std::array<Layout, kMostOperands> layouts_;
  int tracked_depth_ = 0;
  bool tracks_before_ = false;
  bool tracks_after_ = false;
};

}  // namespace tilery::core
