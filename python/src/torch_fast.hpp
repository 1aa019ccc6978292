// The short way for PyTorch's ordinary tensors. It asks few questions, through names that it looks up once. Wherever an
// answer is not the ordinary one, or a release of PyTorch lacks a name, it declines, and torch.hpp finds out why.
#pragma once

#include <nanobind/ndarray.h>

#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "python/src/errors.hpp"

namespace tilery::python::torch {

// Of the class Tensor or Parameter, and of no subclass.
bool is_exactly_tensor(nb::handle object);

// Such a tensor that is on no tape, and has no lazy sign.
bool is_ordinary(nb::handle object);

// No tracer, mode or transform is active.
bool is_eager();

// The memory of an ordinary tensor on the CPU, which the pointer keeps; or null.
std::shared_ptr<const nb::dlpack::dltensor> memory_of(nb::handle object);

// Only of a torch.dtype that `empty` has used.
std::optional<tilery_dtype> known_dtype(nb::handle dtype);

// A new row-major tensor on the CPU, and its address. Only where `is_eager` holds.
std::pair<nb::object, void*> empty(tilery_dtype dtype, std::span<const int64_t> shape);

int thread_count();

// Runs tasks on PyTorch's own OpenMP threads, which would otherwise spin beside Tilery's. Null if it has none.
tilery_parallel_for parallel_for();

}  // namespace tilery::python::torch
