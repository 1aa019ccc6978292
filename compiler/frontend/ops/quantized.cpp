#include "compiler/frontend/ops/quantized.hpp"

#include <algorithm>
#include <utility>

#include "compiler/frontend/nests/arguments.hpp"
#include "compiler/frontend/ops/words.hpp"

namespace tilery::core {
namespace {

constexpr int64_t kMostRowsOfOneBlock = 128;
constexpr int64_t kMostCachedElements = 1 << 18;
// With their padding, they stay within the limit of a tensor's bytes.
constexpr int64_t kMostRepackedElements = int64_t{1} << 50;

int64_t axis_of(const Term& term, int64_t label) { return std::ranges::find(term.labels, label) - term.labels.begin(); }

// So that the label becomes one axis of the nest.
void keep_whole(Term& term, int64_t label, ProgramBuilder& builder) {
  if (term.data.is_split(axis_of(term, label))) builder.make_dense(term.data);
}

class CodedProduct {
 public:
  CodedProduct(const Problem& problem, const Contraction& contraction, ProgramBuilder& builder)
      : problem_(problem),
        contraction_(contraction),
        builder_(builder),
        product_(open_product(problem, contraction.output, builder)) {}

  void add() {
    keep_whole(product_.a.emplace(read_input(problem_, 0, builder_), contraction_.inputs[0]), kLabelK, builder_);
    read_codes(0);
    read_weights();
    Nest nest = product_nest(problem_, product_, builder_, code_terms_);
    const int first = static_cast<int>(nest.operands.size() - code_terms_.size());
    for (const Role role : {kA, kB}) {
      Codes& codes = nest.codes[role] = codes_[role];
      for (int* index : {&codes.scale, &codes.zero}) *index += *index == kNone ? 0 : first;
    }
    nest.group = problem_.group.value_or(0) < contraction_.extents[kLabelK] ? problem_.group.value_or(0) : 0;
    place_jumps(nest, put_k_last(nest));
    builder_.add_phase(std::move(nest), contraction_.names_outside(contraction_.output));
  }

 private:
  // Until the nest is built, the axis of a jump is a label.
  void add_code_term(Role role, const TensorOption& option, Term term) {
    (option.number == nullptr ? codes_[role].scale : codes_[role].zero) = static_cast<int>(code_terms_.size());
    code_terms_.push_back(std::move(term));
  }

  void read_codes(int input) {
    const Role role = input == 0 ? kA : kB;
    for (const TensorOption& option : code_tensors(input)) {
      if (!(problem_.*option.field)) continue;
      Term term = broadcast_term(read_option(problem_, option, builder_), contraction_.inputs[input]);
      // A later copy would lose the jump.
      for (const int64_t label : term.labels) keep_whole(term, label, builder_);
      const int64_t groups = axis_of(term, kLabelK);
      if (const Size stride = term.data.stride(groups); stride.factor != 0)
        term.data.base.jumps.push_back({kLabelK, problem_.group.value_or(1), stride});
      std::erase_if(term.data.factors, [&](const Factor& factor) { return factor.axis == groups; });
      add_code_term(role, option, std::move(term));
    }
  }

  // Weights are packed whole where a file's blocks split K, where bytes hold pairs of columns, or where each block of
  // rows would pack them again.
  bool packs_first(const Term& b) const {
    const Tensor& stored = weights(problem_);
    if (b.data.copies > 0 || b.labels.size() != 2 || has_names(stored) || has_named_codes()) return false;
    const int64_t elements = element_count(stored.shape);
    const Size outputs = count_of(contraction_.shape());
    const bool is_reused = !outputs.is_named() &&
                           outputs.factor / contraction_.extents[kLabelN] > kMostRowsOfOneBlock &&
                           elements > kMostCachedElements;
    const bool pairs_columns = is_4_bit(stored.type) && b.data.stride(axis_of(b, kLabelN)) == Size{1};
    return (is_reused || pairs_columns || b.data.is_split(axis_of(b, kLabelK))) && elements <= kMostRepackedElements;
  }

  void read_weights() {
    if (problem_.packed_b) return read_words({.index = 1});
    Term& term = product_.b.emplace(read_input(problem_, 1, builder_), contraction_.inputs[1]);
    if (packs_first(term)) {
      const Operand place = builder_.temporary(DType::u8, {PackedWords(problem_, {}).bytes()}).base;
      PackedWords(problem_, place).write(builder_);
      return read_words(place);
    }
    keep_whole(term, kLabelK, builder_);
    read_codes(1);
  }

  bool has_named_codes() const {
    return std::ranges::any_of(code_tensors(1), [&](const TensorOption& option) {
      return has_names((problem_.*option.field).value_or(Tensor{}));
    });
  }

  void read_words(const Operand& place) {
    const PackedWords words(problem_, place);
    product_.b = words.codes();
    for (const TensorOption& option : code_tensors(1))
      if (problem_.*option.field) add_code_term(kB, option, words.table(option));
    keep_whole(product_.out, kLabelN, builder_);
    for (Term& term : product_.epilogue_tensors) keep_whole(term, kLabelN, builder_);
  }

  // Returns its axis, which it adds if K is 1.
  int put_k_last(Nest& nest) const {
    int old = 0;
    while (old < nest.rank() && !nest.is_reduction(old)) ++old;
    const bool exists = old < nest.rank();
    const int axis = nest.add_axis(exists ? nest.extents[old] : 1);
    if (builder_.has_labels()) nest.labels.push_back({"k"});
    if (!exists) return axis;
    nest.extents[old] = 1;
    if (nest.is_named(old)) std::swap(nest.named_extents[old], nest.named_extents[axis]);
    for (Operand& operand : nest.operands) {
      std::swap(operand.strides[old], operand.strides[axis]);
      if (operand.is_named(old)) std::swap(operand.named_strides[old], operand.named_strides[axis]);
    }
    return axis;
  }

  // Only weights in words jump along N, which is then the one other axis along which they move.
  static void place_jumps(Nest& nest, int k_axis) {
    int n_axis = 0;
    while (n_axis < k_axis && nest[kB].strides[n_axis] == 0) ++n_axis;
    for (Operand& operand : nest.operands)
      for (Jump& jump : operand.jumps) jump.axis = jump.axis == kLabelK ? k_axis : n_axis;
  }

  const Problem& problem_;
  const Contraction& contraction_;
  ProgramBuilder& builder_;
  Product product_;
  std::vector<Term> code_terms_;
  std::array<Codes, kRoles.size()> codes_ = {{{},
                                              {.zero_code = static_cast<int>(problem_.zero_code_a)},
                                              {.zero_code = static_cast<int>(problem_.zero_code_b)}}};
};

}  // namespace

void add_coded_product(const Problem& problem, const Contraction& contraction, ProgramBuilder& builder) {
  CodedProduct(problem, contraction, builder).add();
}

}  // namespace tilery::core
