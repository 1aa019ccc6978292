"""Transforms two-electron integrals from atomic to molecular orbitals, beside numpy.einsum.

Usage: python four_index_transform.py [ORBITALS]
Tilery uses one thread by default; OPENBLAS_NUM_THREADS=1 holds NumPy to the same.
"""

import sys
import timeit
from typing import Any, Callable

import numpy as np
import tilery

EQUATION = "ip,jq,ijkl,kr,ls->pqrs"


def main() -> None:
    orbitals = int(sys.argv[1]) if len(sys.argv) > 1 else 40
    random = np.random.default_rng(0)
    integrals = random.standard_normal((orbitals,) * 4)
    coefficients = np.linalg.qr(random.standard_normal((orbitals, orbitals)))[0]
    operands = (coefficients, coefficients, integrals, coefficients, coefficients)

    # Both contract one index at a time. Tilery makes one kernel of the four steps, and transposes nothing between them.
    calls: dict[str, Callable[[], Any]] = {
        "numpy.einsum": lambda: np.einsum(EQUATION, *operands, optimize=True),
        "tilery.einsum": lambda: tilery.einsum(EQUATION, *operands),
    }
    np.testing.assert_allclose(calls["tilery.einsum"](), calls["numpy.einsum"](), atol=1e-10)
    for name, call in calls.items():
        seconds = min(timeit.repeat(call, number=1, repeat=10))
        print(f"{name:14} {seconds * 1e3:8.2f} ms {8 * orbitals**5 / seconds / 1e9:6.1f} GFLOP/s")


if __name__ == "__main__":
    main()
