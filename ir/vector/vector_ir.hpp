// The vector IR: one function, as a flat array of ops with structured control flow. All that a back end knows.
//
// Registers are virtual and may be assigned many times. An integer register holds 64 bits. A vector register holds
// the target's vector_bytes, which each op reads as `lanes` lanes of `type`; an op leaves the bytes past those lanes
// unspecified unless it says otherwise. A register lives from its first mention to its last, and to the end of every
// loop that mentions it and began after its first mention; so it is first assigned outside any loop that carries it.
// At no op are more vector registers live than the target has, where a destination may reuse a source that dies. So a
// back end needs no spiller for them, though it may save one on the stack while it needs a temporary.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "ir/dtype.hpp"
#include "ir/sizes.hpp"
#include "ir/target.hpp"

namespace tilery::core {

// Integer and vector registers share one numbering.
using Reg = int32_t;
constexpr Reg kNoReg = -1;

// The order means nothing: op_traits.hpp says what kind each opcode is.
enum class Opcode : uint8_t {
  // Control
  loop,      // while (a > 0) { ...; a -= imm; }   `lanes` is 1 if a is known to start above 0; `lane` is for dumps
  end_loop,  // repeats the loop's a and imm
  if_,       // if (a Comparison(lane) imm), signed
  else_,     //
  end_if,    //
  // Integers. Where b is kNoReg, imm takes its place.
  parameter,     // dst = Parameter(imm); these come first, each at most once
  integer,       // dst = imm
  data_address,  // dst = the address of data[imm]
  load_integer,  // dst = the i64, or the zero-extended u32, at a + imm
  offset,        // dst = a + (b << shift), wrapping; with imm 0, a move
  scale,         // dst = a * b, wrapping
  mask,          // dst = a & b
  least,         // dst = min(a, b), signed
  quotient,      // dst = a / b, rounded down; a is not negative, and b is positive
  // Memory, at a + imm, and + (c << shift) if there is a c. No byte outside the named lanes is touched, and any
  // alignment
  // will do.
  load,        // dst = the first `lanes` lanes, and zeros past them
  load_part,   // dst = all of b, with `lanes` lanes from `lane` on loaded; both are multiples of `lanes`, a power of 2
  splat,       // dst = one element in `lanes` lanes
  store,       // the first `lanes` lanes of b
  store_part,  // `lanes` lanes of b from `lane` on, under load_part's rule
  stream,      // a non-temporal store: 16 bytes or more, a power of 2, and aligned to that size
  fence,       // orders earlier non-temporal stores before later stores
  prefetch,    // into L1 or L2, as `lane` is 1 or 2; never faults
  increment,   // adds 1 to an aligned i64, atomically
  move_bytes,  // copies c bytes, at least one, from address b to address a; all three keep their values
  // Later loads and stores that are `masked` touch only their first a lanes, from 1 to all. Only where the target has
  // masked_moves.
  set_mask,
  // Vectors. Arithmetic is on f32 and f64; `add` and `subtract` are on i16, i32, u32 and u64 too,
  // wrapping, `multiply` on i32, and `maximum` on u32.
  constant,  // dst = the bits imm in each of `lanes` lanes; with imm 0, all of dst is zero
  add,
  subtract,
  multiply,
  divide,
  maximum,   // a is never NaN; NaN in b gives NaN
  minimum,   // likewise
  fma,       // dst += a * b, rounded once
  fma_lane,  // dst += a * b[lane]; only where the target has fma_by_lane
  // dst += the sum of the products of the elements in each 4-byte lane of a and b. `imm` has their `dot_types`, which
  // are those of a Multiply of the target that accumulates. For bf16 the roundings are the instruction's own.
  dot,
  dot_lane,  // likewise, with b[lane] in every lane; only where the target has fma_by_lane
  // dst = the sum of the products of each two neighbours: of i16 as i32, or as i16 of an a from 0 to 127 and an i8 b.
  multiply_pairs,
  bit_and,      //
  bit_or,       //
  bit_xor,      //
  shift_left,   // by imm bits, on integers of 2 to 8 bytes
  shift_right,  // likewise, and on u8; with zeros, or on i16 and i32 with the sign
  compare,      // dst = all ones where a Comparison(lane) b, else zero; f32 and f64; with NaN only not_equal holds
  // dst = a's lanes of DType(lane), as `type`: f16 or f64 to or from f32 (to nearest even), i8 or u8 to f32,
  // u16 to u32, or i32 to f32; or, where `type` holds the value, u32 to u16, f32 to i32, or i32 to i16, i8 or u8.
  convert,
  // dst[i] = a[j] or b[j - n] for j = shuffles[imm + i], where a whole vector has n lanes; j < 0 leaves it unspecified.
  // b may be kNoReg.
  shuffle,
};

constexpr int64_t dot_types(DType a, DType b) { return static_cast<int>(a) * kDTypeCount + static_cast<int>(b); }
constexpr DType dot_type_a(int64_t types) { return static_cast<DType>(types / kDTypeCount); }
constexpr DType dot_type_b(int64_t types) { return static_cast<DType>(types % kDTypeCount); }

enum class Comparison : uint8_t { equal, not_equal, less, greater };

// The task entry's parameters, in order. The plain entry (args, workspace) acts as a call of it with the private
// workspace `shared_bytes` into the workspace, phase -1 (all, in order), and the tasks from 0 to kAllTasks.
enum class Parameter : uint8_t { args, shared_workspace, private_workspace, phase, first_task, end_task };
constexpr int64_t kAllTasks = int64_t{1} << 62;

// In `lane` of a loop that walks no axis of a nest; other loops hold their axis there.
constexpr uint8_t kNoAxis = 255;

struct Op {
  Opcode code = Opcode::fence;
  DType type = DType::i64;
  uint8_t lanes = 0;
  uint8_t lane = 0;
  Reg dst = kNoReg;
  Reg a = kNoReg;
  Reg b = kNoReg;
  Reg c = kNoReg;
  uint8_t shift = 0;  // up to 3
  bool masked = false;
  int64_t imm = 0;
};

// With less to do, a thread costs more in handing over the work and its cache lines than it saves.
constexpr double kLeastCyclesPerThread = 20'000;
constexpr int kMaxThreads = 1024;

// How a phase divides among threads. Any split of [0, tasks) into ranges gives the same bits. A range may repeat
// packing that a longer one would share, so few long ranges are best.
struct PhaseTasks {
  int64_t tasks = 1;
  double cycles = 0;  // a rough cost of the whole phase
  // If not negative, the argument that points to a count: `tasks` and `cycles` are then those of each started
  // `count_step` of it. There is always at least one task.
  int count_argument = -1;
  int64_t count_step = 1;

  // Only a phase with named sizes has these. Its cycles are those of the first version whose guards hold, and its tasks
  // are kShares equal shares of the work, which the code itself turns into the tasks of its loops.
  struct Version {
    std::vector<Guard> guards;
    double cycles_per_point = 0;
    std::vector<Size> points;  // of each nest's loops, with any counted axis taken as 1
  };
  std::vector<Version> versions;
};

constexpr int64_t kShares = 1 << 16;

// The most threads that have enough to do.
constexpr int useful_threads(const PhaseTasks& phase) {
  const double most =
      std::min({phase.cycles / kLeastCyclesPerThread, static_cast<double>(phase.tasks), 1.0 * kMaxThreads});
  return std::max(1, static_cast<int>(most));
}

// Each thread gets one of `ranges` equal ranges.
constexpr int64_t first_task_of(int64_t range, int64_t ranges, int64_t tasks) {
  return tasks / ranges * range + std::min(range, tasks % ranges);
}

struct VectorProgram {
  std::vector<Op> ops;
  int register_count = 0;
  std::vector<int16_t> shuffles;
  std::vector<int64_t> data;  // read-only tables
  std::vector<PhaseTasks> phases;
  SizeTable sizes;
  int sizes_argument = -1;  // points to the values of the names, if there are any
  // Without it the ops read only args and the two workspaces, and only the plain entry exists.
  bool has_task_entry = false;
  int64_t shared_bytes = 0;   // a multiple of 64
  int64_t private_bytes = 0;  // for each thread; a multiple of 64
};

// Throws an internal error if a rule above is broken.
void verify(const VectorProgram& program, const Target& target);

std::string to_string(const VectorProgram& program);

// Runs the program of any target as its task entry would. Unspecified bytes become 0xff, which is NaN.
void interpret(const VectorProgram& program, const Target& target, void* const* args, void* shared_workspace,
               void* private_workspace, int64_t phase, int64_t first_task, int64_t end_task);

}  // namespace tilery::core
