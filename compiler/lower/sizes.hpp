// Brings the values of named sizes into registers.
#pragma once

#include <span>
#include <vector>

#include "compiler/lower/builder.hpp"
#include "ir/nest/nest.hpp"
#include "support/function_ref.hpp"

namespace tilery::core {

class SizeRegisters {
 public:
  // `slot` holds the address of the values.
  SizeRegisters(Builder& builder, const SizeTable& sizes, Address slot)
      : builder_(builder), sizes_(sizes), slot_(slot) {}

  // The caller must not change the register.
  Reg value(const Size& size);
  // A packing copy has names of its own, below 0.
  void define(int local_name, Reg value);
  // Works out the derived sizes of a nest, so that branches from here on can share them.
  void prepare(const Nest& nest);

  // Emits `then` for calls in which all guards hold, and `otherwise` for the others.
  void when(std::span<const Guard> guards, FunctionRef<void()> then, FunctionRef<void()> otherwise);
  // What `body` works out is forgotten after it, so it may lie in a branch.
  void in_branch(FunctionRef<void()> body);

 private:
  Reg value(int name);
  void prepare(const Size& size);

  Builder& builder_;
  const SizeTable& sizes_;
  Address slot_;
  std::vector<Reg> derived_;  // the first ones of the table
  std::vector<Reg> local_;
};

}  // namespace tilery::core
