#include <optional>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/tensor_files.hpp"
#include "cli/text.hpp"
#include "cli/trial/trial.hpp"
#include "cli/workload.hpp"
#include "runtime/tools.hpp"

namespace tilery::cli {
namespace {

std::string verdict(const Checked& checked) {
  return text("ok: ", checked.is_sample ? "a sample of " : "all ", checked.elements, " elements ",
              checked.largest_error == 0
                  ? "equal the reference's"
                  : text("are within rounding of the reference's (largest difference ", checked.largest_error, ')'));
}

std::string speed(double seconds, const tools::Summary& work) {
  return text(duration(seconds), ", ", fixed((work.flops > 0 ? work.flops : work.bytes) / seconds / 1e9, 1),
              work.flops > 0 ? " GFLOP/s" : " GB/s");
}

void check_output_count(const Kernel& kernel, size_t paths) {
  size_t outputs = 0;
  for (size_t index = 0; index < tilery_kernel_argument_count(kernel.get()); ++index)
    outputs += argument_of(kernel, index).role == TILERY_ROLE_OUTPUT ? 1 : 0;
  if (paths != 0 && paths != outputs)
    refuse(outputs == 1 ? "the spec has one output: give -o once"
                        : "the spec has two outputs: give -o for dA, then dB");
}

}  // namespace

void run(const Request& request) {
  const Options options = kernel_options(request);
  warn_of_excess_threads(options);
  const Job job = single_job(request);
  const Kernel kernel(job.spec, options);
  check_output_count(kernel, request.outputs.size());
  std::optional<InputFiles> files;
  if (!request.inputs.empty()) files.emplace(kernel, request.inputs);
  const int64_t batch = request.batch.value_or(files ? files->batch() : kDefaultBatch);
  const CallSizes call = {batch,
                          values_with_hint(kernel.spec(), files ? files->with_sizes_of_files(job.sizes) : job.sizes)};
  const std::string sizes = assignments(kernel.size_names(), call.named);
  Trial trial(kernel.spec(), options.get(), batch, false, sizes);
  if (files) files->lay_out(trial.args(), call);

  std::vector<std::string> results;
  const Checked checked = trial.run_and_check(kernel.get(), !files, [&] {
    if (!request.outputs.empty()) results = output_files(kernel, trial.args(), call);
  });
  if (checked.needs_worst_case)
    warn(
        "the result errs by more than the 400 u that sums of random terms keep, but within the worst case of blocked "
        "sums");
  const Row summary = {Job{.spec = kernel.spec(), .sizes = sizes}.line(), kernel.target(), verdict(checked),
                       speed(trial.time(kernel.get()), tools::summarize(kernel.spec(), batch, sizes))};
  tools::replace_files(request.outputs, results);
  print_fields({{"", "spec"}, {"", "target"}, {"", "check"}, {"", "time"}}, summary, Format::text);
}

}  // namespace tilery::cli
