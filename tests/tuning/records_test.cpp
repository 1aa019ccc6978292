#include "runtime/tuning/records.hpp"

#include <thread>

#include "compiler/compiler.hpp"
#include "compiler/frontend/frontend.hpp"
#include "runtime/tuning/record_file.hpp"
#include "support/error.hpp"
#include "targets/targets.hpp"
#include "tests/tuning/scratch.hpp"

namespace tilery::core {
namespace {

constexpr const char* kSpec = "matmul f32[48,32] f32[32,40]";

struct Subject {
  const Target& target = describe(Isa::avx2);
  Program program = canonicalize(to_nests(parse_spec(kSpec)));
  std::vector<PhaseSchedule> schedules = candidate_schedules(program.phases[0], target);
  Warnings warnings;

  TuningRecord record(size_t rank, double seconds) const {
    return {
        kSpec, target.model, "avx2", 1, to_string(Plan{schedules.at(rank)}), kScheduleRevision, fingerprint(program),
        1e-5,  seconds};
  }
  TuningRecord old_record(size_t rank, double seconds) const {
    TuningRecord old = record(rank, seconds);
    old.format = 1;
    old.cpu = target.cpu;
    old.rival_speedup = old.default_seconds / seconds;
    return old;
  }
  TuningRecords load(const std::string& content) const { return TuningRecords::load(Scratch(content).path, warnings); }
  std::optional<Plan> find(const std::string& content) const {
    return load(content).find(kSpec, program, target, 1, warnings);
  }
};

std::string line_of(const TuningRecord& record) { return to_json_line(record) + '\n'; }

}  // namespace

TEST_CASE_FIXTURE(Subject, "a record reads back as it was written") {
  TuningRecord odd = record(1, 1.0 / 3);
  odd.cpu = "a \"quoted\\\" name\twith \xC2\xAE";
  odd.default_seconds = 2;
  odd.verdict = Verdict::too_noisy;
  odd.rival_speedup = 1.25;
  odd.cold = true;
  CHECK((parse_record(to_json_line(odd)) == odd));
}

TEST_CASE_FIXTURE(Subject, "the fastest record applies, whatever the order and the line ends") {
  const std::string slow = to_json_line(record(1, 5e-6));
  const std::string fast = to_json_line(record(2, 4e-6));
  for (const std::string& file : {slow + "\n" + fast, fast + "\r\n\r\n" + slow + "\r\n", "\xEF\xBB\xBF" + fast + "\n"})
    CHECK((find(file) == Plan{schedules[2]}));
  CHECK(warnings.all.empty());
}

TEST_CASE_FIXTURE(Subject, "a verdict goes before none, and cold operands before warm ones, whatever the times") {
  TuningRecord noisy = record(0, 1e-7);
  noisy.verdict = Verdict::too_noisy;
  TuningRecord cold = record(2, 9e-6);
  cold.cold = true;
  CHECK((find(line_of(noisy) + line_of(old_record(1, 5e-6))) == Plan{schedules[1]}));
  const std::string all = line_of(noisy) + line_of(cold) + line_of(record(1, 5e-6));
  CHECK((find(all) == Plan{schedules[2]}));
  const TuningRecords records = load(all);
  CHECK((records.best().size() == 1 && *records.best().front() == cold));
}

TEST_CASE_FIXTURE(Subject, "a record for another machine or thread count does not apply") {
  std::vector<TuningRecord> others(4, record(1, 1e-6));
  others[0].cpu = "another";
  others[1].target = "avx512";
  others[2].threads = 2;
  others[3].spec += " beta=1";
  for (const TuningRecord& other : others) CHECK(!find(line_of(other)));
  CHECK(warnings.all.empty());
}

TEST_CASE_FIXTURE(Subject, "a stale record lists but does not apply, and gives way to a slower one that does") {
  std::vector<TuningRecord> stale(4, record(1, 1e-6));
  stale[0].revision += 1;
  stale[1].fingerprint = "0";
  stale[2].schedule = "loops=i9:4";
  stale[3].schedule = "nonsense";
  const TuningRecord fresh = record(2, 9e-6);
  for (const TuningRecord& old : stale) {
    warnings.all.clear();
    CHECK(!find(line_of(old)));
    CHECK(warnings.hold("stale"));
    CHECK(is_stale(old));
    CHECK(load(line_of(old)).best().size() == 1);
    CHECK((find(line_of(old) + line_of(fresh)) == Plan{schedules[2]}));
    CHECK((*load(line_of(old) + line_of(fresh)).best().at(0) == fresh));
  }
}

TEST_CASE_FIXTURE(Subject, "no cut and no changed byte yields another record") {
  const TuningRecord original = record(1, 5e-6);
  const std::string line = to_json_line(original);
  for (size_t at = 0; at < line.size(); ++at) {
    CHECK_THROWS_AS(parse_record(line.substr(0, at)), Error);
    for (const char other : {'0', '1', '7', 'x', '"', '\xff'}) {
      std::string edited = line;
      edited[at] = other;
      std::optional<TuningRecord> read;
      try {
        read = parse_record(edited);
      } catch (const Error&) {
        continue;
      }
      CHECK((read == original));
    }
  }
}

TEST_CASE_FIXTURE(Subject, "bad lines are skipped with their numbers, and their warnings are bounded") {
  CHECK(find("{\"format\":1,\n[]\n" + line_of(record(1, 1e-6)) + "{\"format\":4}\n"));
  CHECK(warnings.hold(":1: line skipped: it is cut off"));
  CHECK(warnings.hold(":2: line skipped: it is not a tuning record"));
  CHECK(warnings.hold(":4: line skipped: its format 4 needs a newer Tilery"));
  CHECK(!find(joined(std::vector<int>(1000), "\n")));
  CHECK(warnings.hold("990 more lines skipped"));
}

TEST_CASE_FIXTURE(Subject, "a record that follows a cut-off line gets a line of its own") {
  const Scratch file(line_of(record(1, 5e-6)).substr(0, 50));
  append_record(file.path, record(2, 4e-6));
  CHECK((find(read_file(file.path)) == Plan{schedules[2]}));
}

TEST_CASE_FIXTURE(Subject, "writers lose nothing to each other, nor to merges into their file") {
  constexpr int kWriters = 3;
  constexpr int kEach = 20;
  const Scratch file;
  std::vector<std::jthread> writers;
  writers.reserve(kWriters);
  for (int writer = 0; writer < kWriters; ++writer) {
    writers.emplace_back([&, writer] {
      TuningRecord own = record(1, 1e-6);
      own.cpu = text("writer ", writer);
      for (own.threads = 1; own.threads <= kEach; ++own.threads) append_record(file.path, own);
    });
  }
  for (int i = 0; i < kEach; ++i) merge_records(file.path, {}, warnings);
  writers.clear();
  CHECK(TuningRecords::load(file.path, warnings).best().size() == kWriters * kEach);
  CHECK(warnings.all.empty());
}

TEST_CASE_FIXTURE(Subject, "merging keeps the best record of each key") {
  TuningRecord two_threads = record(1, 8e-6);
  two_threads.threads = 2;
  const Scratch into(line_of(record(1, 5e-6)) + line_of(two_threads));
  const Scratch source(line_of(record(2, 4e-6)) + line_of(record(3, 6e-6)));
  CHECK(merge_records(into.path, {source.path}, warnings) == 2);
  CHECK(read_file(into.path) == line_of(record(2, 4e-6)) + line_of(two_threads));
}

TEST_CASE_FIXTURE(Subject, "merging replaces no file that it cannot read") {
  const Scratch source(line_of(record(1, 1e-6)));
  for (const std::string& content : {text(kSpec, '\n'), line_of(record(2, 1e-6)) + "{\"format\":4}\n"}) {
    const Scratch into(content);
    CHECK_THROWS_AS(merge_records(into.path, {source.path}, warnings), Error);
    CHECK(read_file(into.path) == content);
  }
}

TEST_CASE_FIXTURE(Subject, "a file of format version 1 loads, and merges to the same bytes") {
  const std::string fixture = TILERY_SOURCE_DIR "/tests/tuning/version1.jsonl";
  const TuningRecords records = TuningRecords::load(fixture, warnings);
  REQUIRE(records.best().size() == 3);
  CHECK(records.best()[1]->spec == "matmul f64[23,23] f64[23,23] beta=1");
  CHECK(records.best()[1]->target == "avx2");
  const Scratch merged;
  merge_records(merged.path, {fixture}, warnings);
  CHECK(read_file(merged.path) == read_file(fixture));
  CHECK(warnings.all.empty());
}

TEST_CASE_FIXTURE(Subject, "two CPUs of one brand do not share records") {
  Target zen3 = target;
  zen3.cpu = "AMD EPYC";
  zen3.model = "AuthenticAMD family 25 model 1";
  Target zen5 = zen3;
  zen5.model = "AuthenticAMD family 26 model 2";
  TuningRecord tuned = record(1, 1e-6);
  tuned.cpu = zen3.model;
  CHECK(line_of(tuned).starts_with("{\"format\":2,"));
  CHECK(load(line_of(tuned)).find(kSpec, program, zen3, 1, warnings));
  CHECK(!load(line_of(tuned)).find(kSpec, program, zen5, 1, warnings));
}

TEST_CASE_FIXTURE(Subject, "a record of format 1 applies only where no newer one does, even if it is faster") {
  const std::string old = line_of(old_record(1, 1e-6));
  const std::string newer = line_of(record(2, 9e-6));
  CHECK((find(old) == Plan{schedules[1]}));
  CHECK((find(old + newer) == Plan{schedules[2]}));
  CHECK((find(newer + old) == Plan{schedules[2]}));

  TuningRecord stale = record(2, 9e-6);
  stale.fingerprint = "0";
  TuningRecord elsewhere = record(2, 9e-6);
  elsewhere.cpu = "another";
  CHECK((find(line_of(stale) + old + line_of(elsewhere)) == Plan{schedules[1]}));
}

TEST_CASE_FIXTURE(Subject, "merging keeps a record of each format, also where they give the CPU one name") {
  TuningRecord old = old_record(1, 1e-6);
  old.cpu = target.model;
  const Scratch file(line_of(record(2, 9e-6)) + line_of(old));
  CHECK(merge_records(file.path, {}, warnings) == 2);
  CHECK(read_file(file.path) == line_of(old) + line_of(record(2, 9e-6)));
}

TEST_CASE_FIXTURE(Subject, "a record of format 2 has a fixed form") {
  const TuningRecord stored = {"copy f32[8]", "GenuineIntel family 6 model 85", "avx2", 2, "plain", 1, "0", 0.5, 0.25};
  const std::string line = R"({"format":2,"spec":"copy f32[8]","cpu":"GenuineIntel family 6 model 85","target":"avx2",)"
                           R"("threads":2,"schedule":"plain","revision":1,"fingerprint":"0","default_seconds":0.5,)"
                           R"("tuned_seconds":0.25,"verdict":"tuned","rival_speedup":0.0,"operands":"warm",)"
                           R"("checksum":"61803ad177c4d4ed"})";
  CHECK(to_json_line(stored) == line);
  CHECK((parse_record(line) == stored));
}

// `tilery tune` of release 0.1.0 wrote the file, on a CPU with the brand "AMD EPYC".
TEST_CASE_FIXTURE(Subject, "every kind of record that release 0.1.0 wrote lists, merges and applies") {
  const std::string fixture = TILERY_SOURCE_DIR "/tests/tuning/written_by_0.1.0.jsonl";
  const TuningRecords records = TuningRecords::load(fixture, warnings);
  REQUIRE(records.best().size() == 24);
  for (const TuningRecord* old : records.best()) {
    CAPTURE(old->spec);
    CAPTURE(old->target);
    CHECK(!is_stale(*old));
    const Problem problem = parse_spec(old->spec);
    const Program nests = canonicalize(to_nests(problem));
    Target machine = describe_cpu("zen4", parse_isa(old->target));
    CHECK(!records.find(to_string(problem), nests, machine, 1, warnings));
    machine.cpu = "AMD EPYC";
    CHECK(records.find(to_string(problem), nests, machine, 1, warnings));
  }
  const Scratch merged;
  merge_records(merged.path, {fixture}, warnings);
  CHECK(read_file(merged.path) == read_file(fixture));
  CHECK(warnings.all == "");
}

}  // namespace tilery::core
