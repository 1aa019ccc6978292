"""Matrix products, contractions, transposes and concatenations, compiled for each shape on first use."""

from tilery import numpy as numpy
from tilery._core import (
    Kernel,
    __version__,
    ascontiguousarray,
    cache_info,
    compile,
    concatenate,
    einsum,
    free_thread_workspace,
    matmul,
    set_num_threads,
    tensordot,
    transpose,
)
from tilery._packed import Packed, pack

__all__ = [
    "Kernel",
    "Packed",
    "__version__",
    "ascontiguousarray",
    "cache_info",
    "compile",
    "concatenate",
    "einsum",
    "free_thread_workspace",
    "matmul",
    "pack",
    "set_num_threads",
    "tensordot",
    "transpose",
]
