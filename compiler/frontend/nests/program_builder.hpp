// Collects an op's nests, and adds the copies to and from temporaries that their operands need.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "compiler/frontend/nests/strided.hpp"
#include "compiler/frontend/nests/versions.hpp"
#include "ir/nest/nest.hpp"
#include "ir/problem/problem.hpp"

namespace tilery::core {

// Axes with one label move together. An axis of extent 1 does not move, so it broadcasts.
struct Term {
  Strided data;
  Ints labels;
};

class ProgramBuilder {
 public:
  // Gives the user's name for a label of the op's sums.
  using LabelName = std::string (*)(const Problem& problem, int64_t label);

  // The labels of a copy, or without `label_name`, are the numbers of its axes.
  explicit ProgramBuilder(const Problem& problem, bool with_labels = false, LabelName label_name = nullptr);

  SizeTable& sizes() { return program_.sizes; }
  // Of all sizes so far.
  const Ints& typical() { return assumed_.follow(sizes()).typical; }

  bool has_labels() const { return with_labels_; }
  void keep_sums_whole() { cuts_sums_ = false; }
  void start_again();

  // An argument before its views. With `items`, `place` says how they are found.
  static Strided stored(const Tensor& tensor, int64_t argument, Access access, std::optional<Items> items = {},
                        Place place = Place::argument);
  Strided viewed(Strided data, std::span<const View> views);

  // Row-major. It has room for each of the items.
  Strided temporary(DType type, const Ints& shape, std::optional<Items> items = {});

  // Replaces the data by a dense temporary, which is filled before the next phase if it is read, and written back at
  // the end if it is written. It has whole bytes for 4-bit elements.
  void make_dense(Strided& data, Order order = Order::c);

  // With an empty epilogue. Null stands for an input that it lacks.
  Nest sum(Term& out, Term* a = nullptr, Term* b = nullptr, std::span<Term> epilogue_operands = {});
  // It moves the bits as they lie: conjugating is left to the sum that reads them.
  Nest copy(Strided out, Strided in);

  void add_phase(Phase phase);
  // A long sum with a small output becomes several phases, and so do the versions of a nest with names. The sum has no
  // terms in a call where one of `summed` is 0.
  void add_phase(Nest nest, std::vector<Size> summed = {});
  // In versions, by the number of elements that they write.
  void add_copies(Phase phase, const Size& elements);

  // Whether a temporary was asked for each item of a batch that is counted at call time, or too large for that. The op
  // must then start again, with a shared loop.
  bool needs_shared_loop() const { return needs_shared_loop_; }
  void begin_shared_loop(SharedLoop loop);
  void end_shared_loop();
  bool in_shared_loop() const { return program_.shared_loop && program_.shared_loop->end_phase == 0; }

  Program finish(int argument_count) &&;

 private:
  // Splits each label until it suits all terms. Of two terms that cannot agree, the smaller is made dense.
  Nest nest(Body body, std::span<Term* const> terms, int inputs);
  void write_back();

  const Problem* problem_;
  bool with_labels_;
  LabelName label_name_;
  bool cuts_sums_ = true;
  Program program_;
  Assumptions assumed_;
  Ints temporary_sizes_;  // until `finish`, a temporary's index is its place here
  bool needs_shared_loop_ = false;
  // By `Strided::copies`: those of one depth share a phase, however many operands there are.
  std::vector<Phase> fills_;
  std::vector<Phase> write_backs_;
};

}  // namespace tilery::core
