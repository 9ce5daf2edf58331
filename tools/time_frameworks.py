#!/usr/bin/env python3
"""Time whole Triton or tinygrad compiles with and without wavefold, in one process and with cold caches.

Each kernel is compiled each way in turn, and the least CPU time of several rounds counts. Needs the wavefold package
and the framework; tinygrad's own compiler needs an LLVM library too.
"""

import argparse
import importlib
import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

Times = dict[str, dict[str, float]]


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def time_triton(chip: str, rounds: int) -> Times:
    import wavefold.triton

    sys.path.append(str(Path(__file__).parents[1] / "bindings/python/tests"))
    kernels = importlib.import_module("triton_kernels")
    matmul, attention = ["*fp32", "*fp16", "*fp16", "i32", "i32"], ["*fp16"] * 4 + ["i32"]
    cases: dict[str, tuple[Any, list[str], dict[str, int], int]] = {
        "multiply-add": (kernels.multiply_add, ["*fp32"] * 3 + ["i32"], {"BLOCK": 1024}, 4),
        "softmax": (kernels.softmax, ["*fp32", "*fp32", "i32"], {"BLOCK": 4096}, 4),
        "layer norm": (kernels.layer_norm, ["*fp16", "*fp16", "i32"], {"BLOCK": 4096}, 4),
        "matmul 64x64x32": (kernels.matmul, matmul, {"M": 64, "N": 64, "K": 32}, 4),
        "matmul 128x128x64": (kernels.matmul, matmul, {"M": 128, "N": 128, "K": 64}, 4),
        "matmul 256x256x64": (kernels.matmul, matmul, {"M": 256, "N": 256, "K": 64}, 4),
        "attention 64x64x64": (kernels.attention, attention, {"M": 64, "N": 64, "D": 64}, 4),
        "attention 256x128x128": (kernels.attention, attention, {"M": 256, "N": 128, "D": 128}, 4),
    }
    ways: dict[str, Callable[[], None]] = {
        "LLVM": wavefold.triton.uninstall,
        "wavefold": partial(wavefold.triton.install, llvm_optimizer=True),
        "without -O3": partial(wavefold.triton.install, llvm_optimizer=False),
    }
    times: Times = {name: dict.fromkeys(ways, float("inf")) for name in cases}
    for _ in range(rounds):
        for name, (kernel, types, constants, warps) in cases.items():
            for way, choose in ways.items():
                choose()
                with tempfile.TemporaryDirectory() as cache:
                    os.environ["TRITON_CACHE_DIR"] = cache
                    seconds = cpu_seconds(partial(kernels.build, kernel, chip, types, constants, num_warps=warps))
                times[name][way] = min(times[name][way], seconds)
    return times


def time_tinygrad(chip: str, rounds: int) -> Times:
    os.environ |= {"DEV": f"NULL:AMDLLVM:{chip}", "PARALLEL": "0", "CCACHE": "0"}
    from tinygrad.device import Device
    from tinygrad.runtime.support.compiler_llvm import AMDLLVMCompiler
    from tinygrad.tensor import Tensor

    import wavefold.tinygrad

    def square(size: int) -> Tensor:
        return Tensor.empty(size, size)

    cases: dict[str, Callable[[], Tensor]] = {
        "softmax": lambda: square(1024).softmax(),
        "layer norm": lambda: square(1024).layernorm(),
        "matmul": lambda: square(1024).half() @ square(1024).half(),
        "convolution": lambda: Tensor.empty(8, 64, 32, 32).conv2d(Tensor.empty(64, 64, 3, 3), padding=1).relu(),
        "attention": lambda: square(256).scaled_dot_product_attention(square(256), square(256)),
    }
    ways = {"LLVM": AMDLLVMCompiler(chip).compile, "wavefold": wavefold.tinygrad.WavefoldCompiler(chip).compile}
    times: Times = {}
    sources: list[str] = []

    def record(src: str) -> bytes:
        sources.append(src)
        return b""

    # tinygrad lowers a kernel only once in a process, so that time is taken once and counts for both.
    Device.default.renderer.compiler.compile = record  # type: ignore[method-assign]
    (square(8) + 1).realize()
    for name, build in cases.items():
        sources.clear()
        lowering = cpu_seconds(build().realize)
        times[name] = {
            way: lowering
            + sum(min(cpu_seconds(partial(compile_one, source)) for _ in range(rounds)) for source in sources)
            for way, compile_one in ways.items()
        }
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("framework", choices=["triton", "tinygrad"])
    parser.add_argument("--mcpu", default="gfx942", help="default: %(default)s")
    parser.add_argument("--rounds", type=int, default=3, help="default: %(default)s")
    options = parser.parse_args()
    times = {"triton": time_triton, "tinygrad": time_tinygrad}[options.framework](options.mcpu, options.rounds)
    total = {way: sum(row[way] for row in times.values()) for way in next(iter(times.values()))}
    print(f"{'ms':24}" + "".join(f"{way:>14}" for way in total))
    for name, row in (times | {"total": total}).items():
        print(f"{name:24}" + "".join(f"{seconds * 1e3:14.0f}" for seconds in row.values()))
    print(f"{'speed-up':24}" + "".join(f"{total['LLVM'] / seconds:13.2f}x" for seconds in total.values()))


if __name__ == "__main__":
    main()
