"""Tensors placed against inaccessible pages, so that a stray read or write faults."""

from __future__ import annotations

import ctypes
import math
import mmap
from typing import Any

import numpy as np
from numpy.typing import NDArray
from spec import Tensor

Array = NDArray[Any]

STORAGE = {
    "f64": np.float64, "f32": np.float32, "f16": np.float16, "bf16": np.uint16,
    "i64": np.int64, "i32": np.int32, "i16": np.int16, "i8": np.int8,
    "u64": np.uint64, "u32": np.uint32, "u16": np.uint16, "u8": np.uint8,
    "bool": np.uint8, "c64": np.complex64, "c128": np.complex128,
}  # fmt: skip
FLOATS = ("f64", "f32", "f16", "bf16")

_GUARD = 16 * mmap.PAGESIZE
_GAP_BYTE = 0xFF  # NaN in every float type: a gap that leaks into a result shows.
_INPUT_GAP_PAIR = 0x7FF9  # Another NaN, so that an input's gap copied to an output's gap shows too.
_LARGEST_FILLED_SPAN = 1 << 28  # Larger spans stay sparse, and their gaps go unchecked.
_MAP_NORESERVE = 0x4000
_mprotect = ctypes.CDLL(None).mprotect
_mprotect.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]


def encode(values: Array, dtype: str) -> Array:
    """Rounds numbers to dtype, to nearest even, and returns them as stored."""
    if dtype != "bf16":
        return np.asarray(values).astype(STORAGE[dtype])
    single = np.asarray(values, np.float32)
    bits = single.view(np.uint32).astype(np.int64)
    # What only became a tie in f32 goes the way it leaned.
    tie_goes_up = np.where(single == values, (bits >> 16) & 1, np.abs(values) > np.abs(single))
    rounded = (bits + 0x7FFF + tie_goes_up) >> 16
    return np.where(np.isnan(values), 0x7FC0, rounded).astype(np.uint16)


def decode(stored: Array, dtype: str) -> Array:
    if dtype == "bf16":
        stored = np.asarray(np.asarray(stored, np.uint32) << np.uint32(16)).view(np.float32)
    return np.array(stored, np.float64)


def apply_views(array: Array, tensor: Tensor) -> Array:
    for name, args in tensor.views:
        if name == "permute":
            array = array.transpose(args)
        else:
            array = array.reshape(args, order="F" if name == "reshape_f" else "C")
    return array


class Buffer:
    """One tensor's memory, whose last byte (or first, if not at_end) touches a guard page."""

    def __init__(self, tensor: Tensor, at_end: bool = True) -> None:
        self.tensor = tensor
        item = np.dtype(STORAGE[tensor.dtype]).itemsize
        empty = math.prod(tensor.shape) == 0
        strides = [0 if empty or n == 1 else s * item for n, s in zip(tensor.shape, tensor.strides)]
        reach = [(n - 1) * s for n, s in zip(tensor.shape, strides)]
        below = -sum(r for r in reach if r < 0)
        span = 0 if empty else below + sum(r for r in reach if r > 0) + item
        self._size = -(-span // mmap.PAGESIZE) * mmap.PAGESIZE
        flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_NORESERVE
        region = np.frombuffer(mmap.mmap(-1, self._size + 2 * _GUARD, flags=flags), np.uint8)
        self._bytes = region[_GUARD : _GUARD + self._size]
        self._start = region.ctypes.data + _GUARD
        if self._size <= _LARGEST_FILLED_SPAN:
            self._bytes[:] = _GAP_BYTE
        offset = (self._size - span if at_end else 0) + below
        self.address = self._start + offset
        self.array: Array = np.ndarray(tensor.shape, STORAGE[tensor.dtype], region, _GUARD + offset, strides)
        _mprotect(self._start - _GUARD, _GUARD, 0)
        _mprotect(self._start + self._size, _GUARD, 0)

    def stored(self) -> Array:
        """A copy of the elements as stored, seen through the tensor's views."""
        return apply_views(self.array.copy(), self.tensor)

    def values(self) -> Array:
        return decode(self.stored(), self.tensor.dtype)

    def fill_as_input(self, stored: Array) -> None:
        if self._size <= _LARGEST_FILLED_SPAN:
            self._bytes.view(np.uint16)[:] = _INPUT_GAP_PAIR
        self.array[...] = stored

    def make_read_only(self) -> None:
        _mprotect(self._start, self._size, mmap.PROT_READ)

    def erase_and_check_gaps(self) -> bool:
        """Erases the elements, then says whether every other byte is as it was made."""
        if self._size > _LARGEST_FILLED_SPAN:
            return True
        self.array[...] = np.frombuffer(bytes([_GAP_BYTE]) * self.array.itemsize, self.array.dtype)[0]
        return bool((self._bytes == _GAP_BYTE).all())
