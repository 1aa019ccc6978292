"""For a line of a suite: NumPy's result, and a way to run it with each library."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from native import Array, Libraries, Timer, int64s
from operands import RANDOM, Spec, encoded

BLAS_LETTERS = {"float32": "s", "float64": "d", "complex64": "c", "complex128": "z"}


def element_strides(array: Array) -> list[int]:
    return [stride // array.itemsize for stride in array.strides]


def in_python(call: Callable[[], object]) -> Timer:
    def timer(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        return (time.perf_counter() - start) / calls

    return timer


@dataclass
class Entrant:
    timer: Timer
    out: Array


@dataclass
class Case:
    expected: Array
    flops: float = 0
    tolerance: float = 0  # absolute; 0 asks for the exact result
    entrants: dict[str, Entrant] = field(default_factory=dict)

    def enter(self, name: str, timer: Timer | None, out: Array) -> None:
        if timer:
            self.entrants[name] = Entrant(timer, out)

    def is_right(self, entrant: Entrant) -> bool:
        entrant.out[...] = 0
        entrant.timer(1)
        if self.tolerance:
            return bool(np.allclose(entrant.out, self.expected, 1e-4, self.tolerance))
        is_bf16_sum = entrant.out.dtype == np.uint16 and self.expected.dtype != np.uint16
        expected = (
            encoded(self.expected, "bf16") if is_bf16_sum else self.expected.astype(entrant.out.dtype, copy=False)
        )
        return bool(np.array_equal(entrant.out, expected))


class Product:
    """A, B and C as a peer gets them."""

    def __init__(self, spec: Spec, a: Array, b: Array, c: Array) -> None:
        self.a, self.b, self.c = a, b, c
        trans_a, trans_b = "trans_a" in spec.options, "trans_b" in spec.options
        *items, m, n = c.shape
        k = a.shape[-2 if trans_a else -1]
        self.flops = spec.flops_per_term * c.size * k
        sizes = [a.itemsize, m, n, k, math.prod(items), trans_a, trans_b, int(spec.options.get("beta", 0))]
        self.gemm = int64s(sizes + [array.ctypes.data for array in (a, b, c)])


def product_and_case(spec: Spec, a: Array, b: Array) -> tuple[Product, Case]:
    left = a.swapaxes(-1, -2) if "trans_a" in spec.options else a
    result = left @ (b.swapaxes(-1, -2) if "trans_b" in spec.options else b)
    product = Product(spec, a, b, spec.zeros(spec.wide_dtype, result.shape))
    return product, Case(result, product.flops)


def wide_inputs(spec: Spec, batch: tuple[int, ...] = ()) -> list[Array]:
    return [spec.filled(spec.wide_dtype, batch + shape) for _, shape in spec.tensors]


def gelu(values: Array) -> Array:
    distinct, places = np.unique(values, return_inverse=True)
    results = np.array([x * (1 + math.erf(x / math.sqrt(2))) / 2 for x in distinct.tolist()])
    return results[places].reshape(values.shape)


def matmul(spec: Spec, libraries: Libraries) -> Case:
    """The peers get f32 in place of 16 bits."""
    product, case = product_and_case(spec, *wide_inputs(spec))
    bias = spec.filled("f32", product.c.shape[-1:]) if "act" in spec.options else None
    if bias is not None:
        product.b /= 64  # The sums stay exact, and come to lie where gelu bends.
        case.expected, case.tolerance = gelu(case.expected / 64 + bias), 1e-4
    dtypes = [dtype for dtype, _ in spec.tensors] + [spec.dtype]
    wide = (product.a, product.b, product.c)
    a, b, c = (spec.holding(dtype, array) if dtype.endswith("16") else array for dtype, array in zip(dtypes, wide))
    is_packed = "packed_b" in spec.options
    ours = [a, spec.packed(libraries, [b]) if is_packed else b, *([] if bias is None else [bias]), c]
    case.enter("Tilery", spec.tilery_timer(libraries, ours), c)
    if spec.options.get("precision") == "bf16":
        enter_onednn(case, "oneDNN bf16", Product(spec, a, b, c), libraries, is_packed)
    enter_peers(case, product, libraries, is_packed, bias)
    return case


def enter_onednn(
    case: Case, name: str, product: Product, libraries: Libraries, is_packed: bool, gelu_bias: Array | None = None
) -> None:
    timer = libraries.timer(libraries.onednn, "make_matmul", product.gemm, is_packed, gelu_bias, keep=product)
    case.enter(name, timer, product.c)


def enter_peers(
    case: Case, product: Product, libraries: Libraries, is_packed: bool, gelu_bias: Array | None = None
) -> None:
    """Only oneDNN prepares weights once, and only it takes part where there is an epilogue."""
    if is_packed:
        enter_onednn(case, "oneDNN packed", product, libraries, is_packed, gelu_bias)
    if gelu_bias is not None:
        return
    wide = (product.a, product.b, product.c)
    is_complex = product.c.dtype.kind == "c"
    for name, blas in libraries.blas.items():
        for routine in ("gemm", "gemv", "gemm_batch_strided") if name == "MKL" else ("gemm", "gemv"):
            if function := getattr(blas, f"cblas_{BLAS_LETTERS[product.c.dtype.name]}{routine}", None):
                timer = libraries.timer(
                    libraries.basic, "make_cblas", routine, function, product.gemm, is_complex, keep=wide
                )
                case.enter(f"{name} {routine}", timer, product.c)
    if is_complex:
        return
    enter_onednn(case, "oneDNN", product, libraries, is_packed=False)
    case.enter("LIBXSMM", libraries.timer(libraries.libxsmm, "make_gemm", product.gemm, keep=wide), product.c)


def pointer_batch(spec: Spec, libraries: Libraries) -> Case:
    product, case = product_and_case(spec, *wide_inputs(spec, (int(spec.options["batch"]),)))
    order = RANDOM.permutation(len(product.c))
    lists = [array.ctypes.data + order * array.strides[0] for array in (product.a, product.b, product.c)]
    case.enter("Tilery", spec.tilery_timer(libraries, lists, keep=product), product.c)
    loop = libraries.timer(libraries.libxsmm, "make_pointer_batch", product.gemm, *lists, keep=product)
    case.enter("LIBXSMM", loop, product.c)
    return case


def einsum(spec: Spec, libraries: Libraries) -> Case:
    a, b = spec.strided_input(0), spec.strided_input(1)
    extents = dict(zip(spec.equation.split("->")[0].replace(",", ""), a.shape + b.shape))
    case = Case(np.einsum(spec.equation, a, b, optimize=True), spec.flops_per_term * math.prod(extents.values()))
    out = spec.zeros(spec.dtype, case.expected.shape)
    case.enter("Tilery", spec.tilery_timer(libraries, [a, b, out]), out)
    case.enter("NumPy", in_python(lambda: np.einsum(spec.equation, a, b, out=out, optimize=True)), out)
    return case


def permute(spec: Spec, libraries: Libraries) -> Case:
    x = spec.filled(*spec.tensors[0])
    order = spec.numbers(spec.options["perm"])
    view = x.transpose(order)
    case = Case(np.ascontiguousarray(view))
    out = spec.zeros(spec.dtype, view.shape)
    case.enter("Tilery", spec.tilery_timer(libraries, [x, out]), out)
    case.enter("NumPy", in_python(lambda: np.copyto(out, view)), out)
    layouts = map(int64s, (view.shape, element_strides(view), element_strides(out)))
    case.enter("oneDNN", libraries.timer(libraries.onednn, "make_reorder", x.itemsize, x.ndim, *layouts, x, out), out)
    # LIBXSMM takes what is a batch of plain transposes.
    for first in range(x.ndim):
        for middle in range(first + 1, x.ndim):
            if order == (*range(first), *range(middle, x.ndim), *range(first, middle)):
                sizes = map(math.prod, (x.shape[:first], x.shape[first:middle], x.shape[middle:]))
                case.enter(
                    "LIBXSMM", libraries.timer(libraries.libxsmm, "make_transpose", x.itemsize, *sizes, x, out), out
                )
    return case


def concat(spec: Spec, libraries: Libraries) -> Case:
    inputs = [spec.filled(*tensor) for tensor in spec.tensors]
    axis = int(spec.options["axis"]) % inputs[0].ndim
    case = Case(np.concatenate(inputs, axis))
    out = spec.zeros(spec.dtype, case.expected.shape)
    case.enter("Tilery", spec.tilery_timer(libraries, [*inputs, out]), out)
    case.enter("NumPy", in_python(lambda: np.concatenate(inputs, axis, out=out)), out)
    arrays = [*(x for x in inputs if x.size), out]
    count, addresses = len(arrays) - 1, int64s([x.ctypes.data for x in arrays])
    shapes, strides = int64s([x.shape for x in arrays]), int64s([element_strides(x) for x in arrays])
    onednn = libraries.timer(
        libraries.onednn, "make_concat", out.itemsize, out.ndim, count, axis, shapes, strides, addresses
    )
    case.enter("oneDNN", onednn, out)
    rows, sizes = math.prod(out.shape[:axis]), int64s([x.nbytes for x in arrays])
    case.enter("memcpy", libraries.timer(libraries.basic, "make_row_copies", rows, count, sizes, addresses), out)
    return case
