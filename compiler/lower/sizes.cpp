#include "compiler/lower/sizes.hpp"

#include <algorithm>

namespace tilery::core {

// A given value is loaded again for each use, which costs no more than a spill would.
Reg SizeRegisters::value(int name) {
  if (name < 0) return local_[~name];
  if (name >= sizes_.given_count()) return derived_[name - sizes_.given_count()];
  const Reg values = builder_.reused({.code = Opcode::load_integer, .a = slot_.base, .imm = slot_.offset});
  return builder_.reused({.code = Opcode::load_integer, .a = values, .imm = name * int64_t{sizeof(int64_t)}});
}

Reg SizeRegisters::value(const Size& size) {
  if (!size.is_named()) return builder_.integer(size.factor);
  prepare(size);
  Reg product = value(size.names.front());
  for (const int name : std::span(size.names).subspan(1))
    product = builder_.with_register(Opcode::scale, product, value(name));
  return size.factor == 1 ? product : builder_.reused({.code = Opcode::scale, .a = product, .imm = size.factor});
}

void SizeRegisters::define(int local_name, Reg value) {
  local_.resize(std::max<size_t>(local_.size(), -local_name));
  local_[~local_name] = value;
}

void SizeRegisters::prepare(const Size& size) {
  while (size.is_named() && size.names.back() >= sizes_.given_count() + std::ssize(derived_)) {
    const NamedSize& next = sizes_[sizes_.given_count() + static_cast<int>(derived_.size())];
    const Reg sum = builder_.integer(0);
    for (const Size& term : next.terms) {
      builder_.advance(sum, value(term), 1);
      builder_.forget();
    }
    derived_.push_back(
        next.divisor == 1 ? sum : builder_.with_constant(Opcode::quotient, builder_.greatest(sum, 0), next.divisor));
  }
}

void SizeRegisters::prepare(const Nest& nest) {
  for (const NamedExtent& extent : nest.named_extents) prepare(extent.size);
  for (const Operand& operand : nest.operands) {
    for (const Size& stride : operand.named_strides) prepare(stride);
    for (const Size& offset : operand.named_offsets) prepare(offset);
  }
}

// One test serves all guards: the least distance of a value from an end of its range is not negative.
void SizeRegisters::when(std::span<const Guard> guards, FunctionRef<void()> then, FunctionRef<void()> otherwise) {
  if (guards.empty()) return then();
  const auto lower = [&](Reg& least, Reg other) {
    least = least == kNoReg ? other : builder_.with_register(Opcode::least, least, other);
  };
  Reg margin = kNoReg;
  for (const Guard& guard : guards) {
    Reg least = kNoReg;
    for (const Size& size : guard.sizes) lower(least, value(size));
    if (guard.least > 0) lower(margin, builder_.pointer({least, -guard.least}));
    if (guard.most < INT64_MAX)
      lower(margin, builder_.pointer({builder_.with_constant(Opcode::scale, least, -1), guard.most}));
  }
  builder_.when(margin, Comparison::greater, -1, [&] { in_branch(then); }, [&] { in_branch(otherwise); });
}

void SizeRegisters::in_branch(FunctionRef<void()> body) {
  const size_t known = derived_.size();
  body();
  derived_.resize(known);
}

}  // namespace tilery::core
