#include "targets/llvm/disassemble.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "support/error.hpp"
#include "targets/llvm/loader.hpp"
#include "targets/targets.hpp"

namespace tilery::core {
namespace {

constexpr size_t kCommentColumn = 56;
constexpr size_t kConstantRowBytes = 32;
constexpr size_t kMostConstantRows = 64;

// The part of an instruction's operands that gives the distance to a place in the block.
struct Reference {
  size_t begin = 0;
  size_t length = 0;
  size_t place = 0;
  bool is_jump = false;
};

std::optional<int64_t> number(std::string_view digits) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return error == std::errc() && end == digits.data() + digits.size() ? std::optional(value) : std::nullopt;
}

std::optional<Reference> x86_reference(const Instruction& instruction) {
  const std::string_view operands = instruction.operands;
  const size_t next = instruction.offset + instruction.size;
  if (const auto distance = number(operands);
      distance && (instruction.mnemonic[0] == 'j' || instruction.mnemonic == "call")) {
    return Reference{0, operands.size(), next + *distance, instruction.mnemonic[0] == 'j'};
  }
  constexpr std::string_view kRelative = "[rip + ";
  if (operands.find(kRelative) == operands.npos) return std::nullopt;
  const size_t begin = operands.find(kRelative) + kRelative.size();
  const size_t length = operands.find(']', begin) - begin;
  return Reference{begin, length, next + number(operands.substr(begin, length)).value_or(0)};
}

std::optional<Reference> arm_reference(const Instruction& instruction) {
  const std::string_view name = instruction.mnemonic;
  const std::string_view operands = instruction.operands;
  const bool is_jump =
      name == "b" || name.starts_with("b.") || name == "cbz" || name == "cbnz" || name == "tbz" || name == "tbnz";
  const bool is_literal = name == "ldr" && operands.find('[') == operands.npos;
  if (!is_jump && !is_literal && name != "bl" && name != "adr") return std::nullopt;
  const size_t begin = operands.rfind('#');
  return Reference{begin, operands.size() - begin, instruction.offset + number(operands.substr(begin + 1)).value_or(0),
                   is_jump};
}

std::string hexadecimal(uint32_t word) {
  std::array<char, 8> digits{};
  const std::string_view used(digits.data(), std::to_chars(digits.begin(), digits.end(), word, 16).ptr);
  return text("0x", std::string(digits.size() - used.size(), '0'), used);
}

class Listing {
 public:
  Listing(const MachineCode& code, const VectorProgram& program, Isa isa)
      : code_(code),
        program_(program),
        isa_(isa),
        instructions_(llvm_decode({code.bytes.data(), code.instruction_bytes}, isa)) {
    for (const Instruction& instruction : instructions_) {
      const auto& reference =
          references_.emplace_back(isa == Isa::neon ? arm_reference(instruction) : x86_reference(instruction));
      if (!reference || reference->place >= code.instruction_bytes) continue;
      labels_[reference->place];
      if (reference->is_jump && closes_loop(references_.size() - 1)) loop_ends_[reference->place] = references_.size();
    }
    int count = 0;
    for (auto& [place, label] : labels_) label = text(".L", count++);
    labels_[0] = "kernel";
    if (program.has_task_entry) labels_[code.task_entry] = "kernel_tasks";
  }

  std::string print() {
    line("", text(name_of(isa_), ": ", instructions_.size(), " instructions in ", code_.instruction_bytes, " bytes"));
    if (isa_ != Isa::neon) line("  .intel_syntax noprefix");
    for (size_t i = 0; i < instructions_.size(); ++i) {
      const size_t offset = instructions_[i].offset;
      if (labels_.contains(offset)) line(labels_[offset] + ":", loop_ends_.contains(offset) ? describe_loop(i) : "");
      print_instruction(i);
    }
    print_constants();
    return std::move(result_);
  }

 private:
  // LLVM moves some blocks out of line, and their jumps back close no loop: the jump's target must lead to it.
  bool closes_loop(size_t jump) const {
    const size_t start = references_[jump]->place;
    std::set<size_t> reached = {start};
    const auto first = std::ranges::lower_bound(instructions_, start, {}, &Instruction::offset);
    for (size_t i = first - instructions_.begin(); i < jump; ++i) {
      const auto& [offset, size, mnemonic, operands] = instructions_[i];
      if (!reached.contains(offset)) continue;
      if (references_[i] && references_[i]->is_jump) reached.insert(references_[i]->place);
      if (mnemonic != "b" && mnemonic != "jmp" && mnemonic != "ret") reached.insert(offset + size);
    }
    return reached.contains(instructions_[jump].offset);
  }

  void line(std::string statement, const std::string& comment = "") {
    if (!comment.empty()) {
      if (!statement.empty()) statement.resize(std::max(statement.size() + 1, kCommentColumn), ' ');
      statement += text(isa_ == Isa::neon ? "// " : "# ", comment);
    }
    result_ += statement + '\n';
  }

  void print_instruction(size_t index) {
    const Instruction& instruction = instructions_[index];
    std::string operands = instruction.operands;
    if (const auto& reference = references_[index]) {
      const size_t place = reference->place;
      operands.replace(reference->begin, reference->length,
                       labels_.contains(place) ? labels_[place] : text("constants+", place - code_.instruction_bytes));
    }
    std::string statement = "  " + instruction.mnemonic;
    if (!operands.empty()) statement.resize(std::max<size_t>(statement.size() + 1, isa_ == Isa::neon ? 10 : 16), ' ');
    line(statement + operands);
  }

  std::string describe_loop(size_t first) const {
    const size_t offset = instructions_[first].offset;
    const size_t end = loop_ends_.at(offset);
    const auto next_loop = loop_ends_.upper_bound(offset);
    const bool is_inner = next_loop == loop_ends_.end() || next_loop->first > instructions_[end - 1].offset;
    std::string comment = is_inner ? "inner loop" : "loop";
    for (const MachineCode::LoopRange& loop : code_.loops) {
      const int axis = program_.ops[loop.op].lane;
      if (loop.begin == offset && axis != kNoAxis) comment += text(" over axis ", axis);
    }
    int fmas = 0;
    int dots = 0;
    for (size_t i = first; i < end; ++i) {
      fmas += instructions_[i].mnemonic.starts_with("vfmadd") || instructions_[i].mnemonic == "fmla";
      dots += instructions_[i].mnemonic.ends_with("dot") || instructions_[i].mnemonic.ends_with("vpdpbusd") ||
              instructions_[i].mnemonic == "vdpbf16ps";
    }
    return text(comment, ": ", end - first, " instructions", fmas > 0 ? text(", ", fmas, " FMA") : "",
                dots > 0 ? text(", ", dots, " dot") : "");
  }

  void print_constants() {
    const std::vector<uint8_t>& bytes = code_.bytes;
    size_t at = code_.instruction_bytes;
    if (at < bytes.size()) line("constants:");
    // Rows start at multiples of their size, as the constants do.
    if (const size_t end = std::min(at + -at % kConstantRowBytes, bytes.size()); at < end) {
      line("  .byte " + joined(std::span(bytes).subspan(at, end - at), ", "));
      at = end;
    }
    for (size_t row = 0; at < bytes.size() && row < kMostConstantRows; ++row) {
      const size_t start = at;
      std::vector<std::string> words;
      for (; at < std::min(start + kConstantRowBytes, bytes.size()); at += sizeof(uint32_t)) {
        uint32_t word = 0;
        std::memcpy(&word, &bytes[at], std::min(sizeof word, bytes.size() - at));
        words.push_back(hexadecimal(word));
      }
      line("  .long " + joined(words, ", "), text('+', start - code_.instruction_bytes));
    }
    if (at < bytes.size()) line("", text("and ", bytes.size() - at, " more bytes"));
  }

  const MachineCode& code_;
  const VectorProgram& program_;
  Isa isa_;
  std::vector<Instruction> instructions_;
  std::vector<std::optional<Reference>> references_;  // one for each instruction
  std::map<size_t, std::string> labels_;
  std::map<size_t, size_t> loop_ends_;  // from a loop's offset to the instruction after its last jump back
  std::string result_;
};

}  // namespace

std::string disassemble(const MachineCode& code, const VectorProgram& program, const Target& target) {
  ensure(target.isa != Isa::interpreter, "the interpreter has no machine code");
  return Listing(code, program, target.isa).print();
}

}  // namespace tilery::core
