#!/usr/bin/env python3
"""Write IR of the shapes on which compilers go quadratic, each at 1, 10 and 100 times a base size.

`benchmark.py --growth` then shows how time and memory follow the size.
"""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

Lines = Iterator[str]


def kernel(name: str, body: Lines) -> Lines:
    """A kernel whose body has the lane's input in %x, and leaves its output in %result."""
    yield f"define amdgpu_kernel void @{name}(ptr addrspace(1) %data, i32 %uniform) {{"
    yield "entry:"
    yield "  %lane = call i32 @llvm.amdgcn.workitem.id.x()"
    yield "  %place = getelementptr inbounds i32, ptr addrspace(1) %data, i32 %lane"
    yield "  %x = load i32, ptr addrspace(1) %place, align 4"
    yield from body
    yield "  store i32 %result, ptr addrspace(1) %place, align 4"
    yield "  ret void"
    yield "}"


def rounds(count: int) -> Lines:
    """Four instructions a round, mixing two values so that nothing folds away."""
    yield "  %a0 = add i32 %x, 1"
    yield "  %b0 = xor i32 %x, %uniform"
    for i in range(count):
        yield f"  %s{i} = lshr i32 %b{i}, {i % 31 + 1}"
        yield f"  %a{i + 1} = add i32 %a{i}, %s{i}"
        yield f"  %m{i} = mul i32 %a{i + 1}, {2 * i + 3}"
        yield f"  %b{i + 1} = xor i32 %b{i}, %m{i}"
    yield f"  %result = add i32 %a{count}, %b{count}"


def long_block(scale: int) -> Lines:
    return kernel("long_block", rounds(2500 * scale))


def many_blocks(scale: int) -> Lines:
    def body(count: int) -> Lines:
        yield "  br label %join0\njoin0:\n  %v0 = add i32 %x, 1"
        for i in range(count):
            yield f"  %c{i} = icmp ult i32 {'%uniform' if i % 3 == 0 else f'%v{i}'}, {i * 7919 % 65536}"
            yield f"  br i1 %c{i}, label %side{i}, label %join{i + 1}\nside{i}:"
            yield f"  %w{i} = load volatile i32, ptr addrspace(1) %place, align 4\n  %u{i} = add i32 %w{i}, %v{i}"
            yield f"  br label %join{i + 1}\njoin{i + 1}:"
            yield f"  %v{i + 1} = phi i32 [ %v{i}, %join{i} ], [ %u{i}, %side{i} ]"
        yield f"  %result = add i32 %v{count}, 1"

    return kernel("many_blocks", body(250 * scale))


def nested_branches(scale: int) -> Lines:
    def body(depth: int) -> Lines:
        yield "  br label %in0"
        for i in range(depth):
            yield f"in{i}:\n  %v{i} = load volatile i32, ptr addrspace(1) %place, align 4"
            yield f"  %c{i} = icmp ugt i32 %v{i}, {i}\n  br i1 %c{i}, label %in{i + 1}, label %out{i}"
        yield f"in{depth}:\n  br label %out{depth}\nout{depth}:\n  %r{depth} = add i32 %x, 1"
        for i in reversed(range(depth)):
            yield f"  br label %out{i}\nout{i}:\n  %p{i} = phi i32 [ {i}, %in{i} ], [ %r{i + 1}, %out{i + 1} ]"
            yield f"  %r{i} = mul i32 %p{i}, 3"
        yield "  %result = add i32 %r0, %x"

    return kernel("nested_branches", body(20 * scale))


def nested_loops(scale: int) -> Lines:
    def body(depth: int) -> Lines:
        for i in range(depth):
            yield f"  br label %head{i}\nhead{i}:\n  store volatile i32 {i}, ptr addrspace(1) %place, align 4"
        for i in reversed(range(depth)):
            yield f"  %v{i} = load volatile i32, ptr addrspace(1) %place, align 4\n  %c{i} = icmp eq i32 %v{i}, %x"
            yield f"  br i1 %c{i}, label %head{i}, label %after{i}\nafter{i}:"
        yield "  %result = add i32 %v0, 1"

    return kernel("nested_loops", body(10 * scale))


def huge_switch(scale: int) -> Lines:
    def body(count: int) -> Lines:
        yield "  switch i32 %x, label %join ["
        yield from (f"    i32 {3 * i}, label %case{i}" for i in range(count))
        yield "  ]"
        for i in range(count):
            yield f"case{i}:\n  %w{i} = load volatile i32, ptr addrspace(1) %place, align 4"
            yield f"  %v{i} = mul i32 %w{i}, {i + 2}\n  br label %join"
        yield "join:\n  %result = phi i32 [ 0, %entry ]" + "".join(f", [ %v{i}, %case{i} ]" for i in range(count))

    return kernel("huge_switch", body(200 * scale))


def many_live_values(scale: int) -> Lines:
    def body(count: int) -> Lines:
        yield from (f"  %v{i} = load volatile i32, ptr addrspace(1) %place, align 4" for i in range(count))
        yield from (f"  store volatile i32 %v{i * 7 % count}, ptr addrspace(1) %place, align 4" for i in range(count))
        yield "  %result = add i32 %v0, 1"

    return kernel("many_live_values", body(300 * scale))


def many_kernels(scale: int) -> Lines:
    for i in range(50 * scale):
        yield from kernel(f"kernel{i}", rounds(5 + i % 5))


SHAPES: list[Callable[[int], Lines]] = [
    long_block,
    many_blocks,
    nested_branches,
    nested_loops,
    huge_switch,
    many_live_values,
    many_kernels,
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="where the files go")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for shape in SHAPES:
        for scale in (1, 10, 100):
            lines = ["declare i32 @llvm.amdgcn.workitem.id.x()", *shape(scale)]
            (folder / f"{shape.__name__}-{scale:03}.ll").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
