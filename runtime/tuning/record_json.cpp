// The stored form of a record. Released files must load for ever: add fields only under a new format version.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "runtime/tuning/records.hpp"
#include "support/digest.hpp"
#include "support/error.hpp"

namespace tilery::core {
namespace {

const char* operands_of(const TuningRecord& record) { return record.cold ? "cold" : "warm"; }

// Covers the values and not their spelling, so that a line survives any JSON tool.
std::string checksum(const TuningRecord& record) {
  const std::string format = record.format == 1 ? ""
                                                : text(record.format, '\n', name_of(record.verdict), '\n',
                                                       record.rival_speedup, '\n', operands_of(record), '\n');
  return digest(text(format, record.spec, '\n', record.cpu, '\n', record.target, '\n', record.threads, '\n',
                     record.schedule, '\n', record.revision, '\n', record.fingerprint, '\n', record.default_seconds,
                     '\n', record.tuned_seconds, record.format >= kRecordFormatWithSizes ? '\n' + record.sizes : ""));
}

struct Fields {
  TuningRecord record{.format = 0};
  std::string stored_checksum;

  void set(std::string_view name, std::string_view value) {
    if (name == "spec") record.spec = value;
    if (name == "cpu") record.cpu = value;
    if (name == "target") record.target = value;
    if (name == "schedule") record.schedule = value;
    if (name == "fingerprint") record.fingerprint = value;
    if (name == "sizes") record.sizes = value;
    if (name == "operands") record.cold = value == "cold";
    if (const auto* known = std::ranges::find(kVerdictNames, value); name == "verdict" && known != kVerdictNames.end())
      record.verdict = static_cast<Verdict>(known - kVerdictNames.begin());
    if (name == "checksum") stored_checksum = value;
  }
  void set(std::string_view name, double value) {
    if (name == "default_seconds") record.default_seconds = value;
    if (name == "tuned_seconds") record.tuned_seconds = value;
    if (name == "rival_speedup") record.rival_speedup = value;
    // Data frames write whole numbers as 1.0.
    const int64_t whole = value == std::trunc(value) && std::abs(value) < 0x1p53 ? static_cast<int64_t>(value) : -1;
    if (name == "format") record.format = whole;
    if (name == "threads") record.threads = whole;
    if (name == "revision") record.revision = whole;
  }
  bool has_known_format() const { return record.format >= 1 && record.format <= kRecordFormatWithSizes; }
  bool is_record() const { return has_known_format() && stored_checksum == checksum(record); }

  TuningRecord take() {
    if (record.format == 1) {
      const bool gains = record.tuned_seconds < record.default_seconds;
      record.verdict = gains ? Verdict::tuned : Verdict::default_is_best;
      record.rival_speedup = gains ? record.default_seconds / record.tuned_seconds : 0;
      record.cold = false;
    }
    if (record.format < kRecordFormatWithSizes) record.sizes.clear();
    return std::move(record);
  }
};

// Reads a line three times as fast as the JSON parser, but only one without escapes or spaces between fields, as nearly
// all that Tilery writes are. Any other line then fails its checksum, and goes to the parser.
Fields skim(std::string_view line) {
  const auto take_until = [&](char end) {
    const std::string_view part = line.substr(0, line.find(end));
    line.remove_prefix(std::min(part.size() + 1, line.size()));
    return part;
  };
  Fields fields;
  if (!line.starts_with('{') || !line.ends_with("\"}")) return fields;
  while (take_until('"').size() <= 1 && !line.empty()) {
    const std::string_view name = take_until('"');
    if (line.starts_with(":\"")) {
      line.remove_prefix(2);
      fields.set(name, take_until('"'));
    } else if (line.starts_with(':')) {
      const std::string_view digits = take_until(',').substr(1);
      double number = 0;
      std::from_chars(digits.data(), digits.data() + digits.size(), number);
      fields.set(name, number);
    }
  }
  if (!line.empty()) fields.record.format = 0;
  return fields;
}

Fields parse(std::string_view line) {
  const auto object = nlohmann::json::parse(line, nullptr, false);
  if (object.is_discarded()) refuse("it is cut off or not JSON");
  Fields fields;
  for (const auto& [name, value] : object.items()) {
    if (value.is_string()) fields.set(name, value.get_ref<const std::string&>());
    if (value.is_number()) fields.set(name, value.get<double>());
  }
  return fields;
}

}  // namespace

std::string to_json_line(const TuningRecord& record) {
  nlohmann::ordered_json object = {{"format", record.format},
                                   {"spec", record.spec},
                                   {"cpu", record.cpu},
                                   {"target", record.target},
                                   {"threads", record.threads},
                                   {"schedule", record.schedule},
                                   {"revision", record.revision},
                                   {"fingerprint", record.fingerprint},
                                   {"default_seconds", record.default_seconds},
                                   {"tuned_seconds", record.tuned_seconds}};
  if (record.format > 1)
    object.update({{"verdict", name_of(record.verdict)},
                   {"rival_speedup", record.rival_speedup},
                   {"operands", operands_of(record)}});
  if (record.format >= kRecordFormatWithSizes) object["sizes"] = record.sizes;
  object["checksum"] = checksum(record);
  return object.dump();
}

TuningRecord parse_record(std::string_view line) {
  if (Fields skimmed = skim(line); skimmed.is_record()) return skimmed.take();
  Fields fields = parse(line);
  if (fields.record.format > kRecordFormatWithSizes)
    throw Error(Fault::unavailable, text("its format ", fields.record.format, " needs a newer Tilery"));
  if (!fields.has_known_format()) refuse("it is not a tuning record");
  if (!fields.is_record()) refuse("it was edited: its checksum does not match");
  return fields.take();
}

}  // namespace tilery::core
