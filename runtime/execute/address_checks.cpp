#include "runtime/execute/address_checks.hpp"

#include "support/error.hpp"

namespace tilery::core {
namespace {

// An argument that has elements.
struct Footprint {
  const Argument* argument;
  uint32_t first;
  ByteRange range;
  bool dense;  // it is known to own every byte of that range

  bool is_output() const { return argument->role == Argument::Role::output; }
  bool is_list() const { return argument->form != Argument::Form::single; }
};

}  // namespace

AddressChecks::AddressChecks(const Problem& problem) {
  if (problem.packed_b) tag_ = packed_tag(problem);
  if (!problem.sizes.empty()) {
    named_ = std::make_unique<SizeChecks>(problem);
    return;
  }
  const std::vector<Argument> all = arguments(problem);
  const bool no_items = problem.batch && !problem.batch->at_call && problem.batch->count == 0;
  std::vector<Footprint> footprints;
  std::vector<Footprint> written;
  uint32_t first = 0;
  for (const Argument& argument : all) {
    if (argument.role == Argument::Role::count) count_argument_ = static_cast<int>(first);
    const bool single = argument.form == Argument::Form::single;
    const ByteRange range = byte_range(argument.tensor);
    if (range.begin != range.end && (single || !no_items)) {
      footprints.push_back({&argument, first, range, single && is_dense(argument.tensor)});
      if (footprints.back().is_output()) written.push_back(footprints.back());
    }
    first += static_cast<uint32_t>(argument.repeat);
  }

  const auto add = [&](const Footprint& operand, const Footprint& output) {
    if (operand.first == output.first && !rules_.empty() && rules_.back().output == output.first) return;
    Rule rule{.first = operand.first,
              .end = operand.first + static_cast<uint32_t>(operand.argument->repeat),
              .output = output.first,
              .lead = 0,
              .span = operand.first == output.first ? 0U : 1U,
              .name = operand.argument->name,
              .output_name = output.argument->name};
    if (rule.span != 0 && operand.dense && output.dense) {
      rule.lead = static_cast<uintptr_t>(operand.range.end) - output.range.begin - 1;
      rule.span = rule.lead + output.range.end - operand.range.begin;
    }
    rules_.push_back(rule);
  };
  // With `reduce` there is an output, with the operands of its epilogue, even if the batch is empty.
  const bool output_is_list = !all.empty() && all.back().form != Argument::Form::single;
  for (const bool needs_items : {false, true}) {
    rules_without_items_ = rules_.size();
    for (const Footprint& operand : footprints) {
      if ((operand.is_list() || output_is_list) != needs_items) continue;
      for (const Footprint& output : written) add(operand, output);
      if (written.empty()) add(operand, operand);
    }
  }
}

void AddressChecks::check_counted(void* const* args) const {
  const auto* count = static_cast<const int64_t*>(args[count_argument_]);
  if (count == nullptr) refuse("args[", count_argument_, "] (batch) is a null address");
  if (*count < 0) refuse("args[", count_argument_, "] (batch) is ", *count, ", but a count cannot be negative");
  apply(std::span(rules_).first(*count > 0 ? rules_.size() : rules_without_items_), args);
}

void AddressChecks::refuse_packed(uint64_t found) const {
  const bool same_layout = (found ^ tag_.bits) >> kPackedSpecBits == 0;
  refuse("args[1] (B) ",
         same_layout ? "was packed under another spec" : "is not packed, or was packed in another release's layout",
         ": this kernel takes the bytes of '", tag_.spec, "'");
}

void AddressChecks::refuse_address(const Rule& rule, size_t index, void* const* args) {
  const std::string operand = text("args[", index, "] (", rule.name, ")");
  const std::string output = text("args[", rule.output, "] (", rule.output_name, ")");
  if (args[index] == nullptr) refuse(operand, " is a null address");
  if (args[rule.output] == nullptr) refuse(output, " is a null address");
  const auto distance =
      static_cast<int64_t>(reinterpret_cast<uintptr_t>(args[rule.output]) - reinterpret_cast<uintptr_t>(args[index]));
  if (distance == 0) refuse("the output ", output, " overlaps ", operand, ": they have the same address");
  refuse("the output ", output, " overlaps ", operand, ": its address is only ", distance < 0 ? -distance : distance,
         distance < 0 ? " bytes lower" : " bytes higher");
}

}  // namespace tilery::core
