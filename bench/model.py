#!/usr/bin/env python3
"""Judges code for hardware that is not at hand: the inner loop of a large matmul in llvm-mca's models, and the time
that this host takes to compile for Arm. Exits with 1 if a figure misses its goal."""

import argparse
import ctypes
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# llvm-mca's name for the core, Tilery's target, and the vector FMAs that the core starts in a cycle.
CORES = [
    ("neoverse-n1", "neon", 2),
    ("neoverse-v1", "neon", 4),
    ("neoverse-v2", "neon", 4),
    ("skylake-avx512", "avx512", 2),
]
# The bf16 one is left out on the Neoverse N1, which lacks its instruction.
DOT_PRODUCTS = {
    "i8 x i8": "i8[128,768] i8[3072,768]",
    "u8 x i8": "u8[128,768] i8[3072,768]",
    "bf16": "bf16[128,768] bf16[3072,768] precision=bf16",
    "u4, groups of 128": "f32[128,768] u4[3072,768] group=128 scale_b=f16[3072,6] zero_b=8 precision=i8",
    "u4, groups of 32": "f32[128,768] u4[3072,768] group=32 scale_b=f16[3072,24] zero_b=8 precision=i8",
}
ITERATIONS = 1000
MOST_OVER_BOUND = 1.10
MOST_OVER_DOT_BOUND = 1.15
MOST_COMPILE_MS = 30


def busiest_loop(build: Path, spec: str, options: list[str], unit: str = "FMA") -> tuple[int, str]:
    """The inner loop with the most FMAs, or dot products: their number, and its text."""
    listing = subprocess.check_output([str(build / "tilery"), "dump", spec, *options], text=True)
    loops = re.finditer(rf"^(\.L\d+):[^\n]*inner loop[^\n]* (\d+) {unit}$.* \1$", listing, re.MULTILINE | re.DOTALL)
    return max((int(loop[2]), loop[0]) for loop in loops)


def modelled_cycles(loop: str, core: str, target: str) -> float:
    triple, syntax = ("aarch64", "") if target == "neon" else ("x86_64", ".intel_syntax noprefix\n")
    command = ["llvm-mca-19", f"-mtriple={triple}", f"-mcpu={core}", f"-iterations={ITERATIONS}"]
    report = subprocess.check_output(command, input=f"{syntax}{loop}\n", text=True)
    return int(report.split("Total Cycles:")[1].split()[0]) / ITERATIONS


def report_loops(build: Path) -> bool:
    print(f"{'llvm-mca model':16}{'dtype':>6}{'FMAs':>6}{'cycles':>8}{'bound':>7}{'ratio':>7}")
    ratios = []
    for core, target, pipes in CORES:
        for dtype in ("f32", "f64"):
            fmas, loop = busiest_loop(build, f"matmul {dtype}[512,512] {dtype}[512,512]", ["--target", target])
            cycles, bound = modelled_cycles(loop, core, target), fmas / pipes
            ratios.append(cycles / bound)
            print(f"{core:16}{dtype:>6}{fmas:6}{cycles:8.1f}{bound:7.1f}{ratios[-1]:7.2f}")
    return max(ratios) <= MOST_OVER_BOUND


def report_dot_loops(build: Path) -> bool:
    print(f"\n{'llvm-mca model':16}{'product':>18}{'dots':>6}{'ratio':>7}")
    ratios = []
    for core, pipes in (("neoverse-n1", 2), ("neoverse-v2", 4)):
        for name, inputs in DOT_PRODUCTS.items():
            if (core, name) == ("neoverse-n1", "bf16"):
                continue
            dots, loop = busiest_loop(build, f"matmul {inputs} trans_b packed_b", ["--cpu", core], "dot")
            ratios.append(modelled_cycles(loop, core, "neon") * pipes / dots)
            print(f"{core:16}{name:>18}{dots:6}{ratios[-1]:7.2f}")
    return max(ratios) <= MOST_OVER_DOT_BOUND


def report_compile_times(build: Path, workload: Path) -> bool:
    library = ctypes.CDLL(str(build / "libtilery.so"))
    library.tilery_last_error.restype = ctypes.c_char_p
    options = ctypes.c_void_p()

    def check(status: int) -> None:
        if status != 0:
            sys.exit(library.tilery_last_error().decode())

    def milliseconds(spec: str, folder: str) -> float:
        start = time.perf_counter()
        check(library.tilery_emit(spec.encode(), options, b"kernel", folder.encode()))
        return (time.perf_counter() - start) * 1e3

    check(library.tilery_options_create(ctypes.byref(options)))
    check(library.tilery_options_set_target(options, b"neon"))
    specs = [spec for line in workload.read_text("utf-8-sig").splitlines() if (spec := line.split("#")[0].strip())]
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        first = milliseconds(specs[0], folder)
        times = [milliseconds(spec, folder) for spec in specs]
    median = statistics.median(times)
    print(f"\nFrom spec to Arm object, {len(specs)} specs: median {median:.1f} ms, most {max(times):.1f} ms")
    print(f"The first compile, which loads LLVM: {first:.1f} ms")
    return median < MOST_COMPILE_MS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the folder with the CLI and the library")
    parser.add_argument(
        "--workload", type=Path, default=ROOT / "bench/workloads/small.txt", help="the specs to compile"
    )
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    met = [report_loops(build), report_dot_loops(build), report_compile_times(build, arguments.workload)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
