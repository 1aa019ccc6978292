// From a spec or a typed description to loop nests. Whatever is wrong with either throws Fault::invalid.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ir/nest/nest.hpp"
#include "ir/problem/problem.hpp"

namespace tilery::core {

constexpr int64_t kMaxRank = 32;
constexpr int64_t kMaxViews = 64;
constexpr int64_t kMaxEinsumInputs = 64;
constexpr int64_t kMaxConcatInputs = 100'000;
constexpr int64_t kMaxSpecBytes = int64_t{16} << 20;
constexpr int64_t kMaxTensorSize = int64_t{1} << 62;  // in bytes and in elements

// The result is normalized.
Problem parse_spec(std::string_view spec);

// Checks a problem that was built without text, and brings it to the one form that all its spellings share: strides
// and `out` filled in, no negative axis, no extent of -1. Normalizing again changes nothing.
Problem normalize(Problem problem);

struct SpecLine {
  int64_t number = 0;     // from 1
  std::string_view spec;  // both point into the file's text, and are trimmed
  std::string_view comment;
};

// The lines of a workload file that hold a spec.
std::vector<SpecLine> split_specs(std::string_view file);

// The parts of a line's comment `sizes: m=1 n=2 | m=8 n=2`. Any other comment has none.
std::vector<std::string_view> assignments_in(std::string_view comment);

// All below takes a normalized problem.

// The problem without names that it is in a call with these values. It refuses those that a call must not have.
Problem with_values(Problem problem, std::span<const int64_t> given);

// From "m=1 n=2", in the order of the names. It refuses what `with_values` would, and a name that is missing or
// unknown.
Ints parse_values(const Problem& problem, std::string_view assignments);
// Those that stand in where a user gives none.
Ints typical_values(const Problem& problem);

// The canonical line.
std::string to_string(const Problem& problem);

// As stored: `viewed_shape` gives the result's shape. One tensor (of one item, for a batch), or dA and dB.
std::vector<Tensor> outputs(const Problem& problem);

// `repeat` consecutive entries of a kernel's `args`.
struct Argument {
  enum class Role : uint8_t {
    input,
    count,
    bias,
    alpha,
    beta,
    output,
    mul,
    add,
    sizes,
    scale_a,
    zero_a,
    scale_b,
    zero_b
  };
  enum class Form : uint8_t {
    single,        // the address of `tensor`
    address_list,  // the address of an array with the address of a `tensor` for each item of the batch
    number_list,   // the address of an array with a number for each item of the batch
  };
  Role role = Role::input;
  Form form = Form::single;
  std::string_view name;  // static: A, B, dC, input, dA, dB, sizes, or an option
  Tensor tensor;          // a number is a tensor of rank 0, and a packed B is u8[bytes]
  int64_t repeat = 1;     // above 1 only for a concat's inputs
};

// In the order of `args`.
std::vector<Argument> arguments(const Problem& problem);

// Packed weights start with a header that repeats a 64-bit tag: the layout's number in its top 16 bits, and a hash of
// B's spec in the rest.
constexpr int64_t kPackedHeaderBytes = 64;
constexpr int kPackedSpecBits = 48;
struct PackedTag {
  uint64_t bits = 0;  // 0 where B has no elements, and so no bytes
  std::string spec;   // the `pack` that writes it
};
// The pack that writes the B of a matmul.
Problem packing_of(const Problem& problem);
// Of a pack, or of a matmul with packed_b.
PackedTag packed_tag(const Problem& problem);

// The steps in which an einsum is contracted, as `path` would give them. Each takes one operand or two.
std::vector<Ints> einsum_path(const Problem& problem);

// The count that stands in for `batch=arg` in the cost model, and by default in `work`.
constexpr int64_t kTypicalBatch = 64;

struct Work {
  double flops = 0;  // real multiplications and additions, an einsum's in the order chosen; 0 for ops that move data
  double bytes = 0;  // each element of each argument once
};
// For a problem without names.
Work work(const Problem& problem, int64_t batch_at_call = kTypicalBatch);

// Not yet canonical. A problem that writes nothing has no phases.
Program to_nests(const Problem& problem, bool with_labels = false);
// For checking results: no sum is cut into parts, so each has the length that its error bound depends on.
Program to_reference_nests(const Problem& problem);

}  // namespace tilery::core
