// The options and threads of the process's BLAS calls.
#pragma once

#include <tilery/tilery.h>

#include "blas/prebuilt.hpp"

namespace tilery::blas {

struct Settings {
  tilery_status status = TILERY_OK;  // if it is not, the rest is unusable
  tilery_options* options = nullptr;
  tilery_options* interpreter = nullptr;
  // These compile to the prebuilt kernels' bits.
  tilery_options* like_prebuilt = nullptr;
  Prebuilt prebuilt;
  bool has_threads = false;
  tilery_context* all_threads = nullptr;
  tilery_context* one_thread = nullptr;
};

// Null where it is unset or empty.
const char* variable(const char* name);

// Made on first use, from the variables. A bad one is reported on standard error, once.
const Settings& settings();

// The threads for one call of so many terms. A program that calls from several threads keeps its cores busy by itself.
class Threads {
 public:
  explicit Threads(double terms);
  ~Threads();
  Threads(const Threads&) = delete;
  Threads& operator=(const Threads&) = delete;

  // With fewer terms, no second thread pays.
  static constexpr double kLeastTerms = 1 << 16;

  tilery_context* context() const { return context_; }

 private:
  tilery_context* context_;
  bool is_counted_;
};

}  // namespace tilery::blas
