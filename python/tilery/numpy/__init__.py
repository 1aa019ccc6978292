"""NumPy's products and concatenate, with NumPy's rules and Tilery's kernels."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

import numpy as np

from tilery.numpy._einsum import einsum, einsum_path
from tilery.numpy._functions import concatenate, dot, matmul, tensordot
from tilery.numpy._stand_in import computed, handed_over

__all__ = ["computed", "concatenate", "dot", "einsum", "einsum_path", "handed_over", "matmul", "patched", "tensordot"]


@contextlib.contextmanager
def patched() -> Iterator[None]:
    """Puts these functions in the place of the numpy module's own, for all threads, until the block ends."""
    stand_ins = {each.__name__: each for each in (concatenate, dot, einsum, einsum_path, matmul, tensordot)}
    before = {name: getattr(np, name) for name in stand_ins}
    vars(np).update(stand_ins)
    try:
        yield
    finally:
        vars(np).update(before)
