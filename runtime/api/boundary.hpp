// Where C calls in: no exception gets past here.
#pragma once

#include <optional>
#include <string>

#include "include/tilery/tilery.h"
#include "runtime/cache/cache.hpp"
#include "runtime/execute/float_modes.hpp"
#include "runtime/os/environment.hpp"
#include "runtime/os/fork_gate.hpp"
#include "runtime/os/lasting.hpp"
#include "runtime/pipeline.hpp"
#include "support/error.hpp"

struct tilery_context : tilery::core::Context {};

struct tilery_options {
  tilery::core::Options options;
  std::optional<tilery::core::Isa> isa;       // as the caller set it
  const tilery::core::Target* cpu = nullptr;  // likewise; with `isa`, it decides options.target
  uint64_t records_serial = 0;                // tells apart the files that were read; 0 for TILERY_TUNING's
  std::string key;                            // equal only for options that give equal code
  size_t key_hash = 0;
};

namespace tilery::core {

// Keeps the message of the exception in flight for tilery_last_error.
tilery_status status_of_exception() noexcept;

template <class Action>
tilery_status guarded(Action action) noexcept {
  try {
    action();
    return TILERY_OK;
  } catch (...) {
    return status_of_exception();
  }
}

// For calls that parse or compile, whose results must not depend on the caller's rounding, nor set off its traps.
template <class Action>
tilery_status guarded_compile(Action action) noexcept {
  const NoFork no_fork;
  const ScopedFloatModes plain_modes(kDefaultFloatModes);
  return guarded(action);
}

[[noreturn]] void refuse_null(const char* name);

template <class Pointer>
Pointer required(Pointer pointer, const char* name) {
  if (pointer == nullptr) refuse_null(name);
  return pointer;
}

const tilery_options& or_defaults(const tilery_options* options);
tilery_options with_schedule(tilery_options options, std::string schedule);

inline const Context& or_default(const tilery_context* context) {
  if (context != nullptr) return *context;
  return lasting([] { return Context{.threads = default_threads()}; });
}

// From the cache, and held for the caller.
tilery_kernel* cached_kernel(HashedBytes name, const tilery_options& options, FunctionRef<Problem()> describe);

}  // namespace tilery::core
