"""A compiler back end for AMD GPUs: LLVM IR in, code objects out, with no LLVM inside.

Every function releases the GIL while it works, and may be called from any thread.
"""

import functools
import hashlib
from pathlib import Path

from wavefold import _native
from wavefold._emulator import Local, run
from wavefold._native import Error, Kernel, Output, assemble, check, compile, disassemble

__all__ = ["Error", "Kernel", "Local", "Output", "assemble", "build_id", "check", "compile", "disassemble", "run"]
__version__ = _native.VERSION


@functools.cache
def build_id() -> str:
    """A word that differs between any two builds of wavefold, for the key of a cache of compiled kernels."""
    return hashlib.sha256(Path(_native.__file__).read_bytes()).hexdigest()[:16]
