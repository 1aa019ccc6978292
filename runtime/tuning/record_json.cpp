// The stored form of a record. Released files must load for ever: add fields only under a new format version.
#include <cmath>
#include <nlohmann/json.hpp>

#include "ir/error.hpp"
#include "runtime/tuning/digest.hpp"
#include "runtime/tuning/records.hpp"

namespace tilery::core {
namespace {

constexpr int64_t kFormatVersion = 1;

// Covers the values and not their spelling, so that a line survives any JSON tool.
std::string checksum(const TuningRecord& record) {
  return digest(text(record.spec, '\n', record.cpu, '\n', record.target, '\n', record.threads, '\n', record.schedule,
                     '\n', record.revision, '\n', record.fingerprint, '\n', record.default_seconds, '\n',
                     record.tuned_seconds));
}

// Takes the fields as the parser meets them, in half the time that building a tree would take.
class FieldReader final : public nlohmann::json::json_sax_t {
 public:
  TuningRecord record;
  int64_t format = 0;
  std::string stored_checksum;

  bool key(std::string& name) override {
    key_ = name;
    return true;
  }
  bool string(std::string& value) override {
    const std::string_view name = key_;
    if (name == "spec") record.spec = value;
    if (name == "cpu") record.cpu = value;
    if (name == "target") record.target = value;
    if (name == "schedule") record.schedule = value;
    if (name == "fingerprint") record.fingerprint = value;
    if (name == "checksum") stored_checksum = value;
    return true;
  }
  bool number_integer(int64_t value) override { return number_float(static_cast<double>(value), {}); }
  bool number_unsigned(uint64_t value) override { return number_float(static_cast<double>(value), {}); }
  bool number_float(double value, const std::string& /*spelling*/) override {
    const std::string_view name = key_;
    if (name == "default_seconds") record.default_seconds = value;
    if (name == "tuned_seconds") record.tuned_seconds = value;
    // Data frames write whole numbers as 1.0.
    const int64_t whole = value == std::trunc(value) && std::abs(value) < 0x1p53 ? static_cast<int64_t>(value) : -1;
    if (name == "format") format = whole;
    if (name == "threads") record.threads = whole;
    if (name == "revision") record.revision = whole;
    return true;
  }
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_object(size_t /*size*/) override { return true; }
  bool end_object() override { return true; }
  bool start_array(size_t /*size*/) override { return true; }
  bool end_array() override { return true; }
  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    return false;
  }

 private:
  std::string key_;
};

}  // namespace

std::string to_json_line(const TuningRecord& record) {
  const nlohmann::ordered_json object = {{"format", kFormatVersion},
                                         {"spec", record.spec},
                                         {"cpu", record.cpu},
                                         {"target", record.target},
                                         {"threads", record.threads},
                                         {"schedule", record.schedule},
                                         {"revision", record.revision},
                                         {"fingerprint", record.fingerprint},
                                         {"default_seconds", record.default_seconds},
                                         {"tuned_seconds", record.tuned_seconds},
                                         {"checksum", checksum(record)}};
  return object.dump();
}

TuningRecord parse_record(std::string_view line) {
  FieldReader reader;
  if (!nlohmann::json::sax_parse(line, &reader)) refuse("it is cut off or not JSON");
  if (reader.format > kFormatVersion)
    throw Error(Fault::unavailable, text("its format ", reader.format, " needs a newer Tilery"));
  if (reader.format != kFormatVersion) refuse("it is not a tuning record");
  if (reader.stored_checksum != checksum(reader.record)) refuse("it was edited: its checksum does not match");
  return std::move(reader.record);
}

}  // namespace tilery::core
