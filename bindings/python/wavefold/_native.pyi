from collections.abc import Sequence
from typing import Literal, final

VERSION: str

class Error(Exception): ...

@final
class Kernel:
    name: str
    vgprs: int
    sgprs: int
    spilled_vgprs: int
    spilled_sgprs: int
    lds_bytes: int
    scratch_bytes: int
    kernarg_bytes: int
    max_workgroup_size: int
    wave_size: int

@final
class Output:
    data: bytes
    kernels: list[Kernel]

def compile(
    source: str | bytes,
    mcpu: str | None = None,
    mattr: str = "",
    *,
    emit: Literal["hsaco", "obj", "asm"] = "hsaco",
    fuse_multiply_add: bool = False,
    line_tables: bool = False,
    link: Sequence[str | bytes] = (),
) -> Output: ...
def assemble(text: str, mcpu: str, mattr: str = "") -> bytes: ...
def disassemble(code_object: bytes) -> str: ...
def check(code_object: bytes) -> list[str]: ...
def launch(
    code_object: bytes,
    kernel: str,
    grid: Sequence[int],
    block: Sequence[int],
    dynamic_lds: int,
    given: Sequence[tuple[bytes] | bytes | int | None],
) -> list[bytes]: ...
def main(words: Sequence[str]) -> int: ...
