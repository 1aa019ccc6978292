#include "tests/support/random_codes.hpp"

#include <algorithm>
#include <random>

#include "compiler/frontend/frontend.hpp"
#include "support/arithmetic.hpp"
#include "support/text.hpp"

namespace tilery::test {

using namespace core;

namespace {

class SpecWriter {
 public:
  explicit SpecWriter(uint64_t seed) : random_(seed) {}

  std::string write() {
    const bool has_codes = !one_in(6);
    const std::string a = has_codes && one_in(2) ? any({"i8", "u8"}) : any({"f32", "f16", "bf16"});
    const std::string b = has_codes ? any({"i8", "u8", "i4", "u4"}) : any({"f32", "bf16", "bf16"});
    const bool has_float_a = a.back() != '8';
    const bool is_scaled = has_float_a || !one_in(3);
    const bool is_packed = one_in(2);
    const bool in_blocks = has_codes && one_in(6);
    const int64_t group = !has_codes || !is_scaled || one_in(3) ? 0 : in_blocks ? 32 : 16 * (1 + below(4));
    const int64_t k = in_blocks || one_in(3) ? 32 * (1 + below(7)) : 1 + below(one_in(2) ? 20 : 240);
    const int64_t n = one_in(4) ? 16 * (1 + below(5)) : 1 + below(70);
    const std::string rows = one_in(3) ? "m" : text(1 + below(one_in(2) ? 3 : 30));
    const std::string columns = !is_packed && !in_blocks && one_in(4) ? "n" : text(n);
    const std::string depth = !is_packed && !in_blocks && group == 0 && one_in(4) ? "k" : text(k);
    const std::string batch = one_in(5) ? "2," : "";

    std::string spec = text("matmul ", a, '[', batch, rows, ',', depth, ']', one_in(5) ? ":F " : " ", b);
    if (in_blocks) {
      spec += b.back() == '4' ? text('[', n, ',', k / 32, ",2,16]:[", k / 32 * 36, ",36,1,2]")
                              : text('[', n, ',', k / 32, ",32]:[", k / 32 * 34, ",34,1]");
      spec += text(".reshape(", n, ',', k, ')');
    } else {
      spec += text('[', is_packed || one_in(2) ? "" : batch, columns, ',', depth, ']');
      if (one_in(3))
        spec += depth == "k" || spec.find("[2," + columns, spec.rfind('[')) != std::string::npos
                    ? ":F"
                    : any({":F", text(":[", k + 3, ",1]"), text(":[", -2 * k, ",-2]")});
    }
    spec += text(" trans_b", is_packed ? " packed_b" : "", group > 0 ? text(" group=", group) : "");
    const auto table = [&] {
      return text('[', one_in(5) ? "1" : columns, ',', group == 0 || one_in(6) ? 1 : ceil_div(k, group), ']',
                  one_in(4) ? ":F" : "");
    };
    const auto of_rows = [&] { return one_in(2) ? std::string("[]") : text('[', rows, ",1]"); };
    if (has_codes && is_scaled && (!has_float_a || !one_in(5)))
      spec += text(" scale_b=", any({"f32", "f16", "bf16"}), table());
    if (has_codes && !one_in(3))
      spec += " zero_b=" + (one_in(2) ? text(1 + below(7)) : (has_float_a && one_in(3) ? "f16" : b) + table());
    if (!has_float_a && is_scaled && one_in(2)) spec += " scale_a=f32" + of_rows();
    if (!has_float_a && !one_in(3)) spec += " zero_a=" + (one_in(2) ? text(below(128)) : a + of_rows());
    if (has_float_a)
      spec += !has_codes ? " precision=bf16" : any({"", " precision=bf16", " precision=i8", " precision=i8"});
    if (one_in(3)) spec += text(" bias=", is_scaled ? "f32[" : "i32[", columns, ']');
    if (!is_scaled) return spec + any({"", " beta=1", " out=i32:F"});
    // No output is f16, which Bochs rounds wrongly.
    return spec + any({" out=f32", " beta=1 out=f32", " act=relu out=f32:F", " alpha=0.5 out=bf16",
                       has_codes ? " alpha=0.015625 out=i8" : " out=f32", has_codes ? " out=u8" : " out=bf16"});
  }

  Ints sizes_for(const SizeTable& sizes) {
    Ints values;
    for (int index = 0; index < sizes.given_count(); ++index)
      values.push_back(one_in(8) ? below(2) : 1 + below(sizes[index].name == "k" ? 200 : one_in(2) ? 9 : 50));
    return values;
  }

 private:
  int64_t below(int64_t bound) { return static_cast<int64_t>(random_() % bound); }
  bool one_in(int64_t count) { return below(count) == 0; }
  std::string any(std::initializer_list<std::string> choices) { return choices.begin()[below(std::ssize(choices))]; }

  std::mt19937_64 random_;
};

// The pack's arguments come first.
Program after_packing(const Problem& problem, Program product) {
  Program both = canonicalize(to_nests(packing_of(problem)));
  const int first = both.argument_count - 1;
  const int64_t start = std::max(both.temporary_bytes, product.temporary_bytes);
  const auto place = [&](Program& program, int packed, int shift) {
    for (Phase& phase : program.phases)
      for (Nest& nest : phase.nests)
        for (Operand& operand : nest.operands) {
          if (operand.place != Place::argument) continue;
          if (operand.index == packed) operand.place = Place::temporary;
          operand.index = operand.index == packed ? start : operand.index + shift;
        }
  };
  place(both, first, 0);
  place(product, 1, first);
  product.phases.insert(product.phases.begin(), both.phases.begin(), both.phases.end());
  product.argument_count += first;
  product.temporary_bytes = start + round_up(arguments(problem)[1].tensor.shape[0], kCacheLine);
  return product;
}

}  // namespace

CodedProgram random_coded_program(uint64_t seed) {
  SpecWriter writer(seed);
  CodedProgram coded = {writer.write()};
  const Problem problem = parse_spec(coded.spec);
  coded.program = canonicalize(to_nests(problem));
  if (problem.packed_b) coded.program = after_packing(problem, std::move(coded.program));
  for (int count = problem.sizes.empty() ? 1 : 3; count > 0; --count)
    coded.all_sizes.push_back(writer.sizes_for(problem.sizes));
  return coded;
}

}  // namespace tilery::test
