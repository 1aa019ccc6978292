"""Checks and times the entrants of one line."""

from __future__ import annotations

import math
import random
import statistics
import sys
import time
from typing import Any

import cases
import quantized
from native import Libraries, Timer
from operands import Spec

LEAST_ROUNDS = 7


def speedup(times: list[float], others: list[float]) -> float:
    """The median of the ratios round by round, which cancels the machine's drift."""
    return statistics.median(theirs / ours for ours, theirs in zip(times, others))


def interleave(timers: dict[str, Timer], seconds: float, threads: int) -> dict[str, list[float]]:
    """Rounds in shuffled order. After the second, peers that take half as long again as the fastest drop out."""
    once = {name: timer(1) for name, timer in timers.items()}
    brief = {name: min(once[name], timer(1)) for name, timer in timers.items() if once[name] < 0.01}
    calls = {name: math.ceil(0.001 * threads / brief[name]) if name in brief else 1 for name in timers}
    times: dict[str, list[float]] = {name: [] for name in timers}
    running, rounds, start = list(timers), 0, time.perf_counter()
    while rounds < LEAST_ROUNDS or time.perf_counter() - start < seconds:
        if rounds == 2:
            fastest = min((min(times[name]) for name in running if name != "Tilery"), default=0)
            running = [name for name in running if name == "Tilery" or min(times[name]) <= 1.5 * fastest]
        for name in random.sample(running, len(running)):
            if threads > 1:
                time.sleep(0.04)  # until the last pool's workers stop spinning
            if name in brief:
                timers[name](1)
            times[name].append(timers[name](calls[name]))
        rounds += 1
    return times


def case_for(line: str, libraries: Libraries) -> cases.Case:
    spec = Spec(line)
    if spec.op == "matmul" and spec.tensors[1][0][0] in "iu":
        return (quantized.weights_matmul if "group" in spec.options else quantized.integer_matmul)(spec, libraries)
    makers = {
        "matmul": cases.matmul,
        "batched_gemm": cases.pointer_batch,
        "einsum": cases.einsum,
        "permute": cases.permute,
        "concat": cases.concat,
    }
    return makers[spec.op](spec, libraries)


def measure(line: str, libraries: Libraries, seconds: float) -> dict[str, Any]:
    case = case_for(line, libraries)
    timers = {}
    for name, entrant in case.entrants.items():
        if case.is_right(entrant):
            timers[name] = entrant.timer
        elif name == "Tilery":
            raise ValueError("Tilery's result is wrong")
        else:
            print(f"{name} is left out of '{line}': its result is wrong", file=sys.stderr)
    times = interleave(timers, seconds, libraries.threads)
    ours = times["Tilery"]
    ratios = {name: speedup(ours, times[name]) for name in times if name != "Tilery" and len(times[name]) == len(ours)}
    best_peer = min(ratios, key=ratios.__getitem__, default=None)
    return {
        "flops": case.flops,
        "output_bytes": case.entrants["Tilery"].out.nbytes,
        "seconds": {name: float(f"{statistics.median(each):.4g}") for name, each in times.items()},
        "best_peer": best_peer,
        "speedup": round(ratios[best_peer], 3) if best_peer else None,
    }
