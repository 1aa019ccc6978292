"""Runs PySCF's CCSD as it is, and with tilery.numpy's einsum, and compares the energies and the times.

Usage: python coupled_cluster.py [molecule [BASIS] | crystal [BASIS]]
The molecule is nitrogen. The crystal is diamond at three k-points, so its tensors are complex.
Tilery uses one thread by default; OMP_NUM_THREADS=1 holds PySCF to the same.
"""

from __future__ import annotations

import concurrent.futures
import contextlib
import multiprocessing
import sys
import time
from typing import Any

import tilery.numpy
from pyscf import lib

BASES = {"molecule": "cc-pvtz", "crystal": "gth-dzv"}


def molecule(basis: str) -> Any:
    from pyscf import gto, scf
    from pyscf.cc import rccsd

    nitrogen = gto.M(atom="N 0 0 0; N 0 0 1.098", basis=basis, verbose=0)
    return rccsd.RCCSD(scf.RHF(nitrogen).run(conv_tol=1e-12))


def crystal(basis: str) -> Any:
    from pyscf.pbc import cc, gto, scf

    lattice = [[0, 1.785, 1.785], [1.785, 0, 1.785], [1.785, 1.785, 0]]
    atoms = "C 0 0 0; C 0.8925 0.8925 0.8925"
    diamond = gto.M(atom=atoms, a=lattice, basis=basis, pseudo="gth-pade", mesh=[15] * 3, verbose=0)
    return cc.KRCCSD(scf.KRHF(diamond, diamond.make_kpts([3, 1, 1]), exxdiv=None).run(conv_tol=1e-12))


def solve(system: str, basis: str, with_tilery: bool) -> tuple[float, float]:
    """The correlation energy, and the seconds of the iterations, compiling included."""
    if with_tilery:
        lib.einsum = tilery.numpy.einsum  # before the solvers are imported, since some keep what they find here
    solver = (molecule if system == "molecule" else crystal)(basis)
    integrals = solver.ao2mo()
    start = time.perf_counter()
    with tilery.numpy.patched() if with_tilery else contextlib.nullcontext():
        solver.kernel(eris=integrals)
    seconds = time.perf_counter() - start
    if with_tilery:
        print("computed:", dict(tilery.numpy.computed), "handed to NumPy:", dict(tilery.numpy.handed_over))
    return solver.e_corr, seconds


def main() -> None:
    system = sys.argv[1] if len(sys.argv) > 1 else "molecule"
    if system not in BASES:
        sys.exit(__doc__)
    basis = sys.argv[2] if len(sys.argv) > 2 else BASES[system]
    energies = []
    for name in ("stock", "tilery"):
        with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            energy, seconds = process.submit(solve, system, basis, name == "tilery").result()
        energies.append(energy)
        print(f"{name:7} {energy:.12f} hartree in {seconds:.2f} s")
    if not abs(energies[0] - energies[1]) < 1e-9:
        sys.exit("the energies differ")


if __name__ == "__main__":
    main()
