"""The suites, and the file of results that runs add to."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
Results = dict[str, Any]  # {"setup": {...}, "suites": {suite: {line: measurement}}}

SUITES = {
    "small": "products with extents up to about 100",
    "skinny": "a few rows against a large matrix",
    "batched": "strided batches",
    "layers": "dense and pointwise layers",
    "large": "cache-blocked products",
    "half": "f16 and bf16 inputs; the peers get f32",
    "contraction": "TCCG tensor contractions",
    "transpose": "HPTT transpositions of 200 MiB",
    "permute": "layout changes in models",
    "concat": "concatenations",
    "pointers": "pointer batches, beside a loop of LIBXSMM kernels",
    "packed": "`layers` and `skinny` with `packed_b`, beside oneDNN with weights reordered once",
    "fused": "`packed_b`, bias and gelu, beside oneDNN with reordered weights and post-ops",
}


def lines_of(suite: str) -> list[str]:
    if suite == "packed":
        return [f"{line} packed_b" for line in lines_of("layers") + lines_of("skinny")]
    text = (ROOT / "bench" / "workloads" / f"{suite}.txt").read_text()
    return [spec for line in text.splitlines() if (spec := line.partition("#")[0].strip())]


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
