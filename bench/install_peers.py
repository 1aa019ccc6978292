"""Installs NumPy, LIBXSMM, oneDNN, OpenBLAS, BLIS, MKL and ONNX Runtime for x86-64 from conda-forge."""

import argparse
import platform
import struct
import subprocess
from pathlib import Path

PACKAGES = ["python=3.11", "numpy", "libblas=*=*openblas", "libxsmm>=2", "onednn>=3.13", "blis>=2", "mkl>=2026"]
PACKAGES += ["onnx", "onnxruntime=1.26.0=*cpu"]


def bind_to_older_glibc(library: Path) -> None:
    """This build of LIBXSMM wants glibc 2.38 only for the C23 names of sscanf and strtol."""
    image = bytearray(library.read_bytes())
    # An Elf64_Vernaux holds the hash of a version's name at byte 0, and the name at byte 8.
    newer, older = (image.find(struct.pack("<I", name_hash)) for name_hash in (0x069691B8, 0x09691A75))
    if newer < 0:
        return
    for start in (0, 8):
        image[newer + start : newer + start + 4] = image[older + start : older + start + 4]
    for name in (b"sscanf", b"strtol"):
        image = image.replace(b"__isoc23_" + name, name.ljust(15, b"\0"))
    library.unlink()  # It is a hard link into the package cache.
    library.write_bytes(image)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path)
    prefix = parser.parse_args().prefix.resolve()
    subprocess.run(["micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", *PACKAGES], check=True)
    if tuple(map(int, platform.libc_ver()[1].split("."))) < (2, 38):
        bind_to_older_glibc((prefix / "lib" / "libxsmm.so").resolve())


if __name__ == "__main__":
    main()
