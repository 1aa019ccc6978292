#include "cli/tensor_files.hpp"

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "cli/text.hpp"
#include "cli/trial/trial.hpp"

namespace tilery::cli {
namespace {

// A file's fault is a failure, not a wrong use of the command.
[[noreturn]] void reject(const std::string& path, const std::string& reason) {
  throw Error(TILERY_ERROR_IO, text("cannot use '", path, "': ", reason));
}

// The index of the name that a number of a tensor stands for, or else `count`.
size_t name_in(int64_t number, size_t count) {
  return static_cast<size_t>(
      std::min<uint64_t>(static_cast<uint64_t>(number) - static_cast<uint64_t>(named(0)), count));
}

Ints with_values(const int64_t* numbers, int count, const Ints& values) {
  Ints all(numbers, numbers + count);
  for (int64_t& number : all)
    if (const size_t name = name_in(number, values.size()); name < values.size()) number = values[name];
  return all;
}

Ints strides_of(const tilery_tensor& tensor, const Ints& shape, const Ints& values) {
  if (tensor.strides != nullptr) return with_values(tensor.strides, tensor.rank, values);
  Ints strides(shape.size());
  int64_t stride = 1;
  for (size_t step = 0; step < shape.size(); ++step) {
    const size_t axis = tensor.order == column_major ? step : shape.size() - 1 - step;
    strides[axis] = std::exchange(stride, stride * shape[axis]);
  }
  return strides;
}

// One entry of `args` as one array, with the items of a batch along a first axis.
class Operand {
 public:
  Operand(const tilery_argument& argument, Ints extents, void* address, const CallSizes& call, bool is_list)
      : type(argument.tensor.dtype),
        shape(std::move(extents)),
        strides_(strides_of(argument.tensor, shape, call.named)),
        address_(address),
        indirect_(argument.indirect) {
    if (!is_list) return;
    shape.insert(shape.begin(), argument.items == batch_arg ? call.batch : argument.items);
    strides_.insert(strides_.begin(), indirect_ ? 0 : 1);
  }

  bool is_4_bit() const { return type == i4 || type == u4; }

  // In the order of a row-major file's elements, or of a column-major one's. Each has an address, and a first bit.
  template <class Visit>
  void for_each_element(bool fortran_order, Visit visit) const {
    if (std::ranges::count(shape, 0) > 0) return;
    const int size = size_of(type);
    Ints index(shape.size());
    for (int64_t offset = 0;;) {
      char* base = static_cast<char*>(indirect_ ? static_cast<void**>(address_)[index[0]] : address_);
      is_4_bit() ? visit(base + (offset >> 1), static_cast<int>(offset & 1) * 4) : visit(base + offset * size, 0);
      size_t carried = 0;
      for (; carried < shape.size(); ++carried) {
        const size_t axis = fortran_order ? carried : shape.size() - 1 - carried;
        if (index[axis] + 1 < shape[axis]) {
          ++index[axis];
          offset += strides_[axis];
          break;
        }
        offset -= std::exchange(index[axis], 0) * strides_[axis];
      }
      if (carried == shape.size()) return;
    }
  }

  tilery_dtype type;
  Ints shape;

 private:
  Ints strides_;
  void* address_;
  bool indirect_;
};

Operand operand_of(const Kernel& kernel, void* const* args, size_t index, const CallSizes& call) {
  const tilery_argument& argument = argument_of(kernel, index);
  // Only the spec tells `each` from `arg` where the batch has one item.
  const auto is_each = [&](tilery_role role, const char* option) {
    return argument.role == role && kernel.spec().find(option) != std::string::npos;
  };
  const bool is_list =
      argument.indirect || is_each(TILERY_ROLE_ALPHA, " alpha=each") || is_each(TILERY_ROLE_BETA, " beta=each");
  Ints shape = with_values(argument.tensor.shape, argument.tensor.rank, call.named);
  // The length of a concat's axis is a sum of sizes.
  if (std::ranges::any_of(shape, [](int64_t extent) { return extent < 0; })) shape = kernel.result(call.named).shape;
  return {argument, std::move(shape), args[index], call, is_list};
}

void copy_in(const NpyArray& array, const std::string& path, const Operand& operand, std::string_view name) {
  const bool same_type = array.type == operand.type || (operand.type == bf16 && array.type == u16) ||
                         (operand.type == i4 && array.type == i8) || (operand.type == u4 && array.type == u8);
  if (!same_type || array.shape != operand.shape)
    reject(path, text("it holds ", name_of(array.type), '[', joined(array.shape), "], but the spec's ", name, " is ",
                      name_of(operand.type), '[', joined(operand.shape), ']',
                      operand.type == bf16 && !same_type ? " (store the bits of bf16 as uint16)" : "",
                      operand.is_4_bit() && !same_type ? " (store each code in a byte of the same signedness)" : ""));
  const int size = size_of(operand.type);
  const char* next = array.data.data();
  operand.for_each_element(array.fortran_order, [&](char* element, int bit) {
    const char* value = std::exchange(next, next + size);
    if (!operand.is_4_bit()) return static_cast<void>(std::memcpy(element, value, size));
    const int code = operand.type == i4 ? int{static_cast<int8_t>(*value)} : int{static_cast<uint8_t>(*value)};
    if (const int least = operand.type == i4 ? -8 : 0; code < least || code > least + 15)
      reject(path, text("it holds ", code, ", which is no code of ", name_of(operand.type)));
    *element = static_cast<char>((*element & ~(15 << bit)) | (code & 15) << bit);
  });
  next = array.data.data();
  operand.for_each_element(array.fortran_order, [&](const char* element, int bit) {
    const char* value = std::exchange(next, next + size);
    if (operand.is_4_bit() ? ((*element >> bit ^ *value) & 15) != 0 : std::memcmp(element, value, size) != 0)
      reject(path, text("the strides of the spec's ", name, " put elements that differ in one place"));
  });
}

// Such as "input*3, the old out".
std::string counted(const std::vector<std::string>& names) {
  std::vector<std::string> runs;
  for (auto first = names.begin(); first != names.end();) {
    const auto end = std::find_if(first, names.end(), [&](const std::string& name) { return name != *first; });
    runs.push_back(end - first > 1 ? text(*first, '*', end - first) : *first);
    first = end;
  }
  return joined(runs, ", ");
}

}  // namespace

const tilery_argument& argument_of(const Kernel& kernel, size_t index) {
  const tilery_argument* argument = tilery_kernel_argument(kernel.get(), index);
  if (argument == nullptr) throw std::bad_alloc();
  return *argument;
}

InputFiles::InputFiles(Kernel kernel, std::vector<std::string> paths)
    : kernel_(std::move(kernel)), summary_(tools::summarize(kernel_.spec())), paths_(std::move(paths)) {
  std::vector<std::string> names;
  for (size_t index = 0; index < summary_.argument_names.size(); ++index) {
    const tilery_role role = argument_of(kernel_, index).role;
    if (role == TILERY_ROLE_COUNT || role == TILERY_ROLE_SIZES ||
        (role == TILERY_ROLE_OUTPUT && !summary_.reads_output))
      continue;
    places_.push_back(index);
    names.push_back(text(role == TILERY_ROLE_OUTPUT ? "the old " : "", summary_.argument_names[index]));
  }
  if (paths_.size() != names.size())
    refuse("the spec takes ", names.size(), names.size() == 1 ? " file (" : " files (", counted(names),
           "), or none for seeded data; got ", paths_.size());
  for (const std::string& path : paths_) {
    std::string content = tools::read_file(path);
    try {
      arrays_.push_back(parse_npy(std::move(content)));
    } catch (const Error& error) {
      reject(path, error.what());
    }
  }
}

int64_t InputFiles::batch() const { return arrays_.front().shape.size() == 3 ? arrays_.front().shape.front() : 1; }

std::string InputFiles::with_sizes_of_files(std::string sizes) const {
  const std::vector<std::string>& names = summary_.size_names;
  for (size_t file = 0; file < places_.size(); ++file) {
    const tilery_argument& argument = argument_of(kernel_, places_[file]);
    const Ints& shape = arrays_[file].shape;
    const int first = argument.indirect ? 1 : 0;
    for (int axis = 0; axis < argument.tensor.rank; ++axis) {
      const size_t name = name_in(argument.tensor.shape[axis], names.size());
      if (name == names.size() || (' ' + sizes).find(text(' ', names[name], '=')) != std::string::npos) continue;
      if (std::ssize(shape) != first + argument.tensor.rank)
        reject(paths_[file], text("it has rank ", shape.size(), ", but the spec needs ", first + argument.tensor.rank));
      sizes += text(' ', names[name], '=', shape[first + axis]);
    }
  }
  return sizes;
}

void InputFiles::lay_out(void* const* args, const CallSizes& call) const {
  for (size_t file = 0; file < places_.size(); ++file) {
    const size_t index = places_[file];
    if (index == 1 && !summary_.packing.empty() && (arrays_[file].type != u8 || arrays_[file].shape.size() != 1)) {
      pack(file, args[index]);
    } else {
      copy_in(arrays_[file], paths_[file], operand_of(kernel_, args, index, call), summary_.argument_names[index]);
    }
  }
}

void InputFiles::pack(size_t file, void* packed) const {
  const Kernel packing(summary_.packing, Options().target(kernel_.target()));
  if (tilery_kernel_argument_count(packing.get()) > 2)
    reject(paths_[file], text("packed weights hold their scales and zeros too: give the output of tilery run '",
                              summary_.packing, '\''));
  const Trial plain(summary_.packing, nullptr, 0);
  copy_in(arrays_[file], paths_[file], operand_of(packing, plain.args(), 0, {}), "B");
  packing(plain.args()[0], packed);
}

std::vector<std::string> output_files(const Kernel& kernel, void* const* args, const CallSizes& call) {
  std::vector<std::string> files;
  for (size_t index = 0; index < tilery_kernel_argument_count(kernel.get()); ++index) {
    if (argument_of(kernel, index).role != TILERY_ROLE_OUTPUT) continue;
    const Operand output = operand_of(kernel, args, index, call);
    const int size = size_of(output.type);
    std::string& content = files.emplace_back(npy_header(output.type, output.shape));
    output.for_each_element(false, [&](const char* element, int) { content.append(element, size); });
  }
  return files;
}

}  // namespace tilery::cli
