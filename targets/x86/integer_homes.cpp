#include "targets/x86/integer_homes.hpp"

#include <algorithm>

#include "ir/vector/op_traits.hpp"

namespace tilery::core::x86 {
namespace {

// Those that need no saving come first, and among them those with short encodings.
constexpr std::array<Gpr, 14> kPreferred = {kRcx, kRdx, kRsi, kRdi, kR8,  kR9,  kR10,
                                            kR11, kRbx, kRbp, kR14, kR15, kR13, kR12};

// How often each register is touched, if every loop made the same number of trips but the innermost, which make far
// more.
std::vector<double> estimate_uses(const VectorProgram& program) {
  constexpr double kTrips = 8;
  constexpr double kInnermostTrips = 4096;
  constexpr int kDeepest = 300;  // keeps the sums finite
  std::vector<double> uses(program.register_count);
  double runs = 1;
  double innermost = 1;
  int depth = 0;
  for (const Op& op : program.ops) {
    if (op.code == Opcode::loop) {
      if (++depth <= kDeepest) runs *= kTrips;
      innermost = is_innermost(op) ? kInnermostTrips / kTrips : 1;
    }
    const OpTraits& traits = traits_of(op.code);
    if (traits.a == RegisterKind::integer) uses[op.a] += runs * innermost;
    if (traits.b == RegisterKind::integer && op.b != kNoReg) uses[op.b] += runs * innermost;
    if (op.c != kNoReg) uses[op.c] += runs * innermost;
    if (traits.dst == RegisterKind::integer) uses[op.dst] += runs * innermost;
    if (op.code == Opcode::end_loop) {
      if (depth-- <= kDeepest) runs /= kTrips;
      innermost = 1;
    }
  }
  return uses;
}

class LinearScan {
 public:
  LinearScan(const VectorProgram& program, std::span<const LiveRange> ranges) : program_(program), ranges_(ranges) {
    homes_.of.resize(program.register_count);
    owners_.fill(kNoReg);
  }

  IntegerHomes run() && {
    int index = 0;
    for (const Op& op : program_.ops) {
      if (traits_of(op.code).dst == RegisterKind::integer && ranges_[op.dst].first == index) place(op, index);
      ++index;
    }
    assign_slots();
    return std::move(homes_);
  }

 private:
  bool is_free(int gpr, int index) const { return owners_[gpr] == kNoReg || ranges_[owners_[gpr]].last <= index; }

  void take(int gpr, Reg reg) {
    owners_[gpr] = reg;
    homes_.of[reg] = gpr;
    homes_.used_gprs |= 1U << gpr;
  }

  void spill(Reg reg) {
    homes_.of[reg] = kGprCount;
    spilled_.push_back(reg);
  }

  void place(const Op& op, int index) {
    if (op.code == Opcode::parameter) return take(kParameterGprs[op.imm], op.dst);
    if (op.a != kNoReg && homes_.of[op.a] < kGprCount && is_free(homes_.of[op.a], index)) {
      return take(homes_.of[op.a], op.dst);
    }
    for (const Gpr gpr : kPreferred) {
      if (is_free(gpr, index)) return take(gpr, op.dst);
    }
    if (uses_.empty()) uses_ = estimate_uses(program_);
    const Gpr coldest = *std::ranges::min_element(kPreferred, {}, [&](Gpr gpr) { return uses_[owners_[gpr]]; });
    if (uses_[op.dst] < uses_[owners_[coldest]]) return spill(op.dst);
    spill(owners_[coldest]);
    take(coldest, op.dst);
  }

  // Registers whose lives do not meet share a slot, so the frame follows the depth of the nest, not its length.
  void assign_slots() {
    std::ranges::sort(spilled_, {}, [&](Reg reg) { return ranges_[reg].first; });
    std::vector<int> busy_until;
    for (const Reg reg : spilled_) {
      auto slot = std::ranges::find_if(busy_until, [&](int last) { return last <= ranges_[reg].first; });
      if (slot == busy_until.end()) slot = busy_until.emplace(slot);
      *slot = ranges_[reg].last;
      homes_.of[reg] += static_cast<int>(slot - busy_until.begin());
    }
    homes_.slots = static_cast<int>(busy_until.size());
  }

  const VectorProgram& program_;
  std::span<const LiveRange> ranges_;
  IntegerHomes homes_;
  std::array<Reg, kGprCount> owners_{};
  std::vector<double> uses_;
  std::vector<Reg> spilled_;
};

}  // namespace

IntegerHomes assign_integer_homes(const VectorProgram& program, std::span<const LiveRange> ranges) {
  return LinearScan(program, ranges).run();
}

}  // namespace tilery::core::x86
