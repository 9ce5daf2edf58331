"""The package as a user sees it."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import wavefold

EXAMPLES = Path(__file__).parents[3] / "examples"
SAXPY = (EXAMPLES / "saxpy.ll").read_text()


@pytest.mark.parametrize("chip", ["gfx900", "gfx942", "gfx1201"])
def test_compiles_and_runs(chip: str) -> None:
    output = wavefold.compile(SAXPY, chip)
    [kernel] = output.kernels
    assert (kernel.name, kernel.kernarg_bytes, kernel.max_workgroup_size) == ("saxpy", 24, 64)
    assert wavefold.check(output.data) == []
    x, y = np.arange(100, dtype=np.float32), np.ones(100, dtype=np.float32)
    wavefold.run(output.data, "saxpy", y, x, np.float32(3), np.int32(100), grid=2, block=64)
    np.testing.assert_array_equal(y, 3 * x + 1)


def test_a_fault_changes_no_array() -> None:
    x, y = np.ones(10, dtype=np.float32), np.ones(10, dtype=np.float32)
    with pytest.raises(wavefold.Error, match="lane 10"):
        wavefold.run(wavefold.compile(SAXPY, "gfx942").data, "saxpy", y, x, np.float32(3), np.int32(11), block=64)
    assert (y == 1).all()


def test_ambiguous_arguments_are_refused() -> None:
    code, x = wavefold.compile(SAXPY, "gfx942").data, np.ones(4, dtype=np.float32)
    with pytest.raises(TypeError, match="numpy scalar"):
        wavefold.run(code, "saxpy", x, x.copy(), 3.0, np.int32(4), block=64)  # type: ignore[arg-type]
    with pytest.raises(ValueError, match="share memory"):
        wavefold.run(code, "saxpy", x, x[1:], np.float32(3), np.int32(3), block=64)


def test_an_error_names_its_line() -> None:
    with pytest.raises(wavefold.Error, match=r"^2:\d+: .*frobnicate"):
        wavefold.compile("define amdgpu_kernel void @k() {\n  frobnicate\n}\n", "gfx942")


def test_assembly_gives_the_same_code() -> None:
    text = wavefold.disassemble(wavefold.compile(SAXPY, "gfx942").data)
    assert wavefold.compile(SAXPY, "gfx942", emit="asm").data.decode() == text
    assert wavefold.disassemble(wavefold.assemble(text, "gfx942")) == text


def test_threads_and_the_command_line_give_the_same_bytes() -> None:
    command = [sys.executable, "-m", "wavefold", "compile", "-", "--mcpu", "gfx1100"]
    expected = subprocess.run(command, input=SAXPY.encode(), capture_output=True, check=True).stdout
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: wavefold.compile(SAXPY, "gfx1100").data, range(40))) == {expected}
