"""Packed and quantized weights."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
import unittest

import numpy as np
import tilery
from arrays import assert_same, whole

RANDOM = np.random.default_rng(0)


class Packed(unittest.TestCase):
    def test_float_weights_serve_any_rows_and_fused_options(self) -> None:
        weights, bias = whole((40, 19)), whole((19,))
        for packed in (
            tilery.pack(weights),
            tilery.pack(weights.T, trans_b=True, dtype="float16"),
            tilery.pack(weights, precision="bfloat16"),
        ):
            self.assertEqual(packed.shape, (40, 19))
            for rows in ((), (0,), (1,), (7,), (2, 1), (3, 50)):
                x, gate = whole((*rows, 40)), whole((*rows, 19))
                assert_same(tilery.matmul(x, packed, bias=bias, mul=gate), (x @ weights + bias) * gate)
            x, out = whole((40, 5)), whole((19, 10))[:, ::2].T
            want = x.T @ weights + out
            assert_same(tilery.matmul(x.T, packed, out, beta=1), want)
            assert_same(tilery.matmul(x, packed, trans_a=True), x.T @ weights)

    def test_all_row_counts_share_one_kernel(self) -> None:
        program = "import numpy as np, tilery\nw = tilery.pack(np.ones((64, 8), 'f'), dtype='uint4')\n"
        program += "for m in range(1, 40): tilery.matmul(np.ones((m, 64), 'f'), w)"
        environment = os.environ | {"TILERY_LOG": "-"}
        log = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True).stderr
        self.assertEqual(log.count("matmul"), 1, log)

    def test_codes_stand_for_code_less_zero_times_scale(self) -> None:
        x = whole((3, 41))
        for dtype, least, greatest in (("int8", -128, 127), ("uint8", 0, 255), ("int4", -8, 7), ("uint4", 0, 15)):
            codes, zeros = (
                RANDOM.integers(least, greatest + 1, (n, 5)).astype("i1" if least else "u1") for n in (41, 3)
            )
            scales = whole((3, 5)).astype(np.float16)
            weights = (codes.astype("f") - np.repeat(zeros, 16, 0)[:41]) * np.repeat(scales, 16, 0)[:41]
            packed = tilery.pack(codes, dtype=dtype, group=16, scale=scales, zero=zeros)
            assert_same(tilery.matmul(x, packed), x @ weights)
            assert_same(tilery.matmul(x, tilery.pack(codes, dtype=dtype, zero=3)), x @ (codes.astype("f") - 3))

    def test_quantized_weights_lie_within_a_step_of_the_floats(self) -> None:
        weights = RANDOM.standard_normal((70, 33)).astype("f")
        weights[:, 4] = 0
        for dtype, steps in (("int8", 128), ("uint8", 128), ("int4", 8), ("uint4", 8)):
            packed = tilery.pack(weights, dtype=dtype, precision="int8")
            error = np.abs(tilery.matmul(np.eye(70, dtype="f"), packed) - weights)
            self.assertTrue((error <= np.abs(weights).max(0) / steps * 1.001).all(), dtype)
            self.assertEqual(packed.dtype, dtype)

    def test_integers_give_an_exact_int32_or_with_a_scale_float32(self) -> None:
        a, b = RANDOM.integers(0, 256, (4, 300), np.uint8), RANDOM.integers(-128, 128, (300, 9), np.int8)
        want = (a.astype(np.int32) - 7) @ b.astype(np.int32)
        assert_same(tilery.matmul(a, b, zero_a=7), want)
        assert_same(tilery.matmul(a, tilery.pack(b), zero_a=np.full((4, 1), 7, np.uint8)), want)
        assert_same(tilery.matmul(a, tilery.pack(b), zero_a=7, scale_a=np.float32(0.5)), want.astype("f") / 2)

    def test_it_survives_pickling(self) -> None:
        packed, x = tilery.pack(whole((64, 20)), dtype="uint4"), whole((2, 64))
        again = pickle.loads(pickle.dumps(packed))
        self.assertEqual(again.spec, "pack u4[20,64] trans_b group=32 scale_b=f32[20,2] zero_b=8")
        assert_same(tilery.matmul(x, again), tilery.matmul(x, packed))

    def test_a_kernel_reads_a_gguf_block_in_place(self) -> None:
        blocks = np.zeros((3, 2), [("scale", "f2"), ("codes", "u1", 16)])
        blocks["scale"], blocks["codes"] = whole((3, 2)), RANDOM.integers(0, 256, (3, 2, 16))
        codes = np.concatenate([blocks["codes"] & 15, blocks["codes"] >> 4], 2)
        weights = ((codes.astype("f") - 8) * blocks["scale"][..., None]).reshape(3, 64)
        b = "u4[3,2,2,16]:[72,36,1,2].reshape(3,64) trans_b group=32 scale_b=f16[3,2]:[18,9] zero_b=8"
        kernel, x, content = tilery.compile("matmul f32[m,64] " + b), whole((5, 64)), blocks.view("u1").ravel()
        assert_same(kernel(x, content[2:], scale_b=blocks["scale"]), x @ weights.T)
        with self.assertRaisesRegex(ValueError, "at least 106 bytes"):
            kernel(x, content[3:], scale_b=blocks["scale"])

    def test_refusals_name_their_cause(self) -> None:
        weights = whole((32, 4))
        for cause, call in (
            ("from 0 to 15", lambda: tilery.pack(np.full((2, 2), 16, "u1"), dtype="uint4")),
            ("finite", lambda: tilery.pack(np.full((2, 2), np.nan), dtype="int8")),
            ("takes neither", lambda: tilery.pack(weights, dtype="int8", zero=1)),
            ("multiple of 16", lambda: tilery.pack(weights, dtype="int8", group=24)),
            ("2 axes", lambda: tilery.pack(weights[0])),
            ("summed extents differ", lambda: tilery.matmul(whole((2, 31)), tilery.pack(weights))),
            ("their own trans_b", lambda: tilery.matmul(whole((2, 4)), tilery.pack(weights), trans_b=True)),
        ):
            with self.subTest(cause), self.assertRaisesRegex(ValueError, cause):
                call()
