"""The suites, and the file of results that runs add to."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from shapes import random_lines

ROOT = Path(__file__).resolve().parent.parent
SIZES = "# sizes:"
Results = dict[str, Any]  # {"setup": {...}, "suites": {suite: {line: measurement}}}

SUITES = {
    "small": "products with extents up to about 100",
    "skinny": "a few rows against a large matrix",
    "batched": "strided batches",
    "layers": "dense and pointwise layers",
    "large": "cache-blocked products",
    "half": "f16 and bf16 inputs; the peers get f32",
    "contraction": "TCCG tensor contractions",
    "chemistry": "PySCF's coupled-cluster contractions",
    "transpose": "HPTT transpositions of 200 MiB",
    "permute": "layout changes in models",
    "concat": "concatenations",
    "cliffs": "sizes beside a power of two, tiny axes, long sums",
    "pointers": "pointer batches, beside a loop of LIBXSMM kernels",
    "packed": "weights packed once, as oneDNN's are; the peers get f32",
    "fused": "`packed_b`, bias and gelu, beside oneDNN with reordered weights and post-ops",
    "named": "one kernel with named sizes, beside peers that know each shape",
    "bf16": "`precision=bf16`; the peers get bf16 and f32",
    "int8": "exact 8-bit products; peers that saturate are left out",
    "weights": "4-bit and 8-bit weights in groups",
    "complex": "complex products and quantum gates",
    "random": "`shapes.py 200 2026`, a seed on which nothing is tuned",
}


def lines_of(suite: str) -> list[str]:
    """A spec with names comes once for each set of values, which follows it as a comment."""
    if suite == "random":
        return random_lines(200, 2026)
    text = (ROOT / "bench" / "workloads" / f"{suite}.txt").read_text()
    lines = []
    for line in text.splitlines():
        spec, sets = line.partition("#")[0].strip(), line.partition(SIZES)[2]
        if spec:
            lines += [f"{spec} {SIZES} {each.strip()}" for each in sets.split("|")] if sets else [spec]
    return lines


def merge(into: Results, more: Results) -> None:
    """Later measurements of a line replace earlier ones."""
    if into.setdefault("setup", more["setup"]) != more["setup"]:
        raise SystemExit(f"results of different setups do not merge:\n{into['setup']}\n{more['setup']}")
    for suite, lines in more["suites"].items():
        into.setdefault("suites", {}).setdefault(suite, {}).update(lines)


def load(paths: list[Path]) -> Results:
    results: Results = {}
    for path in paths:
        merge(results, json.loads(path.read_text()))
    return results


def save(results: Results, path: Path) -> None:
    draft = path.with_suffix(".tmp")
    draft.write_text(json.dumps(results, indent=1) + "\n")
    draft.replace(path)
