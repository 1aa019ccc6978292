"""Test data."""

from __future__ import annotations

from typing import Any

import numpy as np

_random = np.random.default_rng(0)


def whole(shape: tuple[int, ...], dtype: str = "float32") -> Any:
    imaginary = 1j * _random.integers(-3, 4, shape) if np.dtype(dtype).kind == "c" else 0
    return np.asarray(_random.integers(-3, 4, shape) + imaginary).astype(dtype)


def layouts(array: Any) -> list[Any]:
    """Arrays of one shape: row-major, column-major, reversed, with gaps, and broadcast."""
    gaps = np.repeat(array, 2, axis=-1)[..., ::2]
    return [array, np.asfortranarray(array), array[::-1], gaps, np.broadcast_to(array[:1], array.shape)]


def assert_same(result: Any, expected: Any) -> None:
    assert type(result) is type(expected), f"{type(result)} is not {type(expected)}"
    np.testing.assert_array_equal(result, expected, strict=True)
