"""Runs the installed NumPy's own tests of the six functions, with tilery.numpy in their place."""

import sys
from pathlib import Path

import numpy as np
import pytest
import tilery.numpy

SUITES = {
    "test_einsum.py": [""],
    "test_multiarray.py": ["::TestDot", "::TestMatmul"],
    "test_numeric.py": ["::TestTensordot"],
    "test_shape_base.py": ["::TestConcatenate"],
}


def main() -> int:
    core = np.core if np.__version__.startswith("1.") else np._core
    folder = Path(core.__file__).parent / "tests"
    tests = [f"{folder / name}{suite}" for name, suites in SUITES.items() for suite in suites]
    with tilery.numpy.patched():
        core.concatenate = np.concatenate  # Its tests take it from there.
        status = pytest.main(["-q", "-p", "no:cacheprovider", *tests, *sys.argv[1:]])
    print("computed", dict(tilery.numpy.computed), "\nhanded over", dict(tilery.numpy.handed_over))
    used = {"einsum", "matmul", "dot", "tensordot", "concatenate"} <= tilery.numpy.computed.keys()
    return int(status) or int(not used)


if __name__ == "__main__":
    sys.exit(main())
