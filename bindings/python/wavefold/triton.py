"""Makes Triton compile for AMD GPUs with wavefold: call `install()` before the first kernel runs."""

import contextvars
import logging
from collections.abc import Callable
from typing import Any

from triton import knobs
from triton._C.libtriton import llvm

import wavefold

Stage = Callable[[Any, dict[str, Any]], Any]

_log = logging.getLogger("wavefold")
_skips_optimizer = contextvars.ContextVar("wavefold_skips_optimizer", default=False)
_optimize_module = llvm.optimize_module


def _optimize_unless_skipped(*arguments: Any, **keywords: Any) -> None:
    if not _skips_optimizer.get():
        _optimize_module(*arguments, **keywords)


class _Stages:
    """The last three stages of one compile."""

    def __init__(self, stock: dict[str, Stage], options: Any, *, fallback: bool) -> None:
        self.stock = stock
        self.options = options
        self.fallback = fallback
        self.assembly = ""
        self.code_object: bytes | None = None
        self.is_refused = False

    def llir(self, source: Any, metadata: dict[str, Any]) -> Any:
        token = _skips_optimizer.set(True)
        try:
            return self.stock["llir"](source, metadata)
        finally:
            _skips_optimizer.reset(token)

    def amdgcn(self, source: str, metadata: dict[str, Any]) -> Any:
        try:
            output = wavefold.compile(source, self.options.arch, fuse_multiply_add=self.options.enable_fp_fusion)
        except wavefold.Error as error:
            if not self.fallback:
                raise
            _log.warning("compiling a Triton kernel with LLVM, because wavefold refused it: %s", error)
            self.is_refused = True
            return self.stock["amdgcn"](source, metadata)
        [kernel] = output.kernels
        metadata["name"] = kernel.name
        self.code_object, self.assembly = output.data, wavefold.disassemble(output.data)
        if knobs.amd.dump_amdgcn:
            print(self.assembly)
        return self.assembly

    def hsaco(self, source: str, metadata: dict[str, Any]) -> Any:
        if self.is_refused:
            return self.stock["hsaco"](source, metadata)
        # The text is another one where the user overrides a kernel's assembly.
        return self.code_object if source == self.assembly else wavefold.assemble(source, self.options.arch)


class _Hook:
    """Triton calls this with a compile's stages, and with nothing for a part of its cache keys."""

    def __init__(self, earlier: Callable[..., Any] | None, *, llvm_optimizer: bool, fallback: bool) -> None:
        self.earlier = earlier
        self.llvm_optimizer = llvm_optimizer
        self.fallback = fallback
        self.key = f"wavefold-{wavefold.build_id()}-{llvm_optimizer:d}{fallback:d}"

    def __call__(self, backend: Any = None, stages: Any = None, options: Any = None, *rest: Any) -> Any:
        if backend is None:
            key, digest = self.earlier() if self.earlier else ("", "")
            return key + self.key, digest + self.key
        if backend.target.backend == "hip":
            ours = _Stages(dict(stages), options, fallback=self.fallback)
            stages.update(amdgcn=ours.amdgcn, hsaco=ours.hsaco)
            if not self.llvm_optimizer:
                stages.update(llir=ours.llir)
        return self.earlier(backend, stages, options, *rest) if self.earlier else None


def install(*, llvm_optimizer: bool = True, fallback: bool = False) -> None:
    """Replace Triton's code generation and linking for AMD GPUs, in this process.

    With `llvm_optimizer=False`, wavefold also takes the place of Triton's run of LLVM's `-O3`.
    A kernel that wavefold refuses raises `wavefold.Error`; with `fallback=True` it is logged and goes to LLVM.
    """
    if fallback and not llvm_optimizer:
        raise ValueError("fallback needs llvm_optimizer, since LLVM's code generator needs optimised IR")
    uninstall()
    earlier = knobs.runtime.add_stages_inspection_hook
    knobs.runtime.add_stages_inspection_hook = _Hook(earlier, llvm_optimizer=llvm_optimizer, fallback=fallback)
    llvm.optimize_module = _optimize_unless_skipped


def uninstall() -> None:
    """Undo `install`."""
    hook = knobs.runtime.add_stages_inspection_hook
    if isinstance(hook, _Hook):
        knobs.runtime.add_stages_inspection_hook = hook.earlier
        llvm.optimize_module = _optimize_module
