#!/usr/bin/env python3
"""Compares wavefold's atomics and fences with llc's, for each operation, ordering, scope, address space and target.

Each kernel has plain accesses before and after one ordered operation. The cache operations and the operation's cache
bits must be llc's. At each of them and at each later access, whatever llc has waited for must be complete too.
"""

import argparse
import itertools
import re
import subprocess
import sys
from collections.abc import Iterator

TARGETS = ["gfx803", "gfx900", "gfx906", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"]
LEVELS = ["singlethread", "wavefront", "workgroup", "agent"]
SCOPES = [*LEVELS, "", *(f"{level}-one-as" for level in LEVELS), "one-as"]
UPDATES = ["monotonic", "acquire", "release", "acq_rel", "seq_cst"]
# Each operation's text, and its orderings. It leaves its result, if it is used, in %v.
OPERATIONS = {
    "load": ("%v = load atomic i32, {pointer} {order}, align 4", ["unordered", "monotonic", "acquire", "seq_cst"]),
    "store": ("store atomic i32 %lane, {pointer} {order}, align 4", ["unordered", "monotonic", "release", "seq_cst"]),
    "swap": ("%v = atomicrmw xchg {pointer}, i32 %lane {order}", UPDATES),
    "add": ("%unused = atomicrmw add {pointer}, i32 %lane {order}", UPDATES),
    "compare": (
        "%c = cmpxchg {pointer}, i32 0, i32 %lane {order} monotonic\n%v = extractvalue {{i32, i1}} %c, 0",
        UPDATES,
    ),
    "fence": ("fence {order}", UPDATES[1:]),
}
KERNEL = """
define amdgpu_kernel void @{name}(
    ptr addrspace(1) %global, ptr addrspace(3) %local, ptr addrspace(1) %other, i64 %bits) {{
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %g = getelementptr i64, ptr addrspace(1) %global, i32 %lane
  %l = getelementptr i64, ptr addrspace(3) %local, i32 %lane
  %o = getelementptr i64, ptr addrspace(1) %other, i32 %lane
  %base = inttoptr i64 %bits to ptr addrspace({space})
  %p = getelementptr i64, ptr addrspace({space}) %base, i32 %lane
  store i8 1, ptr addrspace(1) %g
  %early = load i8, ptr addrspace(1) %o
  store i8 2, ptr addrspace(3) %l
  call void @llvm.amdgcn.sched.barrier(i32 0)
  {operation}
  call void @llvm.amdgcn.sched.barrier(i32 0)
  store i16 3, ptr addrspace(1) %o
  %l2 = getelementptr i8, ptr addrspace(3) %l, i32 4
  store i16 4, ptr addrspace(3) %l2
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %wide = zext i8 %early to i32
  %sum = add i32 %wide, {result}
  %last = insertelement <3 x i32> zeroinitializer, i32 %sum, i32 0
  %g2 = getelementptr i8, ptr addrspace(1) %g, i32 4096
  store <3 x i32> %last, ptr addrspace(1) %g2
  ret void
}}
"""
MEMORY = re.compile(r"(global|flat|ds|buffer)_")
CACHE_OPERATION = re.compile(r"buffer_|global_(inv|wb)")
CACHE_BIT = re.compile(r"\b(?:glc|slc|dlc|sc0|sc1|nt|scope:\w+|th:\w+)")

# What an instruction is, and the earlier ones that are sure to be complete when it starts.
Events = list[tuple[str, set[str]]]


def kernels() -> Iterator[str]:
    for (kind, (text, orderings)), scope in itertools.product(OPERATIONS.items(), SCOPES):
        for ordering, space in itertools.product(orderings, [1] if kind == "fence" else [0, 1, 3]):
            order = f'syncscope("{scope}") {ordering}' if scope else ordering
            operation = text.format(pointer=f"ptr addrspace({space}) %p", order=order)
            name = f"{kind}.{ordering}.{scope or 'system'}.{space}".replace("-", "_")
            yield KERNEL.format(name=name, space=space, operation=operation, result="%v" if "%v" in text else "1")


def waits(mnemonic: str, operands: str) -> Iterator[tuple[str, int]]:
    """The counters that an instruction waits on, as `load`, `store` or `lds`, each with its count."""
    if mnemonic == "s_waitcnt":
        for counter, count in re.findall(r"(vm|lgkm)cnt\((\d+)\)", operands):
            yield {"vm": "load", "lgkm": "lds"}[counter], int(count)
    elif mnemonic.startswith(("s_wait_", "s_waitcnt_vscnt")):
        names = [
            name
            for part, name in {"loadcnt": "load", "storecnt": "store", "vscnt": "store", "dscnt": "lds"}.items()
            if part in mnemonic
        ]
        number = int(operands.split()[-1], 0) if names else 0
        yield from zip(names, divmod(number, 256) if len(names) == 2 else [number], strict=False)


def describe(mnemonic: str, operands: str) -> str | None:
    memory = "lds" if mnemonic.startswith("ds_") else "global"
    if re.search("x3|b96", mnemonic):
        return None
    if re.search("byte|[bu]8", mnemonic):
        return f"earlier {memory} {'load' if 'load' in mnemonic else 'store'}"
    if re.search("short|b16", mnemonic):
        return f"later {memory} store"
    return " ".join(
        [mnemonic if CACHE_OPERATION.match(mnemonic) else "operation", *sorted(CACHE_BIT.findall(operands))]
    )


def is_rdna(target: str) -> bool:
    return target.startswith("gfx1")


def counters(mnemonic: str, operands: str, event: str, target: str) -> list[str]:
    if mnemonic.startswith("ds_"):
        return ["lds"]
    returns = re.search("load|inv|atomic.*(glc|sc0|RETURN)", mnemonic + operands)
    may_be_lds = mnemonic.startswith("flat_") and event.startswith("operation")
    return ["store" if is_rdna(target) and not returns else "load"] + ["lds"] * may_be_lds


def events(body: str, target: str) -> Events:
    found: Events = []
    queues: dict[str, list[str]] = {"load": [], "store": [], "lds": []}
    issued: set[str] = set()
    for mnemonic, operands in re.findall(r"^\s+(\w+)(.*)", body, re.MULTILINE):
        for counter, count in waits(mnemonic, operands):
            del queues[counter][: max(len(queues[counter]) - count, 0)]
        if MEMORY.match(mnemonic) and (event := describe(mnemonic, operands)):
            found.append((event, issued.difference(*queues.values())))
            for queue in counters(mnemonic, operands, event, target):
                queues[queue].append(f"{event} in {queue}")
                issued.add(queues[queue][-1])
    return [(event, complete) for event, complete in found if not event.startswith("earlier")]


def compile_all(command: list[str], module: str, target: str, features: str) -> dict[str, Events]:
    command = [*command, "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={target}", f"-mattr={features}", "-O1"]
    text = subprocess.run(command, input=module, text=True, stdout=subprocess.PIPE, check=True).stdout
    bodies = re.findall(r'^"?(\w+\.\w+\.\w+\.\d)"?:(.*?)s_endpgm', text, re.MULTILINE | re.DOTALL)
    return {name: events(body, target) for name, body in bodies}


def differences(ours: Events, theirs: Events) -> Iterator[str]:
    sequences = [[event for event, _ in each if not event.startswith("later")] for each in (ours, theirs)]
    if sequences[0] != sequences[1]:
        yield f"{sequences[0]} where llc has {sequences[1]}"
        return
    for (event, complete), (_, wanted) in zip(
        sorted(ours, key=lambda e: e[0]), sorted(theirs, key=lambda e: e[0]), strict=True
    ):
        if wanted - complete:
            yield f"`{event}` does not wait for {sorted(wanted - complete)}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=TARGETS)
    parser.add_argument("--wavefold", default="target/release/wavefold")
    parser.add_argument("--llc", default="llc-22")
    arguments = parser.parse_args()
    module, compared, failed = "".join(kernels()), 0, 0
    for target in arguments.targets:
        for features in ["-cumode", "+cumode"] if is_rdna(target) else [""]:
            commands = [[arguments.wavefold, "llc"], [arguments.llc, "-amdgpu-atomic-optimizer-strategy=None"]]
            ours, theirs = (compile_all(command, module, target, features) for command in commands)
            for name, wanted in theirs.items():
                found = list(differences(ours[name], wanted))
                compared, failed = compared + 1, failed + bool(found)
                for difference in found:
                    print(f"{target}{features} {name}: {difference}")
    print(f"{compared - failed} of {compared} sequences agree with llc's")
    return int(failed > 0 or compared == 0)


if __name__ == "__main__":
    sys.exit(main())
