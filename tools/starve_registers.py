#!/usr/bin/env python3
"""Compile kernels with very few registers and every verifier on, then check and run the code.

Takes files named after their chip, such as gfx942.ll, and runs the launch.json beside each. A kernel that is refused
because one of its instructions needs more registers is tried again with as many as it needs.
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
TOO_FEW = re.compile(r"at least (?P<needed>\d+) (?P<kind>vector|scalar) registers, and may use only (?P<allowed>\d+)")
MOST_REGISTERS = 100


def run(*command: object) -> str:
    """What the command said if it failed, or else nothing."""
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
    return f"{command[1]}: {(done.stderr + done.stdout).strip()[:400]}" if done.returncode else ""


def has_launch(launch: Path, chip: str) -> bool:
    return launch.exists() and any(
        chip in each.get("targets", [chip]) for each in json.loads(launch.read_text())["runs"]
    )


def judge(source: Path, limits: dict[str, int], wavefold: str) -> tuple[dict[str, int], str]:
    """The registers of each kind that the file was allowed in the end, and what went wrong."""
    attributes = f' "amdgpu-num-vgpr"="{limits["vector"]}" "amdgpu-num-sgpr"="{limits["scalar"]}"'
    launch, chip = source.with_name("launch.json"), source.stem
    with tempfile.TemporaryDirectory() as folder:
        starved, code = Path(folder, "starved.ll"), Path(folder, "starved.hsaco")
        starved.write_text(HEADER.sub(lambda header: header[0] + attributes, source.read_text()))
        fault = run(wavefold, "compile", starved, "--mcpu", chip, "--verify", "-o", code)
        if (short := TOO_FEW.search(fault)) and limits[short["kind"]] < MOST_REGISTERS:
            more = max(int(short["needed"]) - int(short["allowed"]), 1)
            return judge(source, limits | {short["kind"]: limits[short["kind"]] + more}, wavefold)
        fault = fault or run(wavefold, "check", code)
        return limits, fault or (run(wavefold, "run", code, launch) if has_launch(launch, chip) else "")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, help="folders to search")
    parser.add_argument("--vgprs", type=int, default=8, help="vector registers (default: %(default)s)")
    parser.add_argument("--sgprs", type=int, default=24, help="scalar registers (default: %(default)s)")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth file")
    parser.add_argument("--skip", default="^$", metavar="REGEX", help="leave out the files whose path holds this")
    parser.add_argument("--wavefold", default="target/release/wavefold", help="the program (default: %(default)s)")
    options = parser.parse_args()

    found = (source for folder in options.folders for source in sorted(folder.rglob("gfx*.ll")))
    sources = [source for source in found if source.suffixes == [".ll"] and not re.search(options.skip, str(source))]
    sources = sources[:: options.every]
    limits = {"vector": options.vgprs, "scalar": options.sgprs}
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda source: judge(source, limits, options.wavefold), sources))
    for source, (allowed, fault) in zip(sources, results, strict=True):
        if fault:
            print(f"{source} with the registers {allowed}: {fault}")
    failed, raised = sum(bool(fault) for _, fault in results), sum(allowed != limits for allowed, _ in results)
    print(f"{len(sources) - failed} of {len(sources)} files pass; {raised} needed more registers")
    return int(failed > 0 or not sources)


if __name__ == "__main__":
    sys.exit(main())
