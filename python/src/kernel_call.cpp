#include "python/src/kernel_call.hpp"

#include <algorithm>
#include <list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "python/src/array.hpp"
#include "python/src/dtypes.hpp"
#include "python/src/named_sizes.hpp"
#include "python/src/numpy.hpp"
#include "python/src/run.hpp"
#include "python/src/torch.hpp"
#include "python/src/torch_fast.hpp"

namespace tilery::python {
namespace {

using nb::handle;

std::string described(const tilery_tensor& tensor) {
  return text(kDTypes[tensor.dtype].name, " of shape (", comma_separated(std::span(tensor.shape, tensor.rank)),
              ") and element strides (", comma_separated(std::span(tensor.strides, tensor.rank)), ')');
}

// No array has 4-bit elements, so they come as the bytes from the first one on.
void check_halves(const Array& array, const tilery_tensor& named, NamedSizes& sizes, const std::string& name) {
  if (!sizes.knows(named))
    raise(PyExc_ValueError, name, " has 4-bit elements, so an earlier argument must give its named sizes");
  const tilery_tensor wanted = sizes.resolved(named);
  int64_t last = 0;
  for (int axis = 0; axis < wanted.rank; ++axis) {
    if (wanted.shape[axis] == 0) return;
    if (wanted.strides[axis] < 0)
      raise(PyExc_ValueError, name, " has 4-bit elements, so its strides cannot be negative");
    last += (wanted.shape[axis] - 1) * wanted.strides[axis];
  }
  if (array.dtype() != TILERY_U8 || !array.is_dense(TILERY_ORDER_C) || array.size() <= last / 2)
    raise(array.dtype() == TILERY_U8 ? PyExc_ValueError : PyExc_TypeError, name,
          " has 4-bit elements, so it must be contiguous uint8 of at least ", last / 2 + 1, " bytes, but is ",
          described(array.tensor()));
}

void check_layout(const Array& array, const tilery_tensor& named, NamedSizes& sizes, const std::string& name) {
  if (named.dtype == TILERY_I4 || named.dtype == TILERY_U4) return check_halves(array, named, sizes, name);
  sizes.learn(named, array);
  const tilery_tensor wanted = sizes.resolved(named);
  if (!array.is_addressable()) raise(PyExc_ValueError, name, " is misaligned or byte-swapped");
  bool fits = array.dtype() == wanted.dtype && std::ranges::equal(array.shape(), std::span(wanted.shape, wanted.rank));
  for (int axis = 0; fits && axis < wanted.rank; ++axis) {
    fits = wanted.shape[axis] == 1 || array.strides()[axis] == wanted.strides[axis] || array.size() == 0;
  }
  if (fits) return;
  raise(array.dtype() == wanted.dtype ? PyExc_ValueError : PyExc_TypeError, name, " must be ", described(wanted),
        sizes.remark(), ", but is ", described(array.tensor()));
}

class Call {
 public:
  explicit Call(const tilery_kernel* kernel) : kernel_(kernel), count_(tilery_kernel_argument_count(kernel)) {
    if (tilery_kernel_spec(kernel) == nullptr || tilery_kernel_argument(kernel, 0) == nullptr) throw std::bad_alloc();
    args_.reserve(count_);
    arrays_.reserve(count_);
  }

  void add_inputs(const nb::args& inputs) {
    size_t wanted = 0;
    while (tilery_kernel_argument(kernel_, wanted)->role == TILERY_ROLE_INPUT) ++wanted;
    if (inputs.size() != wanted) raise(PyExc_TypeError, "the kernel takes ", wanted, " inputs, not ", inputs.size());
    for (const handle input : inputs) add_tensors(input, text("input ", args_.size()));
    if (next().role == TILERY_ROLE_COUNT) args_.push_back(&*items_);  // NOLINT(*-unchecked-optional-access)
  }

  void add_keyword(tilery_role role, handle value, const char* name) {
    const bool wanted = next().role == role;
    if (wanted == value.is_none()) raise(PyExc_TypeError, "the kernel ", wanted ? "needs " : "takes no ", name, '=');
    if (!wanted) return;
    if (role != TILERY_ROLE_ALPHA && role != TILERY_ROLE_BETA) {
      add_tensors(value, name);
      return;
    }
    check_scalar(value, name);
    if (!is_complex(next().tensor.dtype) && is_complex_number(value))
      raise(PyExc_TypeError, name, " must be real, as no input is complex");
    const Array& numbers = arrays_.emplace_back(
        Array::input(numpy::module().attr("array")(value, numpy::descriptor_of(next().tensor.dtype)), name));
    const int64_t count = next().items == TILERY_BATCH_ARG ? items_.value_or(0) : next().items;
    if (numbers.rank() > 1 || numbers.size() != count)
      raise(PyExc_ValueError, name, " must hold ", count, " number(s), not ", numbers.size());
    args_.push_back(numbers.data());
  }

  nb::object add_outputs(handle out) {
    first_output_ = arrays_.size();
    if (out.is_none() && std::string_view(tilery_kernel_spec(kernel_)).find(" beta=") != std::string_view::npos) {
      raise(PyExc_ValueError, "beta scales the old output, so it needs out=");
    }
    if (args_.size() + (sizes_.empty() ? 1 : 2) == count_) return add_output(out, "out");
    if (!out.is_none() && nb::len(out) != 2) raise(PyExc_ValueError, "out must be the pair (dA, dB)");
    const nb::object first = add_output(out.is_none() ? nb::none() : nb::object(out[0]), "dA");
    return nb::make_tuple(first, add_output(out.is_none() ? nb::none() : nb::object(out[1]), "dB"));
  }

  void run() {
    if (std::ranges::any_of(arrays_, &Array::is_torch) && !torch::is_eager()) torch::refuse_tracing();
    int64_t elements = 0;
    for (const Array& array : arrays_) elements += std::min<int64_t>(array.size(), INT32_MAX);
    if (!sizes_.empty()) args_.push_back(sizes_.values());
    python::run(kernel_, args_, arrays_.size() > 4 ? INT64_MAX : elements);
  }

  void mark_outputs_written() const {
    for (const Array& output : std::span(arrays_).subspan(first_output_))
      if (output.is_torch()) torch::mark_written(output.object());
  }

  // Sweeps the arrays by address, so that a batch of separate ones takes no quadratic time.
  void refuse_overlaps() const {
    std::vector<size_t> order(arrays_.size());
    for (size_t i = 0; i < order.size(); ++i) order[i] = i;
    std::ranges::sort(order, {}, [&](size_t i) { return arrays_[i].byte_range(); });
    std::vector<size_t> inputs;
    std::vector<size_t> outputs;
    for (const size_t index : order) {
      const bool written = index >= first_output_;
      refuse_shared(outputs, index);
      if (written) refuse_shared(inputs, index);
      (written ? outputs : inputs).push_back(index);
    }
  }

 private:
  const tilery_argument& next() const { return *tilery_kernel_argument(kernel_, args_.size()); }

  void* add_array(handle object, const std::string& name) {
    const tilery_argument& wanted = next();
    arrays_.push_back((wanted.role == TILERY_ROLE_OUTPUT ? Array::output : Array::input)(object, name.c_str()));
    check_layout(arrays_.back(), wanted.tensor, sizes_, name);
    return arrays_.back().data();
  }

  void add_tensors(handle object, const std::string& name) {
    if (!next().indirect) {
      args_.push_back(add_array(object, name));
      return;
    }
    std::vector<void*>& addresses = address_lists_.emplace_back();
    addresses.reserve(nb::len_hint(object) + 1);  // never null
    for (const handle item : object)
      addresses.push_back(add_array(item, text("item ", addresses.size(), " of ", name)));
    if (!items_) items_ = next().items == TILERY_BATCH_ARG ? std::ssize(addresses) : next().items;
    if (std::ssize(addresses) != *items_)
      raise(PyExc_ValueError, name, " has ", addresses.size(), " items, but the batch has ", *items_);
    args_.push_back(static_cast<void*>(addresses.data()));
  }

  nb::object add_output(handle given, const char* name) {
    const auto allocate = [&] {
      sizes_.choose_strides(next().tensor);
      return Array::allocate(sizes_.resolved(next().tensor), first_output_ > 0 && arrays_.front().is_torch()).object();
    };
    nb::object out = nb::borrow(given);
    if (given.is_none() && next().indirect) {
      nb::list items;
      for (int64_t i = 0; i < items_.value_or(0); ++i) items.append(allocate());
      out = std::move(items);
    } else if (given.is_none()) {
      out = allocate();
    }
    add_tensors(out, name);
    return out;
  }

  // `earlier` begin at or below the array. Those that end below it are dropped, as they do for all later ones.
  void refuse_shared(std::vector<size_t>& earlier, size_t index) const {
    const Array& array = arrays_[index];
    std::erase_if(earlier, [&](size_t other) { return !arrays_[other].may_overlap(array); });
    for (const size_t other : earlier) {
      if (nb::cast<bool>(numpy::module().attr("shares_memory")(as_bytes(array), as_bytes(arrays_[other])))) {
        raise(PyExc_ValueError, "an output overlaps an input or another output");
      }
    }
  }

  // A NumPy array on the same memory, whoever owns it.
  static nb::object as_bytes(const Array& array) {
    const int64_t size = kDTypes[array.dtype()].size;
    std::vector<size_t> shape(array.shape().begin(), array.shape().end());
    std::vector<int64_t> strides;
    for (const int64_t stride : array.strides()) strides.push_back(stride * size);
    shape.push_back(size);
    strides.push_back(1);
    return nb::ndarray<nb::numpy, uint8_t>(array.data(), shape.size(), shape.data(), array.object(), strides.data())
        .cast();
  }

  const tilery_kernel* kernel_;
  size_t count_;
  NamedSizes sizes_{kernel_};
  std::vector<void*> args_;
  std::vector<Array> arrays_;
  size_t first_output_ = 0;
  std::list<std::vector<void*>> address_lists_;
  std::optional<int64_t> items_;
};

}  // namespace

nb::object call_kernel(const tilery_kernel* kernel, const nb::args& inputs, const KernelKeywords& keywords) {
  Call call(kernel);
  call.add_inputs(inputs);
  call.add_keyword(TILERY_ROLE_BIAS, keywords.bias, "bias");
  call.add_keyword(TILERY_ROLE_MUL, keywords.mul, "mul");
  call.add_keyword(TILERY_ROLE_ADD, keywords.add, "add");
  call.add_keyword(TILERY_ROLE_SCALE_A, keywords.scale_a, "scale_a");
  call.add_keyword(TILERY_ROLE_ZERO_A, keywords.zero_a, "zero_a");
  call.add_keyword(TILERY_ROLE_SCALE_B, keywords.scale_b, "scale_b");
  call.add_keyword(TILERY_ROLE_ZERO_B, keywords.zero_b, "zero_b");
  call.add_keyword(TILERY_ROLE_ALPHA, keywords.alpha, "alpha");
  call.add_keyword(TILERY_ROLE_BETA, keywords.beta, "beta");
  nb::object result = call.add_outputs(keywords.out);
  if (!keywords.out.is_none()) call.refuse_overlaps();
  call.run();
  if (!keywords.out.is_none()) call.mark_outputs_written();
  return result;
}

}  // namespace tilery::python
