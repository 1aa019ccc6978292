#include "ir/nest/nest.hpp"
#include "support/text.hpp"

namespace tilery::core {
namespace {

std::string to_string(const Operand& operand, int indirect_axis, const SizeTable& sizes) {
  std::string base = text("args[", operand.index, ']');
  if (operand.place == Place::temporary) base = text("workspace+", operand.index);
  if (operand.place == Place::address_list) base += text("[i", indirect_axis, ']');
  if (operand.place == Place::argument_run) base = text("args[", operand.index, " + i", indirect_axis, ']');
  std::vector<std::string> terms;
  if (operand.offset != 0) terms.push_back(text(operand.offset));
  for (const Size& offset : operand.named_offsets) terms.push_back(sizes.text(offset));
  for (int axis = 0; axis < std::ssize(operand.strides); ++axis) {
    const int64_t stride = operand.strides[axis];
    if (stride != 0)
      terms.push_back(stride == 1 ? text('i', axis) : text(sizes.text(operand.stride(axis)), "*i", axis));
  }
  for (const Jump& jump : operand.jumps)
    terms.push_back(text(sizes.text(jump.elements), "*(i", jump.axis, '/', jump.period, ')'));
  return text(name_of(operand.type), ' ', base, " at ", terms.empty() ? "0" : joined(terms, " + "));
}

std::string factor(const Nest& nest, Role role) {
  const Codes& codes = nest.codes[role];
  std::string value(name_of(role));
  if (nest[role].is_conjugated) value = text("conj(", value, ')');
  if (codes.zero != kNone) value = text('(', value, " - ", nest.operands[codes.zero].name, ')');
  if (codes.zero_code != 0) value = text('(', value, " - ", codes.zero_code, ')');
  return codes.scale == kNone ? value : text(value, " * ", nest.operands[codes.scale].name);
}

std::string formula(const Nest& nest) {
  if (nest.body == Body::copy) return "a";
  std::string x = nest.has(kB)   ? text("sum(", factor(nest, kA), " * ", factor(nest, kB), ')')
                  : nest.has(kA) ? text("sum(", factor(nest, kA), ')')
                                 : "0";
  bool ends_in_addition = false;
  for (const EpilogueOp& op : nest.epilogue) {
    const std::string value = op.operand != kNone ? text(nest.operands[op.operand].name)
                              : op.imaginary == 0 ? text(op.constant)
                                                  : text('(', complex_text(op.constant, op.imaginary), ')');
    if (op.kind == EpilogueOp::Kind::activate) {
      x = text(name_of(op.activation), '(', x, ')');
    } else if (op.kind == EpilogueOp::Kind::accumulate) {
      x = text("compensated(", x, " + out, ", value, ')');
    } else if (op.adds()) {
      const std::string term = op.kind == EpilogueOp::Kind::add ? value : value == "1" ? "out" : value + " * out";
      x = x == "0" ? term : text(x, " + ", term);
    } else {
      x = ends_in_addition ? text(value, " * (", x, ')') : text(value, " * ", x);
    }
    ends_in_addition = op.adds();
  }
  return x;
}

std::string count_text(int64_t count, int argument) {
  return argument == kNone ? text(count) : text("*args[", argument, ']');
}

std::string to_string(const Nest& nest, const SizeTable& sizes) {
  std::vector<std::string> loops;
  for (int axis = 0; axis < nest.rank(); ++axis) {
    const std::string extent =
        nest.is_named(axis) ? sizes.text(nest.extent(axis))
                            : count_text(nest.extents[axis], nest.is_counted(axis) ? nest.count_argument : kNone);
    loops.push_back(text('i', axis, " < ", extent, nest.is_reduction(axis) ? " (summed)" : ""));
  }
  std::string result =
      text("  ", loops.empty() ? "once" : "for ", joined(loops, ", "), ": out = ", formula(nest),
           nest.precision == Precision::f32 ? "" : text(", precision ", name_of(nest.precision)), '\n');
  for (int index = 0; const Operand& operand : nest.operands)
    result += text("    ", index <= nest.inputs ? name_of(kRoles[index++]) : operand.name, ": ",
                   to_string(operand, nest.indirect_axis, sizes), '\n');
  return result;
}

std::vector<std::string> texts(const std::vector<Size>& list, const SizeTable& sizes) {
  std::vector<std::string> all;
  all.reserve(list.size());
  for (const Size& size : list) all.push_back(sizes.text(size));
  return all;
}

}  // namespace

std::string condition_text(const Phase& phase, const SizeTable& sizes) {
  std::vector<std::string> all;
  for (const Guard& guard : phase.guards) {
    const std::string list = joined(texts(guard.sizes, sizes), ", ");
    const std::string value = guard.sizes.size() > 1 ? text("min(", list, ')') : list;
    all.push_back(guard.least == guard.most ? text(value, " = ", guard.most)
                  : guard.most == INT64_MAX ? text(value, " >= ", guard.least)
                                            : text(value, " <= ", guard.most));
  }
  if (all.empty()) return phase.is_alternative ? "else" : "";
  return text(phase.is_alternative ? "else if " : "if ", joined(all, " and "));
}

std::string to_string(const Program& program) {
  std::string result = text(program.argument_count, " arguments, ", program.temporary_bytes, " bytes of temporaries\n");
  const SizeTable& sizes = program.sizes;
  for (int index = sizes.given_count(); index < sizes.count(); ++index) {
    const std::string sum = joined(texts(sizes[index].terms, sizes), " + ");
    result += text(sizes.text(name_code(index)), " = ",
                   sizes[index].divisor == 1 ? sum : text('(', sum, ") / ", sizes[index].divisor), '\n');
  }
  for (size_t phase = 0; phase < program.phases.size(); ++phase) {
    const auto& loop = program.shared_loop;
    result += text("phase ", phase);
    if (const std::string when = condition_text(program.phases[phase], sizes); !when.empty()) result += ", " + when;
    if (loop && loop->holds(phase))
      result += text(", for each of ", count_text(loop->count, loop->count_argument), " items");
    result += '\n';
    for (const Nest& nest : program.phases[phase].nests) result += to_string(nest, program.sizes);
  }
  return result;
}

}  // namespace tilery::core
