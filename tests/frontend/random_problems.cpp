#include "tests/frontend/random_problems.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "compiler/frontend/checks.hpp"
#include "compiler/frontend/frontend.hpp"
#include "support/text.hpp"

namespace tilery::core {
namespace {

class Generator {
 public:
  Generator(Operation op, std::mt19937& random) : random_(random), wide_(one_in(3)) {
    problem_.op = op;
    for (int i = 0; i < 6; ++i) result_.extents.push_back(one_in(50) ? 0 : pick<int64_t>({1, 2, 3, 4, 6}));
  }

  RandomProblem generate() && {
    switch (problem_.op) {
      case Operation::matmul:
        matmul();
        break;
      case Operation::batched_gemm:
      case Operation::batched_gemm_grad:
        batch();
        break;
      case Operation::tensordot:
        tensordot();
        break;
      case Operation::einsum:
        einsum();
        break;
      case Operation::pack:
        problem_.inputs = {{tensor(float_type(), shape_of("ab"))}};
        problem_.trans_b = one_in(2);
        break;
      case Operation::concat:
        concat();
        break;
      default:
        move();
    }
    result_.problem = normalize(std::move(problem_));
    return std::move(result_);
  }

 private:
  int64_t below(size_t count) { return static_cast<int64_t>(random_() % count); }
  bool one_in(int count) { return below(count) == 0; }
  template <class T>
  T pick(std::initializer_list<T> values) {
    return values.begin()[below(values.size())];
  }
  template <class Range>
  Range shuffled(Range values) {
    std::ranges::shuffle(values, random_);
    return values;
  }
  DType float_type() { return wide_ ? DType::f64 : pick({DType::f32, DType::f32, DType::f16, DType::bf16}); }

  Ints shape_of(const std::string& labels, bool may_broadcast = false) {
    Ints shape;
    for (const char label : labels) shape.push_back(may_broadcast && one_in(4) ? 1 : result_.extents[label - 'a']);
    return shape;
  }

  Ints regrouped(const Ints& shape) {
    int64_t count = element_count(shape);
    if (count == 0) return {below(3), 0};
    Ints result(1 + below(3), 1);
    for (int64_t prime = 2; count > 1; ++prime) {
      for (; count % prime == 0; count /= prime) result[below(result.size())] *= prime;
    }
    return result;
  }

  // It has `shape` once seen through its views.
  Tensor tensor(DType type, Ints shape, bool written = false) {
    Tensor result{type};
    for (int64_t left = one_in(2) ? 0 : below(5); left > 0; --left) {
      View view{pick({View::Kind::permute, View::Kind::reshape, View::Kind::reshape_f}), shape};
      if (view.kind == View::Kind::permute) {
        const Ints viewed = std::exchange(view.values, shuffled(sequence(shape.size())));
        for (size_t axis = 0; axis < shape.size(); ++axis) shape[view.values[axis]] = viewed[axis];
      } else {
        shape = regrouped(shape);
      }
      result.views.insert(result.views.begin(), view);
    }
    result.shape = shape;
    if (one_in(2)) return result;
    result.strides.resize(shape.size());
    int64_t step = 1;
    for (const int64_t axis : shuffled(sequence(shape.size()))) {
      result.strides[axis] = !written && one_in(15) ? 0 : step * pick({1, 1, 1, -1});
      step = step * shape[axis] + pick({0, 0, 1});
    }
    return result;
  }

  void add_input(const std::string& labels, const Ints& shape) {
    result_.input_labels.push_back(labels);
    problem_.inputs.push_back({tensor(float_type(), shape, problem_.op == Operation::batched_gemm_grad)});
  }

  Scalar scalar(double usual) {
    if (one_in(4)) return {problem_.batch && !problem_.reduce && one_in(2) ? Scalar::Kind::each : Scalar::Kind::arg};
    return {.value = pick({usual, usual, usual, usual, 1.0, 0.0, -0.5})};
  }

  void epilogue(const std::string& labels) {
    result_.output_labels = labels;
    problem_.alpha = scalar(1);
    problem_.beta = scalar(0);
    for (std::optional<Tensor>* option : {&problem_.bias, &problem_.mul, &problem_.add})
      if (one_in(3)) *option = tensor(float_type(), shape_of(labels.substr(below(labels.size() + 1)), true));
    if (one_in(4))
      problem_.activation = pick({Activation::relu, Activation::relu6, Activation::gelu, Activation::silu});
    if (!one_in(3)) problem_.out = tensor(float_type(), shape_of(labels), true);
  }

  std::pair<std::string, std::string> matrix_labels() {
    problem_.trans_a = one_in(2);
    problem_.trans_b = one_in(2);
    return {problem_.trans_a ? "ca" : "ac", problem_.trans_b ? "bc" : "cb"};
  }

  void matmul() {
    auto [a, b] = matrix_labels();
    problem_.packed_b = one_in(3);
    if (problem_.packed_b) result_.extents[1] = pick({1, 6, 16, 17, 24, 32, 36, 48});
    if (one_in(6)) a = "c";
    if (one_in(6) && !problem_.packed_b) b = "c";
    const std::string batch = a.size() == 1 ? "" : pick({"", "", "e", "de"});
    const std::string b_batch = b.size() == 1 || problem_.packed_b ? "" : batch.substr(below(batch.size() + 1));
    Ints b_shape = shape_of(b_batch, true);
    for (const int64_t extent : shape_of(b)) b_shape.push_back(extent);
    add_input(batch + a, shape_of(batch + a));
    add_input(b_batch + b, b_shape);
    epilogue(batch + (a.size() > 1 ? "a" : "") + (b.size() > 1 ? "b" : ""));
  }

  void batch() {
    const auto [a, b] = matrix_labels();
    problem_.batch = Batch{one_in(3), below(4)};
    add_input(a, shape_of(a));
    add_input(b, shape_of(b));
    if (problem_.op == Operation::batched_gemm) {
      problem_.reduce = one_in(3);
      epilogue("ab");
    } else {
      add_input("ab", shape_of("ab"));
      problem_.alpha = scalar(1);
    }
  }

  void tensordot() {
    const std::string summed = pick({"", "a", "ab"});
    const std::string a = shuffled(summed + pick({"", "c", "cd"}));
    const std::string b = shuffled(summed + pick({"", "e", "ef"}));
    problem_.axes.count.reset();
    for (const char label : summed) {
      problem_.axes.a.push_back(static_cast<int64_t>(a.find(label)) - (one_in(2) ? std::ssize(a) : 0));
      problem_.axes.b.push_back(static_cast<int64_t>(b.find(label)));
    }
    std::string free = a + b;
    std::erase_if(free, [](char label) { return label < 'c'; });
    const std::string output = shuffled(free);
    problem_.perm.emplace();
    for (const char label : output) problem_.perm->push_back(static_cast<int64_t>(free.find(label)));
    add_input(a, shape_of(a));
    add_input(b, shape_of(b));
    epilogue(output);
  }

  void einsum() {
    std::string used;
    for (int left = pick({1, 2, 2, 3, 4, 5, 10}); left > 0; --left) {
      std::string labels = shuffled(std::string("abcde")).substr(0, below(4));
      const bool diagonal = !labels.empty() && one_in(6);
      const bool all_known = labels.find_first_not_of(used) == std::string::npos;
      if (diagonal) labels += labels.front();
      add_input(labels, shape_of(labels, all_known && !diagonal));
      used += labels;
    }
    if (problem_.inputs.size() > 5) {  // sums this large are exact only in f64
      wide_ = true;
      for (Input& input : problem_.inputs) input.tensor.type = DType::f64;
    }
    std::string output = shuffled(std::string("abcde"));
    std::erase_if(output, [&](char label) { return used.find(label) == std::string::npos || one_in(2); });
    problem_.equation = text(joined(result_.input_labels), "->", output);
    epilogue(output);
  }

  DType any_type() { return static_cast<DType>(below(static_cast<int>(DType::c128) + 1)); }
  void moved_output(const Ints& shape) {
    const DType type = problem_.input(0).type;
    if (!one_in(3)) problem_.out = tensor(is_float(type) || type == DType::u8 ? float_type() : type, shape, true);
  }

  void move() {
    Ints shape = shape_of(std::string("abcd").substr(below(5)));
    problem_.inputs = {{tensor(any_type(), shape)}};
    if (problem_.op == Operation::permute)
      shape = permuted(shape, problem_.perm.emplace(shuffled(sequence(shape.size()))));
    if (problem_.op == Operation::reshape) {
      problem_.shape = shape = regrouped(shape);
      problem_.order = pick({Order::c, Order::f});
    }
    moved_output(shape);
  }

  void concat() {
    Ints shape = shape_of(std::string("abc").substr(below(3)));
    const DType type = any_type();
    problem_.axis = below(shape.size());
    int64_t length = 0;
    for (int64_t left = 1 + below(4); left > 0; --left) {
      shape[problem_.axis] = pick({0, 1, 2, 4, 6});
      problem_.inputs.push_back({tensor(type, shape), pick({1, 1, 3})});
      length += shape[problem_.axis] * problem_.inputs.back().repeat;
    }
    shape[problem_.axis] = length;
    moved_output(shape);
  }

  std::mt19937& random_;
  bool wide_;
  Problem problem_;
  RandomProblem result_;
};

}  // namespace

RandomProblem random_problem(Operation op, std::mt19937& random) { return Generator(op, random).generate(); }

int random_problem_count() { return std::getenv("TILERY_TEST_FULL") != nullptr ? 50'000 : 1'500; }

}  // namespace tilery::core
