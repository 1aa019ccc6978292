"""Runs the tilery program in a folder of its own."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

PROGRAM = os.environ["TILERY_PROGRAM"]
ENVIRONMENT = {
    key: value for key, value in os.environ.items() if not key.startswith(("TILERY", "OMPI", "PMI", "SLURM"))
}


class ProgramTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(folder.name)

    def tilery(
        self, *arguments: str, status: int = 0, variables: dict[str, str] | None = None, **options: Any
    ) -> subprocess.CompletedProcess[str]:
        environment = ENVIRONMENT | (variables or {})
        result = subprocess.run([PROGRAM, *arguments], capture_output=True, text=True, env=environment, **options)
        self.assertEqual(result.returncode, status, f"{arguments}: {result.stderr}")
        return result

    def rows(self, *arguments: str, **options: Any) -> Any:
        return json.loads(self.tilery(*arguments, "--json", **options).stdout)

    def assert_commands_take(self, specs: tuple[str, ...], explained: str) -> None:
        """run, explain, bench and tune, on seeded data. Each explanation must hold those words."""
        for spec in specs:
            self.assertIn("ok: all", self.tilery("run", spec).stdout)
            self.assertIn(explained, self.tilery("explain", spec).stdout)
        Path("work.txt").write_text("\n".join(specs))
        self.assertTrue(all(row["gflops"] > 0 for row in self.rows("bench", "work.txt", "--seconds", "0.01")))
        self.assertEqual(len(self.rows("tune", "work.txt", "--db", "db.jsonl", "--budget", "0.1")), len(specs))
        self.assertIn("ok: all", self.tilery("run", specs[0], variables={"TILERY_TUNING": "db.jsonl"}).stdout)

    def assert_fails(self, status: int, words: str, *arguments: str, **options: Any) -> None:
        """Also asserts that nothing is printed as a result, and that no file changes."""
        before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
        result = self.tilery(*arguments, status=status, **options)
        self.assertIn(words, result.stderr)
        self.assertEqual(result.stdout, "")
        self.assertEqual({path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}, before)
