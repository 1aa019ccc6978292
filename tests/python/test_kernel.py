"""tilery.compile and its kernels."""

from __future__ import annotations

import pickle
import unittest

import numpy as np
import tilery
from arrays import assert_same, whole


class Kernels(unittest.TestCase):
    def test_arguments_of_every_kind(self) -> None:
        kernel = tilery.compile("MatMul f32[4,5]:F f32[5,6] add=f32[4,1] mul=f32[6] bias=f32[6] alpha=arg beta=arg")
        self.assertEqual(
            kernel.spec, "matmul f32[4,5]:F f32[5,6] alpha=arg beta=arg bias=f32[6] mul=f32[6] add=f32[4,1]"
        )
        a, b, bias, out = whole((5, 4)).T, whole((5, 6)), whole((6,)), whole((4, 6))
        mul, add = whole((6,)), whole((4, 1))
        expected = (2 * a @ b - out + bias) * mul + add
        self.assertIs(kernel(a, b, bias=bias, mul=mul, add=add, alpha=2, beta=-1, out=out), out)
        assert_same(out, expected)

    def test_a_new_output_has_the_layout_of_the_spec(self) -> None:
        a = whole((3, 4))
        result = tilery.compile("copy f32[3,4] out=f32[3,4]:[-10,2]")(a)
        assert_same(result, a)
        self.assertEqual(result.strides, (-40, 8))
        assert_same(tilery.compile("copy f32[3,4] out=f32[4,3].permute(1,0)")(a), a.T)

    def test_packed_weights(self) -> None:
        weights = whole((20, 37))
        packed = tilery.compile("pack f32[20,37]")(weights)
        for rows in (1, 50):
            a = whole((rows, 20))
            assert_same(tilery.compile(f"matmul f32[{rows},20] f32[20,37] packed_b")(a, packed), a @ weights)

    def test_batches(self) -> None:
        forward = tilery.compile("batched_gemm f32[2,3] f32[3,4] batch=arg alpha=each")
        self.assertEqual(forward([], [], alpha=[]), [])
        a, b, seed = whole((2, 2, 3)), whole((2, 3, 4)), whole((2, 2, 4))
        assert_same(np.array(forward(list(a), b, alpha=[1, -1])), a @ b * np.array([[[1]], [[-1]]], "float32"))
        assert_same(tilery.compile("batched_gemm f32[2,3] f32[3,4] batch=2 reduce")(a, b), (a @ b).sum(0))
        da, db = tilery.compile("batched_gemm_grad f32[2,3] f32[3,4] f32[2,4] batch=2")(a, b, seed)
        assert_same(np.array(da), seed @ b.transpose(0, 2, 1))
        assert_same(np.array(db), a.transpose(0, 2, 1) @ seed)

    def test_views_may_interleave(self) -> None:
        memory = whole((16,))
        tilery.compile("copy f32[8]:[2] out=f32[8]:[2]")(memory[::2], out=memory[1::2])
        assert_same(memory[1::2], memory[::2])

    def test_stages_and_options(self) -> None:
        spec = "matmul f32[16,16] f32[16,16]"
        kernel = tilery.compile(spec)
        self.assertIn("sum(a * b)", kernel.dump("nest"))
        self.assertIn("ret", kernel.dump())
        self.assertEqual(tilery.compile(spec, schedule=kernel.schedule).dump("schedule").strip(), kernel.schedule)
        self.assertEqual(tilery.compile(spec, target="interpreter").target, "interpreter")

    def test_explain(self) -> None:
        kernel = tilery.compile("einsum hqd,hkd->hqk f32[12,128,64]*2")
        self.assertIn("i3 = d (64, summed)", kernel.explain())
        explanation = kernel.explain(threads=4, json=True)
        self.assertEqual(explanation["schedule"], kernel.schedule)
        self.assertEqual(explanation["phases"][0]["threads"]["threads_used"], 4)
        with self.assertRaisesRegex(ValueError, "thread count"):
            kernel.explain(threads=-1)

    def test_refusals(self) -> None:
        kernel = tilery.compile("matmul f32[4,4]:[8,1] f32[4,4] out=f32[4,4]:[8,1]")
        batch = tilery.compile("batched_gemm f32[4,4] f32[4,4] batch=arg alpha=each")
        wide, b = whole((4, 8)), whole((4, 4))
        a = wide[:, :4]
        for error, words, call in [
            (ValueError, "f33.*column 6", lambda: tilery.compile("copy f33[2]")),
            (ValueError, "vax", lambda: tilery.compile("copy f32[2]", target="vax")),
            (TypeError, "2 inputs", lambda: kernel(a)),
            (TypeError, "float64", lambda: kernel(a, b.astype("float64"))),
            (TypeError, "no mul", lambda: kernel(a, b, mul=b)),
            (TypeError, "needs add", lambda: tilery.compile("matmul f32[4,4]*2 add=f32[4,4]")(b, b)),
            (TypeError, "no bias", lambda: kernel(a, b, bias=b)),
            (ValueError, r"input 1 .* shape \(3, 4\)", lambda: kernel(a, b[1:])),
            (ValueError, r"input 0 .* strides \(8, 1\)", lambda: kernel(b, b)),
            (ValueError, "overlaps", lambda: kernel(a, b, out=wide[:, 2:6])),
            (TypeError, "needs alpha", lambda: batch([b], [b])),
            (ValueError, "2 items", lambda: batch([b], [b, b], alpha=[1])),
            (ValueError, "alpha must hold 2", lambda: batch([b, b], [b, b], alpha=1)),
            (ValueError, "overlaps", lambda: batch([b, b], [b, b], alpha=[1, 1], out=[b.copy()] * 2)),
            (ValueError, "needs out", lambda: tilery.compile("matmul f32[4,4]*2 beta=1")(b, b)),
        ]:
            with self.subTest(words):
                self.assertRaisesRegex(error, words, call)


class Bookkeeping(unittest.TestCase):
    def test_a_kernel_is_pickled_with_its_options(self) -> None:
        kernel = tilery.compile("matmul f32[3,4] f32[4,5]", target="interpreter", schedule="loops=i0:1,i1:1,i2:1")
        again = pickle.loads(pickle.dumps(kernel, 0))
        self.assertEqual((again.spec, again.target, again.schedule), (kernel.spec, "interpreter", kernel.schedule))
        a, b = whole((3, 4)), whole((4, 5))
        assert_same(again(a, b), a @ b)

    def test_the_cache_counts_and_a_kernel_knows_its_compile_time(self) -> None:
        before = tilery.cache_info()
        kernels = [tilery.compile("matmul c64[3,41] c64[41,5]") for _ in range(3)]
        after = tilery.cache_info()
        self.assertEqual([after[name] - before[name] for name in ("misses", "hits", "kernels")], [1, 2, 1])
        self.assertGreater(kernels[0].compile_seconds, 0)
