"""Quantized products and precisions, in each command."""

from __future__ import annotations

import unittest
from pathlib import Path

import numpy as np
from program import ProgramTest

WEIGHTS = "u4[40,96] trans_b group=32 scale_b=f32[40,3] zero_b=8 precision=i8"
SPECS = (
    f"matmul f32[20,96] {WEIGHTS} packed_b act=silu",
    "matmul u8[20,75] i8[75,33] zero_a=128 zero_b=i8[33]",
    "matmul i8[9,40] i4[40,9]:[-9,1] scale_a=f16[9,1] alpha=0.3 out=u8",
    "matmul f32[20,75] f32[75,33] packed_b precision=bf16",
)


class Quantized(ProgramTest):
    def test_run_bench_explain_and_tune_take_seeded_data(self) -> None:
        self.assert_commands_take(SPECS, "words of")

    def test_run_reads_codes_from_files_and_allows_the_precision(self) -> None:
        random = np.random.default_rng(0)
        x, scales = (random.standard_normal(shape).astype("f") for shape in ((5, 96), (40, 3)))
        codes = random.integers(0, 16, (40, 96), np.uint8)
        for name, array in {"x": x, "codes": codes, "scales": scales, "wide": codes + 1}.items():
            np.save(name, array)
        want = x @ ((codes - 8.0) * np.repeat(scales, 32, 1)).T
        product = f"matmul f32[5,96] {WEIGHTS}"
        self.tilery("run", product, "x.npy", "codes.npy", "scales.npy", "-o", "y.npy")
        np.testing.assert_allclose(np.load("y.npy"), want, atol=0.02 * np.abs(want).max())
        self.tilery("run", f"pack {WEIGHTS}", "codes.npy", "scales.npy", "-o", "packed.npy")
        self.tilery("run", product + " packed_b out=i8", "x.npy", "packed.npy", "-o", "y.npy")
        np.testing.assert_allclose(np.load("y.npy"), want.clip(-128, 127), atol=0.02 * np.abs(want).max())
        self.assert_fails(1, "16, which is no code of u4", "run", product, "x.npy", "wide.npy", "scales.npy")
        self.assert_fails(1, "give the output of tilery run 'pack", "run", product + " packed_b", "x.npy", "codes.npy")

    def test_an_emitted_header_names_the_extensions_that_its_code_needs(self) -> None:
        for cpu, needs in (("zen5", "and VL, with avx512_vnni."), ("neoverse-n1", "with dotprod."), ("zen3", "F16C.")):
            self.tilery("emit", "matmul u8[8,64] i8[64,32]", "--cpu", cpu, "--name", "dense", "-o", ".")
            self.assertIn(needs, Path("dense.h").read_text())


if __name__ == "__main__":
    unittest.main()
