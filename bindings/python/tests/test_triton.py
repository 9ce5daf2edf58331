"""Kernels go through the real Triton with wavefold installed, and run in the emulator."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import triton_kernels as kernels

import wavefold
import wavefold.triton

RANDOM = np.random.default_rng(1)
on_each_chip = pytest.mark.parametrize("chip", ["gfx942", "gfx950", "gfx1100", "gfx1201"])


@pytest.fixture(autouse=True, params=[True, False], ids=["after-O3", "without-O3"])
def installed(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> Iterator[None]:
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    wavefold.triton.install(llvm_optimizer=request.param)
    yield
    wavefold.triton.uninstall()


def launch(compiled: Any, grid: tuple[int, ...], *arguments: Any) -> None:
    code, metadata = compiled.asm["hsaco"], compiled.metadata
    assert b"Linker" not in code, "this is LLVM's"
    assert wavefold.check(code) == []
    block = metadata.num_warps * metadata.warp_size
    # Triton passes two scratch pointers after the kernel's own arguments.
    wavefold.run(code, metadata.name, *arguments, None, None, grid=grid, block=block, dynamic_lds=metadata.shared)


def softmax(rows: Any) -> Any:
    powers = np.exp(rows - rows.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def multiply_add(chip: str = "gfx942", **options: Any) -> Any:
    return kernels.build(kernels.multiply_add, chip, ["*fp32"] * 3 + ["i32"], {"BLOCK": 512}, **options)


@on_each_chip
@pytest.mark.parametrize("fused", [True, False])
@pytest.mark.parametrize("installed", [True], indirect=True, ids=["after-O3"])  # which puts both in one block
def test_fusion_follows_the_option(chip: str, fused: bool) -> None:
    a, b, out = RANDOM.standard_normal((3, 800), np.float32)
    launch(multiply_add(chip, enable_fp_fusion=fused), (2,), out, a, b, np.int32(800))
    np.testing.assert_array_equal(out, (a.astype(np.float64) ** 2 + b).astype(np.float32) if fused else a * a + b)


@on_each_chip
def test_softmax(chip: str) -> None:
    rows, out = RANDOM.standard_normal((2, 3, 400), np.float32)
    launch(
        kernels.build(kernels.softmax, chip, ["*fp32", "*fp32", "i32"], {"BLOCK": 512}), (3,), out, rows, np.int32(400)
    )
    np.testing.assert_allclose(out, softmax(rows), rtol=1e-5)


@on_each_chip
def test_matmul(chip: str) -> None:
    a, b = RANDOM.integers(-4, 5, (2, 128, 128)).astype(np.float16)
    c = np.zeros((128, 128), np.float32)
    compiled = kernels.build(
        kernels.matmul, chip, ["*fp32", "*fp16", "*fp16", "i32", "i32"], {"M": 64, "N": 64, "K": 32}
    )
    assert "v_mfma" in compiled.asm["amdgcn"] or "v_wmma" in compiled.asm["amdgcn"]
    launch(compiled, (2, 2), c, a, b, np.int32(128), np.int32(128))
    np.testing.assert_array_equal(c, a.astype(np.float32) @ b.astype(np.float32))


@on_each_chip
def test_attention(chip: str) -> None:
    out, *inputs = RANDOM.standard_normal((4, 128, 32)).astype(np.float16)
    compiled = kernels.build(kernels.attention, chip, ["*fp16"] * 4 + ["i32"], {"M": 64, "N": 32, "D": 32})
    launch(compiled, (2,), out, *inputs, np.int32(128))
    queries, keys, values = (array.astype(np.float32) for array in inputs)
    np.testing.assert_allclose(out, softmax(queries @ keys.T / math.sqrt(32)) @ values, atol=2e-3)


@on_each_chip
def test_device_library(chip: str) -> None:
    a, out = RANDOM.standard_normal((2, 256), np.float32)
    launch(kernels.build(kernels.erf, chip, ["*fp32", "*fp32"], {"BLOCK": 256}), (1,), out, a)
    np.testing.assert_allclose(out, [math.erf(x) for x in a], rtol=1e-6)


def test_the_cache_keeps_the_compilers_apart() -> None:
    ours = multiply_add()
    assert multiply_add().hash == ours.hash
    wavefold.triton.uninstall()
    theirs = multiply_add()
    assert theirs.hash != ours.hash
    assert b"Linker" in theirs.asm["hsaco"]


def test_a_refusal_is_an_error_unless_the_user_asks_for_llvm(caplog: pytest.LogCaptureFixture) -> None:
    with pytest.raises(wavefold.Error, match="unknown target `gfx908`"):
        multiply_add("gfx908")
    wavefold.triton.install(fallback=True)
    with caplog.at_level(logging.WARNING, "wavefold"):
        assert b"Linker" in multiply_add("gfx908").asm["hsaco"]
    assert "gfx908" in caplog.text
