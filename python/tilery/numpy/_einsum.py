"""einsum and einsum_path."""

from __future__ import annotations

import functools
import operator
import re
import string
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tilery import _core
from tilery.numpy._layout import empty, kept_order, moving_strides, order_letter
from tilery.numpy._stand_in import StandIn, as_factors, check_casts, plain_array, require

_LETTERS = string.ascii_uppercase + string.ascii_lowercase
_TERM = r"[A-Za-z ]*(?:\.\.\.[A-Za-z ]*)?"
_EQUATION = re.compile(rf"{_TERM}(?:,{_TERM})*(?:->{_TERM})?")
_OWN_SEARCH: Any = object()
_Ints = tuple[int, ...]


class _Result(NamedTuple):
    shape: _Ints
    kept_order: _Ints
    kept_letter: str  # C or F if the kept order is one of those, and otherwise K
    only_rearranges: bool


def _subscripts(numbers: Any) -> str:
    require(isinstance(numbers, (list, tuple, np.ndarray)))
    require(all(each is ... or (not isinstance(each, bool) and 0 <= each < len(_LETTERS)) for each in numbers))
    return "".join("..." if each is ... else _LETTERS[operator.index(each)] for each in numbers)


def _equation_and_arrays(operands: Sequence[Any]) -> tuple[str, list[Any]]:
    require(len(operands) >= 2)
    if isinstance(operands[0], str):
        return operands[0], [plain_array(operand) for operand in operands[1:]]
    equation = ",".join(map(_subscripts, operands[1::2]))
    if len(operands) % 2 == 1:
        equation += "->" + _subscripts(operands[-1])
    return equation, [plain_array(operand) for operand in operands[:-1:2]]


def _labels(term: str, rank: int) -> list[str]:
    """The axes of `...` are labelled by their numbers from the right."""
    before, dots, after = term.partition("...")
    unnamed = rank - len(before) - len(after)
    require(unnamed == 0 or (dots and unnamed > 0))
    return [*before, *map(str, range(-unnamed, 0)), *after]


@functools.lru_cache(maxsize=4096)
def _result_of(equation: str, layouts: tuple[tuple[_Ints, _Ints], ...]) -> _Result:
    """From each operand's shape and strides. Whether the extents agree is left to the library."""
    require(_EQUATION.fullmatch(equation))
    inputs, arrow, output = equation.replace(" ", "").partition("->")
    terms = inputs.split(",")
    require(len(terms) == len(layouts))
    extents: dict[str, int] = {}
    steps: list[dict[str, int]] = []
    for term, (shape, strides) in zip(terms, layouts):
        steps.append({})
        for label, extent, stride in zip(_labels(term, len(shape)), shape, moving_strides(shape, strides, len(shape))):
            extents[label] = extent if extents.get(label, 1) == 1 else extents[label]
            steps[-1][label] = steps[-1].get(label, 0) + stride
    if not arrow:
        output = "..." + "".join(letter for letter in _LETTERS if inputs.count(letter) == 1)
    kept = _labels(output, len(output.replace("...", "")) + sum(not label.isalpha() for label in extents))
    require(extents.keys() >= set(kept))
    walked = kept + sorted(extents.keys() - kept)
    order = kept_order([[own.get(label, 0) for label in walked] for own in steps])
    axes = tuple(axis for axis in order if axis < len(kept))
    rising = tuple(range(len(kept)))
    letter = "C" if axes == rising else "F" if axes == rising[::-1] else "K"
    shape = tuple(extents[label] for label in kept)
    return _Result(shape, axes, letter, len(terms) == 1 and len(walked) == len(kept))


def _given_path(optimize: Any) -> Any:
    """The steps that `optimize` lists, or None where it leaves the order open."""
    if isinstance(optimize, bool):
        return None
    if isinstance(optimize, (list, tuple)):
        require(len(optimize) > 1 and isinstance(optimize[0], str))
        if optimize[0] == "einsum_path":
            return optimize
        require(len(optimize) == 2 and isinstance(optimize[1], (int, float)))
        optimize = optimize[0]
    require(optimize in (None, "greedy", "optimal"))
    return None


@StandIn
def einsum(
    *operands: Any, out: Any = None, optimize: Any = False, dtype: Any = None, order: Any = "K", casting: Any = "safe"
) -> Any:
    equation, arrays = _equation_and_arrays(operands)
    result = _result_of(equation, tuple([(array.shape, array.strides) for array in arrays]))
    path, letter = _given_path(optimize), order_letter(order, arrays)
    if result.only_rearranges and out is None:
        return einsum.__wrapped__(
            equation, *arrays, optimize=optimize, dtype=dtype, order=order, casting=casting
        )  # a view
    # An optimized einsum promotes in each step, so that such operands may wrap before they meet a float.
    require(not optimize or all(array.dtype.kind in "fc" or array.itemsize == 8 for array in arrays))
    dtype = np.dtype(dtype) if dtype is not None else np.result_type(*(arrays if out is None else [*arrays, out]))
    check_casts(arrays, dtype, casting, out)
    factors = as_factors(arrays, dtype)
    letter = result.kept_letter if letter == "K" else letter
    # NumPy gives row-major operands a result in a mixed order. Adding two such results takes several times as long.
    if out is None and letter == "K" and not all(array.flags.c_contiguous for array in arrays):
        out = empty(result.shape, dtype, result.kept_order)
    return _core.einsum(equation, *factors, out=out, order="F" if letter == "F" else "C", optimize=path)


@StandIn
def einsum_path(*operands: Any, optimize: Any = _OWN_SEARCH) -> Any:
    require(optimize is _OWN_SEARCH)
    equation, arrays = _equation_and_arrays(operands)
    steps = _core._einsum_path(equation, [array.shape for array in arrays])
    return einsum_path.__wrapped__(equation, *arrays, optimize=["einsum_path", *steps])  # with NumPy's report
