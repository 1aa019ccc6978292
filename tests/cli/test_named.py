"""Specs with named sizes, in each command."""

from __future__ import annotations

import json
import unittest
from pathlib import Path

import numpy as np
from program import ProgramTest

SPEC = "matmul f32[m,k]:[lda,1] f32[k,24]"
ROWS = "matmul f32[m,200] f32[200,200]"


class NamedSizes(ProgramTest):
    def test_run_takes_sizes_from_flags_and_from_files(self) -> None:
        result = self.tilery("run", SPEC, "--size", "k=7", "--size", "m=5", "--size", "lda=9")
        self.assertIn("# sizes: m=5 k=7 lda=9", result.stdout)
        self.assertIn("all 120 elements", result.stdout)
        a, b = np.arange(6, dtype=np.float32).reshape(3, 2), np.ones((4, 2), np.float32)
        np.save("a.npy", a)
        np.save("b.npy", b)
        self.tilery("run", "concat f32[m,k] f32[n,k]:F out=f32:F", "a.npy", "b.npy", "-o", "c.npy")
        np.testing.assert_array_equal(np.load("c.npy"), np.concatenate([a, b]))
        self.assert_fails(1, "a.npy", "run", "copy f32[m,2]", "a.npy", "--size", "m=4", "-o", "d.npy")

    def test_bad_sizes_are_refused_by_name(self) -> None:
        for command in (("run",), ("bench",), ("tune", "--db", "db.jsonl")):
            spec = "copy f32[rows] rows<=9"
            self.assert_fails(2, "rows needs a value: give --size", *command, spec)
            self.assert_fails(2, "rows is 10", *command, spec, "--size", "rows=10")
            self.assert_fails(2, "'other'", *command, spec, "--size", "rows=1", "--size", "other=1")
            self.assert_fails(2, "rows=x", *command, spec, "--size", "rows=x")
            self.assert_fails(2, "two values", *command, spec, "--size", "rows=1", "--size", "rows=2")

    def test_bench_takes_sizes_from_comments(self) -> None:
        Path("work.txt").write_text(f"{SPEC}  # sizes: m=1 k=4 lda=4 | lda=9 k=8 m=2\ncopy f32[4]\ncopy f32[n] n<=50\n")
        rows = self.rows("bench", "work.txt", "--seconds", "0.01")
        self.assertEqual([row["sizes"] for row in rows], ["m=1 k=4 lda=4", "m=2 k=8 lda=9", "", "n=50"])
        self.assertAlmostEqual(rows[1]["gflops"] * rows[1]["seconds"] * 1e9, 2 * 2 * 8 * 24)
        rows = self.rows("bench", "work.txt", "--seconds", "0.01", "--size", "m=3", "--size", "n=6")
        self.assertEqual([row["sizes"] for row in rows], ["m=3 k=4 lda=4", "m=3 k=8 lda=9", "", "n=6"])

    def test_a_sweep_reaches_the_sizes_in_a_comment(self) -> None:
        sweeps = ("--sweep", "x=3,1..2", "--sweep", "n=4,8", "--size", "k=5")
        line = "matmul f32[m,k] f32[k,{n}] # sizes: m={x}"
        rows = self.rows("bench", line, *sweeps, "--seconds", "0.01", "--plot", "speed.svg")
        self.assertEqual([row["sizes"] for row in rows], ["m=3 k=5", "m=1 k=5", "m=2 k=5"] * 2)
        picture = Path("speed.svg").read_text()
        self.assertEqual((picture.count("<circle"), picture.count("m={x}, {n} = ")), (6, 2))
        self.assert_fails(2, "no spec holds {x}", "bench", "copy f32[4] # my {x}", "--sweep", "x=1")

    def test_each_command_takes_a_line_as_it_is_printed(self) -> None:
        line = f"{SPEC}  # sizes: m=5 k=7 lda=9"
        self.assertIn("# sizes: m=2 k=7 lda=9", self.tilery("run", line, "--size", "m=2").stdout)
        self.assertIn("at m=5 k=7 lda=9", self.tilery("explain", line).stdout)
        self.assertEqual(self.tilery("dump", line).stdout, self.tilery("dump", SPEC).stdout)
        self.assert_fails(2, "2 sets of sizes", "run", f"{line} | m=1 k=1 lda=1")

    def test_one_record_gathers_the_searches_at_all_sizes(self) -> None:
        def tune(size: str) -> str:
            return str(self.rows("tune", ROWS, "--db", "db.jsonl", "--budget", "0.2", "--size", size)[0]["status"])

        default = self.tilery("dump", ROWS, "--stage", "schedule").stdout.strip().split(" ; ")
        self.assertNotEqual(tune("m=1"), "resumed")
        first = json.loads(Path("db.jsonl").read_text())
        self.assertEqual((first["format"], first["sizes"]), (3, "m=1"))
        self.assertEqual(first["schedule"].split(" ; ")[1:], default[1:])
        self.assertEqual(tune("m=1") == "resumed", first["verdict"] in ("tuned", "default is best"))
        self.assertNotEqual(tune("m=70"), "resumed")
        self.assertTrue(json.loads(Path("db.jsonl").read_text().splitlines()[-1])["sizes"].endswith("m=1 | m=70"))
        (best,) = self.rows("db", "show", "db.jsonl")
        tuned = self.tilery("dump", ROWS, "--stage", "schedule", "--db", "db.jsonl").stdout.strip()
        self.assertEqual(tuned, best["schedule"])

    def test_explain_says_when_each_version_runs(self) -> None:
        facts = self.rows("explain", ROWS, "--size", "m=1", "--measure")
        self.assertEqual(facts["sizes"], "m=1")
        self.assertEqual([phase["condition"] for phase in facts["phases"]][:2], ["if m = 1", "else if m <= 8"])
        self.assertEqual(["measured_seconds" in phase for phase in facts["phases"]][:2], [True, False])
        self.assertEqual(facts["cycles"], facts["phases"][0]["cycles"])

    def test_the_header_names_the_sizes_in_their_order(self) -> None:
        self.tilery("emit", "matmul f32[int,M] f32[M,m]", "--name", "product", "-o", ".")
        header = Path("product.h").read_text()
        self.assertIn("sizes: i64[3], the values of int, M, m", header)
        for index, name in enumerate(("int", "M", "m")):
            self.assertIn(f"#define PRODUCT_SIZE_{name} {index}\n", header)


if __name__ == "__main__":
    unittest.main()
