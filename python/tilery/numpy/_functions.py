"""matmul, dot, tensordot and concatenate."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from tilery import _core
from tilery.numpy._layout import empty, kept_order, moving_strides, order_letter
from tilery.numpy._stand_in import StandIn, as_factors, check_casts, plain_array, require


def _empty_batch(a: Any, b: Any, dtype: Any) -> Any:
    """For matmul's order="K": the batch axes follow the inputs', and each matrix is row-major."""
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    shape = (*batch, *a.shape[-2:-1], *(b.shape[-1:] if b.ndim > 1 else ()))
    order = kept_order([moving_strides(each.shape[:-2], each.strides[:-2], len(batch)) for each in (a, b)])
    return empty(shape, dtype, (*order, *range(len(batch), len(shape))))


@StandIn
def matmul(
    x1: Any, x2: Any, /, out: Any = None, *, casting: Any = "same_kind", order: Any = "K", dtype: Any = None
) -> Any:
    arrays = [plain_array(x1), plain_array(x2)]
    if isinstance(out, tuple):
        (out,) = out
    letter = order_letter(order, arrays)
    dtype = np.dtype(dtype) if dtype is not None else np.promote_types(arrays[0].dtype, arrays[1].dtype)
    check_casts(arrays, dtype, casting, out)
    a, b = as_factors(arrays, dtype)
    if out is None and letter == "K" and max(a.ndim, b.ndim) > 3:
        out = _empty_batch(arrays[0], arrays[1], dtype)
    return _core.matmul(a, b, out, order="F" if letter == "F" else "C")


def _factors(a: Any, b: Any) -> list[Any]:
    a, b = plain_array(a), plain_array(b)
    return as_factors([a, b], np.promote_types(a.dtype, b.dtype))


@StandIn
def dot(a: Any, b: Any, out: Any = None) -> Any:
    a, b = _factors(a, b)
    require(a.ndim > 0 and b.ndim > 0)
    if out is not None:
        check_casts([], np.promote_types(a.dtype, b.dtype), "no", out)
        require(out.flags.carray)
    if b.ndim <= 2:
        result = _core.matmul(a, b, out)
    else:
        result = _core.tensordot(a, b, (-1, -2), out=out)
    return result if result.ndim > 0 else result[()]


@StandIn
def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    require(isinstance(axes, (int, np.integer, list, tuple, np.ndarray)))
    a, b = _factors(a, b)
    return _core.tensordot(a, b, axes)


@StandIn
def concatenate(
    arrays: Any, /, axis: Any = 0, out: Any = None, *, dtype: Any = None, casting: Any = "same_kind"
) -> Any:
    require(isinstance(arrays, (list, tuple)) and len(arrays) > 0 and (out is None or dtype is None))
    arrays = [plain_array(array) for array in arrays]
    require(all(array.ndim > 0 for array in arrays) and not isinstance(axis, bool))
    dtype = np.dtype(dtype) if dtype is not None else np.result_type(*arrays) if out is None else plain_array(out).dtype
    require(dtype.kind in "biufc" and dtype.metadata is None)
    check_casts(arrays, dtype, casting, out)
    if axis is not None:
        # The library skips an empty input whatever its shape, and NumPy does not.
        shape, axis = list(arrays[0].shape), operator.index(axis)
        require(-len(shape) <= axis < len(shape))
        axis %= len(shape)
        require(len({(array.ndim, array.shape[:axis], array.shape[axis + 1 :]) for array in arrays}) == 1)
        shape[axis] = sum(array.shape[axis] for array in arrays)
        if out is None and not all(array.flags.c_contiguous for array in arrays):
            # Here a stride of 0 counts as the smallest.
            strides = [[(abs(step) + 1) * (size != 1) for size, step in zip(a.shape, a.strides)] for a in arrays]
            out = empty(shape, dtype, kept_order(strides))
    return _core.concatenate([array.astype(dtype, copy=False) for array in arrays], axis, out)
