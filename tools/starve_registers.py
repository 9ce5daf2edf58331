#!/usr/bin/env python3
"""Compile kernels with very few registers and every verifier on, then check and run the code.

Takes files named after their chip, such as gfx942.ll, and runs the launch.json beside each. A kernel that is refused
because one of its instructions needs more registers is tried again with twice as many.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# A kernel's first line, up to where its metadata or its body begins.
HEADER = re.compile(r"^define .*amdgpu_kernel .*?(?=( ![\w.]+ !\d+)* \{$)", re.MULTILINE)
TOO_FEW = "registers that it may use"
MOST_VGPRS = 256


def run(*command: object) -> str:
    """What the command said if it failed, or else nothing."""
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
    return f"{command[1]}: {(done.stderr + done.stdout).strip()[:400]}" if done.returncode else ""


def has_launch(launch: Path, chip: str) -> bool:
    return launch.exists() and any(
        chip in each.get("targets", [chip]) for each in json.loads(launch.read_text())["runs"]
    )


def judge(source: Path, vgprs: int, options: argparse.Namespace) -> tuple[int, str]:
    """The vector registers that the file was allowed in the end, and what went wrong."""
    limits = f' "amdgpu-num-vgpr"="{vgprs}" "amdgpu-num-sgpr"="{options.sgprs}"'
    launch, chip = source.with_name("launch.json"), source.stem
    with tempfile.TemporaryDirectory() as folder:
        starved, code = Path(folder, "starved.ll"), Path(folder, "starved.hsaco")
        starved.write_text(HEADER.sub(lambda header: header[0] + limits, source.read_text()))
        fault = run(options.wavefold, "compile", starved, "--mcpu", chip, "--verify", "-o", code)
        if TOO_FEW in fault and vgprs < MOST_VGPRS:
            return judge(source, 2 * vgprs, options)
        fault = fault or run(options.wavefold, "check", code)
        return vgprs, fault or (run(options.wavefold, "run", code, launch) if has_launch(launch, chip) else "")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, help="folders to search")
    parser.add_argument("--vgprs", type=int, default=12, help="vector registers (default: %(default)s)")
    parser.add_argument("--sgprs", type=int, default=40, help="scalar registers (default: %(default)s)")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth file")
    parser.add_argument("--skip", default="^$", metavar="REGEX", help="leave out the files whose path holds this")
    parser.add_argument("--wavefold", default="target/release/wavefold", help="the program (default: %(default)s)")
    options = parser.parse_args()

    found = (source for folder in options.folders for source in sorted(folder.rglob("gfx*.ll")))
    sources = [source for source in found if source.suffixes == [".ll"] and not re.search(options.skip, str(source))]
    sources = sources[:: options.every]
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda source: judge(source, options.vgprs, options), sources))
    for source, (vgprs, fault) in zip(sources, results, strict=True):
        if fault:
            print(f"{source} with {vgprs} vector registers: {fault}")
    failed, raised = sum(bool(fault) for _, fault in results), sum(vgprs > options.vgprs for vgprs, _ in results)
    print(f"{len(sources) - failed} of {len(sources)} files pass; {raised} needed more than {options.vgprs} registers")
    return int(failed > 0 or not sources)


if __name__ == "__main__":
    sys.exit(main())
