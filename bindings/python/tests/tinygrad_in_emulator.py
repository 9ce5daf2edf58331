"""Runs tinygrad models in the emulator, on the chip named on the command line, and compares them with numpy."""

import sys
from typing import Any

import numpy as np
from tinygrad import Device, Tensor, dtypes
from tinygrad.device import Program
from tinygrad.renderer.llvmir import AMDLLVMRenderer
from tinygrad.runtime.support.elf import elf_loader

import wavefold
import wavefold.tinygrad


class Emulated(Program):
    launches = 0

    def __init__(self, device: Any, binary: Any) -> None:
        self.name, self.code = binary.name, binary.lib
        # What tinygrad's AMD driver does with a code object.
        image, sections, relocations = elf_loader(self.code)
        descriptor = next(section.header.sh_addr for section in sections if section.name == ".rodata")
        entry = descriptor + int.from_bytes(image[descriptor + 16 : descriptor + 24], "little", signed=True)
        assert (relocations, entry) == (
            [],
            next(section.header.sh_addr for section in sections if section.name == ".text"),
        )
        assert wavefold.check(self.code) == []

    def __call__(self, *buffers: memoryview, global_size: Any, local_size: Any, vals: Any = (), **_: Any) -> None:
        arguments = [np.frombuffer(buffer, np.uint8) for buffer in buffers] + [np.int32(value) for value in vals]
        wavefold.run(self.code, self.name, *arguments, grid=global_size, block=local_size)
        Emulated.launches += 1


def main(chip: str) -> None:
    wavefold.tinygrad.install()
    # The PYTHON device keeps its buffers in memory; it stands in for the AMD device, with the stock renderer.
    device = Device["PYTHON"]
    device.renderers, device.runtime_t, device.arch = [AMDLLVMRenderer], Emulated, chip

    random = np.random.default_rng(1)
    a, b = random.standard_normal((2, 64, 64), np.float32)
    x, y = Tensor(a), Tensor(b)
    powers = np.exp(a - a.max(axis=1, keepdims=True))
    halves = a.astype(np.float16).astype(np.float32) @ b.astype(np.float16).astype(np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(a, (3, 3))
    cases = [
        ((x * y + 1).relu(), np.maximum(a * b + 1, 0)),
        (x @ y, a @ b),
        (x.half().matmul(y.half(), dtype=dtypes.float), halves),
        (x.softmax(), powers / powers.sum(axis=1, keepdims=True)),
        (x.layernorm(), (a - a.mean(axis=1, keepdims=True)) / np.sqrt(a.var(axis=1, keepdims=True) + 1e-5)),
        (x.argmax(axis=0), a.argmax(axis=0)),
        (x.cumsum(axis=1), a.cumsum(axis=1)),
        (x[None, None].conv2d(y[None, None, :3, :3])[0, 0], (windows * b[:3, :3]).sum(axis=(2, 3))),
    ]
    Tensor.realize(*(tensor for tensor, _ in cases))  # all at once, so that worker processes compile them
    for tensor, expected in cases:
        np.testing.assert_allclose(tensor.numpy(), expected, rtol=1e-4, atol=1e-4)
    print(Emulated.launches, "launches")


if __name__ == "__main__":
    main(sys.argv[1])
