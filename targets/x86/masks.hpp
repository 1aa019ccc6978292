// AVX-512's mask registers. Six hold the tail masks of a loop, or of the whole kernel, and the seventh any other.
// In a kernel that sets a mask at run time, that takes one of the six.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "ir/vector/vector_ir.hpp"
#include "targets/x86/assembler.hpp"

namespace tilery::core::x86 {

// The mask of a load or store of so many bytes: of 4-byte lanes if they divide it, else of bytes. 0 if it needs none.
uint64_t tail_mask(int bytes);

class Masks {
 public:
  Masks(Assembler& assembler, bool sets_mask) : as_(assembler), most_pinned_(kLoose - (sets_mask ? 2 : 1)) {}

  static Opmask of_set_mask() { return Opmask(kLoose - 1); }

  // Before a loop's body or the kernel's, which starts `ops`: loads its masks, unless they are loaded already, or so
  // many that its inner loops had better load their own.
  void enter(std::span<const Op> ops);
  void leave();
  // Where paths of control meet.
  void join() { loose_ = 0; }

  // May emit a load, so call it before making a pooled operand.
  Opmask holding(uint64_t bits);
  // For the caller to write.
  Opmask scratch();

 private:
  static constexpr int kLoose = 7;

  Assembler& as_;
  int most_pinned_;
  std::array<uint64_t, kLoose - 1> pinned_{};
  int pinned_count_ = 0;
  int pinned_depth_ = 0;  // bodies entered since the pinned masks were loaded
  uint64_t loose_ = 0;
};

}  // namespace tilery::core::x86
