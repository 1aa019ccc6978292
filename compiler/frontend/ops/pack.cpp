#include "compiler/frontend/ops/pack.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "compiler/frontend/checks.hpp"
#include "compiler/frontend/frontend.hpp"
#include "compiler/frontend/nests/arguments.hpp"
#include "compiler/frontend/ops/ops.hpp"
#include "compiler/frontend/ops/quantized.hpp"
#include "compiler/frontend/ops/words.hpp"
#include "support/arithmetic.hpp"
#include "support/digest.hpp"
#include "support/error.hpp"

namespace tilery::core {
namespace {

// Change it whenever the layout changes. As the top of an f64 it makes the tag a normal number, which a sum can write.
constexpr uint64_t kLayoutNumber = 0x5401;

Ints check(Problem& problem) {
  const size_t rank = viewed_shape(weights(problem)).size();
  if (rank == 2) normalize_codes(problem);
  check_packable(problem);
  return packed_bytes(problem).shape;
}

void write_header(const Problem& problem, int argument, ProgramBuilder& builder) {
  const Tensor words = dense_tensor(DType::f64, {kPackedHeaderBytes / size_of(DType::f64)});
  Term header{ProgramBuilder::stored(words, argument, Access::write), {0}};
  Nest nest = builder.sum(header);
  nest.epilogue = {{.kind = EpilogueOp::Kind::add, .constant = std::bit_cast<double>(packed_tag(problem).bits)}};
  builder.add_phase(std::move(nest));
}

void write_panels(const Problem& problem, int out, ProgramBuilder& builder) {
  const Panels panels(problem);
  const std::vector<Panels::Part> parts = panels.parts(out, Access::write);
  Strided matrix = read_input(problem, 0, builder);
  if (problem.trans_b) matrix.apply({View::Kind::permute, {1, 0}});
  if (parts.size() > 1 && matrix.is_split(1)) builder.make_dense(matrix);
  Phase copies;
  for (const Panels::Part& part : parts) {
    copies.nests.push_back(builder.copy(part.data, matrix.slice(1, {part.first}, part.data.shape[1])));
  }
  builder.add_phase(std::move(copies));

  // Nothing reads the padding, but equal weights should give equal bytes.
  if (const int64_t padding = round_up(panels.used_columns, panels.width) - panels.used_columns; padding > 0) {
    Term zeros{panels.columns(panels.used_columns, padding, out, Access::write).data, {0, 1}};
    builder.add_phase(builder.sum(zeros));
  }
}

void build(const Problem& problem, ProgramBuilder& builder) {
  const int out = ArgumentSlots(problem).out;
  if (packs_words(problem)) {
    PackedWords(problem, {.index = out}).write(builder);
  } else {
    write_panels(problem, out, builder);
  }
  write_header(problem, out, builder);
}

}  // namespace

// A panel's row is one cache line of sums: a whole number of vectors on every target.
Panels::Panels(const Problem& problem) : type(weights(problem).type), width(kCacheLine / size_of(sum_type(type))) {
  const Ints shape = viewed_shape(weights(problem));
  rows = shape[problem.trans_b ? 1 : 0];
  used_columns = shape[problem.trans_b ? 0 : 1];
}

int64_t Panels::bytes() const { return kPackedHeaderBytes + round_up(used_columns, width) * rows * size_of(type); }

Tensor packed_bytes(const Problem& problem) {
  if (is_empty(weights(problem).shape)) return dense_tensor(DType::u8, {0});
  return dense_tensor(DType::u8, {packs_words(problem) ? PackedWords(problem, {}).bytes() : Panels(problem).bytes()});
}

Panels::Part Panels::columns(int64_t first, int64_t count, int argument, Access access) const {
  const int64_t offset = kPackedHeaderBytes / size_of(type) + first / width * width * rows + first % width;
  Strided data{.base = {.type = type, .index = argument, .offset = offset, .is_packed = true}, .access = access};
  data.lay_out({rows, std::min(count, width)}, {{width}, {1}});
  if (count > width) data.factors.push_back({1, width, count / width, {width * rows}});
  data.shape[1] = count;
  return {first, std::move(data)};
}

std::vector<Panels::Part> Panels::parts(int argument, Access access) const {
  const int64_t ragged = used_columns % width;
  std::vector<Part> result;
  if (used_columns > ragged) result.push_back(columns(0, used_columns - ragged, argument, access));
  if (ragged > 0) result.push_back(columns(used_columns - ragged, ragged, argument, access));
  return result;
}

Problem packing_of(const Problem& problem) {
  return {.op = Operation::pack,
          .inputs = {{weights(problem)}},
          .trans_b = problem.trans_b,
          .precision = problem.precision,
          .group = problem.group,
          .scale_b = problem.scale_b,
          .zero_b = problem.zero_b,
          .zero_code_b = problem.zero_code_b};
}

PackedTag packed_tag(const Problem& problem) {
  if (element_count(weights(problem).shape) == 0) return {};
  std::string spec = to_string(packing_of(problem));
  return {kLayoutNumber << kPackedSpecBits | fnv1a(spec) % (uint64_t{1} << kPackedSpecBits), std::move(spec)};
}

void check_packable(const Problem& problem) {
  const Tensor& b = weights(problem);
  const Ints shape = viewed_shape(b);
  if (has_names(b)) refuse("packed weights have no named sizes, but B is ", to_string(b, problem.sizes));
  if (shape.size() != 2) refuse("B has rank ", shape.size(), ", but packed weights need rank 2");
  if (!is_float(part_type(b.type)) && !is_code(b.type))
    refuse("packed weights are f64, f32, f16, bf16, c64, c128, i8, u8, i4 or u4, but B is ", name_of(b.type));
  for (const TensorOption& each : code_tensors(1))
    if (const auto& tensor = problem.*each.field; tensor && has_names(*tensor))
      refuse("packed weights have no named sizes, but ", name_of(each.option), " is ",
             to_string(*tensor, problem.sizes));
  const Panels panels(problem);
  // Words have less than 2 bytes for each element with its scale and zero, and pad K to 32.
  const int64_t most_elements =
      (kMaxTensorSize - kPackedHeaderBytes) / std::max(size_of(b.type), packs_words(problem) ? 4 : 1);
  const int64_t rows = packs_words(problem) ? round_up(panels.rows, kPaddedSteps) : panels.rows;
  if (rows > 0 && round_up(panels.used_columns, panels.width) > most_elements / rows) {
    refuse("B ", listed(shape), ", once packed, is past the limit of 2^62 bytes");
  }
}

constexpr OpRules kPack = {"pack", 1, 1, kWeightOptions, check, build, nullptr};

}  // namespace tilery::core
