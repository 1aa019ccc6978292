// A schedule's text, such as
//   loops=i1:128p,i2:256,i0:6,i1:16,i2:4 tile=i0:6b,i1:16,i2:4 vector=i1 pack=b@2{loops=i0:1 tile=i1:16 vector=i1}
// where `p` marks a parallel loop, `b` a balanced side and `e` an exact one. A schedule that says nothing is `plain`.
#include "ir/schedule/schedule.hpp"
#include "support/text.hpp"

namespace tilery::core {
namespace {

template <class Item, class Print>
std::string list(const char* before, const char* between, const std::vector<Item>& items, const Print& print) {
  std::string line;
  for (const Item& item : items) line.append(line.empty() ? before : between).append(print(item));
  return line;
}

std::string clauses(const Schedule& schedule) {
  return text(list(" loops=", ",", schedule.loops,
                   [](const Loop& loop) { return text('i', loop.axis, ':', loop.step, loop.parallel ? "p" : ""); }),
              list(" tile=", ",", schedule.tile,
                   [](const TileSide& side) {
                     return text('i', side.axis, ':', side.count, side.balanced ? "b" : "", side.exact ? "e" : "");
                   }),
              schedule.vector_axis != kNone ? text(" vector=i", schedule.vector_axis) : "",
              schedule.vector_steps != 0 ? text(':', schedule.vector_steps) : "",
              list(",", ",", schedule.row_axes, [](int axis) { return text('i', axis); }),
              schedule.tail == Tail::overlap ? " tail=overlap" : "", schedule.streaming ? " stream" : "",
              list(" prefetch=", ",", schedule.prefetches, [](const Prefetch& each) {
                return text(name_of(each.operand), ":i", each.axis, ':', each.distance);
              }));
}

std::string or_plain(const std::string& line) { return line.empty() ? "plain" : line.substr(1); }

std::string copy_text(const CopySchedule& copy) { return or_plain(clauses(copy) + (copy.aligned ? " align" : "")); }

std::string dot_text(const std::optional<Dot>& dot) {
  if (!dot) return "";
  return text(" dot=", name_of(dot->a), '*', name_of(dot->b), dot->run != 0 ? text(" run=", dot->run) : "",
              dot->widens ? " widen" : "");
}

std::string sum_text(const SumSchedule& sum) {
  const auto lookahead = [](const Lookahead& each) { return text(name_of(each.operand), '@', each.depth); };
  const auto packing = [](const Packing& each) {
    return text(name_of(each.operand), '@', each.depth, each.panels ? "" : ":rows", each.is_shared ? ":shared" : "",
                list("{", " | ", each.copies, copy_text), each.copies.empty() ? "" : "}");
  };
  return or_plain(text(clauses(sum), dot_text(sum.dot), sum.splits != 1 ? text(" splits=", sum.splits) : "",
                       list(" ahead=", ",", sum.lookaheads, lookahead), list(" pack=", ",", sum.packings, packing)));
}

std::string group_text(const GroupSchedule& group) {
  const auto member = [](const auto& each) { return text("nest", each.nest, '{', copy_text(each.schedule), '}'); };
  const std::string blocks = text(" loops=i0:", group.block, group.parallel ? "p" : "");
  return or_plain(text(group.block != 0 ? blocks
                       : group.parallel ? " parallel"
                                        : "",
                       group.streaming ? " stream" : "", list(" ", " ", group.members, member),
                       group.tables ? " tables" : ""));
}

}  // namespace

std::string to_string(const Plan& plan) {
  return list("", " ; ", plan, [](const PhaseSchedule& schedule) {
    if (const auto* sum = std::get_if<SumSchedule>(&schedule)) return sum_text(*sum);
    const auto* copy = std::get_if<CopySchedule>(&schedule);
    return copy != nullptr ? copy_text(*copy) : group_text(std::get<GroupSchedule>(schedule));
  });
}

}  // namespace tilery::core
