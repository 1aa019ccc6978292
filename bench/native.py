"""Loads Tilery and the peers that are installed, and turns calls to them into timers."""

from __future__ import annotations

import ctypes
import importlib
import os
import re
import subprocess
import sys
import weakref
from collections.abc import Callable, Sequence
from ctypes import CDLL, c_char_p, c_double, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Timer = Callable[[int], float]  # from a number of calls to the seconds that each took

SOURCES = Path(__file__).resolve().parent / "peers"
BLAS_FILES = {"OpenBLAS": "libopenblas.so.0", "BLIS": "libblis.so.4", "MKL": "libmkl_rt.so"}


def int64s(values: object) -> Array:
    return np.array(values, np.int64)


def aligned_bytes(size: int, offset: int = 0) -> Array:
    """Zeros that start `offset` bytes past a cache line."""
    raw = np.zeros(size + 128, np.uint8)
    return raw[-raw.ctypes.data % 64 + offset :][:size]


def as_c(value: object) -> object:
    if isinstance(value, np.ndarray):
        return c_void_p(value.ctypes.data)
    if isinstance(value, int):
        return c_int64(value)
    return value.encode() if isinstance(value, str) else value


def text_from(function: Any) -> str:
    function.restype = c_char_p
    return str(function().decode())


def blas_version(name: str, library: CDLL) -> str:
    if name == "MKL":
        buffer = ctypes.create_string_buffer(256)
        library.MKL_Get_Version_String(buffer, len(buffer))
        description = buffer.value.decode()
    else:
        function = getattr(library, "openblas_get_config" if name == "OpenBLAS" else "bli_info_get_version_str", None)
        description = text_from(function) if function else ""
    version = re.search(r"\d+(\.\d+)+", description)
    return version[0] if version else "(version unknown)"


class Libraries:
    def __init__(self, build: Path, prefix: Path, threads: int) -> None:
        self.threads = threads
        self._folder, self._prefix = build / "bench", prefix
        self.tilery = CDLL(str(build / "libtilery.so"))
        self.basic = self._build("basic")
        self.basic.seconds_per_call.restype = c_double
        self.versions = {"Tilery": text_from(self.tilery.tilery_version), "NumPy": np.__version__}
        self.onednn = self._wrapped_peer("oneDNN", "-ldnnl")
        self.libxsmm = self._wrapped_peer("LIBXSMM", "-lxsmm")
        self.onnxruntime = self._onnxruntime()
        self.blas: dict[str, CDLL] = {}
        for name, file in BLAS_FILES.items():
            try:
                self.blas[name] = CDLL(str(prefix / "lib" / file) if (prefix / "lib" / file).exists() else file)
                self.versions[name] = blas_version(name, self.blas[name])
            except OSError as error:
                print(f"{name} is left out: {error}", file=sys.stderr)

    def _build(self, name: str, *flags: str) -> CDLL:
        output, source = self._folder / f"{name}.so", SOURCES / f"{name}.cpp"
        command = [os.environ.get("CXX", "c++"), "-std=gnu++20", "-O2", "-shared", "-fPIC", str(source), *flags]
        stamp = output.with_suffix(".command")
        newest_source = max(path.stat().st_mtime for path in SOURCES.iterdir())
        if not stamp.exists() or stamp.read_text() != str(command) or stamp.stat().st_mtime < newest_source:
            self._folder.mkdir(exist_ok=True)
            compiler = subprocess.run([*command, "-o", output], capture_output=True, text=True, check=False)
            if compiler.returncode:
                raise OSError(
                    next((line for line in compiler.stderr.splitlines() if "error" in line), "cannot compile")
                )
            stamp.write_text(str(command))
        return CDLL(str(output))

    def _wrapped_peer(self, name: str, link: str) -> CDLL | None:
        lib = self._prefix / "lib"
        try:
            library = self._build(name.lower(), f"-I{self._prefix}/include", f"-L{lib}", f"-Wl,-rpath,{lib}", link)
        except OSError as error:
            print(f"{name} is left out: {error}", file=sys.stderr)
            return None
        self.versions[name] = text_from(library.version)
        return library

    def _onnxruntime(self) -> Any:
        try:
            importlib.import_module("onnx")  # which builds its models
            module = importlib.import_module("onnxruntime")
        except ImportError as error:
            print(f"ONNX Runtime is left out: {error}", file=sys.stderr)
            return None
        self.versions["ONNX Runtime"] = module.__version__
        return module

    def timer(self, library: CDLL | None, maker: str, *arguments: object, keep: object = None) -> Timer | None:
        """None if the library is missing or does not offer the problem. The timer keeps its arguments alive."""
        if library is None:
            return None
        function = getattr(library, maker)
        function.restype = c_void_p
        call = c_void_p(function(*map(as_c, arguments)))
        if not call:
            return None

        def timer(calls: int, _kept: object = (arguments, keep)) -> float:
            return float(self.basic.seconds_per_call(call, c_int64(calls)))

        weakref.finalize(timer, self.basic.destroy, call)
        return timer

    def tilery_timer(self, spec: str, arrays: Sequence[Array], keep: object = None) -> Timer:
        kernel = c_void_p()
        if self.tilery.tilery_compile(spec.encode(), None, ctypes.byref(kernel)):
            raise ValueError(text_from(self.tilery.tilery_last_error))
        self.tilery.tilery_kernel_function.restype = c_void_p
        self.tilery.tilery_kernel_workspace_size.restype = c_size_t
        function = c_void_p(self.tilery.tilery_kernel_function(kernel))
        args = int64s([array.ctypes.data for array in arrays])
        if self.threads > 1 or not function:
            timer = self.timer(self.basic, "make_call", self.tilery.tilery_run, kernel, args, keep=(arrays, keep))
        else:
            workspace = aligned_bytes(self.tilery.tilery_kernel_workspace_size(kernel))
            timer = self.timer(self.basic, "make_call", function, args, workspace, keep=(arrays, keep))
        assert timer
        return timer

    def result_bytes(self, spec: str) -> int:
        class Result(ctypes.Structure):
            _fields_ = (("dtype", ctypes.c_int), ("rank", ctypes.c_int), ("shape", c_int64 * 32), ("bytes", c_size_t))

        result = Result()
        if self.tilery.tilery_infer(spec.encode(), ctypes.byref(result)):
            raise ValueError(text_from(self.tilery.tilery_last_error))
        return int(result.bytes)
