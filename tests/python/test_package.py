"""What the wheel brings, and how it behaves in a process."""

from __future__ import annotations

import ast
import importlib.metadata
import json
import os
import subprocess
import sys
import tempfile
import threading
import unittest
from pathlib import Path

import tilery
from arrays import assert_same, whole


def write_one_thread_record(path: Path, spec: str, schedule: str) -> None:
    """Takes the fields that name this host from a short search, and seals the record again."""
    tool = Path(sys.executable).with_name("tilery")
    subprocess.run([tool, "tune", spec, "--db", path, "--budget=0.01", "--threads=1"], check=True, capture_output=True)
    record = json.loads(path.read_text()) | {"schedule": schedule, "default_seconds": 0.625, "tuned_seconds": 0.25}
    record |= {"verdict": "tuned", "rival_speedup": 2.5}
    sealed = ["format", "verdict", "rival_speedup", "operands", "spec", "cpu", "target", "threads", "schedule"]
    sealed += ["revision", "fingerprint", "default_seconds", "tuned_seconds"]
    digest = 0xCBF29CE484222325  # FNV-1a
    for byte in "\n".join(str(record[name]) for name in sealed).encode():
        digest = (digest ^ byte) * 0x100000001B3 % 2**64
    path.write_text(json.dumps(record | {"checksum": f"{digest:016x}"}) + "\n")


class Package(unittest.TestCase):
    def test_version(self) -> None:
        self.assertEqual(tilery.__version__, importlib.metadata.version("tilery"))

    def test_the_programs_in_the_manual(self) -> None:
        pages = ["README.md", "docs/numpy.md", "docs/recipes.md"] + ["docs/pytorch.md"] * (
            "TILERY_TEST_FULL" in os.environ
        )
        for page in pages:
            for block in (Path(__file__).parents[2] / page).read_text().split("```python\n")[1:]:
                subprocess.run([sys.executable, "-c", block.split("```")[0]], check=True, stdout=subprocess.DEVNULL)

    def test_exec_finds_the_blas_in_the_wheel(self) -> None:
        command = [sys.executable, "-c", "import numpy; numpy.ones((9, 8)) @ numpy.ones((8, 7))"]
        tool = Path(sys.executable).with_name("tilery")
        result = subprocess.run([tool, "exec", "--report", "--", *command], capture_output=True, check=True)
        self.assertIn(b"matmul f64[7,8]:F f64[8,9]:F", result.stderr)

    def test_the_command_line_tool(self) -> None:
        tool = Path(sys.executable).with_name("tilery")
        self.assertIn(b"fmla", subprocess.check_output([tool, "dump", "matmul f32[8,8]*2", "--target", "neon"]))
        self.assertEqual(subprocess.run([tool, "dump", "matmull"], capture_output=True).returncode, 2)

    def test_the_stubs_name_each_keyword(self) -> None:
        folder = Path(tilery.__file__).parent
        self.assertTrue((folder / "py.typed").exists())
        stubs = [
            node for node in ast.parse((folder / "_core.pyi").read_text()).body if isinstance(node, ast.FunctionDef)
        ]
        self.assertEqual(
            {stub.name for stub in stubs if stub.name[0] != "_"},
            set(tilery.__all__) - {"Kernel", "Packed", "pack", "__version__"},
        )
        for stub in stubs:
            signature = getattr(tilery._core, stub.name).__doc__.splitlines()[0]
            bound = [node.arg for node in ast.walk(ast.parse(f"def {signature}: ...")) if isinstance(node, ast.arg)]
            self.assertEqual([node.arg for node in ast.walk(stub) if isinstance(node, ast.arg)], bound)


class Threads(unittest.TestCase):
    def test_a_long_run_releases_the_gil(self) -> None:
        a = whole((300, 300))
        go, ran = threading.Event(), threading.Event()

        def wait_then_mark() -> None:
            go.wait()
            ran.set()

        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1000)  # The other thread now runs only if this one lets go.
        threading.Thread(target=wait_then_mark).start()
        go.set()
        self.assertTrue(any(tilery.matmul(a, a) is not None and ran.is_set() for _ in range(1000)))

    def test_threads_give_the_same_bits(self) -> None:
        a = whole((300, 300)) / 7
        expected = tilery.matmul(a, a)
        self.addCleanup(tilery.set_num_threads, None)
        tilery.set_num_threads(2)
        assert_same(tilery.matmul(a, a), expected)
        self.assertRaises(ValueError, tilery.set_num_threads, -1)

    def test_the_thread_count_chooses_the_tuning_records(self) -> None:
        spec, serial = "matmul f32[300,300] f32[300,300]", "loops=i0:1,i1:4,i2:1 tile=i1:4 vector=i1"
        program = f"""
import pathlib, numpy, tilery
a = numpy.ones((300, 300), "float32")
for count in (None, 1, 2):
    tilery.set_num_threads(count)
    tilery.matmul(a, a)
    names = [path.read_text() for path in pathlib.Path("/proc/self/task").glob("*/comm")]
    plain = tilery.compile({spec!r})
    targeted = tilery.compile({spec!r}, target=plain.target)
    print(names.count("tilery\\n"), plain.schedule == {serial!r}, targeted.schedule == {serial!r})
"""
        with tempfile.TemporaryDirectory() as folder:
            records = Path(folder, "records.jsonl")
            write_one_thread_record(records, spec, serial)
            variables = os.environ | {"TILERY_TUNING": str(records), "TILERY_NUM_THREADS": "1"}
            printed = subprocess.check_output([sys.executable, "-c", program], env=variables, text=True)
        self.assertEqual(printed.splitlines(), ["0 True True", "0 True True", "1 False False"])

    def test_a_thread_can_give_its_workspace_back(self) -> None:
        a = whole((300, 300))
        for _ in range(2):
            assert_same(tilery.einsum("ab,bc,cd", a, a, a), a @ a @ a)
            self.assertGreaterEqual(tilery.free_thread_workspace(), a.nbytes)
            self.assertEqual(tilery.free_thread_workspace(), 0)

    def test_exit_while_a_daemon_thread_runs(self) -> None:
        program = """
import threading, time, numpy, tilery
a = numpy.ones((200, 200), "float32")
def work():
    while True:
        tilery.matmul(a, a)
threading.Thread(target=work, daemon=True).start()
time.sleep(0.05)
"""
        subprocess.run([sys.executable, "-c", program], check=True)
