"""tilery.numpy beside NumPy's own functions: values, types, layouts, views and errors."""

from __future__ import annotations

import itertools
import pickle
import string
import tracemalloc
import unittest
from typing import Any

import numpy as np
import opt_einsum
import tilery.numpy as tnp
from arrays import assert_same, layouts, whole


class StandIns(unittest.TestCase):
    def check(self, name: str, *arguments: Any, computes: bool = True, **keywords: Any) -> None:
        before = tnp.computed[name], tnp.handed_over[name]
        got, want = getattr(tnp, name)(*arguments, **keywords), getattr(np, name)(*arguments, **keywords)
        self.assertEqual((tnp.computed[name] - before[0], tnp.handed_over[name] - before[1]), (computes, not computes))
        assert_same(got, want)
        moving = [axis for axis in range(got.ndim) if got.shape[axis] > 1 and got.size > 0]
        self.assertEqual([got.strides[axis] for axis in moving], [want.strides[axis] for axis in moving])

    def test_dtypes_are_promoted(self) -> None:
        for left, right in itertools.product("?bqefdFD", repeat=2):
            a, b = whole((3, 4), left), whole((4, 4), right)
            computes = np.result_type(a, b).kind in "fc"
            self.check("einsum", "ij,jk", a, b, computes=computes)
            self.check("matmul", a, b, computes=computes)
            self.check("dot", a, b, computes=computes)
            self.check("tensordot", a, b, 1, computes=computes)
            self.check("concatenate", [a, b])

    def test_scalars_lists_and_keywords(self) -> None:
        a = whole((3, 3))
        for number in (2, 2.0, 2j, np.float32(2), np.array(2.0)):
            self.check("einsum", ",ij", number, a)
        self.check("einsum", "i,ij,j->", [1, 2, 1], a, a[0])
        self.check("einsum", a, [0, ...], a, [..., 30], [30, ..., 0])
        self.check("einsum", "ij,jk", a, a, dtype="complex128", order="f")
        self.check("matmul", a, a, dtype="float16", casting="same_kind")
        self.check("dot", a[0], a[0])
        self.check("dot", whole((2, 4, 3)), whole((5, 3, 2)))
        self.check("concatenate", (a, a.T), None, dtype="float64")

    def test_results_have_numpys_layout(self) -> None:
        cube = whole((3, 3, 3, 3))
        for axes, order in itertools.product(itertools.permutations(range(4)), "KA"):
            a = cube.transpose(axes)
            for b in (*layouts(cube)[a.flags.c_contiguous :], np.asfortranarray(a) if a.flags.c_contiguous else a):
                self.check("einsum", "abcd,cedf->fabe", a, b, order=order)
                self.check("einsum", "aabc,bcde->ade", a, b)
                self.check("matmul", a, b, order=order)
            self.check("concatenate", [a, a], 2)
        self.check("concatenate", [np.broadcast_to(cube[0, 0, 0], (3, 3))] * 2)

    def test_row_major_operands_give_no_mixed_order(self) -> None:
        self.check("einsum", "ij,jk->ki", whole((3, 3)), whole((3, 3)))
        self.assertTrue(tnp.einsum("kbc,ka->acb", whole((3, 3, 3)), whole((3, 3))).flags.c_contiguous)

    def test_an_einsum_that_only_rearranges_is_a_view(self) -> None:
        a = whole((3, 3))
        tnp.einsum("ii->i", a)[:] = 9
        self.assertEqual(a.trace(), 27)
        self.assertIs(tnp.einsum("ji", a).base, a)

    def test_out(self) -> None:
        a = whole((3, 3))
        want, out, wide = a @ a, np.empty((3, 3), "f"), np.empty((3, 3))
        self.assertIs(tnp.dot(a, a, out), out)
        self.assertIs(tnp.einsum("ij,jk", a, a, out=wide), wide)
        self.assertIs(tnp.matmul(a, a, out=(a,)), a)
        for result in (out, wide, a):
            np.testing.assert_array_equal(result, want)

    def test_what_is_left_to_numpy(self) -> None:
        a = whole((3, 3))
        self.check("matmul", a.view(np.recarray), a, computes=False)
        self.check("matmul", a, a, axes=[(1, 0), (0, 1), (0, 1)], computes=False)
        self.check("dot", a.astype(object), a, computes=False)
        self.check("einsum", "ij,jk,kl", a > 0, a > 0, a, optimize=True, computes=False)
        self.check("dot", 2, a, computes=False)
        self.check("tensordot", a.astype(np.longdouble), a, computes=False)
        self.check("concatenate", [["a"], ["bc"]], computes=False)

    def test_errors_are_numpys(self) -> None:
        a = whole((3, 3))
        calls: list[tuple[str, tuple[Any, ...], dict[str, Any]]] = [
            ("einsum", ("ij- >j", a), {}),
            ("einsum", ("ij,jk", a, a[1:]), {}),
            ("einsum", ("ij,jk", a, a), {"dtype": "float16"}),
            ("einsum", ("ij,jk", a, a), {"alpha": 2}),
            ("einsum", ("ij,jk,kl", a, a, a), {"optimize": "best"}),
            ("matmul", (a, 2.0), {}),
            ("matmul", (a, a), {"out": np.empty((3, 3), int)}),
            ("dot", (a, a), {"out": np.empty((3, 3), "f").T}),
            ("tensordot", (a, a, ([0], [2])), {}),
            ("concatenate", ([a, np.empty(0, "f")],), {}),
            ("concatenate", ([a, a], 2), {}),
        ]
        for name, arguments, keywords in calls:
            with self.subTest(name), self.assertRaises(Exception) as own:
                getattr(np, name)(*arguments, **keywords)
            self.assertRaises(type(own.exception), getattr(tnp, name), *arguments, **keywords)

    def test_patched_nests_and_restores(self) -> None:
        original = np.matmul
        with self.assertRaises(KeyError), tnp.patched():
            with tnp.patched():
                self.assertIs(np.matmul, tnp.matmul)
            self.assertEqual((np.matmul.signature, {original: 1}[np.matmul]), (original.signature, 1))
            self.assertIs(np.einsum, tnp.einsum)
            raise KeyError
        self.assertIs(np.matmul, original)
        self.assertIs(pickle.loads(pickle.dumps(tnp.einsum)), tnp.einsum)

    def test_patched_blocks_may_end_in_any_order(self) -> None:
        original, blocks = np.dot, (tnp.patched(), tnp.patched())
        for block in blocks:
            block.__enter__()
        for block in blocks:
            self.assertIs(np.dot, tnp.dot)
            block.__exit__(None, None, None)
        self.assertIs(np.dot, original)

    def test_a_broadcast_operand_is_converted_without_its_repeats(self) -> None:
        ones = np.broadcast_to(np.int8(1), (1000, 1000))
        tracemalloc.start()
        self.check("einsum", "ij,j", ones, np.ones(1000))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        self.assertLess(peak, ones.size)


class Order(unittest.TestCase):
    def test_no_order_of_opt_einsums_dp_has_fewer_terms(self) -> None:
        random = np.random.default_rng(0)
        for count in [*range(3, 17)] * 2:
            terms, output = [""] * count, string.ascii_letters[:2]
            for label in string.ascii_letters[: 2 + 3 * count // 2]:
                for tensor in random.choice(count, 1 if label in output else 2, replace=False):
                    terms[tensor] += label
            extents = {label: int(random.integers(2, 12)) for label in string.ascii_letters}
            operands = [np.broadcast_to(0.0, [extents[label] for label in term]) for term in terms]
            equation = f"{','.join(terms)}->{output}"
            paths = (tnp.einsum_path(equation, *operands)[0][1:], "dp")
            own, best = (opt_einsum.contract_path(equation, *operands, optimize=path)[1].opt_cost for path in paths)
            self.assertLessEqual(float(own), 1.01 * float(best), equation)
