// What PyTorch knows of a tensor besides its memory. A kernel works behind PyTorch's back, so each such thing is
// either kept right here, or refused. PyTorch is never imported for this: whoever has one of its objects already has.
#pragma once

#include "python/src/errors.hpp"

namespace tilery::python::torch {

// Null unless the process has imported it.
nb::handle imported(const char* module);

// `type` is the name of a class in the module `torch`.
bool is_instance(nb::handle object, const char* type);

// The tensor, as DLPack will take it. Refuses one whose memory is not all of its meaning.
nb::object plain(nb::handle tensor, const char* name);

// A tracer would record the result's allocation, and not the kernel that fills it.
void refuse_tracing();

// Raises the tensor's version, so that autograd refuses a backward pass that needs its old values.
void mark_written(nb::handle tensor);

}  // namespace tilery::python::torch
