// Tilery's C++17 interface, all inline on top of tilery.h. Failures throw tilery::Error.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "tilery.h"

namespace tilery {

class Error : public std::runtime_error {
 public:
  Error(tilery_status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  tilery_status status() const { return status_; }

 private:
  tilery_status status_;
};

namespace detail {

inline void check(tilery_status status) {
  if (status != TILERY_OK) throw Error(status, tilery_last_error());
}

template <class Pointer>
Pointer check_not_null(Pointer pointer) {
  if (pointer == nullptr) throw Error(TILERY_ERROR_INVALID, tilery_last_error());
  return pointer;
}

template <class Call>
std::string text_from(Call call) {
  char* text = nullptr;
  check(call(&text));
  return std::unique_ptr<char, void (*)(char*)>(text, tilery_free).get();
}

// Owns what a C struct points to. Nothing in it ever changes, so copies may share it.
class Storage {
 public:
  template <class Value>
  const Value* keep(std::vector<Value> values) {
    values.reserve(1);  // an empty list is not a missing one
    const auto kept = std::make_shared<const std::vector<Value>>(std::move(values));
    blocks_.push_back(kept);
    return kept->data();
  }

 private:
  std::vector<std::shared_ptr<const void>> blocks_;
};

template <class Value>
int count(const std::vector<Value>& values) {
  return static_cast<int>(values.size());
}

template <class... Types>
using IfAddresses = std::enable_if_t<(std::is_convertible_v<Types, const void*> && ...)>;

}  // namespace detail

using Ints = std::vector<int64_t>;

// Named as a spec writes them
inline constexpr tilery_dtype f64 = TILERY_F64, f32 = TILERY_F32, f16 = TILERY_F16, bf16 = TILERY_BF16;
inline constexpr tilery_dtype i8 = TILERY_I8, i16 = TILERY_I16, i32 = TILERY_I32, i64 = TILERY_I64;
inline constexpr tilery_dtype u8 = TILERY_U8, u16 = TILERY_U16, u32 = TILERY_U32, u64 = TILERY_U64;
inline constexpr tilery_dtype boolean = TILERY_BOOL, c64 = TILERY_C64, c128 = TILERY_C128, i4 = TILERY_I4,
                              u4 = TILERY_U4;
inline constexpr tilery_order row_major = TILERY_ORDER_C, column_major = TILERY_ORDER_F;
inline constexpr tilery_activation relu = TILERY_ACT_RELU, relu6 = TILERY_ACT_RELU6;
inline constexpr tilery_activation gelu = TILERY_ACT_GELU, silu = TILERY_ACT_SILU;
inline constexpr tilery_scalar_source arg = TILERY_ARG, each = TILERY_EACH;
inline constexpr int64_t batch_arg = TILERY_BATCH_ARG;

// In a shape, in strides or in a reshape: the size with this index in the list that Problem::sizes gets.
constexpr int64_t named(int index) { return TILERY_SIZE(index); }

struct Size {
  std::string name;
  int64_t bound = 0;  // 0 for the default
};

// A dtype, a shape, a layout and views; no data.
class Tensor {
 public:
  Tensor(tilery_dtype dtype, Ints shape, tilery_order order = row_major) {
    tensor_.dtype = dtype;
    tensor_.order = order;
    tensor_.rank = detail::count(shape);
    tensor_.shape = storage_.keep(std::move(shape));
  }
  Tensor(tilery_dtype dtype, Ints shape, Ints strides) : Tensor(dtype, std::move(shape)) {
    if (detail::count(strides) != tensor_.rank)
      throw Error(TILERY_ERROR_INVALID, "a tensor of rank " + std::to_string(tensor_.rank) + " cannot have " +
                                            std::to_string(strides.size()) + " strides");
    tensor_.strides = storage_.keep(std::move(strides));
  }

  [[nodiscard]] Tensor permute(Ints axes) const { return viewed(TILERY_VIEW_PERMUTE, std::move(axes)); }
  [[nodiscard]] Tensor reshape(Ints shape, tilery_order order = row_major) const {
    return viewed(order == row_major ? TILERY_VIEW_RESHAPE : TILERY_VIEW_RESHAPE_F, std::move(shape));
  }
  [[nodiscard]] Tensor conj() const { return viewed(TILERY_VIEW_CONJ, {}); }

  const tilery_tensor& get() const { return tensor_; }

 private:
  Tensor viewed(tilery_view_kind kind, Ints values) const {
    Tensor result = *this;
    std::vector<tilery_view> views(tensor_.views, tensor_.views + tensor_.view_count);
    views.push_back({kind, detail::count(values), result.storage_.keep(std::move(values))});
    result.tensor_.view_count = detail::count(views);
    result.tensor_.views = result.storage_.keep(std::move(views));
    return result;
  }

  tilery_tensor tensor_{};
  detail::Storage storage_;
};

struct Result {
  explicit Result(const tilery_result& result)
      : dtype(result.dtype), shape(result.shape, result.shape + result.rank), bytes(result.bytes) {}

  tilery_dtype dtype;
  Ints shape;
  size_t bytes;
};

// An op with its inputs. Start from an op's function below; each method sets the spec's option of the same name.
class Problem {
 public:
  Problem(tilery_op op, std::vector<Tensor> inputs) {
    const size_t count = inputs.size();
    problem_ = tilery_problem_of(op, keep(std::move(inputs)), count);
  }

  Problem& trans_a(bool on = true) { return set(problem_.trans_a, on); }
  Problem& trans_b(bool on = true) { return set(problem_.trans_b, on); }
  Problem& packed_b(bool on = true) { return set(problem_.packed_b, on); }
  Problem& reduce(bool on = true) { return set(problem_.reduce, on); }
  Problem& alpha(double value) {
    return alpha(TILERY_CONSTANT).set(problem_.alpha, value).set(problem_.alpha_imag, 0.0);
  }
  template <class Part>
  Problem& alpha(std::complex<Part> value) {
    return alpha(double{value.real()}).set(problem_.alpha_imag, double{value.imag()});
  }
  Problem& alpha(tilery_scalar_source source) { return set(problem_.alpha_source, source); }
  Problem& beta(double value) { return beta(TILERY_CONSTANT).set(problem_.beta, value).set(problem_.beta_imag, 0.0); }
  template <class Part>
  Problem& beta(std::complex<Part> value) {
    return beta(double{value.real()}).set(problem_.beta_imag, double{value.imag()});
  }
  Problem& beta(tilery_scalar_source source) { return set(problem_.beta_source, source); }
  Problem& bias(const Tensor& tensor) { return set(problem_.bias, keep({tensor})); }
  Problem& act(tilery_activation activation) { return set(problem_.act, activation); }
  Problem& mul(const Tensor& tensor) { return set(problem_.mul, keep({tensor})); }
  Problem& add(const Tensor& tensor) { return set(problem_.add, keep({tensor})); }
  Problem& precision(tilery_dtype dtype) { return set(problem_.precision, dtype); }
  Problem& group(int64_t steps) { return set(problem_.group, steps); }
  Problem& scale_a(const Tensor& tensor) { return set(problem_.scale_a, keep({tensor})); }
  Problem& scale_b(const Tensor& tensor) { return set(problem_.scale_b, keep({tensor})); }
  Problem& zero_a(const Tensor& tensor) { return zero_a(0).set(problem_.zero_a, keep({tensor})); }
  Problem& zero_b(const Tensor& tensor) { return zero_b(0).set(problem_.zero_b, keep({tensor})); }
  Problem& zero_a(int code) { return set(problem_.zero_a, {}).set(problem_.zero_code_a, code); }
  Problem& zero_b(int code) { return set(problem_.zero_b, {}).set(problem_.zero_code_b, code); }
  Problem& out(const Tensor& tensor) { return set(problem_.out, keep({tensor})); }
  Problem& out(tilery_dtype dtype, tilery_order order = row_major) {
    return set(problem_.out,
               storage_.keep<tilery_tensor>({{dtype, TILERY_RESULT_RANK, nullptr, nullptr, order, 0, nullptr}}));
  }
  Problem& batch(int64_t count) { return set(problem_.batch, count); }
  Problem& equation(const std::string& text) {
    return set(problem_.equation, storage_.keep<std::string>({text})->c_str());
  }
  Problem& axes(int count) {
    problem_.axes_a = problem_.axes_b = nullptr;
    return set(problem_.axes_count, count);
  }
  Problem& axes(Ints of_a, Ints of_b) {
    if (of_a.size() != of_b.size())
      throw Error(TILERY_ERROR_INVALID, "axes names " + std::to_string(of_a.size()) + " axes of A, but " +
                                            std::to_string(of_b.size()) + " of B");
    return set_list(problem_.axes_a, problem_.axes_count, std::move(of_a))
        .set_list(problem_.axes_b, problem_.axes_count, std::move(of_b));
  }
  Problem& perm(Ints order) { return set_list(problem_.perm, problem_.perm_count, std::move(order)); }
  Problem& path(const std::vector<Ints>& steps) {
    Ints all;
    for (const Ints& step : steps) {
      all.insert(all.end(), step.begin(), step.end());
      all.push_back(TILERY_END_OF_STEP);
    }
    return set_list(problem_.path, problem_.path_count, std::move(all));
  }
  Problem& shape(Ints extents) { return set_list(problem_.shape, problem_.shape_count, std::move(extents)); }
  Problem& order(tilery_order value) { return set(problem_.order, value); }
  Problem& axis(int64_t index) { return set(problem_.axis, index); }
  // In the order in which the tensors first use them.
  Problem& sizes(std::vector<Size> list) {
    std::vector<tilery_size> plain(list.size());
    const Size* kept = storage_.keep(std::move(list));
    for (size_t index = 0; index < plain.size(); ++index) plain[index] = {kept[index].name.c_str(), kept[index].bound};
    problem_.size_count = plain.size();
    return set(problem_.sizes, storage_.keep(std::move(plain)));
  }

  const tilery_problem& get() const { return problem_; }

 private:
  template <class Field>
  Problem& set(Field& field, Field value) {
    field = value;
    return *this;
  }
  Problem& set_list(const int64_t*& field, int& count, Ints values) {
    count = detail::count(values);
    return set(field, storage_.keep(std::move(values)));
  }
  const tilery_tensor* keep(std::vector<Tensor> tensors) {
    std::vector<tilery_tensor> plain;
    plain.reserve(tensors.size());
    for (const Tensor& tensor : tensors) plain.push_back(tensor.get());
    storage_.keep(std::move(tensors));
    return storage_.keep(std::move(plain));
  }

  tilery_problem problem_{};
  detail::Storage storage_;
};

inline Problem matmul(const Tensor& a, const Tensor& b) { return {TILERY_OP_MATMUL, {a, b}}; }
inline Problem batched_gemm(const Tensor& a, const Tensor& b, int64_t batch) {
  return Problem(TILERY_OP_BATCHED_GEMM, {a, b}).batch(batch);
}
inline Problem batched_gemm_grad(const Tensor& a, const Tensor& b, const Tensor& dc, int64_t batch) {
  return Problem(TILERY_OP_BATCHED_GEMM_GRAD, {a, b, dc}).batch(batch);
}
inline Problem tensordot(const Tensor& a, const Tensor& b, int axes = 2) {
  return Problem(TILERY_OP_TENSORDOT, {a, b}).axes(axes);
}
inline Problem tensordot(const Tensor& a, const Tensor& b, Ints axes_a, Ints axes_b) {
  return tensordot(a, b).axes(std::move(axes_a), std::move(axes_b));
}
inline Problem einsum(const std::string& equation, std::vector<Tensor> inputs) {
  return Problem(TILERY_OP_EINSUM, std::move(inputs)).equation(equation);
}
inline Problem pack(const Tensor& b) { return {TILERY_OP_PACK, {b}}; }
inline Problem copy(const Tensor& x) { return {TILERY_OP_COPY, {x}}; }
inline Problem permute(const Tensor& x) { return {TILERY_OP_PERMUTE, {x}}; }
inline Problem permute(const Tensor& x, Ints perm) { return permute(x).perm(std::move(perm)); }
inline Problem reshape(const Tensor& x, Ints shape, tilery_order order = row_major) {
  return Problem(TILERY_OP_RESHAPE, {x}).shape(std::move(shape)).order(order);
}
inline Problem concat(std::vector<Tensor> inputs, int64_t axis = 0) {
  return Problem(TILERY_OP_CONCAT, std::move(inputs)).axis(axis);
}

// The result's dtype and shape, without compiling.
inline Result infer(const std::string& spec) {
  tilery_result result;
  detail::check(tilery_infer(spec.c_str(), &result));
  return Result(result);
}
inline Result infer(const Problem& problem) {
  tilery_result result;
  detail::check(tilery_infer_problem(&problem.get(), &result));
  return Result(result);
}

// How to compile. Until something is set it costs nothing.
class Options {
 public:
  Options& target(const std::string& name) { return set(tilery_options_set_target, name.c_str()); }
  Options& cpu(const std::string& name) { return set(tilery_options_set_cpu, name.c_str()); }
  Options& tuning(const std::string& path) { return set(tilery_options_set_tuning, path.c_str()); }
  Options& tuning_threads(int count) { return set(tilery_options_set_tuning_threads, count); }
  Options& schedule(const std::string& text) { return set(tilery_options_set_schedule, text.c_str()); }

  const tilery_options* get() const { return options_.get(); }

 private:
  template <class Value>
  Options& set(tilery_status (*setter)(tilery_options*, Value), Value value) {
    if (!options_) {
      tilery_options* created = nullptr;
      detail::check(tilery_options_create(&created));
      options_.reset(created);
    }
    detail::check(setter(options_.get(), value));
    return *this;
  }

  std::unique_ptr<tilery_options, void (*)(tilery_options*)> options_{nullptr, tilery_options_destroy};
};

// Where to run.
class Context {
 public:
  explicit Context(int count = 1) {
    tilery_context* created = nullptr;
    detail::check(tilery_context_create(&created));
    context_.reset(created);
    threads(count);
  }

  void threads(int count) { detail::check(tilery_context_set_threads(get(), count)); }
  void executor(tilery_parallel_for parallel_for, void* state, int count) {
    detail::check(tilery_context_set_executor(get(), parallel_for, state, count));
  }
  void workspace(void* memory, size_t bytes) { detail::check(tilery_context_set_workspace(get(), memory, bytes)); }

  tilery_context* get() const { return context_.get(); }

 private:
  std::unique_ptr<tilery_context, void (*)(tilery_context*)> context_{nullptr, tilery_context_destroy};
};

// Gives the calling thread's workspace back to the system, and returns its bytes.
inline size_t free_thread_workspace() { return tilery_free_thread_workspace(); }

// Holds a compiled kernel. Copies share it.
class Kernel {
 public:
  Kernel() = default;  // holds none
  explicit Kernel(const char* spec, const Options& options = {}) {
    detail::check(tilery_compile(spec, options.get(), &kernel_));
  }
  explicit Kernel(const std::string& spec, const Options& options = {}) : Kernel(spec.c_str(), options) {}
  explicit Kernel(const Problem& problem, const Options& options = {}) {
    detail::check(tilery_compile_problem(&problem.get(), options.get(), &kernel_));
  }
  Kernel(const Kernel& other) : kernel_(other.kernel_) { tilery_retain(kernel_); }
  Kernel(Kernel&& other) noexcept : kernel_(std::exchange(other.kernel_, nullptr)) {}
  Kernel& operator=(Kernel other) noexcept {
    std::swap(kernel_, other.kernel_);
    return *this;
  }
  ~Kernel() { tilery_release(kernel_); }

  // One pointer for each argument, in the order of tilery_run's.
  template <class... Addresses, class = detail::IfAddresses<Addresses...>>
  void operator()(Addresses... addresses) const {
    const void* const args[] = {addresses...};
    call(args, sizeof...(addresses), nullptr);
  }
  template <class... Addresses, class = detail::IfAddresses<Addresses...>>
  void operator()(const Context& context, Addresses... addresses) const {
    const void* const args[] = {addresses...};
    call(args, sizeof...(addresses), context.get());
  }
  void run(const std::vector<const void*>& args) const { call(args.data(), args.size(), nullptr); }
  void run(const Context& context, const std::vector<const void*>& args) const {
    call(args.data(), args.size(), context.get());
  }

  tilery_function function() const { return tilery_kernel_function(kernel_); }
  size_t workspace_size() const { return tilery_kernel_workspace_size(kernel_); }
  size_t workspace_size(const Context& context) const { return tilery_context_workspace_size(context.get(), kernel_); }

  std::string spec() const { return detail::check_not_null(tilery_kernel_spec(kernel_)); }
  std::string target() const { return detail::check_not_null(tilery_kernel_target(kernel_)); }
  std::string schedule() const { return detail::check_not_null(tilery_kernel_schedule(kernel_)); }
  Result result() const { return Result(*detail::check_not_null(tilery_kernel_result(kernel_))); }
  Result result(const Ints& sizes) const {
    if (const size_t count = size_names().size(); sizes.size() != count)
      throw Error(TILERY_ERROR_INVALID,
                  spec() + " has " + std::to_string(count) + " named sizes, not " + std::to_string(sizes.size()));
    tilery_result result;
    detail::check(tilery_kernel_result_at(kernel_, sizes.data(), &result));
    return Result(result);
  }
  std::vector<std::string> size_names() const {
    std::vector<std::string> names;
    while (const char* name = tilery_kernel_size_name(kernel_, names.size())) names.emplace_back(name);
    return names;
  }
  size_t code_size() const { return tilery_kernel_code_size(kernel_); }
  double compile_seconds() const { return tilery_kernel_compile_seconds(kernel_); }
  std::string dump(tilery_stage stage = TILERY_STAGE_ASM) const {
    return detail::text_from([&](char** text) { return tilery_kernel_dump(kernel_, stage, text); });
  }
  std::string explain(int threads = 1, bool json = false) const {
    return detail::text_from([&](char** text) { return tilery_kernel_explain(kernel_, threads, json, text); });
  }

  explicit operator bool() const { return kernel_ != nullptr; }
  tilery_kernel* get() const { return kernel_; }

 private:
  void call(const void* const* args, size_t count, tilery_context* context) const {
    if (count != tilery_kernel_argument_count(kernel_)) refuse_count(count);
    detail::check(tilery_run_with(kernel_, const_cast<void* const*>(args), context));
  }
  [[noreturn]] void refuse_count(size_t count) const {
    throw Error(TILERY_ERROR_INVALID, spec() + " takes " + std::to_string(tilery_kernel_argument_count(kernel_)) +
                                          " arguments, not " + std::to_string(count));
  }

  tilery_kernel* kernel_ = nullptr;
};

// Runs a problem at once, with no kernel to keep. `args` must have one address for each of its arguments.
inline void run(const Problem& problem, const std::vector<const void*>& args, const Options& options = {}) {
  detail::check(tilery_run_problem(&problem.get(), options.get(), const_cast<void* const*>(args.data()), nullptr));
}
inline void run(const Context& context, const Problem& problem, const std::vector<const void*>& args,
                const Options& options = {}) {
  detail::check(
      tilery_run_problem(&problem.get(), options.get(), const_cast<void* const*>(args.data()), context.get()));
}

inline std::string dump(const std::string& spec, tilery_stage stage = TILERY_STAGE_ASM, const Options& options = {}) {
  return detail::text_from([&](char** text) { return tilery_dump(spec.c_str(), options.get(), stage, text); });
}

// Returns the default's time over the best's.
inline double tune(const std::string& spec, const std::string& path, double seconds = 1, const Options& options = {}) {
  double speedup = 1;
  detail::check(tilery_tune(spec.c_str(), options.get(), path.c_str(), seconds, &speedup));
  return speedup;
}

inline void emit(const std::string& specs, const std::string& name, const std::string& directory,
                 const Options& options = {}) {
  detail::check(tilery_emit(specs.c_str(), options.get(), name.c_str(), directory.c_str()));
}

}  // namespace tilery
