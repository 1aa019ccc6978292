"""The functions, against NumPy's. Elements are small whole numbers, so the results must be equal."""

from __future__ import annotations

import itertools
import tracemalloc
import unittest
from typing import Any

import ml_dtypes
import numpy as np
import opt_einsum
import tilery
from arrays import assert_same, layouts, whole


class Products(unittest.TestCase):
    def test_matmul_in_every_layout(self) -> None:
        shapes = [((5, 7), (7, 9)), ((7,), (7, 3)), ((2, 1, 4, 7), (3, 7, 2)), ((7,), (7,)), ((4, 0), (0, 3))]
        for (left, right), dtype in itertools.product(
            shapes, ("float16", "float32", "float64", "complex64", "complex128")
        ):
            for a, b in itertools.product(layouts(whole(left, dtype)), layouts(whole(right, dtype))):
                assert_same(tilery.matmul(a, b), np.matmul(a, b))

    def test_fused_options(self) -> None:
        a, b, bias, out = whole((7, 5)), whole((9, 7)), whole((9,)), whole((5, 9))
        expected = np.maximum(0.5 * a.T @ b.T - 2 * out + bias, 0)
        result = tilery.matmul(a, b, out, alpha=0.5, beta=-2, bias=bias, act="relu", trans_a=True, trans_b=True)
        self.assertIs(result, out)
        assert_same(out, expected)

    def test_mul_and_add(self) -> None:
        a, b, bias, mul, add = whole((5, 7)), whole((7, 9)), whole((9,)), whole((5, 1), "float16"), whole((9, 5)).T
        fused: dict[str, Any] = {"alpha": 2, "bias": bias, "act": "relu", "mul": mul, "add": add}
        expected = np.maximum(2 * a @ b + bias, 0) * mul + add
        assert_same(tilery.matmul(a, b, **fused), expected)
        assert_same(tilery.einsum("ij,jk", a, b, **fused), expected)
        assert_same(tilery.tensordot(a, b, 1, **fused), expected)
        assert_same(tilery.matmul(a, b, mul=add), a @ b * add)
        expected = a @ b + add
        assert_same(tilery.matmul(a, b, out=add, add=add), expected)

    def test_result_dtype_and_order(self) -> None:
        half, single = whole((3, 3), "float16"), whole((3, 3))
        assert_same(tilery.matmul(half, single), half @ single)
        assert_same(tilery.matmul(half, half, dtype=np.float32), (half @ half).astype("float32"))
        assert_same(tilery.matmul([[1.0, 2.0]], [3.0, 4.0]), np.array([11.0]))
        self.assertTrue(tilery.matmul(single, single, order="F").flags.f_contiguous)
        brain = single.astype(ml_dtypes.bfloat16)
        assert_same(tilery.matmul(brain, brain), (single @ single).astype(brain.dtype))

    def test_complex_options_and_real_factors(self) -> None:
        for wide, part in (("complex64", "float32"), ("complex128", "float64")):
            for left, right in ((wide, wide), (wide, part), (part, wide)):
                a, b, out = whole((5, 7), left), whole((7, 9), right), whole((5, 9), wide)
                bias, mul = whole((9,), part), whole((5, 1), wide)
                expected = ((0.5 - 2j) * (a @ b) + 1j * out + bias) * mul + 2j
                assert_same(tilery.matmul(a, b, out, alpha=0.5 - 2j, beta=1j, bias=bias, mul=mul, add=2j), expected)
                assert_same(tilery.matmul(a, tilery.pack(b)), a @ b)
                assert_same(tilery.tensordot(a, b, 1, alpha=np.complex64(1j)), 1j * (a @ b))

    def test_python_numbers_take_the_dtype_of_the_arrays(self) -> None:
        for dtype in ("float16", "float32", "float64", "complex64"):
            a = whole((3, 3), dtype)
            assert_same(tilery.einsum(",ij,->ij", 2, a, 0.5), a)
            assert_same(tilery.matmul(a, a, bias=1, mul=0.5), (a @ a + 1) * 0.5)
            assert_same(tilery.concatenate([2, a[0]]), np.concatenate([[2], a[0]]).astype(dtype))
        single = whole((3,))
        assert_same(tilery.tensordot(single, 2j, 0), single * 2j)
        assert_same(tilery.concatenate([1, 2.5, 2j]), np.array([1, 2.5, 2j]))
        codes = whole((3, 3), "int8")
        assert_same(tilery.matmul(codes, codes, bias=3), codes.astype("int32") @ codes + 3)

    def test_order_in_lower_case_and_out_in_a_tuple(self) -> None:
        a, out = whole((3, 3)), whole((3, 3))
        self.assertFalse(tilery.matmul(a, a, order="f").flags.c_contiguous)
        assert_same(tilery.matmul(a[0], a[0], out=(None,)), a[0] @ a[0])
        self.assertIs(tilery.matmul(a, a, out=(out,)), out)
        assert_same(out, a @ a)

    def test_einsum_obeys_a_path(self) -> None:
        huge, tiny = np.float32([1e30]), np.float32([1e-30])
        for path in ([(0, 1), (0, 1)], ["einsum_path", (0, 1), (0, 1)]):
            self.assertEqual(tilery.einsum("i,i,i", huge, huge, tiny, optimize=path), np.inf)
        self.assertLess(tilery.einsum("i,i,i", huge, huge, tiny, optimize=[(1, 2), (0, 1)]), np.inf)
        self.assertRaisesRegex(ValueError, "path", tilery.einsum, "i,i,i", huge, huge, tiny, optimize=[(0, 1)])

    def test_einsum(self) -> None:
        cases: dict[str, list[tuple[int, ...]]] = {
            "bhqd,bhkd->bhqk": [(2, 3, 4, 5), (2, 3, 6, 5)],
            "ii": [(4, 4)],
            "...ij, jk": [(2, 3, 4), (4, 5)],
            "ij,jk,kl->li": [(3, 4), (4, 5), (5, 6)],
            ",i": [(), (3,)],
        }
        for equation, shapes in cases.items():
            operands = [whole(shape) for shape in shapes]
            assert_same(tilery.einsum(equation, *operands, optimize=True), np.einsum(equation, *operands))

    def test_einsum_with_sublists(self) -> None:
        operands: list[Any] = [whole((2, 3, 4)), [..., 30, 1], whole((4, 5)), [1, 2]]
        for arguments in (operands, [*operands, [2, ..., 30]]):
            assert_same(tilery.einsum(*arguments), np.einsum(*arguments))

    def test_tensordot(self) -> None:
        a, b = whole((3, 4, 4)), whole((4, 4, 2))
        forms: list[Any] = [0, 1, 2, (1, 0), ([-1, 1], (0, 1)), ((), ()), np.array([[1], [0]]), np.int64(1)]
        for axes in forms:
            assert_same(tilery.tensordot(a, b, axes), np.tensordot(a, b, axes))
        assert_same(tilery.tensordot(a, b, perm=(1, 0)), np.tensordot(a, b).T)

    def test_as_a_backend_of_opt_einsum(self) -> None:
        for equation in ("ab,bc,cd->da", "abi,bci,cd->iad", "ab,ba,cc->"):
            operands = [whole((4,) * len(labels)) for labels in equation.split("->")[0].split(",")]
            result = opt_einsum.contract(equation, *operands, backend="tilery")
            np.testing.assert_array_equal(result, np.einsum(equation, *operands))


class Moves(unittest.TestCase):
    def test_every_dtype_in_every_layout(self) -> None:
        for dtype in "?bBhHiIlLqQefdFD":
            for a in layouts(whole((3, 4, 5), dtype)):
                assert_same(tilery.transpose(a), a.T)
                assert_same(tilery.transpose(a, (1, -1, 0)), a.transpose(1, 2, 0))
                assert_same(tilery.ascontiguousarray(a), a)
                self.assertTrue(tilery.ascontiguousarray(a).flags.c_contiguous)

    def test_ascontiguousarray_copies_only_if_it_must(self) -> None:
        a = whole((3, 4))
        self.assertIs(tilery.ascontiguousarray(a, np.float32), a)
        assert_same(tilery.ascontiguousarray(a, "float16"), a.astype("float16"))
        assert_same(tilery.ascontiguousarray(2.5), np.array([2.5]))

    def test_concatenate(self) -> None:
        arrays = layouts(whole((3, 4)))
        for axis in (0, -1, None):
            assert_same(tilery.concatenate(arrays, axis), np.concatenate(arrays, axis))
        many = [whole((2, 1 + i % 3)) for i in range(2000)]
        assert_same(tilery.concatenate(many, 1, dtype="float64"), np.concatenate(many, 1, dtype="float64"))


class Memory(unittest.TestCase):
    def test_strided_arrays_are_not_copied(self) -> None:
        a, out = whole((400, 400))[::-1, ::2], whole((400, 800))[:, ::2]
        tracemalloc.start()
        tilery.matmul(a, a.T, out=out)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        self.assertLess(peak, a.nbytes / 10)
        assert_same(out, a @ a.T)

    def test_out_may_overlap_an_input(self) -> None:
        a = whole((40, 40))
        expected = a @ a + a
        assert_same(tilery.matmul(a, a, out=a, beta=1), expected)
        expected = a[:-1, :-1].T.copy()
        assert_same(tilery.transpose(a[:-1, :-1], out=a[1:, 1:]), expected)

    def test_misaligned_and_byte_swapped_arrays(self) -> None:
        a = whole((5, 5))
        for odd in (np.zeros((5, 5), [("pad", "u1"), ("x", "f4")])["x"], np.zeros((5, 5), ">f4")):
            odd[...] = a
            self.assertIs(tilery.matmul(odd, odd, out=odd, beta=1), odd)
            np.testing.assert_array_equal(odd, a @ a + a)


class Refusals(unittest.TestCase):
    def test_masked_elements(self) -> None:
        a = whole((3, 3))
        masked: Any = np.ma.array(a.copy(), mask=np.eye(3))
        kernel = tilery.compile("matmul f32[3,3]*2 alpha=arg")
        for call, arguments, keywords in (
            (tilery.matmul, (masked, a), {}),
            (tilery.matmul, (a, a), {"add": masked}),
            (tilery.matmul, (a, a), {"alpha": masked[0, 0]}),
            (tilery.matmul, (a, a), {"out": masked}),
            (tilery.concatenate, ([a, masked],), {}),
            (tilery.ascontiguousarray, (masked,), {}),
            (kernel, (a, masked), {"alpha": 2}),
            (kernel, (a, a), {"alpha": masked[0, 0]}),
        ):
            self.assertRaisesRegex(TypeError, "masked elements", call, *arguments, **keywords)
        assert_same(masked.data, a)
        masked.mask = False
        assert_same(tilery.matmul(masked, a), a @ a)

    def test_a_scalar_that_is_no_real_number(self) -> None:
        a = whole((3, 3))
        self.assertRaisesRegex(TypeError, "alpha must be a number, not str", tilery.matmul, a, a, alpha="2")
        for alpha in (2j, np.complex64(2j)):
            self.assertRaisesRegex(TypeError, "alpha must be a real number", tilery.matmul, a, a, alpha=alpha)
            self.assertRaisesRegex(
                TypeError, "alpha must be real", tilery.compile("matmul f32[3,3]*2 alpha=arg"), a, a, alpha=alpha
            )

    def test_each_names_its_cause_and_writes_nothing(self) -> None:
        a, out = whole((3, 3)), np.full((3, 3), 7, "float32")
        module: Any = tilery  # The type checker would refuse some of these too.
        for error, words, call in [
            (ValueError, "3 in A .* 4 in B", lambda: module.matmul(a, whole((4, 3)), out)),
            (ValueError, "f64", lambda: module.matmul(a, a.astype("float64"), out)),
            (ValueError, "i32", lambda: module.matmul(a.astype("int32"), a.astype("int32"))),
            (ValueError, "out has shape", lambda: module.matmul(a, a, out[1:])),
            (ValueError, "read-only", lambda: module.matmul(a, a, np.broadcast_to(out, (3, 3)))),
            (ValueError, "needs out", lambda: module.matmul(a, a, beta=1)),
            (ValueError, "swoosh", lambda: module.matmul(a, a, out, act="swoosh")),
            (ValueError, "mul", lambda: module.matmul(a, a, out, mul=whole((2,)))),
            (ValueError, "label z", lambda: module.einsum("ij->z", a)),
            (ValueError, "null", lambda: module.einsum("ij\0->j", a)),
            (ValueError, "input", lambda: module.concatenate([])),
            (ValueError, "perm", lambda: module.transpose(a, ())),
            (ValueError, "equal length", lambda: module.tensordot(a, a, ([0], [0, 1]))),
            (ValueError, "32", lambda: module.transpose(a, range(40))),
            (TypeError, "object", lambda: module.matmul(a.astype(object), a)),
            (TypeError, "must be an array", lambda: module.matmul(a, a, [])),
            (TypeError, "float16", lambda: module.matmul(a, a, out, dtype="float16")),
            (TypeError, "safe", lambda: module.matmul(a, a, dtype="float16", casting="safe")),
            (TypeError, "integer", lambda: module.concatenate([a], 0.5)),
        ]:
            with self.subTest(words):
                self.assertRaisesRegex(error, words, call)
        self.assertTrue((out == 7).all())
