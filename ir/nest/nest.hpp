// The loop-nest IR: what to compute, as extents and strides, with no word on the order.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/dtype.hpp"
#include "ir/nest/epilogue.hpp"
#include "ir/sizes.hpp"

namespace tilery::core {

// How an operand's base address is found.
enum class Place : uint8_t {
  argument,      // args[index]
  temporary,     // the shared workspace, `index` bytes in
  address_list,  // ((void**)args[index])[i], at step i of the nest's indirect axis
  argument_run,  // args[index + i], at step i of the nest's indirect axis
};

// A further step that an operand takes each time that an axis's index reaches a multiple of `period`.
struct Jump {
  int axis = 0;
  int64_t period = 1;
  Size elements;

  bool operator==(const Jump&) const = default;
};

struct Operand {
  DType type = DType::f32;
  Place place = Place::argument;
  int64_t index = 0;
  int64_t offset = 0;            // elements from the base to index 0 on every axis
  std::vector<int64_t> strides;  // in elements, one for each axis; 0 on the indirect axis of an indirect operand
  std::string_view name;         // for dumps, if the epilogue reads it; static
  bool is_packed = false;        // it lies in panels already, so the model never packs it

  // Empty, or one for each axis. Where one has a name, `strides` holds a typical value that is not 0, 1 or -1.
  std::vector<Size> named_strides;
  std::vector<Size> named_offsets;  // these add to `offset`
  std::vector<Jump> jumps;          // only in b of a coded sum, and in its scale and zero
  bool is_conjugated = false;       // only in a complex input of a sum

  bool is_named(int axis) const { return !named_strides.empty() && named_strides[axis].is_named(); }
  Size stride(int axis) const { return is_named(axis) ? named_strides[axis] : Size{strides[axis]}; }
  void set_stride(int axis, Size stride, std::span<const int64_t> typical);
  void add_offset(Size elements);
  // The elements that so many steps of an axis go from its index 0, where the operand has no names.
  int64_t distance(int axis, int64_t steps) const;
  bool jumps_along(int axis) const { return std::ranges::count(jumps, axis, &Jump::axis) > 0; }
  bool lies_in_words() const { return !jumps.empty(); }  // of b
  bool indirect() const { return place == Place::address_list || place == Place::argument_run; }
  bool operator==(const Operand&) const = default;
};

// The first places in a nest's list of operands: the output, and the inputs as far as it has them.
enum Role : uint8_t { kOut, kA, kB };
constexpr std::array<Role, 3> kRoles = {kOut, kA, kB};
constexpr int kMostOperands = 12;

constexpr std::string_view name_of(Role role) { return std::array<std::string_view, 3>{"out", "a", "b"}[role]; }

enum class Body : uint8_t {
  // out = a, converted if the dtypes differ. No other operand, and no reduction.
  copy,
  // out = epilogue(sum(a * b)), summed over the axes along which out does not move. With one input the terms are its
  // elements; with none the sum is 0, and there is no reduction axis. A complex sum may have real operands, but not
  // as its output or as all of its inputs.
  sum,
};

// An integer input stands for (code - zero) * scale.
struct Codes {
  int scale = kNone;  // places in the nest's list of operands
  int zero = kNone;
  int zero_code = 0;  // where there is no operand

  bool operator==(const Codes&) const = default;
};

struct NamedExtent {
  Size size;
  int64_t most = 1;  // at least 1

  bool operator==(const NamedExtent&) const = default;
};

struct Nest {
  Body body = Body::copy;
  std::vector<int64_t> extents;   // all positive: a nest that would write nothing is left out of the program
  std::vector<Operand> operands;  // the output, the inputs, then those that the epilogue and the codes read
  int inputs = 1;
  DType sum_type = DType::f32;  // of the accumulators and the epilogue
  Epilogue epilogue;
  std::array<Codes, kRoles.size()> codes{};  // of a and b
  Precision precision = Precision::f32;
  int64_t group = 0;  // the steps of K that share b's scale and zero, or the scale of a quantized a; 0 for all
  int indirect_axis = kNone;
  // The argument that points to the indirect axis's extent, if that comes at call time; below 1 it means no steps.
  // `extents` then holds a typical count, for the cost model alone.
  int count_argument = kNone;
  // For each axis, the user's names of the axes that were merged into it. Empty but in an explanation.
  std::vector<std::vector<std::string>> labels;
  // Empty, or one for each axis. Where one has a name, `extents` holds a typical value. A nest does nothing in a call
  // where such an extent is 0.
  std::vector<NamedExtent> named_extents;
  // About the most code that the scheduler should spend on a sum, which is one of several versions; 0 for no limit.
  int code_bytes = 0;

  int rank() const { return static_cast<int>(extents.size()); }
  bool has(Role role) const { return role <= inputs; }
  const Operand& operator[](Role role) const { return operands[role]; }
  Operand& operator[](Role role) { return operands[role]; }
  bool moves(const Operand& operand, int axis) const {
    return operand.strides[axis] != 0 || operand.jumps_along(axis) || (axis == indirect_axis && operand.indirect());
  }
  bool moves(Role role, int axis) const { return has(role) && moves(operands[role], axis); }
  // Whether b holds integers, or lies in words. Such a sum has one reduction, which is its last axis and may have only
  // one step. Its schedule must name a dot product.
  bool is_coded() const { return has(kB) && (is_code(operands[kB].type) || operands[kB].lies_in_words()); }
  bool is_reduction(int axis) const { return !moves(operands[kOut], axis); }
  bool is_counted(int axis) const { return axis == indirect_axis && count_argument != kNone; }
  bool is_named(int axis) const { return !named_extents.empty() && named_extents[axis].size.is_named(); }
  // Whether the extent comes at call time.
  bool varies(int axis) const { return is_named(axis) || is_counted(axis); }
  Size extent(int axis) const { return is_named(axis) ? named_extents[axis].size : Size{extents[axis]}; }
  // The largest extent, but for a counted axis.
  int64_t most(int axis) const { return is_named(axis) ? named_extents[axis].most : extents[axis]; }
  bool has_named_stride(int axis) const;
  bool has_names() const;
  void set_extent(int axis, Size extent, std::span<const int64_t> typical, std::span<const int64_t> bounds);
  // Appends one along which no operand moves yet, and returns it.
  int add_axis(int64_t extent);
  // Drops the inputs from `first` on, and the use of any scale or zero.
  void drop_inputs(Role first);
  // Not if it would round them, nor if the epilogue's last part needs its old value.
  bool output_can_hold_partial_sums() const {
    return operands[kOut].type == sum_type &&
           std::ranges::count(epilogue, EpilogueOp::Kind::accumulate, &EpilogueOp::kind) == 0;
  }
  // The type in which an operand's block is packed. A real input of a complex sum stays real.
  DType packed_type(Role role) const { return is_complex(operands[role].type) ? sum_type : part_type(sum_type); }
  // The FMAs that one step of the sum takes for each vector of outputs, each into an accumulator of its own.
  int fmas_per_term() const {
    return has(kB) && is_complex(operands[kA].type) && is_complex(operands[kB].type) ? 2 : 1;
  }
  // The type of which a register tile's vectors are made.
  DType lane_type() const { return body == Body::sum ? sum_type : operands[kOut].type; }
  bool operator==(const Nest&) const = default;
};

// One sum, or any number of copies that write different elements and may run in any order.
struct Phase {
  std::vector<Nest> nests;
  std::vector<Guard> guards;  // it runs only in a call where all hold
  // It is another version of the phase before it, for other sizes. Of such versions, only the first one runs whose
  // guards hold.
  bool is_alternative = false;
  bool depends_on_sizes() const {
    return is_alternative || !guards.empty() || std::ranges::any_of(nests, &Nest::has_names);
  }
  bool operator==(const Phase&) const = default;
};

// A loop that several phases share: each step runs them all, on one thread, and so can reuse the temporaries of the
// step before. It serves a batch whose items need temporaries.
struct SharedLoop {
  int64_t count = 1;
  int count_argument = kNone;  // points to the count, if that comes at call time
  // Threads may share the steps, each with temporaries of its own. The loop then holds all phases.
  bool parallel = false;
  std::vector<int> steps;  // for each argument, the bytes by which the phases see it advance with each step
  size_t first_phase = 0;
  size_t end_phase = 0;

  bool holds(size_t phase) const { return first_phase <= phase && phase < end_phase; }
  bool operator==(const SharedLoop&) const = default;
};

// Each phase sees all that the phases before it wrote.
struct Program {
  std::vector<Phase> phases;
  int argument_count = 0;
  int64_t temporary_bytes = 0;  // a multiple of 64
  std::optional<SharedLoop> shared_loop;
  SizeTable sizes;  // the last argument points to the values of the names, if there are any
  bool operator==(const Program&) const = default;
};

// The end of the run of versions that starts with a phase.
size_t end_of_versions(const Program& program, size_t first);
// Whether a call with these values of all sizes runs the phase.
bool runs_at(const Program& program, size_t phase, std::span<const int64_t> values);

// How many times as many points its loops have at these values of all sizes as at the typical ones.
double work_over_typical(const Phase& phase, std::span<const int64_t> values);

// Gives the names these typical values and bounds. A name's value stands in its place where `is_pinned` says so.
void assume(Nest& nest, std::span<const int64_t> typical, std::span<const int64_t> bounds,
            const std::vector<bool>& is_pinned = {});
// Without names. An extent may be 0.
Nest with_values(Nest nest, std::span<const int64_t> values);

// Drops axes of extent 1 (never one that is counted or walks an address list), and merges axes that are contiguous in
// every operand. But for the indirect axis, the output's strides become positive, and so do a's along reductions.
// Order: the indirect axis, then output axes by falling output stride, then reductions by falling stride in a (in b
// where those tie).
Nest canonicalize(Nest nest);
Program canonicalize(Program program);

// Throws an internal error if a rule above is broken.
void verify(const Program& program);

// Axes are named i0, i1, and so on.
std::string to_string(const Program& program);
// When the phase runs, such as "else if m <= 6". Empty if it always does.
std::string condition_text(const Phase& phase, const SizeTable& sizes);

// What a sum of products takes for each factor.
enum class Factors : uint8_t {
  values,
  magnitudes,  // (|code| + |zero|) * |scale|, to which rounding errors are relative
  // With precision=i8: a's is the largest magnitude of its row and group, to which its quantization is relative.
  group_magnitudes,
};

// The reference: runs the nests element by element, summing in f64 or wider.
void interpret(const Program& program, void* const* args, void* temporaries, Factors factors = Factors::values);

}  // namespace tilery::core
