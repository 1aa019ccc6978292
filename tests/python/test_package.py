"""What the wheel brings, and how it behaves in a process."""

from __future__ import annotations

import ast
import importlib.metadata
import subprocess
import sys
import threading
import unittest
from pathlib import Path

import tilery
from arrays import assert_same, whole


class Package(unittest.TestCase):
    def test_version(self) -> None:
        self.assertEqual(tilery.__version__, importlib.metadata.version("tilery"))

    def test_the_readme_example(self) -> None:
        readme = (Path(__file__).parents[2] / "README.md").read_text()
        example = readme.split("```python\n")[1].split("```")[0]
        self.assertEqual(subprocess.run([sys.executable, "-c", example]).returncode, 0)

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
        self.assertEqual({stub.name for stub in stubs}, set(tilery.__all__) - {"Kernel", "__version__"})
        for stub in stubs:
            signature = getattr(tilery, stub.name).__doc__.splitlines()[0]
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
