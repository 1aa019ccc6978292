"""Complex products, in each command."""

from __future__ import annotations

import unittest

import numpy as np
from program import ProgramTest

SPECS = (
    "matmul c64[20,30].conj() c64[33,30] trans_b packed_b alpha=0.3-2j beta=arg",
    "einsum ij,jk,kl c128[9,8] f64[8,7] c128[7,6].conj() path=[1,2],[0,1] mul=c128[6] add=f64[9,1]",
)


class Complex(ProgramTest):
    def test_run_bench_explain_and_tune_take_seeded_data(self) -> None:
        self.assert_commands_take(SPECS, "conj(input")

    def test_run_reads_files_and_allows_rounding_and_special_values(self) -> None:
        random = np.random.default_rng(0)
        a, b = (random.standard_normal((*shape, 2), "f").view("F")[..., 0] for shape in ((9, 300), (300, 7)))
        a[3, 5], a[4, 5] = complex(1, np.nan), np.inf
        np.save("a", a)
        np.save("b", b)
        self.tilery("run", "matmul c64[9,300].conj() c64[300,7] alpha=1j", "a.npy", "b.npy", "-o", "c.npy")
        got = np.load("c.npy")
        self.assertFalse(np.isfinite(got[3:5]).any())
        np.testing.assert_allclose(got[:3], 1j * a[:3].conj() @ b, atol=1e-3)


if __name__ == "__main__":
    unittest.main()
