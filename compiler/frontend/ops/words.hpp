// Weights that are packed for dot products: integers, and floats with precision=bf16.
#pragma once

#include <array>
#include <cstdint>

#include "compiler/frontend/nests/program_builder.hpp"
#include "compiler/frontend/options.hpp"
#include "ir/nest/words.hpp"
#include "support/arithmetic.hpp"

namespace tilery::core {

// Of a pack, or of a matmul with packed_b.
bool packs_words(const Problem& problem);

// After the header come the panels of words, then the scales and then the zeros, each as [panel][group][column].
// Those keep their dtypes, in whole bytes, and what they broadcast. Two 4-bit codes that share a byte in the source
// stay together, so that packing moves only bytes.
class PackedWords {
 public:
  // `place` says where the bytes lie.
  PackedWords(const Problem& problem, Operand place);

  int64_t bytes() const { return starts_.back(); }
  // All but the header.
  void write(ProgramBuilder& builder) const;

  // As the terms of a matmul. The axes of their jumps are its labels.
  Term codes() const;
  Term table(const TensorOption& option) const;

 private:
  // A matrix with a row for each of B's columns, cut into panels. `together` elements of a row stay neighbours.
  struct Section {
    DType type = DType::u8;
    int64_t start = 0;
    int64_t columns = 1;
    int64_t length = 1;  // of a row, with its padding
    int64_t together = 1;

    int64_t width() const { return columns > 1 || together > 1 ? kPanelColumns : 1; }
    int64_t end() const { return round_up(start + round_up(columns, width()) * length * size_of(type), kCacheLine); }
  };

  Section section_of_codes(DType type) const;
  Section section_of(const TensorOption& option) const;
  Operand operand(const Section& section) const;
  Strided source_of_codes(ProgramBuilder& builder) const;
  Strided as_rows(Strided data) const;
  void clear(int64_t start, int64_t end, ProgramBuilder& builder) const;
  void add_copies(const Section& section, Strided source, Phase& copies, ProgramBuilder& builder) const;

  const Problem& problem_;
  Operand place_;
  DType type_;
  int64_t columns_ = 0;
  int64_t steps_ = 0;
  int64_t pair_distance_ = 0;           // in steps, between the codes of one byte; 0 if the source has no such pairs
  std::array<int64_t, 3> starts_ = {};  // of the scales, the zeros and the end
};

}  // namespace tilery::core
