#include "targets/arm/llvm_function.hpp"

#include <algorithm>
#include <array>

namespace tilery::core::arm {
namespace {

std::string phi(const Value& one, const std::string& one_block, const Value& other, const std::string& other_block) {
  return text("phi ", other.type.empty() ? one.type : other.type, " [", one.name, ", %", one_block, "], [", other.name,
              ", %", other_block, ']');
}

}  // namespace

LlvmFunction::LlvmFunction(const VectorProgram& program)
    : ops_(program.ops), closer_(ops_.size()), ranges_(live_ranges(program)), values_(program.register_count) {
  std::vector<size_t> open;
  for (size_t i = 0; i < ops_.size(); ++i) {
    const Op& op = ops_[i];
    if (op.code == Opcode::end_loop || op.code == Opcode::else_ || op.code == Opcode::end_if) {
      closer_[open.back()] = i;
      open.pop_back();
    }
    if (op.code == Opcode::loop || op.code == Opcode::if_ || op.code == Opcode::else_) open.push_back(i);
  }
}

std::string LlvmFunction::write(FunctionRef<void(const Op&)> translate) {
  start_block("entry");
  write_ops(0, ops_.size(), translate);
  statement("ret void");
  return std::move(body_);
}

Value LlvmFunction::bitcast(const Value& value, std::string_view type) {
  if (value.type == type || value.type.empty() || value.name == "zeroinitializer") return {type, value.name};
  return instruction(type, "bitcast ", value, " to ", type);
}

void LlvmFunction::start_block(const std::string& label) {
  block_ = label;
  body_ += label + ":\n";
}

void LlvmFunction::write_ops(size_t begin, size_t end, FunctionRef<void(const Op&)> translate) {
  for (size_t i = begin; i < end; ++i) {
    if (ops_[i].code == Opcode::loop) {
      write_loop(i, translate);
    } else if (ops_[i].code == Opcode::if_) {
      write_if(i, translate);
    } else {
      translate(ops_[i]);
    }
    while (closer_[i] != 0) i = closer_[i];
  }
}

void LlvmFunction::write_loop(size_t begin, FunctionRef<void(const Op&)> translate) {
  const Op& loop = ops_[begin];
  const size_t end = closer_[begin];
  const std::string body = text("loop", begin);
  const std::string after = body + ".end";
  const bool may_skip = loop.lanes == 0;
  const std::vector<Reg> carried = assigned(begin, end, [&](Reg reg) { return !values_[reg].type.empty(); });
  const std::vector<Reg> kept = may_skip ? results(begin, end) : std::vector<Reg>();
  const auto branch = [&](const Value& counter, int64_t bound) {
    statement("br ", instruction("i1", "icmp sgt ", counter, ", ", bound), ", label %", body, ", label %", after);
  };

  const Edge entry = leave(carried);
  const Edge skip = leave(kept);
  if (may_skip) {
    branch(values_[loop.a], 0);
  } else {
    statement("br label %", body);
  }
  start_block(body);
  const size_t head = body_.size();
  for (const Reg reg : carried) values_[reg] = fresh(values_[reg].type);
  const Edge top = leave(carried);

  write_ops(begin + 1, end, translate);
  const Value counter = values_[loop.a];
  values_[loop.a] = instruction("i64", "sub ", counter, ", ", loop.imm);
  const Edge back = leave(carried, &entry);
  const Edge exit = leave(kept, &skip);
  std::string phis;
  for (size_t i = 0; i < carried.size(); ++i) {
    phis += text("  ", top.values[i].name, " = ", phi(entry.values[i], entry.block, back.values[i], back.block), '\n');
  }
  body_.insert(head, phis);
  branch(counter, loop.imm);  // shares the subtraction
  start_block(after);
  join(kept, skip, exit);
}

void LlvmFunction::write_if(size_t begin, FunctionRef<void(const Op&)> translate) {
  constexpr std::array<const char*, 4> kPredicates = {"eq", "ne", "slt", "sgt"};
  const Op& test = ops_[begin];
  const size_t middle = closer_[begin];
  const size_t end = std::max(middle, closer_[middle]);
  const std::string label = text("if", begin);
  const std::vector<Reg> kept = results(begin, end);
  const Edge entry = leave(kept);

  const Value holds = instruction("i1", "icmp ", kPredicates.at(test.lane), ' ', values_[test.a], ", ", test.imm);
  statement("br ", holds, ", label %", label, ", label %", label, ".else");
  // The second arm must see none of the first one's values.
  const std::vector<Reg> changed = assigned(begin, middle, [](Reg) { return true; });
  const Edge before = leave(changed);
  start_block(label);
  write_ops(begin + 1, middle, translate);
  const Edge first = leave(kept, &entry);
  statement("br label %", label, ".end");

  for (size_t i = 0; i < changed.size(); ++i) values_[changed[i]] = before.values[i];
  start_block(label + ".else");
  write_ops(middle + 1, end, translate);
  const Edge second = leave(kept, &first);
  statement("br label %", label, ".end");
  start_block(label + ".end");
  join(kept, first, second);
}

std::vector<Reg> LlvmFunction::assigned(size_t begin, size_t end, FunctionRef<bool(Reg)> wanted) const {
  std::vector<Reg> regs;
  for (size_t i = begin; i < end; ++i) {
    const Reg reg = ops_[i].code == Opcode::loop ? ops_[i].a : ops_[i].dst;
    if (reg != kNoReg && wanted(reg)) regs.push_back(reg);
  }
  std::ranges::sort(regs);
  regs.erase(std::unique(regs.begin(), regs.end()), regs.end());
  return regs;
}

// What the ops assign that later ones may read, also in the next round of the loop around them.
std::vector<Reg> LlvmFunction::results(size_t begin, size_t end) const {
  return assigned(begin, end, [&](Reg reg) { return ranges_[reg].last > static_cast<int>(end); });
}

// Edges that will meet must agree in their types.
LlvmFunction::Edge LlvmFunction::leave(const std::vector<Reg>& regs, const Edge* like) {
  Edge edge = {block_};
  for (size_t i = 0; i < regs.size(); ++i) {
    const bool convert = like && !like->values[i].type.empty();
    edge.values.push_back(convert ? read(regs[i], like->values[i].type) : values_[regs[i]]);
  }
  return edge;
}

void LlvmFunction::join(const std::vector<Reg>& regs, const Edge& one, const Edge& other) {
  for (size_t i = 0; i < regs.size(); ++i) {
    values_[regs[i]] = instruction(other.values[i].type, phi(one.values[i], one.block, other.values[i], other.block));
  }
}

}  // namespace tilery::core::arm
