"""NumPy's products and concatenate, with NumPy's rules and Tilery's kernels."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from tilery.numpy._einsum import einsum, einsum_path
from tilery.numpy._functions import concatenate, dot, matmul, tensordot
from tilery.numpy._stand_in import computed, handed_over

__all__ = ["computed", "concatenate", "dot", "einsum", "einsum_path", "handed_over", "matmul", "patched", "tensordot"]

_STAND_INS = {each.__name__: each for each in (concatenate, dot, einsum, einsum_path, matmul, tensordot)}
_lock = threading.Lock()
# What each open block found in the numpy module. Blocks of different threads may end in any order.
_found: list[dict[str, Any]] = []


@contextlib.contextmanager
def patched() -> Iterator[None]:
    """Puts these functions in the place of the numpy module's own, for all threads, until all such blocks end."""
    with _lock:
        _found.append({name: getattr(np, name) for name in _STAND_INS})
        vars(np).update(_STAND_INS)
    try:
        yield
    finally:
        with _lock:
            vars(np).update(_found.pop())
