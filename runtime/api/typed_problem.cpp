#include "runtime/api/typed_problem.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstring>
#include <span>
#include <utility>

#include "compiler/frontend/frontend.hpp"
#include "support/error.hpp"

namespace tilery::core {
namespace {

static_assert(TILERY_U4 == static_cast<int>(DType::u4) && TILERY_OP_CONCAT == static_cast<int>(Operation::concat));
static_assert(TILERY_ACT_SILU == static_cast<int>(Activation::silu) &&
              TILERY_EACH == static_cast<int>(Scalar::Kind::each));
static_assert(TILERY_VIEW_CONJ == static_cast<int>(View::Kind::conj) && TILERY_ORDER_F == static_cast<int>(Order::f));

// Where the structs of older headers end.
constexpr size_t kSizeWithoutMul = offsetof(tilery_problem, mul);
constexpr size_t kSizeWithoutNames = offsetof(tilery_problem, sizes);

// These take values: `refuse` takes references, which would make every caller keep its variables in memory.
[[noreturn, gnu::noinline]] void refuse_field(const char* owner, const char* name, int value, int64_t most) {
  refuse(owner, " has ", name, " ", value, ", outside the limits of 0 and ", most);
}
[[noreturn, gnu::noinline]] void refuse_missing(const char* owner, const char* name, int count) {
  refuse(owner, " has a null pointer in place of ", count, " ", name);
}

// A C caller's enum may hold any int.
template <class Field>
[[gnu::always_inline]] inline uint64_t within(const Field& field, int64_t most, const char* owner, const char* name) {
  static_assert(sizeof field == sizeof(int));
  int value = 0;
  std::memcpy(&value, &field, sizeof value);
  if (value < 0 || value > most) refuse_field(owner, name, value, most);
  return static_cast<uint64_t>(value);
}

template <class... Fields>
uint64_t as_bytes(Fields... fields) {
  static_assert(sizeof...(fields) <= 8);
  uint64_t word = 0;
  ((word = word << 8 | static_cast<uint64_t>(fields)), ...);
  return word;
}

Ints ints(const int64_t* values, int count) { return {values, values + count}; }

// Of the codes for names, only the problem's own count as such.
Ints numbers_and_names(const int64_t* values, int count, size_t names) {
  Ints all = ints(values, count);
  for (int64_t& value : all)
    if (is_name(value) && static_cast<size_t>(name_index(value)) >= names) value = as_number(value);
  return all;
}

Tensor to_tensor(const tilery_tensor& given, size_t names) {
  Tensor tensor = dense_tensor(static_cast<DType>(given.dtype), numbers_and_names(given.shape, given.rank, names),
                               given.strides != nullptr ? Order::c : static_cast<Order>(given.order));
  if (given.strides != nullptr) tensor.strides = numbers_and_names(given.strides, given.rank, names);
  for (const tilery_view& view : std::span(given.views, given.view_count))
    tensor.views.push_back({static_cast<View::Kind>(view.kind),
                            numbers_and_names(view.values, view.rank, view.kind == TILERY_VIEW_PERMUTE ? 0 : names)});
  return tensor;
}

// The value is not read unless it is a constant.
Scalar to_scalar(tilery_scalar_source source, double value) {
  return {static_cast<Scalar::Kind>(source), source == TILERY_CONSTANT ? value : 0};
}

std::vector<Ints> to_path(std::span<const int64_t> numbers) {
  if (numbers.back() != TILERY_END_OF_STEP) refuse("the path's last step does not end in TILERY_END_OF_STEP");
  std::vector<Ints> steps(1);
  for (const int64_t number : numbers.first(numbers.size() - 1)) {
    if (number == TILERY_END_OF_STEP) steps.emplace_back();
    if (number != TILERY_END_OF_STEP) steps.back().push_back(number);
  }
  return steps;
}

void add_narrowing(const tilery_problem& given, size_t names, Problem& problem) {
  if (given.precision != TILERY_F32 && given.precision != TILERY_BF16 && given.precision != TILERY_I8)
    refuse("precision is ", name_of(static_cast<DType>(given.precision)), ", but must be f32, bf16 or i8");
  problem.precision = given.precision == TILERY_I8     ? Precision::i8
                      : given.precision == TILERY_BF16 ? Precision::bf16
                                                       : Precision::f32;
  if (given.group != 0) problem.group = given.group;
  if (given.scale_a != nullptr) problem.scale_a = to_tensor(*given.scale_a, names);
  if (given.zero_a != nullptr) problem.zero_a = to_tensor(*given.zero_a, names);
  if (given.scale_b != nullptr) problem.scale_b = to_tensor(*given.scale_b, names);
  if (given.zero_b != nullptr) problem.zero_b = to_tensor(*given.zero_b, names);
  problem.zero_code_a = given.zero_code_a;
  problem.zero_code_b = given.zero_code_b;
}

// All of it is inlined, so that its state stays in registers: it is most of a cache hit.
struct KeyWriter {
  std::span<uint64_t> room;  // words past it are only counted
  size_t size = 0;
  uint64_t hash = 0;

  void add(uint64_t word) {
    if (size < room.size()) room[size] = word;
    ++size;
    hash = std::rotl(hash, 23) + word * 0x9e3779b97f4a7c15;
  }
  void add_list(const int64_t* values, int count, const char* name);
  void add_text(std::string_view text);
  void add_tensor(const tilery_tensor& tensor, const char* name, bool shaped = true);
  void add_problem(const tilery_problem& problem);
};

[[gnu::always_inline]] inline void KeyWriter::add_list(const int64_t* values, int count, const char* name) {
  if (values == nullptr && count > 0) refuse_missing(name, "numbers", count);
  for (const int64_t value : std::span(values, count)) add(static_cast<uint64_t>(value));
}

// Its last word has a zero byte.
[[gnu::always_inline]] inline void KeyWriter::add_text(std::string_view text) {
  for (size_t copied = sizeof(uint64_t); copied == sizeof(uint64_t); text.remove_prefix(copied)) {
    uint64_t word = 0;
    copied = text.copy(reinterpret_cast<char*>(&word), sizeof word);
    add(word);
  }
}

[[gnu::always_inline]] inline void KeyWriter::add_tensor(const tilery_tensor& tensor, const char* name, bool shaped) {
  add(as_bytes(within(tensor.dtype, TILERY_U4, name, "dtype"), within(tensor.order, TILERY_ORDER_F, name, "order"),
               shaped, shaped ? within(tensor.rank, kMaxRank, name, "rank") : 0, tensor.strides != nullptr,
               within(tensor.view_count, kMaxViews, name, "view_count")));
  if (!shaped) {
    if (tensor.strides != nullptr || tensor.view_count > 0) refuse("out needs a shape if it has strides or views");
    return;
  }
  add_list(tensor.shape, tensor.rank, name);
  if (tensor.strides != nullptr) add_list(tensor.strides, tensor.rank, name);
  if (tensor.views == nullptr && tensor.view_count > 0) refuse_missing(name, "views", tensor.view_count);
  for (const tilery_view& view : std::span(tensor.views, tensor.view_count)) {
    add(as_bytes(within(view.kind, TILERY_VIEW_CONJ, "a view", "kind"), within(view.rank, kMaxRank, "a view", "rank")));
    add_list(view.values, view.rank, "a view");
  }
}

[[gnu::always_inline]] inline void KeyWriter::add_problem(const tilery_problem& problem) {
  constexpr const char* kName = "the problem";
  if (problem.struct_size != sizeof problem && problem.struct_size != kSizeWithoutMul &&
      problem.struct_size != kSizeWithoutNames)
    refuse("the problem's struct_size is ", problem.struct_size, ", not ", sizeof problem,
           ": start from an op's function, such as tilery_matmul, in this library's header");
  if (problem.input_count > kMaxConcatInputs)
    refuse(problem.input_count, " inputs are past the limit of ", kMaxConcatInputs);
  if (problem.inputs == nullptr && problem.input_count > 0) refuse("the problem's inputs are null");

  // The first word has a zero byte, which no spec has.
  add(as_bytes(
      within(problem.op, TILERY_OP_CONCAT, kName, "op"), within(problem.act, TILERY_ACT_SILU, kName, "act"),
      within(problem.alpha_source, TILERY_EACH, kName, "alpha_source"),
      within(problem.beta_source, TILERY_EACH, kName, "beta_source"), problem.out != nullptr, problem.bias != nullptr,
      (mul_of(problem) != nullptr ? 1 : 0) + (add_of(problem) != nullptr ? 2 : 0) + (is_narrowed(problem) ? 4 : 0) +
          (has_imaginary_scalar(problem) ? 8 : 0) + (has_path(problem) ? 16 : 0)));
  const size_t names = size_count_of(problem);
  if (names >= kMostNames) refuse(names, " named sizes are past the limit of ", kMostNames - 1);
  if (names > 0 && problem.sizes == nullptr) refuse_missing(kName, "sizes", static_cast<int>(names));
  add(problem.input_count << 32 | (names > 0 ? uint64_t{1} << 63 : 0) |
      as_bytes(problem.trans_a, problem.trans_b, problem.packed_b, problem.reduce));
  if (names > 0) add(names);
  for (size_t index = 0; index < names; ++index) {
    if (problem.sizes[index].name == nullptr) refuse("a size's name is null");
    add(static_cast<uint64_t>(problem.sizes[index].bound));
    add_text(problem.sizes[index].name);
  }
  add(std::bit_cast<uint64_t>(problem.alpha));
  add(std::bit_cast<uint64_t>(problem.beta));
  for (const tilery_tensor& input : std::span(problem.inputs, problem.input_count)) add_tensor(input, "an input");
  if (problem.out != nullptr) add_tensor(*problem.out, "out", problem.out->rank != TILERY_RESULT_RANK);
  if (problem.bias != nullptr) add_tensor(*problem.bias, "bias");
  if (mul_of(problem) != nullptr) add_tensor(*problem.mul, "mul");
  if (add_of(problem) != nullptr) add_tensor(*problem.add, "add");
  if (is_narrowed(problem)) [[unlikely]] {
    add(as_bytes(within(problem.precision, TILERY_U4, kName, "precision"), problem.scale_a != nullptr,
                 problem.zero_a != nullptr, problem.scale_b != nullptr, problem.zero_b != nullptr));
    add(static_cast<uint64_t>(problem.group));
    add(static_cast<uint64_t>(problem.zero_code_a) << 32 | static_cast<uint32_t>(problem.zero_code_b));
    for (const tilery_tensor* tensor : {problem.scale_a, problem.zero_a, problem.scale_b, problem.zero_b})
      if (tensor != nullptr) add_tensor(*tensor, "a scale or a zero");
  }

  if (has_imaginary_scalar(problem)) [[unlikely]] {
    add(std::bit_cast<uint64_t>(problem.alpha_imag));
    add(std::bit_cast<uint64_t>(problem.beta_imag));
  }
  if (has_path(problem)) [[unlikely]] {
    add(within(problem.path_count, TILERY_MAX_PATH, kName, "path_count"));
    add_list(problem.path, problem.path_count, "path");
  }
  // A matmul, whose lookups are the most frequent, has none of the rest.
  const uint64_t order = within(problem.order, TILERY_ORDER_F, kName, "order");
  const bool lists_axes = problem.axes_a != nullptr || problem.axes_b != nullptr;
  if ((problem.batch | problem.axis | problem.perm_count | problem.axes_count | problem.shape_count) == 0 &&
      order == 0 && !lists_axes && problem.perm == nullptr && problem.shape == nullptr && problem.equation == nullptr)
    return;
  add(as_bytes(order, lists_axes, problem.perm != nullptr, problem.shape != nullptr,
               within(problem.perm_count, kMaxRank, kName, "perm_count"),
               within(problem.axes_count, kMaxRank, kName, "axes_count"),
               within(problem.shape_count, kMaxRank, kName, "shape_count")));
  add(static_cast<uint64_t>(problem.batch));
  add(static_cast<uint64_t>(problem.axis));
  add_list(problem.perm, problem.perm_count, "perm");
  add_list(problem.shape, problem.shape_count, "shape");
  if (lists_axes) {
    add_list(problem.axes_a, problem.axes_count, "axes_a");
    add_list(problem.axes_b, problem.axes_count, "axes_b");
  }
  if (problem.equation != nullptr) add_text(problem.equation);
}

KeyWriter written(const tilery_problem& problem, std::span<uint64_t> room) {
  KeyWriter writer{room};
  writer.add_problem(problem);
  return {room, writer.size, writer.hash};
}

}  // namespace

// `few_` is written before it is read, and clearing it would slow every cache hit
TypedProblem::TypedProblem(const tilery_problem& problem) : problem_(problem) {
  KeyWriter key = written(problem, few_);
  if (key.size > few_.size()) {
    many_.resize(key.size);
    key = written(problem, many_);
  }
  words_ = key.room.data();
  hash_ = key.hash;
  size_ = key.size;
}

Problem TypedProblem::normalized() const {
  const tilery_problem& given = problem_;
  Problem problem{.op = static_cast<Operation>(given.op),
                  .equation = given.equation != nullptr ? given.equation : "",
                  .trans_a = given.trans_a,
                  .trans_b = given.trans_b,
                  .packed_b = given.packed_b,
                  .reduce = given.reduce,
                  .order = static_cast<Order>(given.order),
                  .axis = given.axis,
                  .alpha = to_scalar(given.alpha_source, given.alpha),
                  .beta = to_scalar(given.beta_source, given.beta),
                  .activation = static_cast<Activation>(given.act)};
  const size_t names = size_count_of(given);
  for (size_t index = 0; index < names; ++index)
    problem.sizes.add_name(given.sizes[index].name,
                           given.sizes[index].bound != 0 ? given.sizes[index].bound : kLargestNamedExtent);
  for (const tilery_tensor& input : std::span(given.inputs, given.input_count))
    problem.inputs.push_back({to_tensor(input, names)});
  if (given.op == TILERY_OP_BATCHED_GEMM || given.op == TILERY_OP_BATCHED_GEMM_GRAD || given.batch != 0)
    problem.batch = given.batch == TILERY_BATCH_ARG ? Batch{.at_call = true} : Batch{.count = given.batch};
  if (given.axes_a != nullptr || given.axes_b != nullptr)
    problem.axes = {std::nullopt, ints(given.axes_a, given.axes_count), ints(given.axes_b, given.axes_count)};
  else if (given.op == TILERY_OP_TENSORDOT)
    problem.axes.count = given.axes_count;
  else if (given.axes_count != 0)
    refuse("the option axes applies only to tensordot");
  if (given.perm != nullptr) problem.perm = ints(given.perm, given.perm_count);
  if (given.shape != nullptr || given.op == TILERY_OP_RESHAPE)
    problem.shape = numbers_and_names(given.shape, given.shape_count, names);
  if (given.bias != nullptr) problem.bias = to_tensor(*given.bias, names);
  if (mul_of(given) != nullptr) problem.mul = to_tensor(*given.mul, names);
  if (add_of(given) != nullptr) problem.add = to_tensor(*given.add, names);
  if (is_narrowed(given)) add_narrowing(given, names, problem);
  if (has_imaginary_scalar(given)) {
    problem.alpha.imaginary = given.alpha_imag;
    problem.beta.imaginary = given.beta_imag;
  }
  if (has_path(given)) problem.path = to_path(std::span(given.path, given.path_count));
  if (given.out != nullptr && given.out->rank == TILERY_RESULT_RANK) {
    problem.out_type = static_cast<DType>(given.out->dtype);
    problem.out_order = static_cast<Order>(given.out->order);
  } else if (given.out != nullptr) {
    problem.out = to_tensor(*given.out, names);
  }
  problem = normalize(std::move(problem));
  for (int index = 0; index < static_cast<int>(names); ++index)
    if (const std::string& name = problem.sizes[index].name; name != given.sizes[index].name)
      refuse("the sizes must be listed in the order of their first use, but ", name, " is used before ",
             given.sizes[index].name);
  return problem;
}

}  // namespace tilery::core
