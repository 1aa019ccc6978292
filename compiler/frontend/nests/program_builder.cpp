#include "compiler/frontend/nests/program_builder.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "compiler/frontend/checks.hpp"
#include "compiler/frontend/frontend.hpp"
#include "compiler/frontend/nests/parts.hpp"
#include "compiler/frontend/nests/temporaries.hpp"
#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace tilery::core {
namespace {

// A label, and a unit at which one of its digits begins or ends.
using Cut = std::pair<int64_t, int64_t>;

// A named axis ends beyond any number, at the complement of its code.
int64_t end_of(const Factor& factor) { return is_name(factor.extent) ? ~factor.extent : factor.unit * factor.extent; }

Size extent_between(const Cut& low, const Cut& high) {
  return Size::of(is_name(~high.second) ? ~high.second : high.second / low.second);
}

// The cuts of one label must each divide the next. False, with nothing added, if the term's do not.
bool add_cuts(std::vector<Cut>& cuts, const Term& term) {
  const size_t before = cuts.size();
  for (const Factor& factor : term.data.factors) {
    const int64_t label = term.labels[factor.axis];
    const auto clashes = [&](const Cut& cut) {
      return cut.first == label && std::max(cut.second, factor.unit) % std::min(cut.second, factor.unit) != 0;
    };
    if (factor.unit > 1 && std::ranges::any_of(cuts, clashes)) {
      cuts.resize(before);
      return false;
    }
    cuts.emplace_back(label, factor.unit);
    cuts.emplace_back(label, end_of(factor));
  }
  return true;
}

Size stride_at(const Term& term, const Cut& cut, SizeTable& sizes) {
  const auto [label, unit] = cut;
  Size stride;
  for (const Factor& factor : term.data.factors) {
    if (term.labels[factor.axis] != label || unit < factor.unit || unit >= end_of(factor)) continue;
    Size own = factor.stride * (unit / factor.unit);
    stride = stride.factor == 0 ? std::move(own) : sizes.sum({std::move(stride), std::move(own)});
  }
  return stride;
}

// The digit of a label between cut `index` and the next: `n`, or where it is split `n/16` and `n%16`.
std::string digit_name(std::string name, const std::vector<Cut>& cuts, size_t index) {
  const auto [label, unit] = cuts[index];
  if (unit > 1) name += text('/', unit);
  const bool is_highest = index + 2 == cuts.size() || cuts[index + 2].first != label;
  return is_highest ? name : text(name, '%', cuts[index + 1].second / unit);
}

void add_item_axis(Nest& nest, std::span<Term* const> terms, std::span<const int64_t> typical) {
  const Items* items = nullptr;
  for (int index = 0; index < std::ssize(terms); ++index) {
    const std::optional<Items>& own = terms[index]->data.items;
    if (own) items = &*own;
    // The epilogue's scalars must stay the same throughout a tile.
    if (own && (nest.operands[index].indirect() || index > nest.inputs)) nest.indirect_axis = 0;
  }
  if (items == nullptr) return;
  nest.add_axis(items->count);
  nest.count_argument = items->count_argument;
  for (size_t index = 0; index < terms.size(); ++index)
    nest.operands[index].set_stride(0, terms[index]->data.items.value_or(Items{}).stride, typical);
}

void add_at_depth(std::vector<Phase>& phases, size_t depth, Nest nest) {
  if (phases.size() <= depth) phases.resize(depth + 1);
  phases[depth].nests.push_back(std::move(nest));
}

void move_phases(std::vector<Phase>& from, std::vector<Phase>& to) {
  for (Phase& phase : from) {
    if (!phase.nests.empty()) to.push_back(std::move(phase));
  }
  from.clear();
}

// A few items, or small ones, each get their own temporary. Threads can then share the work within an item too.
bool is_too_much_for_all(const Items& items, int64_t item_bytes) {
  constexpr int64_t kFewItems = 16;
  constexpr int64_t kSmallBytes = 1 << 20;
  return items.count_argument != kNone || (items.count > kFewItems && item_bytes > kSmallBytes / items.count);
}

}  // namespace

ProgramBuilder::ProgramBuilder(const Problem& problem, bool with_labels, LabelName label_name)
    : problem_(&problem),
      with_labels_(with_labels),
      label_name_(label_name),
      program_{.sizes = problem.sizes},
      assumed_(problem) {}

void ProgramBuilder::start_again() {
  const bool cuts_sums = cuts_sums_;
  *this = ProgramBuilder(*problem_, with_labels_, label_name_);
  cuts_sums_ = cuts_sums;
}

Strided ProgramBuilder::stored(const Tensor& tensor, int64_t argument, Access access, std::optional<Items> items,
                               Place place) {
  Strided data{.base = {tensor.type, place, argument}, .access = access, .items = items};
  data.base.is_conjugated = tensor.is_conjugated;
  data.lay_out(tensor.shape, strides_of(tensor));
  // An output with a stride of 0 runs only where that axis has one step, and must not pass for a sum along it.
  for (Factor& factor : data.factors)
    if (access != Access::read && factor.stride.factor == 0) factor.stride = {2};
  return data;
}

Strided ProgramBuilder::viewed(Strided data, std::span<const View> views) {
  for (size_t i = 0; i < views.size(); ++i) {
    const View& view = views[i];
    const bool overridden = view.kind != View::Kind::permute && i + 1 < views.size() && views[i + 1].kind == view.kind;
    if (overridden || data.apply(view)) continue;
    make_dense(data, view.order());
    ensure(data.apply(view), "a dense tensor takes any reshape");
  }
  return data;
}

Strided ProgramBuilder::temporary(DType type, const Ints& shape, std::optional<Items> items) {
  int64_t bytes = size_of(type);
  const auto grow = [&](int64_t factor) {
    if (__builtin_mul_overflow(bytes, factor, &bytes) || bytes > kMaxTensorSize) refuse_workspace();
  };
  for (const int64_t extent : shape) {
    const int64_t most = is_name(extent) ? sizes()[name_index(extent)].bound : extent;
    if (is_name(extent) && most >= kLargestNamedExtent)
      refuse("a temporary of shape ", listed(shape, sizes()), " is needed, so ", sizes().text(extent),
             " needs a bound, such as ", sizes().text(extent), "<=4096");
    grow(std::max<int64_t>(most, 1));
  }
  if (items) {
    items->stride = count_of(shape);
    needs_shared_loop_ |= items->is_batch && is_too_much_for_all(*items, bytes);
    if (!needs_shared_loop_) grow(items->count);
  }
  Strided data{.base = {type, Place::temporary, std::ssize(temporary_sizes_)}, .items = items};
  temporary_sizes_.push_back(round_up(bytes, kCacheLine));
  data.lay_out(shape, strides_of({.shape = shape}));
  return data;
}

void ProgramBuilder::make_dense(Strided& data, Order order) {
  Strided dense = temporary(in_whole_bytes(data.base.type), data.shape, data.items);
  if (order == Order::f) dense.lay_out(data.shape, strides_of({.shape = data.shape, .order = order}));
  if (data.access != Access::write) add_at_depth(fills_, data.copies, copy(dense, data));
  if (data.access != Access::read) add_at_depth(write_backs_, data.copies, copy(data, dense));
  dense.base.name = data.base.name;
  dense.base.is_conjugated = data.base.is_conjugated;
  dense.access = data.access;
  dense.copies = data.copies + 1;
  data = std::move(dense);
}

Nest ProgramBuilder::nest(Body body, std::span<Term* const> terms, int inputs) {
  std::array<std::pair<double, size_t>, kMostOperands> by_size{};
  for (size_t index = 0; index < terms.size(); ++index)
    by_size[index] = {-count_of(terms[index]->data.shape).real_at(typical()), index};
  std::ranges::sort(by_size);
  std::vector<Cut> cuts;
  cuts.reserve(32);
  for (const auto& [size, index] : std::span(by_size).first(terms.size())) {
    if (add_cuts(cuts, *terms[index])) continue;
    make_dense(terms[index]->data);
    add_cuts(cuts, *terms[index]);
  }
  std::ranges::sort(cuts);
  cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());

  Nest nest{.body = body, .inputs = inputs, .sum_type = sum_type(terms[kOut]->data.base.type)};
  if (inputs == 2) nest.precision = problem_->precision;
  nest.extents.reserve(cuts.size());
  nest.operands.reserve(terms.size());
  for (const Term* term : terms) nest.operands.emplace_back(term->data.base).strides.reserve(cuts.size());
  add_item_axis(nest, terms, typical());
  if (with_labels_) nest.labels.resize(nest.extents.size(), {"item"});
  for (size_t i = 0; i + 1 < cuts.size(); ++i) {
    if (cuts[i].first != cuts[i + 1].first) continue;
    const int axis = nest.add_axis(1);
    nest.set_extent(axis, extent_between(cuts[i], cuts[i + 1]), assumed_.typical, assumed_.bounds);
    if (with_labels_) {
      const int64_t label = cuts[i].first;
      const bool is_named = body == Body::sum && label_name_ != nullptr;
      nest.labels.push_back({digit_name(is_named ? label_name_(*problem_, label) : text("axis", label), cuts, i)});
    }
    for (size_t index = 0; index < terms.size(); ++index) {
      Size stride = stride_at(*terms[index], cuts[i], sizes());
      nest.operands[index].set_stride(axis, std::move(stride), typical());
    }
  }
  return nest;
}

Nest ProgramBuilder::sum(Term& out, Term* a, Term* b, std::span<Term> epilogue_operands) {
  std::array<Term*, kMostOperands> terms = {&out, a, b};
  const int inputs = a == nullptr ? 0 : b == nullptr ? 1 : 2;
  size_t count = 1 + inputs;
  for (Term& term : epilogue_operands) terms.at(count++) = &term;
  return nest(Body::sum, std::span(terms).first(count), inputs);
}

Nest ProgramBuilder::copy(Strided out, Strided in) {
  in.base.is_conjugated = false;
  const Ints labels = sequence(out.shape.size());
  Term to{std::move(out), labels};
  Term from{std::move(in), labels};
  return nest(Body::copy, std::array{&to, &from}, 1);
}

void ProgramBuilder::add_phase(Phase phase) {
  move_phases(fills_, program_.phases);
  program_.phases.push_back(std::move(phase));
}

void ProgramBuilder::add_phase(Nest nest, std::vector<Size> summed) {
  const auto in_parts = cuts_sums_ && !in_shared_loop() ? SumInParts::of(nest) : std::nullopt;
  std::vector<Nest> steps;
  if (in_parts) steps = in_parts->nests(temporary(nest.sum_type, {in_parts->elements()}).base, sizes(), assumed_);
  if (nest.has_names() || !summed.empty()) {
    Versions versions(sizes(), assumed_.follow(sizes()), nest, std::move(summed));
    if (in_parts) versions.add_steps(std::move(steps), in_parts->guard());
    for (Phase& phase : std::move(versions).finish(cuts_sums_)) add_phase(std::move(phase));
    return;
  }
  if (!in_parts) steps.push_back(std::move(nest));
  for (Nest& step : steps) {
    Phase phase;
    phase.nests.push_back(std::move(step));
    add_phase(std::move(phase));
  }
}

void ProgramBuilder::add_copies(Phase phase, const Size& elements) {
  if (!elements.is_named()) return add_phase(std::move(phase));
  for (Phase& version : versions_of_copies(std::move(phase), elements, sizes(), assumed_.follow(sizes())))
    add_phase(std::move(version));
}

void ProgramBuilder::write_back() {
  std::ranges::reverse(write_backs_);
  move_phases(write_backs_, program_.phases);
}

void ProgramBuilder::begin_shared_loop(SharedLoop loop) {
  loop.first_phase = program_.phases.size();
  program_.shared_loop = std::move(loop);
}

void ProgramBuilder::end_shared_loop() {
  write_back();
  if (program_.shared_loop) program_.shared_loop->end_phase = program_.phases.size();
}

Program ProgramBuilder::finish(int argument_count) && {
  write_back();
  program_.argument_count = argument_count;
  place_temporaries(program_, temporary_sizes_);
  return std::move(program_);
}

}  // namespace tilery::core
