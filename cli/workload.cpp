#include "cli/workload.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>

#include "cli/console.hpp"
#include "cli/text.hpp"
#include "runtime/tools.hpp"

namespace tilery::cli {
namespace {

constexpr size_t kMostSwept = 1'000'000;

std::string_view trimmed(std::string_view part) {
  part.remove_prefix(std::min(part.find_first_not_of(' '), part.size()));
  return part.substr(0, part.find_last_not_of(' ') + 1);
}

// What lies before the separator, which is taken from `rest` too.
std::string_view take_until(std::string_view& rest, std::string_view separator) {
  const std::string_view part = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(part.size() + separator.size(), rest.size()));
  return trimmed(part);
}

std::optional<int> whole_number(std::string_view digits) {
  int value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return error == std::errc() && end == digits.data() + digits.size() ? std::optional(value) : std::nullopt;
}

struct Sweep {
  std::string placeholder;
  std::vector<std::string> values;
  bool used = false;
};

// FIRST..LAST or FIRST..LAST:STEP
void append_range(std::vector<std::string>& values, std::string_view range) {
  std::string_view rest = range;
  const std::optional<int> first = whole_number(take_until(rest, ".."));
  const std::optional<int> last = whole_number(take_until(rest, ":"));
  const std::optional<int> step = rest.empty() ? 1 : whole_number(rest);
  if (!first || !last || !step || *first > *last || *step < 1)
    refuse("--sweep: '", range, "' is not a rising range such as 1..32 or 8..64:8");
  for (int64_t value = *first; value <= *last; value += *step) {
    if (values.size() == kMostSwept) refuse("--sweep: '", range, "' has more than ", kMostSwept, " values");
    values.push_back(text(value));
  }
}

std::vector<Sweep> parse_sweeps(const std::vector<std::string>& arguments) {
  std::vector<Sweep> sweeps;
  for (const std::string& argument : arguments) {
    std::string_view rest = argument;
    Sweep sweep{text('{', take_until(rest, "="), '}')};
    if (rest.empty()) refuse("--sweep: '", argument, "' is not NAME=VALUES, such as m=1..32 or k=64,128");
    if (std::ranges::count(sweeps, sweep.placeholder, &Sweep::placeholder) > 0)
      refuse("--sweep: ", sweep.placeholder, " is swept twice");
    while (!rest.empty()) {
      const std::string_view value = take_until(rest, ",");
      if (value.empty()) refuse("--sweep: '", argument, "' has an empty value");
      if (value.find("..") == std::string_view::npos) {
        sweep.values.emplace_back(value);
      } else {
        append_range(sweep.values, value);
      }
    }
    sweeps.push_back(std::move(sweep));
  }
  return sweeps;
}

std::string replaced(std::string_view spec, const std::string& placeholder, const std::string& value) {
  std::string result;
  for (size_t at = 0; (at = spec.find(placeholder)) != std::string_view::npos;) {
    result += text(spec.substr(0, at), value);
    spec.remove_prefix(at + placeholder.size());
  }
  return text(result, spec);
}

// The last sweep varies fastest. Each job's `sizes` are still a comment.
std::vector<Job> expand(std::string_view spec, std::string_view comment, std::vector<Sweep>& sweeps) {
  const std::string sizes(tools::sizes_in(comment).empty() ? "" : comment);
  const std::string written = sizes.empty() ? std::string(spec) : text(spec, "  # ", sizes);
  std::vector<Job> jobs = {{.spec = std::string(spec), .written = written, .sizes = sizes}};
  for (Sweep& sweep : sweeps) {
    if (written.find(sweep.placeholder) == std::string::npos) continue;
    sweep.used = true;
    if (jobs.size() * sweep.values.size() > kMostSwept) refuse("the sweeps give more than ", kMostSwept, " specs");
    std::vector<Job> more;
    for (const Job& partial : jobs) {
      for (const std::string& value : sweep.values) {
        Job& job = more.emplace_back(partial);
        job.spec = replaced(partial.spec, sweep.placeholder, value);
        job.sizes = replaced(partial.sizes, sweep.placeholder, value);
        job.swept[sweep.placeholder] = value;
      }
    }
    jobs = std::move(more);
  }
  const std::string& first = jobs.front().spec;
  const size_t open = first.find('{');
  if (const size_t close = first.find('}', open); close != std::string::npos)
    refuse("no --sweep gives the values of ", first.substr(open, close + 1 - open));
  return jobs;
}

// Any other comment is the user's own.
std::optional<double> calls_in(std::string_view comment) {
  constexpr std::string_view kPrefix = "calls:";
  if (!comment.starts_with(kPrefix)) return std::nullopt;
  comment.remove_prefix(kPrefix.size());
  const std::string_view digits = take_until(comment, "#");  // a report of the BLAS goes on with the seconds
  uint64_t calls = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), calls);
  return error == std::errc() && end == digits.data() + digits.size() ? std::optional(static_cast<double>(calls))
                                                                      : std::nullopt;
}

std::string_view name_in(std::string_view assignment) { return take_until(assignment, "="); }

std::string overridden(std::string_view set, const std::vector<std::string>& flags) {
  const std::string overrides = ' ' + joined(flags, " ");
  std::string all = overrides;
  while (!set.empty())
    if (const std::string_view word = take_until(set, " ");
        overrides.find(text(' ', name_in(word), '=')) == std::string::npos)
      all += text(' ', word);
  return std::string(trimmed(all));
}

// Gives each spec with names its values: those of the line's comment, in which --size overrides any.
class SizeSource {
 public:
  explicit SizeSource(const std::vector<std::string>& flags) : unused_(flags.begin(), flags.end()), flags_(flags) {}

  // One empty set for a spec without names. A line of a file that no one gives values gets typical ones.
  std::vector<std::string> sets_for(const tools::Summary& summary, std::string_view comment, bool is_in_file) {
    if (summary.size_names.empty()) return {""};
    std::vector<std::string_view> sets = tools::sizes_in(comment);
    std::vector<std::string> overrides;
    for (const std::string& flag : flags_) {
      if (std::ranges::count(summary.size_names, name_in(flag)) == 0) continue;
      overrides.push_back(flag);
      unused_.erase(flag);
    }
    if (sets.empty() && overrides.empty() && is_in_file) return {};
    if (sets.empty()) sets.emplace_back();
    std::vector<std::string> all;
    all.reserve(sets.size());
    for (const std::string_view set : sets)
      all.push_back(assignments(summary.size_names, values_with_hint(summary.spec, overridden(set, overrides))));
    return all;
  }

  void refuse_unused() const {
    if (!unused_.empty()) refuse("--size: no spec has a size named '", name_in(*unused_.begin()), "'");
  }

 private:
  std::set<std::string> unused_;
  const std::vector<std::string>& flags_;
};

// NOLINTBEGIN(concurrency-mt-unsafe): nothing sets variables
// A launcher's "rank/size". Open MPI comes first: within a Slurm job, its ranks inherit Slurm's variables.
std::string shard_from_launcher() {
  constexpr std::array<std::pair<const char*, const char*>, 3> kVariables = {
      {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
       {"PMI_RANK", "PMI_SIZE"},
       {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}}};
  for (const auto& [rank_name, size_name] : kVariables) {
    const char* rank = std::getenv(rank_name);
    const char* size = std::getenv(size_name);
    if (rank != nullptr && size != nullptr) return text(rank, '/', size);
  }
  if (std::getenv("SLURM_PROCID") == nullptr)
    refuse("--shard auto found no rank: start it with mpirun or srun, or give --shard I/N");
  // A batch script has rank 0 and the job's SLURM_NTASKS, but runs only once.
  warn("--shard auto: this process was not started by srun, so it takes every spec");
  return "0/1";
}
// NOLINTEND(concurrency-mt-unsafe)

struct Shard {
  size_t index = 0;
  size_t count = 1;
};

Shard parse_shard(const std::string& argument) {
  if (argument.empty()) return {};
  const std::string fraction = argument == "auto" ? shard_from_launcher() : argument;
  std::string_view rest = fraction;
  const std::optional<int> index = whole_number(take_until(rest, "/"));
  const std::optional<int> count = whole_number(rest);
  if (!index || !count || *index < 0 || *index >= *count)
    refuse("--shard: '", fraction, "' is not I/N with I from 0 to N - 1, nor auto");
  return {static_cast<size_t>(*index), static_cast<size_t>(*count)};
}

// A problem, with what all its lines say.
struct Entry {
  Job job;
  std::vector<Job> sets;  // one for each set of values
  std::set<std::string> known_sets;
};

// The sets of one problem share its calls equally.
std::vector<Job> jobs_at_each_size(std::vector<Entry> entries) {
  std::vector<Job> jobs;
  for (auto& [job, sets, known_sets] : entries) {
    if (sets.empty()) {
      const tools::Summary summary = tools::summarize(job.spec);
      sets.emplace_back(job).sizes = assignments(summary.size_names, summary.typical_sizes);
      warn(text("no --size and no `# sizes:` for '", job.spec, "', so it gets ", sets.front().sizes));
    }
    if (job.calls) *job.calls /= static_cast<double>(sets.size());
    for (Job& set : sets) jobs.emplace_back(std::move(set)).calls = job.calls;
  }
  return jobs;
}

}  // namespace

std::string assignments(const std::vector<std::string>& names, const Ints& values) {
  std::vector<std::string> words;
  for (const std::string& name : names) words.push_back(text(name, '=', values[words.size()]));
  return joined(words, " ");
}

Ints values_with_hint(const std::string& spec, const std::string& sizes) try {
  return tools::values_of(spec, sizes);
} catch (const std::exception& error) {
  if (!std::string_view(error.what()).ends_with("needs a value")) throw;
  refuse(error.what(), ": give --size NAME=VALUE");
}

bool names_file(const std::string& source) {
  if (source == "-" || access(source.c_str(), F_OK) == 0) return true;
  return source.find('[') == std::string::npos && source.find_first_of("./") != std::string::npos;
}

std::string text_of(const std::string& source) {
  if (!names_file(source)) return source;
  std::string content = tools::read_file(source == "-" ? "/dev/stdin" : source);
  try {
    tools::for_each_spec(content, [](int64_t, std::string_view, std::string_view) {});
  } catch (...) {
    throw current_error(source + ": ");
  }
  return content;
}

Job single_job(const Request& request) {
  const std::string& line = request.sources.front();
  const size_t end = line.find('#');
  const std::vector<std::string_view> sets =
      tools::sizes_in(end == std::string::npos ? "" : trimmed(std::string_view(line).substr(end + 1)));
  if (sets.size() > 1) refuse("the comment has ", sets.size(), " sets of sizes, and this command takes one");
  return {.spec = line.substr(0, end), .sizes = overridden(sets.empty() ? "" : sets[0], request.sizes)};
}

std::vector<Job> jobs_of(const Request& request) {
  std::vector<Sweep> sweeps = parse_sweeps(request.sweeps);
  const Shard shard = parse_shard(request.shard);
  SizeSource size_source(request.sizes);
  std::vector<Entry> entries;
  std::unordered_map<std::string, size_t> seen;  // the number of each problem, in all shards
  for (const std::string& source : request.sources) {
    bool holds_spec = false;
    tools::for_each_spec(text_of(source), [&](int64_t line, std::string_view written, std::string_view comment) {
      holds_spec = true;
      try {
        for (Job& job : expand(written, comment, sweeps)) {
          const tools::Summary summary = tools::summarize(job.spec);
          job.spec = summary.spec;
          const std::vector<std::string> sets = size_source.sets_for(summary, job.sizes, names_file(source));
          const auto [entry, is_new] = seen.try_emplace(job.spec, seen.size());
          if (entry->second % shard.count != shard.index) continue;
          if (is_new) entries.push_back({job});
          Entry& own = entries[entry->second / shard.count];
          for (const std::string& set : sets)
            if (own.known_sets.insert(set).second) own.sets.emplace_back(job).sizes = set;
          if (const std::optional<double> more = calls_in(comment)) own.job.calls = own.job.calls.value_or(0) + *more;
        }
      } catch (...) {
        throw current_error(names_file(source) ? text(source, ':', line, ": ") : "");
      }
    });
    if (!holds_spec) refuse("'", source, "' holds no spec");
  }
  for (const Sweep& sweep : sweeps)
    if (!sweep.used) refuse("--sweep: no spec holds ", sweep.placeholder);
  size_source.refuse_unused();
  if (!request.shard.empty())
    report(text("shard ", shard.index, '/', shard.count, ": ", entries.size(), " of ", seen.size(), " specs"));
  return jobs_at_each_size(std::move(entries));
}

}  // namespace tilery::cli
