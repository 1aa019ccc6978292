"""Times products of 1,500 blocks of random shapes from Python, beside NumPy on one thread."""

from __future__ import annotations

import os
import statistics
import time
from collections.abc import Callable
from typing import Any

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import tilery

BLOCKS, LARGEST, ROUNDS = 1500, 63, 9
Matmul = Callable[[Any, Any], Any]


def seconds(matmul: Matmul, blocks: list[tuple[Any, Any]], uses: int) -> float:
    start = time.perf_counter()
    for a, b in blocks:
        for _ in range(uses):
            matmul(a, b)
    return time.perf_counter() - start


def main() -> None:
    random = np.random.default_rng(0)
    tilery.matmul(np.ones((2, 3)), np.ones((3, 4)))
    for uses in (1, 5, 50):
        speeds = []
        for turn in range(ROUNDS):
            shapes = random.integers(1, LARGEST + 1, (BLOCKS, 3))
            blocks = [(random.random((m, k)), random.random((k, n))) for m, k, n in shapes]
            # Whoever comes second finds some of the blocks in the caches.
            order: list[Matmul] = [tilery.matmul, np.matmul] if turn % 2 == 0 else [np.matmul, tilery.matmul]
            times = {matmul: seconds(matmul, blocks, uses) for matmul in order}
            speeds.append(times[np.matmul] / times[tilery.matmul])
        print(f"each block used {uses:2} times: {statistics.median(speeds):.2f} of NumPy's speed")


if __name__ == "__main__":
    main()
