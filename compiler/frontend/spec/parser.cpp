#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <utility>

#include "compiler/frontend/checks.hpp"
#include "compiler/frontend/frontend.hpp"
#include "compiler/frontend/ops/ops.hpp"
#include "compiler/frontend/spec/scanner.hpp"
#include "support/error.hpp"
#include "support/file.hpp"

namespace tilery::core {
namespace {

constexpr std::array<std::pair<std::string_view, DType>, 23> kOtherDTypeNames = {
    {{"float64", DType::f64},     {"fp64", DType::f64},  {"double", DType::f64},    {"float32", DType::f32},
     {"fp32", DType::f32},        {"float", DType::f32}, {"single", DType::f32},    {"float16", DType::f16},
     {"fp16", DType::f16},        {"half", DType::f16},  {"bfloat16", DType::bf16}, {"int8", DType::i8},
     {"uint8", DType::u8},        {"int16", DType::i16}, {"uint16", DType::u16},    {"int32", DType::i32},
     {"uint32", DType::u32},      {"int64", DType::i64}, {"uint64", DType::u64},    {"complex64", DType::c64},
     {"complex128", DType::c128}, {"int4", DType::i4},   {"uint4", DType::u4}}};

// Among the values of an enum, from `first` to `last`.
template <class Enum>
std::optional<Enum> find_named(std::string_view word, Enum first, Enum last) {
  for (int value = static_cast<int>(first); value <= static_cast<int>(last); ++value) {
    if (equals_in_any_case(word, name_of(static_cast<Enum>(value)))) return static_cast<Enum>(value);
  }
  return std::nullopt;
}

std::optional<DType> find_dtype(std::string_view word) {
  if (const auto type = find_named(word, DType::f64, DType::u4)) return type;
  for (const auto& [name, type] : kOtherDTypeNames) {
    if (equals_in_any_case(word, name)) return type;
  }
  return std::nullopt;
}

class SpecParser {
 public:
  explicit SpecParser(std::string_view spec) : in_(spec) {}

  Problem parse() && {
    problem_.op = op();
    if (problem_.op == Operation::einsum) problem_.equation = equation();
    problem_.inputs.reserve(2);
    while (in_.expect_space(), !in_.rest().empty()) {
      in_.set_subject("");
      const std::string_view word = required_word("a tensor or an option");
      if (in_.take('<')) {
        bounds_.push_back(bound(word));
      } else if (in_.sees('[') || find_dtype(word)) {
        add_input(word);
      } else {
        add_option(word);
      }
    }
    apply_bounds();
    return std::move(problem_);
  }

 private:
  using Bound = std::pair<std::string_view, int64_t>;

  Bound bound(std::string_view name) {
    has_options_ = true;
    in_.expect('=');
    return {name, in_.integer()};
  }

  // A bound may come before the option that uses its name.
  void apply_bounds() {
    in_.set_subject("");
    std::vector<bool> is_bounded(problem_.sizes.count());
    for (const auto& [name, most] : bounds_) {
      const auto code = codes_.find(name);
      if (code == codes_.end()) in_.fail(text(excerpt(name), " has a bound, but no tensor has that name"), name.data());
      const int index = name_index(code->second);
      if (is_bounded[index]) in_.fail(text("the bound of ", excerpt(name), " is repeated"), name.data());
      is_bounded[index] = true;
      problem_.sizes[index].bound = most;
    }
  }

  Ints sizes(char open, char close, bool is_shape) {
    return in_.sizes(open, close, is_shape, [&](std::string_view name) {
      const auto [entry, is_new] = codes_.try_emplace(name);
      return is_new ? entry->second = problem_.sizes.add_name(std::string(name)) : entry->second;
    });
  }

  std::string_view required_word(std::string_view expected) {
    const std::string_view word = in_.word();
    if (word.empty()) in_.fail_expecting(expected);
    return word;
  }

  template <class Value>
  Value known(const std::optional<Value>& value, std::string_view kind, std::string_view word,
              std::string_view choices) {
    if (!value) in_.fail(text("unknown ", kind, ' ', excerpt(word), " (there are ", choices, ')'), word.data());
    return *value;
  }

  Operation op() {
    if (in_.take("transpose")) return Operation::permute;
    const std::string_view word = required_word("an op");
    for (size_t i = 0; i < kOps.size(); ++i) {
      if (equals_in_any_case(word, kOps[i]->name)) return static_cast<Operation>(i);
    }
    std::string names;
    for (const OpRules* rules : kOps) names += text(rules->name, ", ");
    return known<Operation>({}, "op", word, names + "transpose");
  }

  // Without quotes, it ends before the dtype of the first tensor.
  std::string_view equation() {
    const std::string_view ahead = in_.rest();
    if (in_.sees('"') || in_.sees('\'')) {
      const size_t close = ahead.find(ahead.front(), 1);
      if (close == std::string_view::npos) in_.fail("the equation's quote is not closed", ahead.data());
      in_.skip_to(ahead.data() + close + 1);
      return ahead.substr(1, close - 1);
    }
    in_.expect_space();
    size_t end = ahead.find('[');
    if (end == std::string_view::npos) in_.fail_expecting("an equation, then an input");
    for (const auto belongs_to_tensor : {is_space, is_word_character, is_space}) {
      while (end > 0 && belongs_to_tensor(ahead[end - 1])) --end;
    }
    if (end == 0) in_.fail_expecting("an equation");
    in_.skip_to(ahead.data() + end);
    return ahead.substr(0, end);
  }

  DType dtype(std::string_view word) {
    return known(find_dtype(word), "dtype", word, "f64, f32, f16, bf16, i4 to i64, u4 to u64, bool, c64, c128");
  }

  Order order(std::string_view expected) {
    if (in_.take("f")) return Order::f;
    if (!in_.take("c")) in_.fail_expecting(expected);
    return Order::c;
  }

  Tensor tensor(DType type) {
    Tensor result{type, sizes('[', ']', true)};
    if (in_.take(':')) read_layout(result);
    while (in_.take('.')) {
      const std::string_view word = required_word("a view");
      const View::Kind kind = known(find_named(word, View::Kind::permute, View::Kind::conj), "view", word,
                                    "permute, reshape, reshape_f, conj");
      if (std::ssize(result.views) == kMaxViews)
        in_.fail(text("the views are past the limit of ", kMaxViews), word.data());
      result.views.push_back(
          {kind, kind == View::Kind::permute || kind == View::Kind::conj ? in_.list('(', ')') : sizes('(', ')', true)});
    }
    return result;
  }

  void read_layout(Tensor& tensor) {
    if (!in_.sees('[')) {
      tensor.order = order("a layout: C, F or a list of strides");
      return;
    }
    const char* start = in_.rest().data();
    tensor.strides = sizes('[', ']', false);
    if (const size_t rank = tensor.shape.size(); tensor.strides.size() != rank)
      in_.fail(text("a tensor of rank ", rank, " needs as many strides, not ", tensor.strides.size()), start);
  }

  void add_input(std::string_view word) {
    in_.set_subject("input");
    const DType type = dtype(word);
    if (has_options_) in_.fail("tensors come before the options", word.data());
    if (std::ssize(problem_.inputs) == kMaxConcatInputs) {
      in_.fail(text("the inputs are past the limit of ", kMaxConcatInputs), word.data());
    }
    Input& input = problem_.inputs.emplace_back(Input{tensor(type)});
    if (in_.take('*')) input.repeat = in_.integer();
  }

  void add_option(std::string_view word) {
    const OpRules& rules = rules_of(problem_);
    const auto* name =
        std::ranges::find_if(kOptionNames, [&](std::string_view each) { return equals_in_any_case(word, each); });
    if (name == kOptionNames.end())
      in_.fail(text("unknown option ", excerpt(word), " (", rules.name, " takes ", option_names(rules), ')'),
               word.data());
    const auto option = static_cast<Option>(name - kOptionNames.begin());
    if (!rules.options.has(option)) in_.fail(inapplicable(rules, option), word.data());
    if (seen_.has(option)) in_.fail(text("the option ", *name, " is repeated"), word.data());
    seen_ = seen_ | OptionSet{option};
    has_options_ = true;
    in_.set_subject(*name);
    if (bool* flag = flag_of(option)) {
      *flag = !in_.take('=') || truth();
    } else {
      in_.expect('=');
      read_value(option);
    }
  }

  static std::string option_names(const OpRules& rules) {
    std::vector<std::string_view> names;
    for (size_t i = 0; i < kOptionNames.size(); ++i) {
      if (rules.options.has(static_cast<Option>(i))) names.push_back(kOptionNames[i]);
    }
    return joined(names, ", ");
  }

  bool* flag_of(Option option) {
    if (option == Option::trans_a) return &problem_.trans_a;
    if (option == Option::trans_b) return &problem_.trans_b;
    if (option == Option::packed_b) return &problem_.packed_b;
    return option == Option::reduce ? &problem_.reduce : nullptr;
  }

  bool truth() {
    if (in_.take("true") || in_.take("1")) return true;
    if (!in_.take("false") && !in_.take("0")) in_.fail_expecting("true, false, 1 or 0");
    return false;
  }

  void read_value(Option option) {
    if (option == Option::batch)
      problem_.batch = in_.take("arg") ? Batch{.at_call = true} : Batch{.count = in_.integer()};
    if (option == Option::axes) problem_.axes = summed_axes();
    if (option == Option::perm) problem_.perm = in_.list('[', ']');
    if (option == Option::path) read_path();
    if (option == Option::shape) problem_.shape = sizes('[', ']', true);
    if (option == Option::order) problem_.order = order("C or F");
    if (option == Option::axis) problem_.axis = in_.integer();
    if (option == Option::alpha) problem_.alpha = scalar();
    if (option == Option::beta) problem_.beta = scalar();
    if (option == Option::precision) problem_.precision = precision();
    if (option == Option::group) problem_.group = in_.integer();
    for (const TensorOption& each : kTensorOptions) {
      if (option != each.option) continue;
      if (each.number != nullptr && !in_.rest().empty() && !is_letter(in_.rest().front())) {
        problem_.*each.number = in_.integer();
      } else {
        problem_.*each.field =
            tensor(dtype(required_word(each.number != nullptr ? "a whole number or a tensor" : "a tensor")));
      }
    }
    if (option == Option::act) problem_.activation = activation();
    if (option == Option::out) read_output();
  }

  void read_path() {
    do problem_.path.push_back(in_.list('[', ']'));
    while (in_.take(','));
  }

  SummedAxes summed_axes() {
    if (!in_.sees('[')) return {in_.integer()};
    Ints of_a = in_.list('[', ']');
    in_.expect(',');
    return {std::nullopt, std::move(of_a), in_.list('[', ']')};
  }

  Scalar scalar() {
    if (in_.take("arg")) return {Scalar::Kind::arg};
    if (in_.take("each")) return {Scalar::Kind::each};
    const auto [real, imaginary] = in_.number();
    return {.value = real, .imaginary = imaginary};
  }

  Precision precision() {
    const std::string_view word = required_word("a precision");
    const std::optional<DType> type = find_dtype(word);
    return known(find_named(type ? name_of(*type) : word, Precision::f32, Precision::i8), "precision", word,
                 "f32, bf16, i8");
  }

  Activation activation() {
    const std::string_view word = required_word("an activation");
    return known(find_named(word, Activation::relu, Activation::silu), "activation", word, "relu, relu6, gelu, silu");
  }

  void read_output() {
    const DType type = dtype(required_word("a dtype or a tensor"));
    if (in_.sees('[')) {
      problem_.out = tensor(type);
      return;
    }
    problem_.out_type = type;
    if (in_.take(':')) problem_.out_order = order("C or F, as strides need a shape");
  }

  Scanner in_;
  Problem problem_;
  std::map<std::string_view, int64_t> codes_;  // of the names
  std::vector<Bound> bounds_;
  OptionSet seen_;
  bool has_options_ = false;
};

std::string_view trimmed(std::string_view part) {
  while (!part.empty() && is_space(part.front())) part.remove_prefix(1);
  while (!part.empty() && is_space(part.back())) part.remove_suffix(1);
  return part;
}

}  // namespace

Problem parse_spec(std::string_view spec) {
  if (std::ssize(spec) > kMaxSpecBytes) refuse("the spec has ", spec.size(), " bytes, past the limit of 16 MiB");
  return normalize(SpecParser(spec).parse());
}

std::vector<SpecLine> split_specs(std::string_view file) {
  if (file.starts_with("\xff\xfe") || file.starts_with("\xfe\xff") || file.substr(0, 2).find('\0') != file.npos)
    refuse("the text is UTF-16 or UTF-32: save it as UTF-8");
  std::vector<SpecLine> lines;
  for_each_line(file, [&](int64_t number, std::string_view line) {
    const std::string_view spec = line.substr(0, line.find('#'));
    const std::string_view comment = line.substr(std::min(spec.size() + 1, line.size()));
    if (!spec.empty()) lines.push_back({number, trimmed(spec), trimmed(comment)});
  });
  return lines;
}

}  // namespace tilery::core
