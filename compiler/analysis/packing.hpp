// The layout of a packed block follows from the schedule: its elements lie in the order in which the loops use them.
#pragma once

#include <cstdint>
#include <vector>

#include "compiler/analysis/loops.hpp"

namespace tilery::core {

// In elements of the operand's packed type.
struct PackedLayout {
  std::vector<int64_t> strides;
  std::vector<int64_t> panel_strides;  // from tile to tile; 0 on an axis that is not cut into panels
  int64_t elements = 1;
};

PackedLayout packed_layout(const Nest& nest, const SumSchedule& schedule, const Packing& packing, const Target& target);

// The shared packings of a sum lie one after another. These are the bytes of those before the operand's, or for kOut
// of all.
int64_t shared_bytes_before(const Nest& nest, const SumSchedule& schedule, Role operand, const Target& target);

// An axis of a packing copy, and its input's stride along it.
struct CopyExtent {
  NamedExtent extent;
  int64_t typical = 1;
};
struct CopyStride {
  Size size;
  int64_t typical = 0;
};
CopyExtent fixed_extent(int64_t count);
CopyStride stride_along(const Operand& input, int axis, int64_t steps = 1);
void add_copy_axis(Nest& copy, const CopyExtent& count, int64_t out_stride, const CopyStride& in_stride);

// The copies that pack an input's block. A copy nest has constant extents, so a block needs another one for each size
// that it can have along an axis, and for each size of its panels. Along a named axis, the copies have two names of
// their own: for the number of whole panels, and for the elements that those leave.
class PackingCopies {
 public:
  static int name_of_panels(int axis) { return -1 - 2 * axis; }
  static int name_of_rest(int axis) { return -2 - 2 * axis; }

  // A run of equal panels of one axis, in a block that covers `span` elements of it, or any number if that is 0.
  struct Piece {
    int64_t span = 1;
    CopyExtent panels;
    CopyExtent size;
    Size first_element;
    Size first_panel;
  };

  PackingCopies(const Nest& nest, const SumSchedule& schedule, const Packing& packing, const Target& target);

  // Empty for an axis along which the input has no stride.
  const std::vector<Piece>& pieces(int axis) const { return pieces_[axis]; }
  bool has_panels(int axis) const { return layout_.panel_strides[axis] != 0; }
  // One for each choice of a piece on every axis. It cannot overflow.
  double count() const;
  // Canonical. The last axis's choice varies fastest with the index.
  Nest copy(size_t index) const;

 private:
  void add_named_pieces(const Nest& nest, const SumSchedule& schedule, int axis, int depth);

  const Operand* input_;
  DType type_;
  PackedLayout layout_;
  std::vector<std::vector<Piece>> pieces_;
};

// The nests that a packing's `copies` are for, with or without a dot product.
std::vector<Nest> copies_of(const Nest& nest, const SumSchedule& schedule, const Packing& packing,
                            const Target& target);

}  // namespace tilery::core
