// Checking and timing kernels. This folder works on the library's IR, and this header keeps that from the commands.
#pragma once

#include <tilery/tilery.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tilery::cli {

struct Checked {
  int64_t elements = 0;
  bool is_sample = false;  // the reference would have taken too long over all of them
  double largest_error = 0;
  bool needs_worst_case = false;  // some error is larger than sums of random terms have
};

struct Timing {
  double seconds;     // of one call
  double peak_share;  // of the FMA rate for a product, and else of memcpy's
  double speedup;     // over the first kernel
  double noise;       // of the speedup
  bool agrees;        // with the first kernel's result
};

// Memory for one problem's arguments, filled with seeded data, and what can be learnt by running kernels on it.
class Trial {
 public:
  // With `cold`, timed calls rotate through more copies of the arguments than the caches hold.
  // `sizes`, here and below, has the values of the spec's names, as "m=1 n=2".
  Trial(const std::string& spec, const tilery_options* options, int64_t batch_at_call, bool cold = false,
        const std::string& sizes = "");
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial();

  void* const* args() const;

  // Runs the kernel, calls `read_outputs`, and throws if the result is not the reference interpreter's within rounding.
  // The bound is tighter while the data is `seeded`. Afterwards neither inputs nor outputs hold their values.
  Checked run_and_check(const tilery_kernel* kernel, bool seeded, const std::function<void()>& read_outputs);
  // The seconds of one call, from a short measurement.
  double time(const tilery_kernel* kernel);
  // Times the kernels in turns with each other and with the machine's peak.
  std::vector<Timing> race(std::span<const tilery_kernel* const> kernels, double seconds);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// From the spec's text to executable code, without the cache: the median of several times.
double compile_seconds(const std::string& spec, const tilery_options* options);

// For sharing time among specs: the model's cost of one call, and its time from a few milliseconds of measuring.
double modelled_cycles(const std::string& spec, const std::string& sizes, const tilery_options* options);
double rough_seconds(const std::string& spec, const std::string& sizes, const tilery_options* options, bool cold);

// The schedule that the options' tuning records hold for the spec.
std::optional<std::string> tuned_schedule(const std::string& spec, const tilery_options* options);

}  // namespace tilery::cli
