"""A line of a suite, and arrays for its tensors."""

from __future__ import annotations

import math
import re
import zlib
from collections.abc import Sequence

import numpy as np
from native import Array, Libraries, Timer, aligned_bytes, int64s
from suites import SIZES

STORAGE = {"f64": "f8", "f32": "f4", "f16": "f2", "bf16": "u2", "u8": "u1", "i8": "i1", "i32": "i4", "i64": "i8"}
STORAGE |= {"c64": "c8", "c128": "c16"}
NAME = re.compile(r"(?<=[\[,])[a-z]+(?=[,\]])")  # in place of an extent
RANDOM = np.random.default_rng(0)


def encoded(values: Array, dtype: str) -> Array:
    if dtype != "bf16":
        return values.astype(STORAGE[dtype], copy=False)
    bits = values.astype(np.float32).view(np.uint32)
    nearest_even: Array = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    return nearest_even.astype(np.uint16)


class Spec:
    """The part of the spec language that the suites use. Only an einsum's inputs may have strides."""

    def __init__(self, line: str) -> None:
        self.line, _, comment = line.partition(SIZES)
        values = dict(each.split("=") for each in comment.split())
        self._sizes = [int(values[name]) for name in dict.fromkeys(NAME.findall(self.line))]
        self.op, *words = NAME.sub(lambda name: values[name[0]], self.line).split()
        self.equation = words.pop(0) if self.op == "einsum" else ""
        self.tensors: list[tuple[str, tuple[int, ...]]] = []
        self.strides: dict[int, tuple[int, ...]] = {}  # by the tensor's place
        self.options: dict[str, str] = {}
        for word in words:
            if tensor := re.fullmatch(r"(\w+)(\[[\d,]*\])(?::(\[[\d,]*\]))?(?:\*(\d+))?", word):
                if tensor[3]:
                    self.strides[len(self.tensors)] = self.numbers(tensor[3])
                self.tensors += [(tensor[1], self.numbers(tensor[2]))] * int(tensor[4] or 1)
            else:
                name, _, self.options[name] = word.partition("=")
        self.dtype = self.tensors[0][0]
        self.wide_dtype = self.dtype if self.dtype in ("f64", "c64", "c128") else "f32"
        self.flops_per_term = 8.0 if self.dtype.startswith("c") else 2.0
        # A third of the lines lie 16 bytes past a cache line, as malloc leaves them.
        self._offset = 16 if zlib.crc32(line.encode()) % 3 == 0 else 0

    @staticmethod
    def numbers(text: str) -> tuple[int, ...]:
        return tuple(int(number) for number in re.findall(r"\d+", text))

    def tilery_timer(self, libraries: Libraries, arrays: Sequence[Array], keep: object = None) -> Timer:
        return libraries.tilery_timer(self.line, [*arrays, int64s(self._sizes)] if self._sizes else arrays, keep)

    def packed(self, libraries: Libraries, arrays: Sequence[Array]) -> Array:
        """From B, and its scale if it has one."""
        _, _, b, *options = self.line.split()
        own = ("trans_b", "precision", "group", "scale_b", "zero_b")
        pack = " ".join(["pack", b, *(option for option in options if option.startswith(own))])
        weights = aligned_bytes(libraries.result_bytes(pack))
        libraries.tilery_timer(pack, [*arrays, weights])(1)
        return weights

    def zeros(self, dtype: str, shape: tuple[int, ...]) -> Array:
        size = math.prod(shape) * np.dtype(STORAGE[dtype]).itemsize
        return aligned_bytes(size, self._offset).view(STORAGE[dtype]).reshape(shape)

    def holding(self, dtype: str, values: Array) -> Array:
        array = self.zeros(dtype, values.shape)
        array[...] = encoded(values, dtype)
        return array

    def filled(self, dtype: str, shape: tuple[int, ...]) -> Array:
        """Products get small integers, so that every library must give the same sums exactly."""
        low, high = (0, 127) if self.op in ("permute", "concat") else (-2, 3)
        array = self.zeros(dtype, shape)
        array[...] = np.resize(encoded(RANDOM.integers(low, high, 10007), dtype), shape)
        if array.dtype.kind == "c":
            array.imag = np.resize(RANDOM.integers(low, high, 10009), shape)
        return array

    def strided_input(self, place: int) -> Array:
        dtype, shape = self.tensors[place]
        if place not in self.strides:
            return self.filled(dtype, shape)
        strides = self.strides[place]
        memory = self.filled(dtype, (1 + sum((extent - 1) * stride for extent, stride in zip(shape, strides)),))
        return np.lib.stride_tricks.as_strided(memory, shape, [stride * memory.itemsize for stride in strides])
