"""Makes tinygrad compile for AMD GPUs with wavefold, and with no LLVM: call `install()` before the first kernel."""

from typing import Any
from unittest import mock

from tinygrad.device import Compiled, CompileError, Compiler
from tinygrad.renderer import llvmir
from tinygrad.runtime.support import compiler_llvm

import wavefold

_stock_property = Compiled.__dict__["renderer"]


class WavefoldCompiler(Compiler):
    """Takes tinygrad's unoptimised IR."""

    def __init__(self, arch: str) -> None:
        self.arch = arch
        super().__init__(f"compile_wavefold_{arch}_{wavefold.build_id()}")

    def compile(self, src: str) -> bytes:
        try:
            return wavefold.compile(src, self.arch, "+cumode").data
        except wavefold.Error as error:
            raise CompileError(str(error)) from error

    def disassemble(self, lib: bytes) -> None:
        print(wavefold.disassemble(lib))


class AMDLLVMRenderer(llvmir.AMDLLVMRenderer):
    """tinygrad picks renderers by their class's name, and rebuilds them from their class in its worker processes."""

    def __init__(self, target: Any) -> None:
        # The stock constructor names its compiler's class, which would load LLVM.
        with mock.patch.object(compiler_llvm, "AMDLLVMCompiler", WavefoldCompiler):
            super().__init__(target)


def _renderer(device: Compiled) -> Any:
    if llvmir.AMDLLVMRenderer in device.renderers:
        others = [renderer for renderer in device.renderers if renderer is not llvmir.AMDLLVMRenderer]
        # The first is the default. The NULL device offers every renderer, and keeps its own default.
        device.renderers = [AMDLLVMRenderer, *others] if device.device.startswith("AMD") else [*others, AMDLLVMRenderer]
    return _stock_property.fget(device)


def install() -> None:
    """Make wavefold the AMD device's default compiler, in this process. `DEV=AMD:HIP` still chooses HIP."""
    Compiled.renderer = property(_renderer)  # type: ignore[assignment,method-assign]
