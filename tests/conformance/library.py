"""The core of the C interface, through ctypes."""

from __future__ import annotations

import ctypes
from ctypes import POINTER, c_char_p, c_size_t, c_void_p


class Refused(Exception):
    """The library returned an error status; the text is its message."""


class Result(ctypes.Structure):
    _fields_ = (("dtype", ctypes.c_int), ("rank", ctypes.c_int), ("shape", ctypes.c_int64 * 32), ("bytes", c_size_t))


class Library:
    def __init__(self, path: str) -> None:
        self.c = c = ctypes.CDLL(path)
        c.tilery_compile.argtypes = [c_char_p, c_void_p, POINTER(c_void_p)]
        c.tilery_run.argtypes = [c_void_p, POINTER(c_void_p)]
        c.tilery_kernel_function.argtypes = [c_void_p]
        c.tilery_kernel_function.restype = c_void_p
        c.tilery_kernel_workspace_size.argtypes = [c_void_p]
        c.tilery_kernel_workspace_size.restype = c_size_t
        c.tilery_release.argtypes = [c_void_p]
        c.tilery_release.restype = None
        c.tilery_last_error.restype = c_char_p

    def compile(self, spec: str) -> c_void_p:
        kernel = c_void_p()
        self._check(self.c.tilery_compile(spec.encode(), None, ctypes.byref(kernel)))
        return kernel

    def result_bytes(self, spec: str) -> int:
        result = Result()
        self._check(self.c.tilery_infer(spec.encode(), ctypes.byref(result)))
        return int(result.bytes)

    def run(self, kernel: c_void_p, addresses: list[int]) -> None:
        self._check(self.c.tilery_run(kernel, (c_void_p * len(addresses))(*addresses)))

    def workspace_size(self, kernel: c_void_p) -> int:
        return int(self.c.tilery_kernel_workspace_size(kernel))

    def call(self, kernel: c_void_p, addresses: list[int], workspace: int) -> None:
        """Runs the machine code itself, without tilery_run."""
        function = ctypes.CFUNCTYPE(None, POINTER(c_void_p), c_void_p)(self.c.tilery_kernel_function(kernel))
        function((c_void_p * len(addresses))(*addresses), workspace)

    def release(self, kernel: c_void_p) -> None:
        self.c.tilery_release(kernel)

    def _check(self, status: int) -> None:
        if status != 0:
            raise Refused((self.c.tilery_last_error() or b"").decode(errors="replace"))
