"""Parses the canonical form of a spec line into a Spec."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

Ints = tuple[int, ...]

_TENSOR = re.compile(
    r"(?P<dtype>\w+)\[(?P<shape>[\d,]*)\]"
    r"(?::(?P<layout>[CF]|\[[-\d,]*\]))?"
    r"(?P<views>(?:\.\w+\([-\d,]*\))*)"
    r"(?:\*(?P<repeat>\d+))?$"
)


def ints(text: str) -> Ints:
    return tuple(int(word) for word in re.findall(r"-?\d+", text))


def dense_strides(shape: Ints, order: str = "C") -> Ints:
    if order == "F":
        return dense_strides(shape[::-1])[::-1]
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


@dataclass(frozen=True)
class Tensor:
    """A block of memory (dtype, shape, element strides) and the views it is seen through."""

    dtype: str
    shape: Ints
    strides: Ints
    views: tuple[tuple[str, Ints], ...] = ()

    @staticmethod
    def dense(dtype: str, shape: Ints, order: str = "C") -> Tensor:
        return Tensor(dtype, shape, dense_strides(shape, order))


@dataclass(frozen=True)
class Spec:
    op: str
    equation: str
    inputs: tuple[Tensor, ...]
    options: dict[str, str]


def parse_tensors(word: str) -> list[Tensor]:
    match = _TENSOR.match(word)
    if not match:
        return []
    shape, layout = ints(match["shape"]), match["layout"] or "C"
    strides = dense_strides(shape, layout) if layout in ("C", "F") else ints(layout)
    views = tuple((name, ints(args)) for name, args in re.findall(r"\.(\w+)\(([^)]*)\)", match["views"]))
    return [Tensor(match["dtype"], shape, strides, views)] * int(match["repeat"] or 1)


def parse(line: str) -> Spec:
    op, *words = line.split()
    equation = words.pop(0) if op == "einsum" else ""
    inputs: list[Tensor] = []
    options: dict[str, str] = {}
    for word in words:
        if tensors := parse_tensors(word):
            inputs += tensors
        else:
            name, _, value = word.partition("=")
            options[name] = value
    return Spec(op, equation, tuple(inputs), options)


def read_lines(path: str) -> list[tuple[str, str]]:
    """Returns (text, trailing comment) for each line that is more than a comment."""
    with open(path, encoding="utf-8") as file:
        parts = [line.partition("#") for line in file]
    return [(text.strip(), comment.strip()) for text, _, comment in parts if text.strip()]
