#include "compiler/frontend/ops/words.hpp"

#include <algorithm>
#include <utility>

#include "compiler/frontend/nests/arguments.hpp"
#include "compiler/frontend/ops/quantized.hpp"

namespace tilery::core {
namespace {

// GGUF's blocks of 32 keep the first 16 codes in the low halves of their bytes.
constexpr int64_t kBlockPairDistance = 16;

// The factor of K whose neighbouring codes share a byte, where every row starts at a whole byte; or null.
Factor* pair_factor(Strided& rows, int64_t group) {
  const auto is_odd = [](const Factor& factor) { return factor.stride.factor % 2 != 0; };
  const auto odd = std::ranges::find_if(rows.factors, is_odd);
  if (std::ranges::count_if(rows.factors, is_odd) != 1 || odd->axis != 1 || odd->stride.factor != 1) return nullptr;
  const bool in_blocks = odd->unit == kBlockPairDistance && odd->extent == 2 && group % kPaddedSteps == 0;
  return in_blocks || (odd->unit == 1 && odd->extent % 2 == 0) ? &*odd : nullptr;
}

Strided bytes_of_pairs(Strided rows, int64_t group) {
  Factor* pair = pair_factor(rows, group);
  for (Factor& factor : rows.factors) {
    if (&factor != pair) factor.stride.factor /= 2;
    if (factor.axis == 1 && factor.unit > pair->unit) factor.unit /= 2;
  }
  pair->extent /= 2;
  std::erase_if(rows.factors, [](const Factor& factor) { return factor.extent == 1; });
  rows.base.type = DType::u8;
  rows.shape[1] /= 2;
  return rows;
}

// Any other layout: each code gets a byte, and then each byte is 16 times an odd step plus the even one before it.
Strided join_halves(Strided rows, ProgramBuilder& builder) {
  const int64_t columns = rows.shape[0];
  const int64_t pairs = ceil_div(rows.shape[1], 2);
  // The temporaries keep the source's order, so that only whole bytes are transposed.
  const Order order = rows.stride(0) == Size{1} ? Order::f : Order::c;
  const auto temporary = [&](int64_t length) {
    Term term{builder.temporary(DType::u8, {columns, length}), {0, 1}};
    term.data.lay_out({columns, length}, strides_of({.shape = {columns, length}, .order = order}));
    return term;
  };
  const Term wide = temporary(2 * pairs);
  if (rows.shape[1] % 2 != 0) {
    Term last{wide.data.slice(1, {rows.shape[1]}, 1), {0, 1}};
    builder.add_phase(builder.sum(last));
  }
  builder.add_phase(builder.copy(wide.data.slice(1, {}, rows.shape[1]), rows));

  Term low = wide;
  low.data.lay_out({columns, pairs}, {wide.data.stride(0), wide.data.stride(1) * 2});
  low.data.base.name = "low";
  Term high = low;
  high.data.base.add_offset(wide.data.stride(1));
  Term joined = temporary(pairs);
  Nest nest = builder.sum(joined, &high, nullptr, {&low, 1});
  nest.epilogue = {{.kind = EpilogueOp::Kind::scale, .constant = 16}, {EpilogueOp::Kind::add, kA + 1}};
  builder.add_phase(std::move(nest));
  return joined.data;
}

// A whole axis, or up to two parts of it: whole pieces, and the rest.
std::vector<std::pair<int64_t, int64_t>> parts_of(int64_t extent, int64_t piece) {
  std::vector<std::pair<int64_t, int64_t>> parts = {{0, extent / piece * piece},
                                                    {extent / piece * piece, extent % piece}};
  std::erase_if(parts, [](const auto& part) { return part.second == 0; });
  return parts;
}

}  // namespace

bool packs_words(const Problem& problem) { return is_quantized(problem) || problem.precision == Precision::bf16; }

PackedWords::PackedWords(const Problem& problem, Operand place)
    : problem_(problem), place_(std::move(place)), type_(is_quantized(problem) ? weights(problem).type : DType::bf16) {
  const Tensor& b = weights(problem);
  const Ints shape = viewed_shape(b);
  columns_ = shape[problem.trans_b ? 0 : 1];
  steps_ = shape[problem.trans_b ? 1 : 0];
  Strided source = ProgramBuilder::stored(b, 0, Access::read);
  if (is_4_bit(type_) && std::ranges::all_of(b.views, [&](const View& view) { return source.apply(view); })) {
    source = as_rows(std::move(source));
    if (const Factor* pair = pair_factor(source, problem.group.value_or(0))) pair_distance_ = pair->unit;
  }
  starts_[0] = section_of_codes(DType::u8).end();
  for (size_t index = 0; const TensorOption& option : code_tensors(1)) {
    starts_[index + 1] = problem.*option.field ? section_of(option).end() : starts_[index];
    ++index;
  }
}

// In elements of the codes' own type, or in bytes.
PackedWords::Section PackedWords::section_of_codes(DType type) const {
  return {type, kPackedHeaderBytes, columns_,
          round_up(steps_, kPaddedSteps) / steps_in_word(type_) * steps_in_word(type), steps_in_word(type)};
}

PackedWords::Section PackedWords::section_of(const TensorOption& option) const {
  const Tensor tensor = (problem_.*option.field).value_or(Tensor{});
  Ints shape = viewed_shape(tensor);
  shape.insert(shape.begin(), 2 - shape.size(), 1);
  return {in_whole_bytes(tensor.type), starts_[option.number == nullptr ? 0 : 1], shape[problem_.trans_b ? 0 : 1],
          shape[problem_.trans_b ? 1 : 0]};
}

Operand PackedWords::operand(const Section& section) const {
  return {.type = section.type,
          .place = place_.place,
          .index = place_.index,
          .offset = section.start / size_of(section.type) * (is_4_bit(section.type) ? 2 : 1),
          .is_packed = true};
}

Strided PackedWords::as_rows(Strided data) const {
  const auto missing = 2 - std::ssize(data.shape);
  data.shape.insert(data.shape.begin(), missing, 1);
  for (Factor& factor : data.factors) factor.axis += missing;
  if (!problem_.trans_b) data.apply({View::Kind::permute, {1, 0}});
  return data;
}

Strided PackedWords::source_of_codes(ProgramBuilder& builder) const {
  const Tensor& b = weights(problem_);
  Strided stored = ProgramBuilder::stored(b, std::ssize(problem_.inputs) - 1, Access::read);
  // Only the bits matter.
  if (is_code(type_)) stored.base.type = is_4_bit(type_) ? DType::u4 : DType::u8;
  Strided rows = as_rows(builder.viewed(std::move(stored), b.views));
  if (!is_4_bit(type_)) return rows;
  return pair_distance_ > 0 ? bytes_of_pairs(std::move(rows), problem_.group.value_or(0))
                            : join_halves(std::move(rows), builder);
}

void PackedWords::clear(int64_t start, int64_t end, ProgramBuilder& builder) const {
  if (start == end) return;
  Term zeros{{.base = operand({DType::f32, start}), .access = Access::write}, {0}};
  zeros.data.lay_out({(end - start) / kWordBytes}, {{1}});
  builder.add_phase(builder.sum(zeros));
}

void PackedWords::add_copies(const Section& section, Strided source, Phase& copies, ProgramBuilder& builder) const {
  const auto column_parts = parts_of(section.columns, section.width());
  const auto row_parts = parts_of(source.shape[1], section.together);
  if ((column_parts.size() > 1 && source.is_split(0)) || (row_parts.size() > 1 && source.is_split(1)))
    builder.make_dense(source);
  const int64_t together = section.together;
  const int64_t width = section.width();
  for (const auto& [column, columns] : column_parts) {
    for (const auto& [first, count] : row_parts) {
      Strided part{.base = operand(section), .access = Access::write};
      part.base.offset += column * section.length + first * width;
      part.lay_out({std::min(columns, width), std::min(count, together)}, {{together}, {1}});
      if (columns > width) part.factors.push_back({0, width, columns / width, {width * section.length}});
      if (count > together) part.factors.push_back({1, together, count / together, {width * together}});
      part.shape = {columns, count};
      copies.nests.push_back(
          builder.copy(std::move(part), source.slice(0, {column}, columns).slice(1, {first}, count)));
    }
  }
}

// Padding is 0: a dot product of floats reads it, and equal weights should give equal bytes.
void PackedWords::write(ProgramBuilder& builder) const {
  const Section codes = section_of_codes(is_code(type_) ? DType::u8 : type_);
  const int64_t panel_bytes = kPanelColumns * codes.length * size_of(codes.type);
  clear(steps_ % kPaddedSteps != 0 ? codes.start : codes.start + columns_ / kPanelColumns * panel_bytes, bytes(),
        builder);
  Phase copies;
  add_copies(codes, source_of_codes(builder), copies, builder);
  for (const TensorOption& option : code_tensors(1))
    if (problem_.*option.field)
      add_copies(section_of(option), as_rows(read_option(problem_, option, builder)), copies, builder);
  builder.add_phase(std::move(copies));
}

Term PackedWords::codes() const {
  const Section section = section_of_codes(type_);
  const int64_t word = section.together;
  Strided data{.base = operand(section)};
  std::vector<Jump>& jumps = data.base.jumps;
  if (pair_distance_ == kBlockPairDistance) {
    // Step k of a block is half k / 16 of its byte k % 16.
    const int64_t row = kPanelColumns * word;
    data.lay_out({columns_, steps_}, {{word}, {2}});
    jumps = {{kLabelK, kWordBytes, {row - word}},
             {kLabelK, kBlockPairDistance, {1 - 4 * row}},
             {kLabelK, kPaddedSteps, {4 * row - 2}}};
  } else {
    data.lay_out({columns_, steps_}, {{word}, {1}});
    jumps = {{kLabelK, word, {(kPanelColumns - 1) * word}}};
  }
  if (columns_ > kPanelColumns) jumps.push_back({kLabelN, kPanelColumns, {kPanelColumns * (section.length - word)}});
  return {std::move(data), {kLabelN, kLabelK}};
}

Term PackedWords::table(const TensorOption& option) const {
  const Section section = section_of(option);
  Strided data{.base = operand(section)};
  data.base.name = name_of(option.option);
  data.lay_out({section.columns}, {{1}});
  if (section.length > 1) data.base.jumps.push_back({kLabelK, problem_.group.value_or(1), {section.width()}});
  if (section.length > 1 && section.columns > kPanelColumns)
    data.base.jumps.push_back({kLabelN, kPanelColumns, {kPanelColumns * (section.length - 1)}});
  return {std::move(data), {kLabelN}};
}

}  // namespace tilery::core
