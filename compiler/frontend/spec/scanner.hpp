// Reads the words and numbers of a spec. Spaces may stand before any of them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "ir/problem/tensor.hpp"
#include "support/function_ref.hpp"

namespace tilery::core {

// Unlike <cctype>, these ignore the locale.
constexpr bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_word_character(char c) { return is_letter(c) || is_digit(c) || c == '_'; }

bool equals_in_any_case(std::string_view typed, std::string_view lower_case);

class Scanner {
 public:
  explicit Scanner(std::string_view line) : line_(line) {}

  // From the next thing to read.
  std::string_view rest() const;
  void skip_to(const char* place) { position_ = place - line_.data(); }

  bool sees(char c) const { return rest().starts_with(c); }
  bool take(char c);
  bool take(std::string_view lower_case_word);
  void expect(char c);
  // After an op, a tensor or an option.
  void expect_space() const;

  // May be empty.
  std::string_view word();
  int64_t integer();
  // 2, 2j or 0.5-2j, and in parentheses as Python prints it. Returns the real and the imaginary part.
  std::pair<double, double> number();
  // Between brackets.
  Ints list(char open, char close);
  // Likewise, where an item may be a name, whose code `named` gives. A shape's numbers may also be joined by x.
  Ints sizes(char open, char close, bool is_shape, FunctionRef<int64_t(std::string_view)> named);

  // Names what is being read in the messages that follow.
  void set_subject(std::string_view subject) { subject_ = subject; }
  [[noreturn]] void fail(const std::string& cause, const char* place) const;
  [[noreturn]] void fail_expecting(std::string_view expected) const;

 private:
  template <class Number>
  Number read_number(std::string_view expected);

  template <class Item, class Joins>
  Ints read_list(char open, char close, const Item& item, const Joins& joins);

  std::string_view line_;
  size_t position_ = 0;
  std::string_view subject_;
};

}  // namespace tilery::core
