// The checks that ops share. Each refuses under the name that it is given.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ir/problem/problem.hpp"
#include "ir/problem/tensor.hpp"

namespace tilery::core {

// "[2,3]"
std::string listed(const Ints& values, const SizeTable& sizes = {});

// Quoted, cut short and printable, whatever the user wrote.
std::string excerpt(std::string_view typed);
// All the bytes that it has in UTF-8.
std::string_view first_character(std::string_view typed);

// first, first + 1, and so on.
Ints sequence(size_t count, int64_t first = 0);

void check_shape(const Ints& shape, std::string_view name, const SizeTable& sizes);
// A tensor with names is checked at each call instead.
void check_no_overlap(const Tensor& tensor, std::string_view name);

int64_t normalize_axis(int64_t axis, size_t rank, std::string_view name);
void normalize_permutation(Ints& permutation, size_t rank, std::string_view name);
void normalize_reshape(Ints& shape, const Ints& old_shape, std::string_view name, const SizeTable& sizes);
void normalize_tensor(Tensor& tensor, std::string_view name, const SizeTable& sizes);
// `whose` names the shape, as in "the result's".
void normalize_broadcast(Tensor& tensor, std::string_view name, const Ints& to, std::string_view whose,
                         const SizeTable& sizes);
// Checks the names and their bounds, and numbers them in the order of their first use.
void normalize_names(Problem& problem);

Ints permuted(const Ints& values, const Ints& permutation);

}  // namespace tilery::core
