#include <charconv>
#include <utility>

#include "ir/schedule/schedule.hpp"
#include "support/error.hpp"

namespace tilery::core {
namespace {

// All that the text of one schedule can say, before it is known which kind it is.
struct Clauses {
  SumSchedule sum;
  bool aligned = false;
  GroupSchedule group;

  SumSchedule as_sum() && {
    if (aligned) refuse("schedule: only a copy can align its tiles");
    refuse_group_words();
    return std::move(sum);
  }

  CopySchedule as_copy() && {
    if (sum.splits != 1 || !sum.packings.empty() || !sum.lookaheads.empty() || sum.dot)
      refuse("schedule: a copy has no splits and no dot, packs nothing and does not look ahead");
    refuse_group_words();
    return {std::move(static_cast<Schedule&>(sum)), aligned};
  }

  GroupSchedule as_group() && {
    const std::vector<Loop> loops = std::exchange(sum.loops, {});
    group.streaming = std::exchange(sum.streaming, false);
    if (loops.size() > 1 || aligned || sum != SumSchedule{})
      refuse("schedule: a phase of several copies takes only one loop, stream, parallel, nestN{...} and tables");
    for (const Loop& loop : loops) {
      if (loop.axis != 0 || loop.step < 1) refuse("schedule: the loop must walk the shared axis i0, in steps above 0");
      group.block = loop.step;
      group.parallel |= loop.parallel;
    }
    return std::move(group);
  }

  void refuse_group_words() const {
    if (group != GroupSchedule{}) refuse("schedule: parallel, nestN{...} and tables are for a phase of several copies");
  }
};

class Reader {
 public:
  explicit Reader(std::string_view line) : rest_(line) {}

  std::vector<Clauses> phases() {
    std::vector<Clauses> result;
    if (at_end()) return result;
    do result.push_back(clauses(";"));
    while (take(";"));
    return result;
  }

 private:
  Clauses clauses(std::string_view enders) {
    Clauses result;
    while (!at_end() && enders.find(rest_.front()) == std::string_view::npos) clause(result);
    return result;
  }

  void clause(Clauses& all) {
    SumSchedule& sum = all.sum;
    if (take("loops=")) {
      do sum.loops.push_back({axis(), number_after<int64_t>(":"), take("p")});
      while (take(","));
    } else if (take("tile=")) {
      do sum.tile.push_back({axis(), number_after<int64_t>(":"), take("b"), take("e")});
      while (take(","));
    } else if (take("pack=") || take("stage=")) {  // stored schedules have the second spelling
      do sum.packings.push_back(packing());
      while (take(","));
    } else if (take("prefetch=")) {
      do sum.prefetches.push_back({role(), number_after<int>(":i"), number_after<int64_t>(":")});
      while (take(","));
    } else if (take("ahead=")) {
      do sum.lookaheads.push_back({role(), number_after<int>("@")});
      while (take(","));
    } else if (take("vector=")) {
      sum.vector_axis = axis();
      if (rest_.starts_with(':')) sum.vector_steps = number_after<int>(":");
      while (take(",")) sum.row_axes.push_back(axis());
    } else if (take("dot=")) {
      sum.dot = dot();
    } else if (take("splits")) {
      sum.splits = number_after<int>("=");
    } else if (take("tail=overlap")) {
      sum.tail = Tail::overlap;
    } else if (take("nest")) {
      const int nest = number_after<int>("");
      std::vector<CopySchedule> own = copies();
      if (own.size() != 1) expected("one schedule in braces after nestN");
      all.group.members.push_back({nest, std::move(own.front())});
    } else if (!flag("stream", sum.streaming) && !flag("align", all.aligned) && !flag("parallel", all.group.parallel) &&
               !flag("tables", all.group.tables) && !take("plain")) {
      expected(
          "loops=, tile=, vector=, dot=, splits=, tail=overlap, stream, align, pack=, prefetch=, ahead=, parallel, "
          "nestN{...}, tables or plain");
    }
  }

  Dot dot() {
    Dot result = {type()};
    if (!take("*")) expected("'*'");
    result.b = type();
    if (!at_end() && take("run")) result.run = number_after<int64_t>("=");
    result.widens = !at_end() && take("widen");
    return result;
  }

  DType type() {
    for (int each = 0; each < kDTypeCount; ++each)
      if (take(name_of(static_cast<DType>(each)))) return static_cast<DType>(each);
    expected("a dtype");
  }

  Packing packing() {
    Packing result = {role(), number_after<int>("@"), !take(":rows")};
    result.is_shared = take(":shared");
    result.copies = copies();
    return result;
  }

  // `{first | second}`, or nothing. Braces do not nest.
  std::vector<CopySchedule> copies() {
    std::vector<CopySchedule> result;
    if (in_braces_ || !take("{")) return result;
    in_braces_ = true;
    do result.push_back(clauses("|};").as_copy());
    while (take("|"));
    if (!take("}")) expected("'}'");
    in_braces_ = false;
    return result;
  }

  bool flag(std::string_view word, bool& value) {
    if (!take(word)) return false;
    value = true;
    return true;
  }

  int axis() { return number_after<int>("i"); }

  Role role() {
    for (const Role each : kRoles)
      if (take(name_of(each))) return each;
    expected("an operand: a, b or out");
  }

  template <class Number>
  Number number_after(std::string_view prefix) {
    if (!take(prefix)) expected(text('\'', prefix, '\''));
    Number value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc()) expected("a number");
    rest_.remove_prefix(end - rest_.data());
    return value;
  }

  bool take(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  bool at_end() {
    while (take(" ") || take("\t") || take("\n") || take("\r")) {
    }
    return rest_.empty();
  }

  [[noreturn]] void expected(std::string_view what) const {
    refuse("schedule: expected ", what, rest_.empty() ? " at the end" : text(" at '", rest_.substr(0, 24), '\''));
  }

  std::string_view rest_;
  bool in_braces_ = false;
};

}  // namespace

Plan parse_plan(std::string_view line, const Program& program) {
  std::vector<Clauses> phases = Reader(line).phases();
  if (phases.size() != program.phases.size())
    refuse("schedule: it has ", phases.size(), " phases, and the problem has ", program.phases.size());
  Plan plan;
  for (Clauses& clauses : phases) {
    const std::vector<Nest>& nests = program.phases[plan.size()].nests;
    if (nests.size() > 1) {
      plan.emplace_back(std::move(clauses).as_group());
    } else if (nests.front().body == Body::copy) {
      plan.emplace_back(std::move(clauses).as_copy());
    } else {
      plan.emplace_back(std::move(clauses).as_sum());
    }
  }
  return plan;
}

void check_plan_syntax(std::string_view line) { Reader(line).phases(); }

}  // namespace tilery::core
