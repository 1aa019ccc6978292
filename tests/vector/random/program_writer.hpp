// What the random programs' integer and vector halves share: dice, pointers and a log in memory.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <vector>

#include "compiler/lower/builder.hpp"
#include "support/arithmetic.hpp"

namespace tilery::test {

class ProgramWriter : public core::Builder {
 public:
  // Of each buffer that is read and written at random.
  static constexpr int kBufferBytes = 320;

  ProgramWriter(core::VectorProgram& written, const core::Target& machine, uint64_t seed)
      : Builder(written, machine), random_(seed) {}

  uint64_t bits() { return random_(); }
  int below(int64_t limit) { return static_cast<int>(random_() % limit); }
  bool one_in(int times) { return below(times) == 0; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }
  // Small, near a limit of some encoding, or any 64 bits.
  int64_t number() {
    if (one_in(5)) return static_cast<int64_t>(bits());
    const int64_t limit = one_in(2) ? 0 : int64_t{1} << one_of({7, 12, 13, 31, 32, 63});
    return core::wrapping_add(one_in(2) ? limit : ~limit, below(9) - 4);
  }

  // Where the buffers start, each by way of many registers and offsets.
  std::vector<core::Address> pointers;

  // Often at the very start or end of a buffer, where a guard page is.
  core::Address somewhere(int bytes, int alignment = 1) {
    const int last = (kBufferBytes - bytes) / alignment;
    const core::Address start = pointers[below(std::ssize(pointers))];
    return indexed(start + int64_t{one_of({0, last, below(last + 1), below(last + 1)})} * alignment);
  }

  // The same place, often by way of an index register.
  core::Address indexed(core::Address at) {
    if (!one_in(3)) return at;
    const int64_t index = number();
    const auto shift = static_cast<uint8_t>(below(4));
    return core::Address{at.base, at.offset, integer(index), shift} + core::wrapping_multiply(index, -(1 << shift));
  }

  // Sets a mask of some of the lanes, and gives a place that has room for just those.
  core::Address with_mask(core::Lanes lanes) {
    const int count = 1 + below(lanes.count);
    emit({.code = core::Opcode::set_mask, .a = integer(count)});
    return somewhere(count * size_of(lanes.type));
  }

  core::Reg log = core::kNoReg;
  int64_t log_bytes = 0;  // at most
  int64_t runs = 1;       // the most times that the current op can run

  // Appends what `write` stores at the given address, and a gap that shows a store too long.
  template <class Write>
  void record(int bytes, const Write& write) {
    write(core::Address{log});
    advance(log, bytes + 1);
    log_bytes += runs * (bytes + 1);
  }

 private:
  std::mt19937_64 random_;
};

}  // namespace tilery::test
