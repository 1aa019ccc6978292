"""Times small cached calls of the installed Python package, beside NumPy's."""

from __future__ import annotations

import timeit

import numpy as np
import tilery

CALLS = (
    "matmul(a, a)",
    "matmul(a, a, out=out)",
    "einsum('ij,jk->ik', a, a)",
    "tensordot(a, a, 1)",
    "concatenate((a, a))",
    "ascontiguousarray(transposed)",
)
ROUNDS, CALLS_PER_ROUND = 30, 2000


def main() -> None:
    a = np.ones((8, 8), np.float32)
    names = {"a": a, "transposed": a.T, "out": a.copy(), "tilery": tilery, "numpy": np}
    print(f"{'8x8 f32, in ns':32}{'Tilery':>8}{'NumPy':>8}")
    for call in CALLS:
        timers = [timeit.Timer(f"{module}.{call}", globals=names) for module in ("tilery", "numpy")]
        rounds = [[timer.timeit(CALLS_PER_ROUND) for timer in timers] for _ in range(ROUNDS)]
        ours, theirs = np.median(rounds, axis=0) / CALLS_PER_ROUND * 1e9
        print(f"{call:32}{ours:8.0f}{theirs:8.0f}")


if __name__ == "__main__":
    main()
