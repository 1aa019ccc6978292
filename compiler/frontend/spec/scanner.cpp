#include "compiler/frontend/spec/scanner.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "compiler/frontend/checks.hpp"
#include "compiler/frontend/frontend.hpp"
#include "support/error.hpp"

namespace tilery::core {

bool equals_in_any_case(std::string_view typed, std::string_view lower_case) {
  return std::ranges::equal(typed, lower_case, {}, [](char c) { return is_letter(c) ? c | ('a' - 'A') : c; });
}

std::string_view Scanner::rest() const {
  size_t next = position_;
  while (next < line_.size() && is_space(line_[next])) ++next;
  return line_.substr(next);
}

bool Scanner::take(char c) {
  if (!sees(c)) return false;
  skip_to(rest().data() + 1);
  return true;
}

bool Scanner::take(std::string_view lower_case_word) {
  const size_t before = position_;
  if (equals_in_any_case(word(), lower_case_word)) return true;
  position_ = before;
  return false;
}

void Scanner::expect(char c) {
  if (!take(c)) fail_expecting(text('\'', c, '\''));
}

void Scanner::expect_space() const {
  if (position_ < line_.size() && !is_space(line_[position_])) fail_expecting("a space or the end");
}

std::string_view Scanner::word() {
  const std::string_view ahead = rest();
  const std::string_view result = ahead.substr(0, std::ranges::find_if_not(ahead, is_word_character) - ahead.begin());
  if (!result.empty()) skip_to(result.data() + result.size());
  return result;
}

template <class Number>
Number Scanner::read_number(std::string_view expected) {
  std::string_view ahead = rest();
  if (ahead.starts_with('+') && !ahead.starts_with("+-")) ahead.remove_prefix(1);
  Number value = 0;
  const auto [end, error] = std::from_chars(ahead.data(), ahead.data() + ahead.size(), value);
  if (error == std::errc::result_out_of_range) {
    fail(text("the number ", excerpt(ahead.substr(0, end - ahead.data())), " is past the limit of 64 bits"),
         ahead.data());
  }
  if (error != std::errc()) fail_expecting(expected);
  skip_to(end);
  return value;
}

int64_t Scanner::integer() { return read_number<int64_t>("a whole number"); }
std::pair<double, double> Scanner::number() {
  // No space may come before it: that would be the start of a bound, such as j<=8.
  const auto takes_j = [&] { return position_ < line_.size() && !is_space(line_[position_]) && take("j"); };
  const bool is_enclosed = take('(');
  std::pair<double, double> parts = {read_number<double>("a number, arg or each"), 0};
  if (takes_j()) {
    std::swap(parts.first, parts.second);
  } else if (const bool subtracts = take('-'); subtracts || take('+')) {
    parts.second = (subtracts ? -1 : 1) * read_number<double>("an imaginary part");
    if (!takes_j()) fail_expecting("'j' after the imaginary part");
  }
  if (is_enclosed) expect(')');
  return parts;
}

template <class Item, class Joins>
Ints Scanner::read_list(char open, char close, const Item& item, const Joins& joins) {
  const char* start = rest().data();
  expect(open);
  Ints values;
  if (take(close)) return values;
  values.reserve(4);
  do {
    if (std::ssize(values) == kMaxRank) fail(text("the rank is past the limit of ", kMaxRank), start);
    values.push_back(item());
  } while (take(',') || joins());
  if (!take(close)) fail_expecting(text("',' or '", close, '\''));
  return values;
}

Ints Scanner::list(char open, char close) {
  return read_list(open, close, [&] { return integer(); }, [] { return false; });
}

Ints Scanner::sizes(char open, char close, bool is_shape, FunctionRef<int64_t(std::string_view)> named) {
  bool is_number = false;
  bool follows_x = false;
  const auto item = [&] {
    const bool sees_name = !rest().empty() && is_word_character(rest().front()) && !is_digit(rest().front());
    is_number = std::exchange(follows_x, false) || !sees_name;
    return is_number ? as_number(integer()) : named(word());
  };
  return read_list(open, close, item, [&] { return follows_x = is_shape && is_number && (take('x') || take('X')); });
}

void Scanner::fail(const std::string& cause, const char* place) const {
  const size_t offset = place - line_.data();
  const std::string where =
      offset == line_.size() ? "the end of the spec" : text("column ", offset + 1, ": ", excerpt(line_.substr(offset)));
  refuse(subject_, subject_.empty() ? "" : ": ", cause, ", at ", where);
}

void Scanner::fail_expecting(std::string_view expected) const { fail(text("expected ", expected), rest().data()); }

}  // namespace tilery::core
