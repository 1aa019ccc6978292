#include "compiler/frontend/checks.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "compiler/frontend/frontend.hpp"
#include "support/error.hpp"

namespace tilery::core {
namespace {

void check_rank(size_t rank, std::string_view name) {
  if (std::cmp_greater(rank, kMaxRank)) refuse(name, " has rank ", rank, ", past the limit of ", kMaxRank);
}

void check_span(const Tensor& tensor, std::string_view name) {
  int64_t room = kMaxTensorSize / size_of(tensor.type) - 1;
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    const int64_t steps = tensor.shape[axis] - 1;
    if (steps == 0) continue;
    const int64_t stride = tensor.strides[axis];
    if (stride > room / steps || stride < -(room / steps)) {
      refuse(name, " with shape ", listed(tensor.shape), " and strides ", listed(tensor.strides),
             " spans more than the limit of 2^62 bytes");
    }
    room -= std::abs(stride) * steps;
  }
}

// Strides that follow the named extents anyway are left out. Any other named stride stays even where it means nothing,
// since it has its place among the values of a call.
void normalize_named_strides(Tensor& tensor) {
  for (const Order order : {Order::c, Order::f}) {
    const std::vector<Size> dense = strides_of({.shape = tensor.shape, .order = order});
    const std::vector<Size> own = strides_of(tensor);
    bool is_same = true;
    for (size_t axis = 0; axis < own.size(); ++axis)
      is_same &=
          own[axis] == dense[axis] || (tensor.shape[axis] == 1 && (tensor.strides.empty() || !own[axis].is_named()));
    if (!is_same) continue;
    tensor.strides.clear();
    tensor.order = order;
    return;
  }
}

// A stride that means nothing becomes the row-major one, so that equal layouts compare equal.
void normalize_strides(Tensor& tensor, std::string_view name) {
  if (!tensor.strides.empty() && tensor.strides.size() != tensor.shape.size()) {
    refuse(name, " has rank ", tensor.shape.size(), " but ", tensor.strides.size(), " strides");
  }
  if (has_names(tensor.shape)) return normalize_named_strides(tensor);
  if (std::exchange(tensor.order, Order::c) == Order::f && tensor.strides.empty())
    tensor.strides = dense_strides(tensor.shape, Order::f);
  const bool has_elements = element_count(tensor.shape) > 0;
  Ints strides = dense_strides(tensor.shape);
  for (size_t axis = 0; axis < tensor.strides.size(); ++axis) {
    if ((has_elements && tensor.shape[axis] > 1) || is_name(tensor.strides[axis])) strides[axis] = tensor.strides[axis];
  }
  tensor.strides = std::move(strides);
  if (has_elements && !has_names(tensor.strides)) check_span(tensor, name);
}

// The names of a shape, and the products of the numbers before, between and after them.
struct Stretches {
  explicit Stretches(const Ints& shape) {
    for (const int64_t extent : shape) {
      if (is_name(extent)) names.push_back(extent);
      if (is_name(extent)) counts.push_back(1);
      if (extent == -1) open = names.size();
      if (extent >= 0) counts.back() *= extent;
    }
  }

  Ints names;
  Ints counts = {1};
  std::optional<size_t> open;  // the one with a -1
};

void normalize_named_reshape(Ints& shape, const Ints& old_shape, std::string_view name, const SizeTable& sizes) {
  const Stretches before(old_shape);
  Stretches after(shape);
  if (after.open && after.names == before.names && after.counts[*after.open] > 0) {
    int64_t& count = after.counts[*after.open];
    const int64_t missing = before.counts[*after.open] / count;
    count *= missing;
    if (after.counts == before.counts) std::ranges::replace(shape, -1, missing);
  }
  if (after.names == before.names && after.counts == before.counts && std::ranges::count(shape, -1) == 0) return;
  refuse(name, ' ', listed(shape, sizes), " does not fit ", listed(old_shape, sizes),
         ": it must carry each named axis along by its name, and neither split nor merge it");
}

// ASCII, and the letters and symbols of UTF-8. Not its blocks of spaces and punctuation, which pass for ASCII or
// nothing.
bool is_legible(std::string_view character) {
  const auto lead = static_cast<unsigned char>(character[0]);
  if (character.size() == 1) return lead >= ' ' && lead <= '~';
  if (character.size() == 2) return lead >= 0xc3 && lead <= 0xdf;
  return character.size() == 3 && lead >= 0xe1 && lead <= 0xec && (character < "\xe2\x80" || character > "\xe2\x82");
}

}  // namespace

std::string listed(const Ints& values, const SizeTable& sizes) { return text('[', sizes.joined(values), ']'); }

std::string_view first_character(std::string_view typed) {
  size_t size = 1;
  while (size < std::min<size_t>(typed.size(), 4) && (typed[size - 1] & 0x80) != 0 && (typed[size] & 0xc0) == 0x80)
    ++size;
  return typed.substr(0, size);
}

std::string excerpt(std::string_view typed) {
  constexpr size_t kLongest = 40;
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string result = "'";
  for (size_t count = 0; count < kLongest && !typed.empty(); ++count) {
    const std::string_view character = first_character(typed);
    typed.remove_prefix(character.size());
    if (is_legible(character)) {
      result += character;
      continue;
    }
    for (const unsigned char byte : character) result += text("\\x", kDigits[byte / 16], kDigits[byte % 16]);
  }
  return result + (typed.empty() ? "'" : "...'");
}

Ints sequence(size_t count, int64_t first) {
  Ints values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

void check_shape(const Ints& shape, std::string_view name, const SizeTable& sizes) {
  check_rank(shape.size(), name);
  int64_t count = 1;
  for (const int64_t extent : shape) {
    if (extent < 0 && !is_name(extent)) refuse(name, " has the negative extent ", extent);
    if (__builtin_mul_overflow(count, std::max<int64_t>(extent, 1), &count) || count > kMaxTensorSize) {
      refuse(name, " has shape ", listed(shape, sizes), ", past the limit of 2^62 elements");
    }
  }
}

void check_no_overlap(const Tensor& tensor, std::string_view name) {
  if (has_names(tensor)) return;
  int64_t reach = 0;
  for (const auto& [stride, extent] : axes_by_stride(tensor)) {
    if (stride <= reach) {
      refuse(name, " may overlap itself: in ", to_string(tensor), ", a stride of ", stride, " does not exceed ", reach,
             ", the reach of the smaller ones");
    }
    reach += stride * (extent - 1);
  }
}

int64_t normalize_axis(int64_t axis, size_t rank, std::string_view name) {
  const auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count) refuse(name, ": there is no axis ", axis, " in a tensor of rank ", rank);
  return axis < 0 ? axis + count : axis;
}

void normalize_permutation(Ints& permutation, size_t rank, std::string_view name) {
  if (permutation.size() != rank) refuse(name, " names ", permutation.size(), " axes, but the tensor has rank ", rank);
  for (auto axis = permutation.begin(); axis != permutation.end(); ++axis) {
    *axis = normalize_axis(*axis, rank, name);
    if (std::find(permutation.begin(), axis, *axis) != axis) refuse(name, " names axis ", *axis, " twice");
  }
}

void normalize_reshape(Ints& shape, const Ints& old_shape, std::string_view name, const SizeTable& sizes) {
  check_rank(shape.size(), name);
  if (std::ranges::count(shape, -1) > 1) refuse(name, ' ', listed(shape, sizes), " has more than one -1");
  Ints known = shape;
  std::ranges::replace(known, -1, 1);
  check_shape(known, name, sizes);
  if (has_names(shape) || has_names(old_shape)) return normalize_named_reshape(shape, old_shape, name, sizes);
  const int64_t count = element_count(old_shape);
  const int64_t known_count = element_count(known);
  if (known != shape ? known_count == 0 || count % known_count != 0 : known_count != count) {
    refuse(name, ' ', listed(shape), " does not fit the ", count, " elements of ", listed(old_shape));
  }
  if (known != shape) std::ranges::replace(shape, -1, count / known_count);
}

void normalize_tensor(Tensor& tensor, std::string_view name, const SizeTable& sizes) {
  check_shape(tensor.shape, name, sizes);
  normalize_strides(tensor, name);
  if (tensor.views.empty()) return;
  if (std::cmp_greater(tensor.views.size(), kMaxViews)) {
    refuse(name, " has ", tensor.views.size(), " views, past the limit of ", kMaxViews);
  }
  const auto is_conj = [&](const View& view) {
    if (view.kind == View::Kind::conj && !view.values.empty()) refuse(name, "'s conj takes no numbers");
    return view.kind == View::Kind::conj;
  };
  if (std::erase_if(tensor.views, is_conj) % 2 == 1 && is_complex(tensor.type))
    tensor.is_conjugated = !tensor.is_conjugated;
  Ints shape = tensor.shape;
  for (View& view : tensor.views) {
    const std::string view_name = text(name, "'s ", name_of(view.kind));
    if (view.kind == View::Kind::permute) {
      normalize_permutation(view.values, shape.size(), view_name);
    } else {
      normalize_reshape(view.values, shape, view_name, sizes);
    }
    shape = viewed_shape(shape, view);
  }
}

void normalize_broadcast(Tensor& tensor, std::string_view name, const Ints& to, std::string_view whose,
                         const SizeTable& sizes) {
  normalize_tensor(tensor, name, sizes);
  const Ints shape = viewed_shape(tensor);
  bool fits = shape.size() <= to.size();
  for (size_t back = 1; fits && back <= shape.size(); ++back) {
    const int64_t extent = shape[shape.size() - back];
    fits = extent == 1 || extent == to[to.size() - back];
  }
  if (!fits)
    refuse(name, " has shape ", listed(shape, sizes), ", which does not broadcast to ", whose, ' ', listed(to, sizes));
}

Ints permuted(const Ints& values, const Ints& permutation) {
  return viewed_shape(values, {View::Kind::permute, permutation});
}

}  // namespace tilery::core
