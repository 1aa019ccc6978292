"""The BLAS in other programs: Debian's testers of the reference, NumPy, and one that is denied executable memory."""

from __future__ import annotations

import itertools
import os
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["TILERY_BUILD"])
TESTERS = Path("/usr/lib", os.environ["TILERY_ARCHITECTURE"], "blas")


class Programs(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_program(self, *command: object, given: str = "", **variables: str) -> subprocess.CompletedProcess[str]:
        words = [str(word) for word in command]
        environment = os.environ | variables
        return subprocess.run(words, input=given, capture_output=True, text=True, cwd=self.folder, env=environment)

    def exec(self, *command: object, given: str = "", **variables: str) -> subprocess.CompletedProcess[str]:
        return self.run_program(BUILD / "tilery", "exec", *command, given=given, **variables)

    def test_the_reference_testers_pass_with_their_error_exits(self) -> None:
        for letter, (level, routine), in_c in itertools.product("sdcz", ((2, "gemv"), (3, "gemm")), (False, True)):
            program, given = (
                (f"x{letter}cblat{level}", f"{letter}in{level}")
                if in_c
                else (f"xblat{level}{letter}", f"{letter}blat{level}.in")
            )
            with self.subTest(program):
                result = self.exec(
                    "--report", TESTERS / program, given=(TESTERS / given).read_text(), LD_LIBRARY_PATH=str(TESTERS)
                )
                summary = result.stdout if in_c else (self.folder / f"{letter}blat{level}.out").read_text()
                name = f"cblas_{letter}{routine}" if in_c else f"{letter}{routine}".upper()
                self.assertRegex(summary, f"{name} +PASSED THE TESTS OF ERROR-EXITS")
                self.assertRegex(summary, f"{name} +PASSED THE .*COMPUTATIONAL TESTS")
                self.assertNotRegex(summary, r"FAIL|FATAL|SUSPECT|\*\*\*\*\*")
                self.assertIn("matmul", result.stderr)

    def test_exec_reports_the_shapes_of_all_processes_and_keeps_the_status(self) -> None:
        script = "import numpy as np; [np.ones((30, 20)) @ np.ones((20, 7)) for _ in range(3)]"
        result = self.exec("--report", "--", "sh", "-c", '"$0" -c "$1"; "$0" -c "$1"; exit 7', sys.executable, script)
        self.assertEqual((result.returncode, result.stdout), (7, ""))
        spec = "matmul f64[7,20]:F f64[20,30]:F out=f64[7,30]:F"
        self.assertIn(f" 6  {spec}\n", result.stderr)
        self.assertIn("ok: all", self.run_program(BUILD / "tilery", "run", spec).stdout)
        killed = self.exec("--report", "sh", "-c", "kill $$")
        self.assertEqual(killed.returncode, 128 + signal.SIGTERM)

    def test_exec_passes_arguments_and_variables_on_as_they_are(self) -> None:
        words = ["--report", "", "[a,b]", "--", "a b"]
        self.assertEqual(self.exec("--", "printf", "%s|", *words).stdout, "|".join(words) + "|")
        lines = self.exec("printenv", "LD_PRELOAD", "TILERY_TUNING", LD_PRELOAD="libm.so.6", TILERY_TUNING="t").stdout
        self.assertEqual(lines.split(), [f"{BUILD.resolve()}/libtilery_blas.so:libm.so.6", "t"])
        for arguments, status, cause in (((), 2, "needs a program"), (("--", "./none"), 1, "cannot run ./none")):
            result = self.exec(*arguments)
            self.assertEqual(result.returncode, status)
            self.assertIn(cause, result.stderr)

    def test_without_code_the_next_blas_gets_the_call_or_else_the_interpreter(self) -> None:
        self.assertEqual(self.run_program(BUILD / "blas_denied_ahead").stdout, "other: T N 2 1 3\n10 20\n")
        alone = self.run_program(BUILD / "blas_denied_alone")
        self.assertEqual((alone.stdout, alone.stderr), ("-2 4\n", ""))

    def test_it_brings_no_other_routine_and_no_cpp_runtime(self) -> None:
        library = BUILD / "libtilery_blas.so"
        names = self.run_program("nm", "-D", "--defined-only", "-j", library).stdout.split()
        self.assertEqual((len(names), [name for name in names if "gem" not in name]), (128, []))
        self.assertNotRegex(self.run_program("ldd", library).stdout, "libstdc|libgcc")

    def test_a_bad_variable_is_named_and_the_result_is_still_right(self) -> None:
        result = self.run_program(BUILD / "blas_denied_alone", TILERY_NUM_THREADS="many")
        self.assertEqual(result.stdout, "-2 4\n")
        self.assertIn("TILERY_NUM_THREADS=many", result.stderr)

    def test_threads_follow_the_variables_and_leave_the_bits_alone(self) -> None:
        script = "import os, numpy as np; a = np.random.default_rng(0).random((300, 300))\n"
        script += "print(hash(tuple((a @ a).ravel())), sum(open(f'/proc/self/task/{task}/comm').read() == 'tilery\\n'"
        script += " for task in os.listdir('/proc/self/task')))"
        settings = (
            {"OMP_NUM_THREADS": "1"},
            {"OMP_NUM_THREADS": "3,1"},
            {"OMP_NUM_THREADS": "3", "TILERY_NUM_THREADS": "2"},
        )
        bits, workers = zip(*(self.exec(sys.executable, "-c", script, **each).stdout.split() for each in settings))
        self.assertEqual((len(set(bits)), workers), (1, ("0", "2", "1")))


if __name__ == "__main__":
    unittest.main()
