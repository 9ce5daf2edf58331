"""Runs kernels in the emulator, on numpy arrays."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from wavefold import _native

if TYPE_CHECKING:
    import numpy as np

    Argument: TypeAlias = np.ndarray[Any, Any] | np.generic | bytes | "Local" | None


@dataclass(frozen=True)
class Local:
    """An argument that points to `size` bytes of LDS."""

    size: int


def _extents(extents: int | Sequence[int]) -> list[int]:
    given = list(extents) if isinstance(extents, Sequence) else [extents]
    if not 1 <= len(given) <= 3:
        raise ValueError(f"a grid or a block has one to three dimensions, not {len(given)}")
    return [*given, 1, 1][:3]


def run(
    code_object: bytes,
    kernel: str,
    *arguments: Argument,
    grid: int | Sequence[int] = 1,
    block: int | Sequence[int],
    dynamic_lds: int = 0,
) -> None:
    """Run a kernel on `grid` work-groups of `block` work-items.

    An array stands for a pointer to its elements in C order, and receives what the kernel stores. A value is a numpy
    scalar such as `np.float32(2)`, or its bytes. `None` is a null pointer. A fault raises `Error` and changes no array.
    """
    import numpy as np  # takes longer to import than most kernels take to compile

    def convert(argument: Argument) -> tuple[bytes] | bytes | int | None:
        if isinstance(argument, np.ndarray):
            return (argument.tobytes(),)
        if isinstance(argument, np.generic):
            return argument.tobytes()
        if isinstance(argument, Local):
            return argument.size
        if argument is None or isinstance(argument, bytes):
            return argument
        raise TypeError(f"{argument!r} has no definite size: pass a numpy scalar, such as np.int32(1)")

    given = [convert(argument) for argument in arguments]
    arrays = {index: argument for index, argument in enumerate(arguments) if isinstance(argument, np.ndarray)}
    for first, second in itertools.combinations(arrays, 2):
        if np.shares_memory(arrays[first], arrays[second]):
            raise ValueError(f"arguments {first} and {second} share memory, and each array gets a buffer of its own")
    after = _native.launch(code_object, kernel, _extents(grid), _extents(block), dynamic_lds, given)
    for index, array in arrays.items():
        if given[index] != (after[index],):
            array[...] = np.frombuffer(after[index], array.dtype).reshape(array.shape)
