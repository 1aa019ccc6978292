"""For a line of a suite: its operands, NumPy's result, and a way to run it with each library."""

from __future__ import annotations

import math
import re
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from native import Array, Libraries, Timer, aligned_bytes, int64s

STORAGE = {"f64": "f8", "f32": "f4", "f16": "f2", "bf16": "u2", "u8": "u1", "i8": "i1", "i32": "i4", "i64": "i8"}
STORAGE |= {"c64": "c8", "c128": "c16"}
BLAS_LETTERS = {"float32": "s", "float64": "d", "complex64": "c", "complex128": "z"}
RANDOM = np.random.default_rng(0)


def encoded(values: Array, dtype: str) -> Array:
    if dtype != "bf16":
        return values.astype(STORAGE[dtype], copy=False)
    bits = values.astype(np.float32).view(np.uint32)
    nearest_even: Array = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    return nearest_even.astype(np.uint16)


def element_strides(array: Array) -> list[int]:
    return [stride // array.itemsize for stride in array.strides]


def in_python(call: Callable[[], object]) -> Timer:
    def timer(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        return (time.perf_counter() - start) / calls

    return timer


class Spec:
    """The part of the spec language that the suites use. Only an einsum's inputs may have strides."""

    def __init__(self, line: str) -> None:
        self.line = line
        self.op, *words = line.split()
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
        self.flops_per_term = 8.0 if self.dtype.startswith("c") else 2.0
        # A third of the lines lie 16 bytes past a cache line, as malloc leaves them.
        self._offset = 16 if zlib.crc32(line.encode()) % 3 == 0 else 0

    @staticmethod
    def numbers(text: str) -> tuple[int, ...]:
        return tuple(int(number) for number in re.findall(r"\d+", text))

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


@dataclass
class Entrant:
    timer: Timer
    out: Array


@dataclass
class Case:
    expected: Array
    flops: float = 0
    tolerance: float = 0
    entrants: dict[str, Entrant] = field(default_factory=dict)

    def enter(self, name: str, timer: Timer | None, out: Array) -> None:
        if timer:
            self.entrants[name] = Entrant(timer, out)

    def is_right(self, entrant: Entrant) -> bool:
        entrant.out[...] = 0
        entrant.timer(1)
        if self.tolerance:
            return bool(np.allclose(entrant.out, self.expected, self.tolerance, self.tolerance))
        is_bf16_sum = entrant.out.dtype == np.uint16 and self.expected.dtype != np.uint16
        expected = (
            encoded(self.expected, "bf16") if is_bf16_sum else self.expected.astype(entrant.out.dtype, copy=False)
        )
        return bool(np.array_equal(entrant.out, expected))


class Product:
    """A and B as the peers get them: in f32 where Tilery gets 16 bits."""

    def __init__(self, spec: Spec, batch: tuple[int, ...] = ()) -> None:
        dtype = spec.dtype if spec.dtype in ("f64", "c64", "c128") else "f32"
        self.a, self.b = (spec.filled(dtype, batch + shape) for _, shape in spec.tensors)
        trans_a, trans_b = "trans_a" in spec.options, "trans_b" in spec.options
        left = self.a.swapaxes(-1, -2) if trans_a else self.a
        self.result: Array = left @ (self.b.swapaxes(-1, -2) if trans_b else self.b)
        self.c = spec.zeros(dtype, self.result.shape)
        *items, m, n = self.c.shape
        k = left.shape[-1]
        self.flops = spec.flops_per_term * self.c.size * k
        sizes = [self.c.itemsize, m, n, k, math.prod(items), trans_a, trans_b, int(spec.options.get("beta", 0))]
        self.gemm = int64s(sizes + [array.ctypes.data for array in (self.a, self.b, self.c)])


def matmul(spec: Spec, libraries: Libraries) -> Case:
    product = Product(spec)
    case = Case(product.result, product.flops)
    wide = (product.a, product.b, product.c)
    dtypes = [dtype for dtype, _ in spec.tensors] + [spec.dtype]
    ours = [spec.holding(dtype, array) if dtype.endswith("16") else array for dtype, array in zip(dtypes, wide)]
    case.enter("Tilery", libraries.tilery_timer(spec.line, ours), ours[-1])
    enter_plain_products(case, product, libraries)
    return case


def enter_plain_products(case: Case, product: Product, libraries: Libraries) -> None:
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
    case.enter("oneDNN", libraries.timer(libraries.onednn, "make_matmul", product.gemm, 0, None, keep=wide), product.c)
    case.enter("LIBXSMM", libraries.timer(libraries.libxsmm, "make_gemm", product.gemm, keep=wide), product.c)


def gelu(values: Array) -> Array:
    distinct, places = np.unique(values, return_inverse=True)
    results = np.array([x * (1 + math.erf(x / math.sqrt(2))) / 2 for x in distinct.tolist()])
    return results[places].reshape(values.shape)


def packed_matmul(spec: Spec, libraries: Libraries) -> Case:
    """Tilery and oneDNN prepare the weights once. The peers that cannot, run where there is no epilogue."""
    product = Product(spec)
    case = Case(product.result, product.flops)
    bias = spec.filled("f32", product.c.shape[-1:]) if "act" in spec.options else None
    if bias is not None:
        product.b /= 64  # The sums stay exact, and come to lie where gelu bends.
        case.expected, case.tolerance = gelu(product.result / 64 + bias), 1e-4
    pack = f"pack {spec.line.split()[2]}{' trans_b' if 'trans_b' in spec.options else ''}"
    weights = aligned_bytes(libraries.result_bytes(pack))
    libraries.tilery_timer(pack, [spec.holding(spec.tensors[1][0], product.b), weights])(1)
    arrays = [array for array in (product.a, weights, bias, product.c) if array is not None]
    case.enter("Tilery", libraries.tilery_timer(spec.line, arrays), product.c)
    onednn = libraries.timer(libraries.onednn, "make_matmul", product.gemm, 1, bias, keep=product)
    case.enter("oneDNN packed", onednn, product.c)
    if bias is None:
        enter_plain_products(case, product, libraries)
    return case


def pointer_batch(spec: Spec, libraries: Libraries) -> Case:
    product = Product(spec, (int(spec.options["batch"]),))
    case = Case(product.result, product.flops)
    order = RANDOM.permutation(len(product.c))
    lists = [array.ctypes.data + order * array.strides[0] for array in (product.a, product.b, product.c)]
    case.enter("Tilery", libraries.tilery_timer(spec.line, lists, keep=product), product.c)
    loop = libraries.timer(libraries.libxsmm, "make_pointer_batch", product.gemm, *lists, keep=product)
    case.enter("LIBXSMM", loop, product.c)
    return case


def einsum(spec: Spec, libraries: Libraries) -> Case:
    a, b = spec.strided_input(0), spec.strided_input(1)
    extents = dict(zip(spec.equation.split("->")[0].replace(",", ""), a.shape + b.shape))
    case = Case(np.einsum(spec.equation, a, b, optimize=True), spec.flops_per_term * math.prod(extents.values()))
    out = spec.zeros(spec.dtype, case.expected.shape)
    case.enter("Tilery", libraries.tilery_timer(spec.line, [a, b, out]), out)
    case.enter("NumPy", in_python(lambda: np.einsum(spec.equation, a, b, out=out, optimize=True)), out)
    return case


def permute(spec: Spec, libraries: Libraries) -> Case:
    x = spec.filled(*spec.tensors[0])
    order = spec.numbers(spec.options["perm"])
    view = x.transpose(order)
    case = Case(np.ascontiguousarray(view))
    out = spec.zeros(spec.dtype, view.shape)
    case.enter("Tilery", libraries.tilery_timer(spec.line, [x, out]), out)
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
    case.enter("Tilery", libraries.tilery_timer(spec.line, [*inputs, out]), out)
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


def case_for(line: str, libraries: Libraries) -> Case:
    spec = Spec(line)
    if "packed_b" in spec.options:
        return packed_matmul(spec, libraries)
    makers = {"matmul": matmul, "batched_gemm": pointer_batch, "einsum": einsum, "permute": permute, "concat": concat}
    return makers[spec.op](spec, libraries)
