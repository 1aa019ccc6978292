"""What the functions share: handing a call to NumPy, and NumPy's rules for operands and dtypes."""

from __future__ import annotations

import collections
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

# The calls that each side has completed, by the function's name.
computed: collections.Counter[str] = collections.Counter()
handed_over: collections.Counter[str] = collections.Counter()

_PRODUCT_DTYPES = {np.dtype(code) for code in "efdFD"}
_PLAIN_TYPES = {list, tuple, float, int, bool, complex}


class NotComputedError(ValueError):
    """NumPy has to take this call."""


class StandIn:
    """Tries a call in Tilery, and hands whatever that refuses to NumPy, which computes it or raises its own error.

    It passes for the original where others look that up: it has its attributes, its hash, and compares equal.
    """

    def __init__(self, attempt: Callable[..., Any]) -> None:
        self.__name__ = attempt.__name__
        self.__wrapped__ = getattr(np, self.__name__)
        self.__module__ = "tilery.numpy"
        self.__doc__ = self.__wrapped__.__doc__
        self._attempt = attempt

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        try:
            result = self._attempt(*arguments, **keywords)
        except (TypeError, ValueError):
            pass  # Nothing has been written.
        else:
            computed[self.__name__] += 1
            return result
        result = self.__wrapped__(*arguments, **keywords)
        handed_over[self.__name__] += 1
        return result

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self.__wrapped__

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __reduce__(self) -> str:
        return self.__name__

    def __repr__(self) -> str:
        return f"<tilery.numpy.{self.__name__}>"


def require(condition: object) -> None:
    if not condition:
        raise NotComputedError


def plain_array(operand: Any) -> Any:
    """As NumPy would convert it. A subclass, and a type that takes part in NumPy's dispatch, are left to NumPy."""
    if type(operand) is np.ndarray:
        return operand
    if type(operand) not in _PLAIN_TYPES and not isinstance(operand, np.generic):
        require(not any(hasattr(operand, hook) for hook in ("__array_function__", "__array_ufunc__", "__array_wrap__")))
    return np.asarray(operand)


def check_casts(arrays: Sequence[Any], dtype: Any, casting: Any, out: Any) -> None:
    require(casting in ("no", "equiv", "safe", "same_kind", "unsafe") and dtype.isnative)
    require(out is None or (type(out) is np.ndarray and out.dtype == dtype))
    for array in arrays:
        if array.dtype is not dtype:
            require(np.can_cast(array, dtype, casting))


def _converted(array: Any, dtype: Any) -> Any:
    """What is broadcast stays so."""
    if 0 not in array.strides:
        return array.astype(dtype, copy=False)
    distinct = array[tuple(slice(None if stride else 1) for stride in array.strides)]
    return np.broadcast_to(distinct.astype(dtype, copy=False), array.shape)


def as_factors(arrays: list[Any], dtype: Any) -> list[Any]:
    """Converted for a product of that dtype. A real factor of a complex product stays real."""
    require(dtype in _PRODUCT_DTYPES)
    if {array.dtype for array in arrays} == {dtype}:
        return arrays
    stay_real = dtype.kind == "c" and any(array.dtype.kind == "c" for array in arrays)
    part = np.dtype(dtype.char.lower()) if stay_real else dtype
    return [_converted(array, dtype if array.dtype.kind == "c" else part) for array in arrays]
