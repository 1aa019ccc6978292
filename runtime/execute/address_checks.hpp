#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "compiler/frontend/frontend.hpp"
#include "runtime/execute/size_checks.hpp"

namespace tilery::core {

// What a run refuses of its arguments: null addresses, outputs that overlap another operand, and weights that were
// packed for another kernel.
class AddressChecks {
 public:
  explicit AddressChecks(const Problem& problem);

  void check(void* const* args) const {
    if (named_) {
      named_->check(args);
    } else if (count_argument_ != kNone) [[unlikely]] {
      check_counted(args);
    } else {
      apply(rules_, args);
    }
    if (tag_.bits == 0) return;
    uint64_t found = 0;
    std::memcpy(&found, args[1], sizeof found);
    if (found != tag_.bits) refuse_packed(found);
  }

  size_t resident_bytes() const {
    return rules_.capacity() * sizeof(Rule) + tag_.spec.size() + (named_ ? named_->resident_bytes() : 0);
  }

 private:
  // Neither the output nor an argument from `first` to `end` is null, and none of those lies in the `span` bytes
  // that start `lead` before the output.
  struct Rule {
    uint32_t first;
    uint32_t end;
    size_t output;
    uintptr_t lead;
    uintptr_t span;
    std::string_view name;
    std::string_view output_name;
  };

  static void apply(std::span<const Rule> rules, void* const* args) {
    for (const Rule& rule : rules) {
      const auto output = reinterpret_cast<uintptr_t>(args[rule.output]);
      if (output == 0) refuse_address(rule, rule.first, args);
      const uintptr_t forbidden = output - rule.lead;
      size_t index = rule.first;
      do {
        const auto address = reinterpret_cast<uintptr_t>(args[index]);
        if (address == 0 || address - forbidden < rule.span) refuse_address(rule, index, args);
      } while (++index != rule.end);
    }
  }
  void check_counted(void* const* args) const;
  [[noreturn]] static void refuse_address(const Rule& rule, size_t index, void* const* args);
  [[noreturn]] void refuse_packed(uint64_t found) const;

  std::vector<Rule> rules_;
  size_t rules_without_items_ = 0;  // the first ones: all that hold for an empty batch
  int count_argument_ = kNone;
  PackedTag tag_;
  std::unique_ptr<const SizeChecks> named_;  // in place of the rules, where sizes have names
};

}  // namespace tilery::core
