"""Shapes that change from call to call."""

from __future__ import annotations

import os
import subprocess
import sys
import unittest

import numpy as np
import tilery
from arrays import assert_same, whole


class NamedSizes(unittest.TestCase):
    def test_a_kernel_reads_sizes_from_its_arrays(self) -> None:
        kernel = tilery.compile("matmul f32[m,k]:[lda,1] f32[k,n]:F bias=f32[n]")
        for m, k, n in ((0, 3, 2), (1, 1, 1), (5, 0, 3), (9, 17, 33)):
            a, b, bias = whole((m, k + 2))[:, :k], whole((n, k)).T, whole((n,))
            assert_same(kernel(a, b, bias=bias), a @ b + bias)

    def test_a_new_output_follows_the_values(self) -> None:
        a, b = whole((3, 4)), whole((2, 4))
        assert_same(tilery.compile("concat f32[m,k] f32[n,k] out=f32:F")(a, b), np.concatenate([a, b]))
        assert_same(tilery.compile("copy f32[m,n] out=f32[m,n]:[rows,columns]")(a), a)
        products = tilery.compile("batched_gemm f32[m,k] f32[n,k] trans_b batch=arg")([a, a], [b, b])
        assert_same(products[1], a @ b.T)

    def test_arrays_that_disagree_are_refused(self) -> None:
        kernel = tilery.compile("matmul f32[m,k] f32[k,n] m<=4")
        out = np.full((5, 2), 7, np.float32)
        with self.assertRaisesRegex(ValueError, r"input 1 must be float32 of shape \(3, 2\).*k=3"):
            kernel(whole((2, 3)), whole((4, 2)))
        with self.assertRaisesRegex(ValueError, "m is 5"):
            kernel(whole((5, 3)), whole((3, 2)), out=out)
        with self.assertRaisesRegex(ValueError, "input 0 must be"):
            kernel(whole((3,)), whole((3, 2)))
        self.assertTrue((out == 7).all())

    def test_small_products_share_one_kernel_which_the_log_gives_with_sizes(self) -> None:
        program = "import numpy as np, tilery\n"
        program += "for m in range(1, 40): tilery.matmul(np.ones((m, 7)), np.ones((7, 41 - m)))"
        environment = os.environ | {"TILERY_LOG": "-"}
        log = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True).stderr
        self.assertEqual(len(log.splitlines()), 1, log)
        self.assertIn("# sizes: m=1 k=7", log)


if __name__ == "__main__":
    unittest.main()
