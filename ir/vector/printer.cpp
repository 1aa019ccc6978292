#include <array>
#include <bit>
#include <span>
#include <string>
#include <utility>

#include "ir/vector/op_traits.hpp"
#include "ir/vector/vector_ir.hpp"
#include "support/text.hpp"

namespace tilery::core {
namespace {

std::string name_of(Reg reg, RegisterKind kind) { return text(kind == RegisterKind::vector ? 'v' : 'r', reg); }

const char* symbol_of(int comparison) { return std::array{"==", "!=", "<", ">"}[comparison & 3]; }

std::string shifted(Reg reg, int shift) { return shift == 0 ? text('r', reg) : text(1 << shift, "*r", reg); }

std::string address_of(const Op& op) {
  return text("[r", op.a, op.c == kNoReg ? "" : '+' + shifted(op.c, op.shift), op.imm > 0 ? "+" : "",
              op.imm == 0 ? "" : text(op.imm), op.masked ? "] masked" : "]");
}

std::string constant_of(const Op& op) {
  if (op.type == DType::f64) return text(std::bit_cast<double>(op.imm));
  if (op.type == DType::f32) return text(std::bit_cast<float>(static_cast<uint32_t>(op.imm)));
  std::array<char, 16> digits{};
  return "0x" + std::string(digits.data(), std::to_chars(digits.begin(), digits.end(), uint64_t(op.imm), 16).ptr);
}

// What follows an op's registers, if anything.
std::string detail_of(const Op& op, const VectorProgram& program) {
  constexpr std::array kParameters = {"args",  "shared_workspace", "private_workspace",
                                      "phase", "first_task",       "end_task"};
  switch (op.code) {
    case Opcode::parameter:
      return kParameters.at(op.imm);
    case Opcode::offset:
    case Opcode::scale:
    case Opcode::mask:
    case Opcode::least:
    case Opcode::quotient:
      return op.b == kNoReg ? text(op.imm) : "";
    case Opcode::integer:
    case Opcode::data_address:
    case Opcode::shift_left:
    case Opcode::shift_right:
      return text(op.imm);
    case Opcode::load_part:
    case Opcode::store_part:
    case Opcode::fma_lane:
      return text("lane ", op.lane);
    case Opcode::dot:
    case Opcode::dot_lane:
      return text(name_of(dot_type_a(op.imm)), '*', name_of(dot_type_b(op.imm)),
                  op.code == Opcode::dot ? "" : text(" lane ", op.lane));
    case Opcode::prefetch:
      return text("level ", op.lane);
    case Opcode::constant:
      return constant_of(op);
    case Opcode::compare:
      return symbol_of(op.lane);
    case Opcode::convert:
      return text("from ", name_of(static_cast<DType>(op.lane)));
    case Opcode::shuffle:
      return text('[', joined(std::span(program.shuffles).subspan(op.imm, op.lanes)), ']');
    default:
      return "";
  }
}

std::string line_of(const Op& op, const VectorProgram& program) {
  if (op.code == Opcode::loop) {
    return text("loop r", op.a, " step ", op.imm, op.lane == kNoAxis ? "" : text(" axis ", op.lane), " {");
  }
  if (op.code == Opcode::if_) return text("if r", op.a, ' ', symbol_of(op.lane), ' ', op.imm, " {");
  if (is_control(op.code)) return op.code == Opcode::else_ ? "} else {" : "}";

  const OpTraits& traits = traits_of(op.code);
  std::string line = op.dst == kNoReg ? "" : name_of(op.dst, traits.dst) + (reads_dst(op.code) ? " += " : " = ");
  line += traits.name;
  if (traits.has_lanes()) line += text('.', name_of(op.type), 'x', op.lanes);
  if (op.code == Opcode::load_integer) line += text('.', name_of(op.type));
  const char* separator = " ";
  const auto operand = [&](const std::string& part) {
    if (!part.empty()) line += std::exchange(separator, ", ") + part;
  };
  if (op.a != kNoReg) operand(has_address(op.code) ? address_of(op) : name_of(op.a, traits.a));
  if (op.b != kNoReg) operand(op.code == Opcode::offset ? shifted(op.b, op.shift) : name_of(op.b, traits.b));
  if (traits.c != RegisterKind::none) operand(name_of(op.c, traits.c));
  operand(detail_of(op, program));
  return line;
}

}  // namespace

std::string to_string(const VectorProgram& program) {
  std::string result = text("workspace: ", program.shared_bytes, " shared, ", program.private_bytes, " private\n");
  for (size_t phase = 0; phase < program.phases.size(); ++phase) {
    const PhaseTasks& tasks = program.phases[phase];
    result += text("phase ", phase, ": ", tasks.tasks, tasks.tasks == 1 ? " task" : " tasks");
    if (!tasks.versions.empty() && tasks.tasks > 1) result += ", as shares of the work";
    if (tasks.count_argument >= 0 && tasks.versions.empty())
      result += text(" for each ", tasks.count_step, " of argument ", tasks.count_argument);
    result += '\n';
  }
  if (!program.data.empty()) result += text("data: ", joined(program.data), '\n');
  size_t depth = 0;
  for (const Op& op : program.ops) {
    const bool opens = op.code == Opcode::loop || op.code == Opcode::if_;
    if (is_control(op.code) && !opens && depth > 0) --depth;
    result.append(2 * depth, ' ').append(line_of(op, program)) += '\n';
    if (opens || op.code == Opcode::else_) ++depth;
  }
  return result;
}

}  // namespace tilery::core
