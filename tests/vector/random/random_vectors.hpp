// The vector ops of a random program.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "tests/vector/random/program_writer.hpp"

namespace tilery::test {

class RandomVectors {
 public:
  explicit RandomVectors(ProgramWriter& writer);

  void step();

  // Values from outside a block stay live through it, and those made in it are recorded at its end.
  size_t open_block();
  void close_block(size_t outer);

 private:
  struct Value {
    core::Reg reg = core::kNoReg;
    uint64_t known = 0;  // a bit for each byte that the IR specifies
  };

  int spare() const { return w_.target().features.vector_registers - static_cast<int>(values_.size()); }
  core::Lanes lanes_of(core::DType type);
  core::Lanes part_of(core::DType type);
  core::DType any_type();
  Value operand(core::Lanes lanes);
  Value fetch(core::Lanes lanes);
  Value canonical(core::Lanes lanes, Value value);
  Value without_nan(core::Lanes lanes, Value value);
  void keep(Value value);
  void record(Value value);

  void move();
  void write();
  void integer_arithmetic();
  void real_arithmetic();
  void products();
  void convert();
  void shuffle();
  std::vector<int16_t> shuffle_indices(core::Lanes lanes, int sources);

  ProgramWriter& w_;
  std::vector<Value> values_;
  size_t outer_ = 0;  // how many of them belong to enclosing blocks
  int crowd_;         // how many to keep live
};

}  // namespace tilery::test
