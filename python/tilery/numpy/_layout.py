"""The layout that NumPy gives a result."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tilery.numpy._stand_in import require

_LETTERS = {None: "K"} | {spelling: spelling.upper() for spelling in "CFAKcfak"}


def moving_strides(shape: Sequence[int], strides: Sequence[int], rank: int) -> list[int]:
    """Of an operand that is broadcast to that rank: 0 along an axis where it stays."""
    return [0] * (rank - len(shape)) + [stride if extent > 1 else 0 for extent, stride in zip(shape, strides)]


def kept_order(strides: Sequence[Sequence[int]]) -> tuple[int, ...]:
    """The axes of order="K", outermost first, for operands with these strides.

    An axis moves inward past another if all operands that move along both agree. Row-major order wins any conflict.
    """
    inner_first: list[int] = []
    for axis in reversed(range(len(strides[0]))):
        place = len(inner_first)
        for earlier in reversed(range(place)):
            other = inner_first[earlier]
            votes = [abs(own[axis]) < abs(own[other]) for own in strides if own[axis] != 0 and own[other] != 0]
            if not all(votes):
                break
            if votes:
                place = earlier
        inner_first.insert(place, axis)
    return tuple(reversed(inner_first))


def order_letter(order: Any, arrays: Sequence[Any]) -> str:
    """C, F or K."""
    letter = _LETTERS.get(order, "")
    require(letter)
    if letter == "A":
        return "F" if all(array.flags.f_contiguous for array in arrays) else "C"
    return letter


def empty(shape: Sequence[int], dtype: Any, axes: Sequence[int]) -> Any:
    """With its axes in that order in memory."""
    ordered = np.empty([shape[axis] for axis in axes], dtype)
    if list(axes) == sorted(axes):
        return ordered
    # Unlike the view, this owns its memory.
    return np.empty_like(ordered.transpose([axes.index(axis) for axis in range(len(axes))]))
