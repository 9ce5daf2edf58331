#!/usr/bin/env python3
"""Time wavefold on a folder of LLVM IR, stage by stage and beside llc -O3.

Times are the CPU time of whole processes on one thread, the least of several runs. wavefold compiles all files in one
process. llc takes one process for each, so the time that it needs for an empty file is taken off each.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    peak_mib: float


def cost(command: list[object], runs: int) -> Cost:
    def once() -> Cost:
        child = subprocess.Popen([str(word) for word in command])
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"{command[0]} failed")
        return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)

    return min(once() for _ in range(runs))


def compile_command(options: argparse.Namespace, scratch: Path, sources: list[Path]) -> list[object]:
    return [options.wavefold, "compile", "--mcpu", options.mcpu, "--jobs=1", "--out-dir", scratch, *sources]


def compare(options: argparse.Namespace, scratch: Path, sources: list[Path]) -> None:
    # Files from different folders may share a name.
    copies = [Path(shutil.copy(source, scratch / f"{index}-{source.name}")) for index, source in enumerate(sources)]
    command = compile_command(options, scratch, copies)
    ours = cost(command, options.runs)
    stages = subprocess.run([*map(str, command), "--time-passes"], capture_output=True, text=True, check=True).stderr
    instructions = int(stages.splitlines()[-1].split()[0])
    print(stages)

    rows = {"wavefold": ours}
    if shutil.which(options.llc):
        llc = [options.llc, "-O3", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={options.mcpu}", "-filetype=obj", "-o"]
        start_up = cost([*llc, scratch / "out.o", os.devnull], options.runs).seconds
        each = [cost([*llc, scratch / "out.o", source], 1) for source in sources]
        rows["llc -O3"] = Cost(sum(max(one.seconds - start_up, 0) for one in each), max(one.peak_mib for one in each))
    print(f"{'':10}{'ms':>10}{'ns/instruction':>16}{'peak MiB':>10}{'time':>8}")
    for name, (seconds, peak_mib) in rows.items():
        each_ns, ratio = seconds * 1e9 / max(instructions, 1), seconds / ours.seconds
        print(f"{name:10}{seconds * 1e3:10.1f}{each_ns:16.0f}{peak_mib:10.0f}{ratio:7.1f}x")
    if len(rows) == 1:
        print(f"{options.llc} is not installed")


def growth(options: argparse.Namespace, scratch: Path, sources: list[Path]) -> None:
    print(f"{'':24}{'ms':>10}{'growth':>8}{'peak MiB':>10}{'growth':>8}")
    smaller: dict[str, Cost] = {}
    for source in sources:
        shape = source.stem.rpartition("-")[0]
        now = cost(compile_command(options, scratch, [source]), options.runs)
        time, memory = (
            f"{a / b:.1f}x" if shape in smaller else "" for a, b in zip(now, smaller.get(shape, now), strict=True)
        )
        print(f"{source.stem:24}{now.seconds * 1e3:10.1f}{time:>8}{now.peak_mib:10.0f}{memory:>8}", flush=True)
        smaller[shape] = now


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?", default=Path("examples"), help="default: %(default)s")
    parser.add_argument("--files", default="*.ll", metavar="GLOB", help="default: %(default)s, in subfolders too")
    parser.add_argument("--mcpu", default="gfx942", help="default: %(default)s")
    parser.add_argument("--runs", type=int, default=5, help="default: %(default)s")
    parser.add_argument("--growth", action="store_true", help="compare each file of shapes.py with the next smaller")
    parser.add_argument("--wavefold", default="target/release/wavefold", help="default: %(default)s")
    parser.add_argument("--llc", default="llc-22", help="default: %(default)s")
    options = parser.parse_args()
    sources = sorted(options.folder.rglob(options.files))
    if not sources:
        parser.error(f"{options.folder} holds no {options.files}")
    if not shutil.which(options.wavefold):
        parser.error(f"there is no {options.wavefold}: run `cargo build --release`")
    with tempfile.TemporaryDirectory() as scratch:
        (growth if options.growth else compare)(options, Path(scratch), sources)


if __name__ == "__main__":
    main()
