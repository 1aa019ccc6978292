// What the strides of a copy allow.
#pragma once

#include <cstdint>
#include <span>

#include "compiler/analysis/conversion.hpp"
#include "ir/nest/nest.hpp"
#include "ir/schedule/schedule.hpp"
#include "ir/target.hpp"
#include "support/arithmetic.hpp"

namespace tilery::core {

// A tile's contiguous row of more vectors becomes a run: a loop that aligns its stores at run time.
constexpr int kMostUnrolledVectors = 16;
// In bytes. The lines at a run's ends are not streamed, and each costs as much as dozens that are.
constexpr int64_t kShortestStreamedRun = 4096;

// The most that a tile of short sides may write, to be gathered 16 bytes at a time.
constexpr int64_t kMostGatheredBytes = 256;

// So many sides of a tile may have a named stride.
constexpr int kMostNamedSteps = 4;
// In bytes. It stands in for a named stride, so that nothing takes such a side's elements for neighbours.
constexpr int64_t kFarStride = (int64_t{1} << 40) + kCacheLine;

// A distance within a tile, in bytes.
struct CopyStep {
  int64_t in = 0;
  int64_t out = 0;
  int64_t item = 0;   // in the list of the input's bases
  int64_t named = 0;  // the steps along each side that has a named stride, as signed digits of 16 bits

  CopyStep plus(const CopyStep& step, int64_t times) const {
    return {wrapping_add(in, wrapping_multiply(step.in, times)), wrapping_add(out, wrapping_multiply(step.out, times)),
            item + step.item * times, wrapping_add(named, wrapping_multiply(step.named, times))};
  }
};

struct CopySide {
  int64_t count = 1;
  int64_t room = 1;  // how many elements of the axis lie before the tile's end, at least
  CopyStep step;
};

// Which sides of a tile, or axes of a nest, are contiguous where.
struct CopyShape {
  int unit = kNone;    // so short, and contiguous on both sides, that it moves as one element
  int row = kNone;     // the elements are contiguous along it in the output
  int column = kNone;  // and along this other one in the input
  int next = kNone;    // continues the output where a row ends
  bool dense = false;  // the row is contiguous in the input too
  int in_size = 0;     // of an element, in bytes
  int out_size = 0;
  int lanes = 0;  // elements in a vector
  int group = 0;  // and in a shuffle's group

  bool is_run(int64_t row_count) const { return dense && row_count > int64_t{kMostUnrolledVectors} * lanes; }
};

CopyShape copy_shape(std::span<const CopySide> sides, DType from, DType to, const Target& target);
CopyShape copy_shape(const Nest& nest, const Target& target);

// `count` steps of an axis of a copy.
CopySide side_of(const Nest& nest, int axis, int64_t count);

// Whether a tile needs both the row and the column. It does not where one element fills whole groups of the row.
bool transposes(const Nest& nest, const CopyShape& shape);

// Whether the row is a pixel of three small elements, and the pixels are transposed.
bool transposes_triples(const Nest& nest, const CopyShape& shape);

// The axis along which an operand's elements lie `stride` apart, or kNone.
int axis_with_stride(const Nest& nest, Role role, int64_t stride);

// `copy_shape`, but with no axis where the schedule's tile moves element by element or cuts the unit.
CopyShape tile_shape(const Nest& nest, const CopySchedule& schedule, const Target& target);

// Of the output's elements.
double written_bytes(const Nest& nest);
double written_bytes(const Phase& phase);

// A rough cost, by which work is divided among threads.
constexpr double copy_cycles(double written_bytes) { return written_bytes / 8; }

// Whether each row of a transposing tile is as long as a cache line, and all lie equally far from one.
bool can_align(const Nest& nest, const CopySchedule& schedule, const Target& target);

// How a schedule's wish to stream is met.
enum class Streams : uint8_t {
  none,
  lines,   // the tiles are aligned
  groups,  // 16 bytes at a time if the output is so aligned; the loops' order decides whether these fill lines
  runs,
};

Streams streams_of(const Nest& nest, const CopySchedule& schedule, const Target& target);

}  // namespace tilery::core
