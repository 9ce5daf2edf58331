"""Triton kernels of the usual kinds, and a way to compile them with no GPU."""

from typing import Any

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


def build(kernel: Any, chip: str, types: list[str], constants: dict[str, int], **options: Any) -> Any:
    """Compile as a launch would if its pointers and integers were all multiples of 16."""
    signature = dict(zip(kernel.arg_names, types + ["constexpr"] * len(constants), strict=True))
    aligned = {(index,): [["tt.divisibility", 16]] for index, name in enumerate(types) if name[0] in "*i"}
    target = GPUTarget("hip", chip, 64 if chip.startswith("gfx9") else 32)
    return triton.compile(ASTSource(kernel, signature, constants, aligned), target=target, options=options)


@triton.jit
def multiply_add(out, a, b, count, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = index < count
    x = tl.load(a + index, mask=inside)
    tl.store(out + index, x * x + tl.load(b + index, mask=inside), mask=inside)


@triton.jit
def softmax(out, rows, width, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    index = tl.program_id(0) * width + column
    row = tl.load(rows + index, mask=column < width, other=-float("inf"))
    powers = tl.exp(row - tl.max(row, axis=0))
    tl.store(out + index, powers / tl.sum(powers, axis=0), mask=column < width)


@triton.jit
def layer_norm(out, rows, width, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    index = tl.program_id(0) * width + column
    row = tl.load(rows + index, mask=column < width, other=0).to(tl.float32)
    centred = tl.where(column < width, row - tl.sum(row, axis=0) / width, 0)
    scale = tl.rsqrt(tl.sum(centred * centred, axis=0) / width + 1e-5)
    tl.store(out + index, centred * scale, mask=column < width)


@triton.jit
def matmul(c, a, b, n, k, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    rows = tl.program_id(0) * M + tl.arange(0, M)
    columns = tl.program_id(1) * N + tl.arange(0, N)
    total = tl.zeros((M, N), dtype=tl.float32)
    for start in range(0, k, K):
        inner = start + tl.arange(0, K)
        left = tl.load(a + rows[:, None] * k + inner[None, :])
        right = tl.load(b + inner[:, None] * n + columns[None, :])
        total = tl.dot(left, right, total)
    tl.store(c + rows[:, None] * n + columns[None, :], total)


@triton.jit
def attention(out, queries, keys, values, length, M: tl.constexpr, N: tl.constexpr, D: tl.constexpr):
    features = tl.arange(0, D)
    own = (tl.program_id(0) * M + tl.arange(0, M))[:, None] * D + features[None, :]
    query = tl.load(queries + own)
    largest = tl.full((M,), -float("inf"), tl.float32)
    weight = tl.zeros((M,), tl.float32)
    total = tl.zeros((M, D), tl.float32)
    for start in range(0, length, N):
        others = (start + tl.arange(0, N))[:, None] * D + features[None, :]
        scores = tl.dot(query, tl.trans(tl.load(keys + others))) * D**-0.5
        raised = tl.maximum(largest, tl.max(scores, axis=1))
        powers, decay = tl.exp(scores - raised[:, None]), tl.exp(largest - raised)
        weight = weight * decay + tl.sum(powers, axis=1)
        total = tl.dot(powers.to(query.dtype), tl.load(values + others), total * decay[:, None])
        largest = raised
    tl.store(out + own, total / weight[:, None])


@triton.jit
def erf(out, a, BLOCK: tl.constexpr):
    index = tl.arange(0, BLOCK)
    tl.store(out + index, tl.erf(tl.load(a + index)))
