// From SPEC or FILE arguments, sweeps and a shard to the problems that a command works on.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/commands.hpp"

namespace tilery::cli {

// Whether the argument names a workload file (`-` is standard input), and is not itself a spec.
bool names_file(const std::string& source);
// The file's text, or the spec. A file that cannot be split into lines is refused by name.
std::string text_of(const std::string& source);

// "m=1 n=2"
std::string assignments(const std::vector<std::string>& names, const Ints& values);
// In the order of the spec's names. The refusal of a missing one says how to give it.
Ints values_with_hint(const std::string& spec, const std::string& sizes);

struct Job {
  std::string spec;                          // canonical
  std::string written;                       // its line, with the sweeps' placeholders
  std::map<std::string, std::string> swept;  // the value of each placeholder that the line has
  std::optional<double> calls;               // the sum of its lines' `# calls: N`
  std::string sizes;                         // the values of its names, as "m=1 n=2"

  // As a line of a workload file.
  std::string line() const { return sizes.empty() ? spec : spec + "  # sizes: " + sizes; }
};

// For a command on one spec, which may be a line as the commands print it. Its spec and sizes are not checked yet.
Job single_job(const Request& request);

// Each problem once, in order, or once for each set of values of its names. One bad spec refuses them all, before any
// work.
std::vector<Job> jobs_of(const Request& request);

}  // namespace tilery::cli
