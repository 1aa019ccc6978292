// An explanation for people, made from the one for programs, so that the two cannot differ.
#include <algorithm>
#include <cmath>
#include <map>

#include "compiler/explain/facts.hpp"
#include "support/text.hpp"

namespace tilery::core {
namespace {

// A string without its quotes, or a whole number.
std::string plain(const Json& value) { return value.is_string() ? value.get<std::string>() : value.dump(); }

// Three digits, in the largest of the units that leaves a whole part. Each unit is `base` times the one before.
std::string scaled(double value, double base, std::initializer_list<const char*> units) {
  const auto* unit = units.begin();
  for (; value >= base && unit + 1 != units.end(); ++unit) value /= base;
  const double precision = value < 10 ? 100 : value < 100 ? 10 : 1;
  return text(std::round(value * precision) / precision, *unit);
}
std::string count(double value) { return scaled(value, 1000, {"", " k", " M", " G", " T"}); }
std::string percent(double share) { return text(std::round(100 * share), '%'); }

std::string line(std::string_view heading, const std::string& content) {
  return text("  ", heading, std::string(10 - heading.size(), ' '), content, '\n');
}

std::string times(const Json& facts) {
  std::string result = count(facts["cycles"]) + " cycles";
  if (facts.contains("measured_seconds"))
    result += text(" (measured: ", count(facts["measured_cycles"]), ", in ",
                   scaled(1e9 * facts["measured_seconds"].get<double>(), 1000, {" ns", " us", " ms", " s"}), ')');
  return result;
}

std::string axes(const Json& all) {
  std::vector<std::string> parts;
  for (const Json& axis : all)
    parts.push_back(text(plain(axis["axis"]), " = ", joined(axis["labels"].get<std::vector<std::string>>(), " x "),
                         " (", axis.contains("size") ? plain(axis["size"]) + ", typically " : "", plain(axis["extent"]),
                         axis["labels"].size() > 1 ? ", merged" : "", axis["summed"] ? ", summed)" : ")"));
  return line("axes", parts.empty() ? "none" : joined(parts, ", "));
}

std::string residence(const std::string& name, const Json& operand, const Json& source) {
  const std::string bytes = scaled(operand["block_bytes"], 1024, {" B", " KiB", " MiB", " GiB"});
  const std::string cache = plain(operand["cache"]);
  const std::string how = !operand["packed"].is_null() ? text("packed as ", plain(operand["packed"]),
                                                              operand["shared"] ? " by all threads together" : "",
                                                              ", in blocks of ", bytes, " in ", cache)
                          : operand["reused"]          ? text("in place; blocks of ", bytes, " are reused from ", cache)
                                                       : text("in place; its ", bytes, " pass once, through ", cache);
  return line(name, source == name ? how : text(plain(source), ": ", how));
}

std::string sizes(const Json& by_axis) {
  std::vector<std::string> parts;
  for (const auto& [axis, size] : by_axis.items()) parts.push_back(text(plain(size), " of ", axis));
  return joined(parts, " x ");
}

std::string blocking(const Json& facts, const Json& sources) {
  const auto fact = [&](const char* key) { return plain(facts[key]); };
  std::string result = line("family", fact("family"));
  if (!facts.contains("MR")) {
    if (facts.contains("tile")) result += line("tile", facts["tile"].empty() ? "one element" : sizes(facts["tile"]));
    if (!facts["block"].empty()) result += line("blocks", sizes(facts["block"]));
    return result + line("data", "input and output together fit " + fact("cache"));
  }
  result += line("tile", text("MR x NR = ", fact("MR"), " x ", fact("NR"), ", K unrolled by ", fact("unrolled_k"), "; ",
                              fact("accumulators"), " accumulators, ", fact("registers"), " registers in all"));
  result += line("blocks", text("MC = ", fact("MC"), ", NC = ", fact("NC"), ", KC = ", fact("KC")));
  for (const auto& [name, operand] : facts["operands"].items()) result += residence(name, operand, sources[name]);
  return result;
}

std::string causes(const Json& phase) {
  std::multimap<double, std::string, std::greater<>> by_share;
  for (const auto& [cause, cycles] : phase["cycles_by_cause"].items())
    by_share.emplace(cycles.get<double>() / phase["cycles"].get<double>(), cause);
  std::vector<std::string> parts;
  for (const auto& [share, cause] : by_share)
    if (share >= 0.005) parts.push_back(text(cause, ' ', percent(share)));
  return line("predicted", times(phase)) + line("by cause", joined(parts, ", ")) + line("limit", plain(phase["limit"]));
}

std::string division(const Json& facts, int threads) {
  return line("threads", text(plain(facts["tasks"]), facts["tasks"] == 1 ? " task on " : " tasks on ",
                              plain(facts["threads_used"]), " of ", threads, " threads; balance ",
                              percent(facts["balance"]), ", repeated packing ", count(facts["repeated_packing_cycles"]),
                              " cycles, efficiency ", percent(facts["efficiency"])));
}

// They are long, and a schedule that leaves them out gets the same ones again.
std::string without_packing_copies(std::string schedule) {
  for (size_t open = 0; (open = schedule.find('{', schedule.find("pack="))) != std::string::npos;)
    schedule.erase(open, schedule.find('}', open) + 1 - open);
  return schedule;
}

std::string rivals(const Json& phase) {
  std::string result;
  for (const Json& rival : phase["rivals"]) {
    result += line(result.empty() ? "rivals" : "",
                   text(plain(rival["family"]), ": ", times(rival), "; ", plain(rival["why_it_lost"])));
    result += line("", "  " + without_packing_copies(plain(rival["schedule"])));
  }
  return result;
}

}  // namespace

std::string explanation_text(const Json& explanation) {
  const int threads = explanation["threads"];
  std::string result = text(
      plain(explanation["spec"]), "\nFor ", plain(explanation["cpu_row"]), " (", plain(explanation["target"]),
      "), with the ", plain(explanation["origin"]), " schedule: ", count(explanation["cycles"]),
      " cycles predicted on one thread", explanation.contains("sizes") ? " at " + plain(explanation["sizes"]) : "",
      threads > 1 ? text(", and an efficiency of ", percent(explanation["efficiency"]), " on ", threads) : "", '\n');
  for (int index = 0; const Json& phase : explanation["phases"]) {
    result += text("\nphase", index++, phase.contains("condition") ? ", " + plain(phase["condition"]) : "",
                   phase["runs"] != 1 ? text(", run for each of ", plain(phase["runs"]), " items") : "", ": ",
                   plain(phase["formula"]), '\n');
    result += axes(phase["axes"]) + line("schedule", plain(phase["schedule"])) +
              blocking(phase["blocking"], phase["operands"]) + causes(phase);
    if (threads > 1) result += division(phase["threads"], threads);
    result += rivals(phase);
  }
  return result;
}

}  // namespace tilery::core
