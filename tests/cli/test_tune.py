"""Sweeps, as processes that are killed, run side by side, and fill the disk."""

from __future__ import annotations

import json
import os
import pty
import resource
import subprocess
import unittest
from pathlib import Path

import numpy as np
from program import ENVIRONMENT, PROGRAM, ProgramTest

TUNE = ("tune", "--db", "db.jsonl", "--budget", "0.03")
SWEEP = ("matmul f32[{m},16] f32[16,16]", "--sweep", "m=1..8")
SPECS = [f"matmul f32[{m},16] f32[16,16]" for m in range(1, 9)]


def records() -> list[dict[str, str]]:
    return [json.loads(line) for line in Path("db.jsonl").read_text().splitlines()]


def recorded_specs() -> list[str]:
    return sorted(record["spec"] for record in records())


def start(*arguments: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen([PROGRAM, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=ENVIRONMENT)


class Tune(ProgramTest):
    def test_log_then_tune_then_use(self) -> None:
        self.tilery("run", SPECS[6], variables={"TILERY_LOG": "work.txt"})
        (row,) = self.rows(*TUNE, "work.txt")
        self.assertEqual(row["spec"], SPECS[6])
        dumped = self.tilery("dump", SPECS[6], "--stage", "schedule", variables={"TILERY_TUNING": "db.jsonl"})
        self.assertEqual(dumped.stdout.strip(), row["schedule"])
        bench = ("bench", "work.txt", "--db", "db.jsonl", "--seconds", "0.001")
        self.assertEqual([each["origin"] for each in self.rows(*bench)], ["default", "tuned"])
        self.assertEqual([each["origin"] for each in self.rows(*bench, "--threads", "2")], ["default"])
        self.assertEqual(self.rows("db", "show", "db.jsonl"), [row])

    def test_the_flag_wins_over_the_variable(self) -> None:
        self.tilery(*TUNE, SPECS[0], variables={"TILERY_TUNING": "other.jsonl"})
        self.assertEqual(recorded_specs(), SPECS[:1])
        self.assertFalse(Path("other.jsonl").exists())

    def test_a_killed_sweep_resumes(self) -> None:
        with start(*TUNE, *SWEEP) as sweep:
            assert sweep.stderr
            self.assertTrue(any(line.startswith(b"[2/8]") for line in sweep.stderr))
            sweep.kill()
        self.assertGreaterEqual(len(records()), 2)
        settled = [record["spec"] for record in records() if record["verdict"] in ("tuned", "default is best")]
        unsettled = [spec for spec in recorded_specs() if spec not in settled]
        self.assertEqual([row["spec"] for row in self.rows(*TUNE, *SWEEP) if row["status"] == "resumed"], settled)
        self.assertEqual(recorded_specs(), sorted(SPECS + unsettled))
        self.assertNotEqual(self.rows(*TUNE, SPECS[0], "--retune")[0]["status"], "resumed")

    def test_a_budget_that_is_too_short_is_no_verdict(self) -> None:
        for _ in range(2):
            result = self.tilery("tune", SPECS[7], "--db", "db.jsonl", "--budget", "1e-9")
            self.assertRegex(result.stderr, "warning: no verdict.*budget too short")
            self.assertRegex(result.stdout, "default +budget too short")

    def test_a_total_goes_where_the_time_is(self) -> None:
        Path("work.txt").write_text(
            f"{SPECS[0]}\n{SPECS[1]}\n{SPECS[2]} # calls: many\n"
            f"{SPECS[1]}  # calls: 600000000\r\n{SPECS[0]}  # calls: 0\n{SPECS[1]}  # calls: 400000000\n"
        )
        result = self.tilery("tune", "work.txt", "--db", "db.jsonl", "--total", "1.5")
        self.assertEqual(recorded_specs(), SPECS[1:2])
        self.assertIn("100.0% of the run time", result.stderr)
        self.assertIn("2 specs with 0.0% of the run time left out", result.stderr)
        self.assert_fails(2, "excludes", *TUNE, "work.txt", "--total", "1")
        self.assert_fails(2, "--total", "tune", "work.txt", "--db", "db.jsonl", "--total", "nan")

    def test_the_calls_in_a_report_of_the_blas_count(self) -> None:
        Path("work.txt").write_text(f"{SPECS[0]}  # calls: 1000000000 # seconds: 2.5\n{SPECS[1]}\n")
        result = self.tilery("tune", "work.txt", "--db", "db.jsonl", "--total", "0.5")
        self.assertEqual(recorded_specs(), SPECS[:1])
        self.assertIn("100.0% of the run time", result.stderr)

    def test_cold_operands(self) -> None:
        self.assertEqual(self.rows(*TUNE, SPECS[0], "--cold")[0]["operands"], "cold")
        for spec in (SPECS[0], "permute u8[30,20]", "batched_gemm f32[4,4]*2 batch=arg", "copy f32[0]"):
            self.assertGreater(self.rows("bench", spec, "--cold", "--seconds", "0.001")[0]["seconds"], 0)

    def test_two_sweeps_share_a_file(self) -> None:
        for sweep in [start(*TUNE, *SWEEP, "--shard", shard) for shard in ("0/2", "1/2")]:
            sweep.communicate()
            self.assertEqual(sweep.returncode, 0)
        self.assertEqual(recorded_specs(), SPECS)

    def test_mpirun(self) -> None:
        mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "2"]
        ranks = subprocess.run(
            [*mpirun, PROGRAM, *TUNE, *SWEEP, "--shard", "auto"], capture_output=True, env=ENVIRONMENT
        )
        self.assertEqual(ranks.returncode, 0, ranks.stderr)
        self.assertEqual(ranks.stderr.count(b"[4/4]"), 2)
        self.assertEqual(recorded_specs(), SPECS)

    def test_more_threads_than_usable_cores_get_a_warning(self) -> None:
        def bind() -> None:
            os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

        warning = "2 threads exceed the usable cores (1)"
        for command in (TUNE, ("bench", "--seconds", "0.001"), ("run",)):
            self.assertIn(warning, self.tilery(*command, SPECS[0], "--threads", "2", preexec_fn=bind).stderr)
            self.assertNotIn("exceed", self.tilery(*command, SPECS[0], "--threads", "0", preexec_fn=bind).stderr)
        by_variable = self.tilery(*TUNE, SPECS[0], variables={"TILERY_NUM_THREADS": "2"}, preexec_fn=bind)
        self.assertIn(warning, by_variable.stderr)

    def test_a_full_disk_leaves_earlier_records_whole(self) -> None:
        self.tilery(*TUNE, SPECS[0])
        room = Path("db.jsonl").stat().st_size + 40

        def limit() -> None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

        self.assert_fails(1, "cannot write 'db.jsonl'", *TUNE, *SWEEP, preexec_fn=limit)
        self.assert_fails(1, "No space left", "tune", SPECS[0], "--db", "/dev/full", "--budget", "0.01")
        self.tilery("tune", SPECS[1], "--db", "more.jsonl", "--budget", "0.01")
        merge = ("db", "merge", "more.jsonl", "-o", "db.jsonl")
        self.assert_fails(1, "cannot write 'db.jsonl'", *merge, preexec_fn=limit)
        self.tilery(*merge)
        self.assertEqual(recorded_specs(), SPECS[:2])

    def test_an_edited_record_is_skipped_and_tuned_again(self) -> None:
        self.tilery(*TUNE, SPECS[3])
        record = json.loads(Path("db.jsonl").read_text())
        Path("db.jsonl").write_text(json.dumps(record | {"threads": 1.0}, sort_keys=True))
        self.assertEqual(self.tilery("run", SPECS[3], "--db", "db.jsonl").stderr, "")
        Path("db.jsonl").write_text(json.dumps(record | {"schedule": "plain"}))
        self.assertIn("db.jsonl:1: line skipped", self.tilery("run", SPECS[3], "--db", "db.jsonl").stderr)
        self.assertNotEqual(self.rows(*TUNE, SPECS[3])[0]["status"], "resumed")

    def test_mistakes_write_nothing(self) -> None:
        self.assert_fails(2, "u9", *TUNE, SPECS[0], "copy u9[1]")
        self.assert_fails(2, "budget", "tune", SPECS[0], "--db", "db.jsonl", "--budget", "0")
        self.assert_fails(1, "missing/db.jsonl", "tune", SPECS[0], "--db", "missing/db.jsonl")
        self.assert_fails(1, "missing.jsonl", "db", "merge", "missing.jsonl", "-o", "db.jsonl")
        self.assert_fails(1, "missing.jsonl", "dump", SPECS[0], "--db", "missing.jsonl")
        Path("work.txt").write_text(SPECS[0])
        self.assert_fails(1, "a workload", "tune", SPECS[0], "--db", "work.txt")
        np.save("x.npy", np.arange(100.0))
        self.assert_fails(1, "something other than tuning records", "tune", SPECS[0], "--db", "x.npy")

    def test_a_terminal_gets_a_progress_bar(self) -> None:
        screen, terminal = pty.openpty()
        subprocess.run([PROGRAM, *TUNE, *SPECS[:2]], stdout=subprocess.DEVNULL, stderr=terminal, check=True)
        os.close(terminal)
        shown = b""
        while b"1/2" not in shown:
            shown += os.read(screen, 4096)
        os.close(screen)
        self.assertRegex(shown, rb"\[#{10}-{10}\] 1/2  \d+:\d\d left")


if __name__ == "__main__":
    unittest.main()
