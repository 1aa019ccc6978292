"""Runs a random circuit on a state vector, with tilery.einsum beside numpy.einsum.

Usage: python quantum_circuit.py [QUBITS]
Tilery uses one thread by default; OPENBLAS_NUM_THREADS=1 holds NumPy to the same.
"""

from __future__ import annotations

import functools
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import tilery

LAYERS = 2
Gate = tuple[int, Any]  # its first qubit, and its unitary matrix


def random_circuit(qubits: int) -> list[Gate]:
    """Each layer turns every qubit, and then entangles neighbours like a course of bricks."""
    random = np.random.default_rng(0)

    def unitary(size: int) -> Any:
        matrix = random.standard_normal((size, size)) + 1j * random.standard_normal((size, size))
        return np.linalg.qr(matrix)[0].astype(np.complex64)

    gates: list[Gate] = []
    for layer in range(LAYERS):
        gates += [(qubit, unitary(2)) for qubit in range(qubits)]
        gates += [(qubit, unitary(4)) for qubit in range(layer % 2, qubits - 1, 2)]
    return gates


def simulate(einsum: Callable[..., Any], qubits: int, gates: list[Gate]) -> Any:
    state, spare = np.zeros((2, 2**qubits), np.complex64)
    state[0] = 1
    for qubit, matrix in gates:
        shape = (2**qubit, len(matrix), -1)
        einsum("ji,aib->ajb", matrix, state.reshape(shape), out=spare.reshape(shape))
        state, spare = spare, state
    return state


def main() -> None:
    qubits = int(sys.argv[1]) if len(sys.argv) > 1 else 22
    gates = random_circuit(qubits)
    einsums: dict[str, Callable[..., Any]] = {
        "numpy.einsum": functools.partial(np.einsum, optimize=True),
        "tilery.einsum": tilery.einsum,
    }
    states = []
    for name, einsum in einsums.items():
        start = time.perf_counter()
        states.append(simulate(einsum, qubits, gates))
        print(f"{name:14} {(time.perf_counter() - start) / len(gates) * 1e3:8.2f} ms for each of {len(gates)} gates")
    distance = np.linalg.norm(states[0] - states[1])
    if not distance < 1e-5:
        sys.exit(f"the states lie {distance} apart")


if __name__ == "__main__":
    main()
