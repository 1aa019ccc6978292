// The commands that show what the compiler does: dump, explain, emit and info.
#include <algorithm>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/text.hpp"
#include "cli/workload.hpp"
#include "runtime/tools.hpp"

namespace tilery::cli {

void dump(const Request& request) {
  const std::string& line = request.sources.front();
  const std::string stage = tilery::dump(line.substr(0, line.find('#')), request.stage, kernel_options(request));
  print(stage.ends_with('\n') ? stage : stage + '\n');
}

void explain(const Request& request) {
  if (request.measure && request.cpu) refuse("--measure times this host, but --cpu names another CPU");
  const Job job = single_job(request);
  print(tools::explain(job.spec, kernel_options(request).get(), request.format == Format::json, request.measure,
                       job.sizes));
}

void emit(const Request& request) {
  const Options options = kernel_options(request);
  const std::string& directory = request.outputs.front();
  std::string specs = text_of(request.sources.front());
  // A zero byte would end the C string, and drop the specs after it. No spec can hold this other character either.
  std::ranges::replace(specs, '\0', '?');
  tilery::emit(specs, request.name, directory, options);
  print(text(directory, '/', request.name, ".o\n", directory, '/', request.name, ".h\n"));
}

void info(const Request& request) {
  const tools::Machine machine = tools::machine_of(machine_options(request).get());
  std::vector<Column> columns;
  Row row;
  const auto field = [&](const char* key, const char* heading, Cell value) {
    columns.push_back({key, heading});
    row.push_back(std::move(value));
  };
  const auto size = [&](int64_t bytes) {
    return request.format == Format::text ? Cell(text(bytes / 1024, " KiB")) : Cell(bytes);
  };
  field("version", "version", tilery_version());
  field("cpu", "CPU", machine.cpu);
  field("model", "model", machine.model);
  field("row", "CPU row", machine.row);
  field("features", "features", machine.features.empty() && request.format == Format::text ? "none" : machine.features);
  field("target", "target", machine.target);
  field("host_targets", "host runs", machine.host_targets);
  field("vector_bytes", "vector bytes", machine.vector_bytes);
  field("vector_registers", "registers", machine.vector_registers);
  field("l1_bytes", "L1 cache", size(machine.l1_bytes));
  field("l2_bytes", "L2 cache", size(machine.l2_bytes));
  field("l3_bytes", "L3 cache", size(machine.l3_bytes));
  field("cores", "cores", machine.cores);
  field("threads", "threads", machine.threads);
  print_fields(columns, row, request.format);
}

}  // namespace tilery::cli
