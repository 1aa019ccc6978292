"""Arrays from other libraries."""

from __future__ import annotations

import os
import unittest
from typing import Any

import numpy as np
import tilery
from arrays import assert_same, whole


class Foreign:
    """Shows its memory through DLPack alone."""

    def __init__(self, array: Any) -> None:
        self._array = array

    def __dlpack__(self, **options: Any) -> Any:
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self._array.__dlpack_device__()


class DLPack(unittest.TestCase):
    def test_strided_inputs_and_outputs(self) -> None:
        a, out = whole((6, 10))[:, ::2], whole((6, 6)).T
        assert_same(tilery.matmul(Foreign(a), Foreign(a.T)), a @ a.T)
        tilery.matmul(a, a.T, out=Foreign(out))
        assert_same(out, a @ a.T)

    def test_a_read_only_output_is_refused(self) -> None:
        out = whole((3,))
        out.flags.writeable = False
        with self.assertRaises((TypeError, ValueError)):
            tilery.transpose(whole((3,)), out=Foreign(out))


@unittest.skipUnless("TILERY_TEST_FULL" in os.environ, "only the full run installs PyTorch")
class PyTorch(unittest.TestCase):
    def setUp(self) -> None:
        import torch

        self.torch = torch
        self.a = torch.from_numpy(whole((6, 10)))[:, ::2]

    def test_a_tensor_gives_a_tensor(self) -> None:
        for dtype in (self.torch.float64, self.torch.float32, self.torch.bfloat16):
            a = self.a.to(dtype)
            self.torch.testing.assert_close(tilery.matmul(a, a.T), a @ a.T, rtol=0, atol=0)
        self.assertEqual(tilery.transpose(self.a, dtype=self.torch.float16).dtype, self.torch.float16)
        self.assertEqual(tilery.einsum("ij->", self.a), self.a.sum())
        self.assertEqual(tilery.matmul(self.a, self.a.T, order="F").stride(), (1, 6))
        self.assertEqual(tilery.concatenate([self.a[:0], self.a[:0]]).shape, (0, 5))

    def test_out_is_written_in_place(self) -> None:
        memory = np.zeros((6, 12), "float32")
        out = self.torch.from_numpy(memory)[:, ::2]
        self.assertIs(
            tilery.compile("matmul f32[6,5]:[10,2]*2 trans_b out=f32[6,6]:[12,2]")(self.a, self.a, out=out), out
        )
        assert_same(memory[:, ::2], (self.a @ self.a.T).numpy())

    def test_what_dlpack_would_lose_is_refused(self) -> None:
        self.assertRaisesRegex(TypeError, "detach", tilery.transpose, self.a.clone().requires_grad_())
        self.assertRaisesRegex(TypeError, "resolve_neg", tilery.transpose, (self.a * 1j).conj().imag)
        self.assertRaisesRegex(TypeError, "CPU", tilery.transpose, self.a.to("meta"))
