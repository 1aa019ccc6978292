#pragma once

#include <atomic>

#include "runtime/fork_gate.hpp"

namespace tilery::core {

// What `make` returns, made on first use and never destroyed, since a host's static destructors may still call us.
// Each lambda has its own value.
template <class Make>
auto& lasting(Make make) {
  using Value = decltype(make());
  static constinit std::atomic<Value*> made = nullptr;
  if (Value* value = made.load(std::memory_order_acquire)) [[likely]]
    return *value;
  const NoFork no_fork;
  static auto* const value = new Value(make());
  made.store(value, std::memory_order_release);
  return *value;
}

}  // namespace tilery::core
