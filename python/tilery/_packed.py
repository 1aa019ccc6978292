"""Weights in the layout that products read fastest."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from tilery import _core

# Each dtype's word in a spec, and its number in the C interface.
_DTYPES = {
    "float64": ("f64", 0),
    "float32": ("f32", 1),
    "float16": ("f16", 2),
    "bfloat16": ("bf16", 3),
    "int8": ("i8", 4),
    "uint8": ("u8", 5),
    "complex64": ("c64", 13),
    "complex128": ("c128", 14),
    "int4": ("i4", 15),
    "uint4": ("u4", 16),
}
_CODES = {"int8": (-128, 127), "uint8": (0, 255), "int4": (-8, 7), "uint4": (0, 15)}
_CACHE_LINE = 64
_GROUP_OF_4_BITS = 32


class Packed:
    """What tilery.pack returns. tilery.matmul takes it as x2, beside any number of rows."""

    def __init__(self, spec: str, dtype: str, packed_as: tuple[Any, ...], content: Any) -> None:
        self._spec, self._dtype, self._packed_as = spec, dtype, packed_as
        self._bytes = np.frombuffer(content, np.uint8)
        if self._bytes.ctypes.data % _CACHE_LINE != 0:
            room = np.empty(self._bytes.size + _CACHE_LINE, np.uint8)
            aligned = room[-room.ctypes.data % _CACHE_LINE :][: self._bytes.size]
            aligned[...] = self._bytes
            self._bytes = aligned

    @property
    def spec(self) -> str:
        """The pack that made it."""
        return self._spec

    @property
    def dtype(self) -> str:
        """Of the weights or their codes, such as "uint4"."""
        return self._dtype

    @property
    def shape(self) -> tuple[int, int]:
        """K and N, whatever trans_b was."""
        _, rows, columns = self._packed_as[0]
        return (columns, rows) if self._packed_as[-1] else (rows, columns)

    @property
    def nbytes(self) -> int:
        return int(self._bytes.size)

    def __reduce__(self) -> tuple[Any, ...]:
        return Packed, (self._spec, self._dtype, self._packed_as, self._bytes.tobytes())

    def __repr__(self) -> str:
        return f"<tilery.Packed: {self._spec}>"


def _name(dtype: Any) -> str:
    name = str(dtype).removeprefix("torch.")
    if name not in _DTYPES and not str(dtype).startswith("torch."):
        name = np.dtype(dtype).name
    if name not in _DTYPES:
        raise TypeError(f"weights, scales and zeros have one of the dtypes {', '.join(_DTYPES)}, not {name}")
    return name


def _matrix(array: Any) -> Any:
    """Row-major, with axes added in front as broadcasting would."""
    array = _core.ascontiguousarray(array)
    if array.ndim > 2:
        raise ValueError(f"scales and zeros have at most 2 axes, not {array.ndim}")
    return array.reshape((1,) * (2 - array.ndim) + tuple(array.shape))


def _in_numpy(array: Any, dtype: str) -> Any:
    return _core.ascontiguousarray(array, out=np.empty(tuple(array.shape), dtype))


def _halves(codes: Any, dtype: str, what: str) -> Any:
    """The bytes of a matrix with one 4-bit code in each element."""
    flat = _in_numpy(codes, _name(codes.dtype)).ravel()
    least, greatest = _CODES[dtype]
    if flat.dtype.kind not in "iu" or (flat.size > 0 and (flat.min() < least or flat.max() > greatest)):
        raise ValueError(f"{what} of {dtype} are whole numbers from {least} to {greatest}")
    pairs = np.pad(flat.view(np.uint8), (0, flat.size % 2))
    return pairs[0::2] & 15 | pairs[1::2] << 4


def _quantize(rows: Any, dtype: str, group: int | None) -> tuple[Any, Any, int]:
    """The codes, scales and zero of a float32 matrix with K along its rows."""
    if not np.isfinite(rows).all():
        raise ValueError("only finite weights can be quantized")
    count, depth = rows.shape
    length = max(min(group or depth, depth), 1)
    groups = np.pad(rows, ((0, 0), (0, -depth % length))).reshape(count, -(-depth // length), length)
    least, greatest = _CODES[dtype]
    zero = (least + greatest + 1) // 2
    # The weight of the largest magnitude gets the least code, which is the furthest from the zero.
    extremes = np.take_along_axis(groups, np.abs(groups).argmax(2)[..., None], 2)
    scales = extremes / np.float32(least - zero)
    codes = np.rint(np.divide(groups, scales, out=np.zeros_like(groups), where=scales != 0)) + zero
    codes = codes.clip(least, greatest).astype(np.int8 if least < 0 else np.uint8)
    return codes.reshape(count, groups.shape[1] * length)[:, :depth], scales[..., 0], zero


def pack(
    weights: Any,
    *,
    trans_b: bool = False,
    dtype: Any = None,
    group: int | None = None,
    scale: Any = None,
    zero: Any = None,
    precision: Any = None,
) -> Packed:
    """Packs a K x N matrix, or with trans_b an N x K one, for tilery.matmul.

    Float weights are converted to `dtype`, or quantized if that is int8, uint8, int4 or uint4. Integer weights are
    codes, one in each element, which stand for (code - zero) * scale. `precision` may be "bfloat16" or "int8".
    """
    weights = weights if hasattr(weights, "dtype") else np.asarray(weights)
    if weights.ndim != 2:
        raise ValueError(f"weights have 2 axes, not {weights.ndim}")
    given = _name(weights.dtype)
    name = given if dtype is None else _name(dtype)
    group = None if group is None else operator.index(group)
    if given.startswith("complex") and name != given:
        raise TypeError(f"complex weights keep their dtype, so {given} cannot become {name}")
    if name in _CODES and given not in _CODES:
        if scale is not None or zero is not None:
            raise ValueError("quantizing float weights finds their scale and zero, so it takes neither")
        if group is None and name.endswith("t4"):
            group = _GROUP_OF_4_BITS
        weights, scale, zero = _quantize(_in_numpy(weights if trans_b else weights.T, "float32"), name, group)
        trans_b = True
    elif name != given and not name.endswith("t4"):
        weights = _core.ascontiguousarray(weights, name)

    zero_code = int(zero) if isinstance(zero, (int, np.integer)) else 0
    tensors = {"": weights, "scale_b": scale, "zero_b": None if isinstance(zero, (int, np.integer)) else zero}
    words, arrays = [], {}
    described: list[tuple[int, int, int] | None] = []
    for option, tensor in tensors.items():
        if tensor is None:
            described.append(None)
            continue
        matrix = _matrix(tensor)
        own = _name(matrix.dtype)
        if name.endswith("t4") and option != "scale_b" and own in _CODES:
            own = name
        arrays[option] = _halves(matrix, name, "zeros" if option else "codes") if own.endswith("t4") else matrix
        rows, columns = map(int, matrix.shape)
        words.append(f"{option}{'=' if option else ''}{_DTYPES[own][0]}[{rows},{columns}]")
        described.append((_DTYPES[own][1], rows, columns))

    narrowed = _DTYPES["float32" if precision is None else _name(precision)]
    words += [f"trans_b={bool(trans_b)}", f"precision={narrowed[0]}"]
    words += [f"group={group}"] * (group is not None) + [f"zero_b={zero_code}"] * (zero_code != 0)
    kernel = _core.compile("pack " + " ".join(words))
    content = kernel(arrays[""], scale_b=arrays.get("scale_b"), zero_b=arrays.get("zero_b"))
    packed_as = (*described, zero_code, group or 0, narrowed[1], bool(trans_b))
    return Packed(kernel.spec, name, packed_as, np.asarray(content))
