#!/usr/bin/env python3
"""Compiles corpus cases in forms that the corpus does not hold.

bitcode   `llvm-as` output gives the same code object as the text
lines     with a line for each instruction and `-g`, the code is the same, and LLVM accepts the line tables
siblings  the gfx900 file passes its launches as gfx906 and as gfx90a
starved   with 8 vector and 24 scalar registers, or as few more as will do, they are verified and pass their launches
wave64    the RDNA files pass their launches with waves of 64 lanes
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

WAVEFOLD = os.environ.get("WAVEFOLD", "target/release/wavefold")
# A kernel's first line, up to where its metadata or its body begins.
HEADER = re.compile(r"^define .*amdgpu_kernel .*?(?=( ![\w.]+ !\d+)* \{$)", re.MULTILINE)
TOO_FEW = re.compile(r"at least (?P<needed>\d+) (?P<kind>vector|scalar) registers, and may use only (?P<allowed>\d+)")


def call(*command: object) -> str:
    return subprocess.run([str(word) for word in command], capture_output=True, text=True, check=True).stdout


def build(source: Path, chip: str, output: Path, *options: str) -> bytes:
    call(WAVEFOLD, "compile", source, "--mcpu", chip, "--jobs=1", "-o", output, *options)
    return output.read_bytes()


def chip_of(source: Path) -> str:
    return source.name.split(".")[0]


def bitcode(source: Path, scratch: Path) -> bool:
    call("llvm-as-22", "--disable-verify", source, "-o", scratch / "case.bc")
    chip, output = chip_of(source), scratch / "case.hsaco"
    return build(source, chip, output) == build(scratch / "case.bc", chip, output)


def lines(source: Path, scratch: Path) -> bool:
    chip, located = chip_of(source), scratch / "case.ll"
    call("opt-22", "-S", "-passes=debugify", "-debugify-quiet", source, "-o", located)
    build(located, chip, scratch / "plain.hsaco")
    build(located, chip, scratch / "lines.hsaco", "-g")
    call("llvm-dwarfdump-22", "--verify", scratch / "lines.hsaco")
    has_rows = "is_stmt" in call("llvm-dwarfdump-22", "--debug-line", scratch / "lines.hsaco")
    return has_rows and call(WAVEFOLD, "disasm", scratch / "plain.hsaco") == call(
        WAVEFOLD, "disasm", scratch / "lines.hsaco"
    )


def passes_as(source: Path, scratch: Path, chip: str, *options: str) -> bool:
    build(source, chip, scratch / "case.hsaco", *options)
    return passes(source, scratch)


def starved(source: Path, scratch: Path, vector: int = 8, scalar: int = 24) -> bool:
    limits = f' "amdgpu-num-vgpr"="{vector}" "amdgpu-num-sgpr"="{scalar}"'
    (scratch / "case.ll").write_text(HEADER.sub(lambda header: header[0] + limits, source.read_text()))
    try:
        build(scratch / "case.ll", chip_of(source), scratch / "case.hsaco", "--verify")
    except subprocess.CalledProcessError as error:
        if not (short := TOO_FEW.search(error.stderr)) or max(vector, scalar) > 100:
            raise
        more = max(int(short["needed"]) - int(short["allowed"]), 1)
        is_vector = short["kind"] == "vector"
        return starved(source, scratch, vector + more * is_vector, scalar + more * (not is_vector))
    return passes(source, scratch)


def passes(source: Path, scratch: Path) -> bool:
    """Checks the code that was built, and runs the launches that are meant for the source's own target."""
    call(WAVEFOLD, "check", scratch / "case.hsaco")
    launches = source.with_name("launch.json")
    runs = json.loads(launches.read_text())["runs"] if launches.exists() else []
    runs = [run for run in runs if chip_of(source) in run.pop("targets", [chip_of(source)])]
    if runs:
        for data in source.parent.glob("*.bin"):
            (scratch / data.name).write_bytes(data.read_bytes())
        (scratch / "launch.json").write_text(json.dumps({"runs": runs}))
        call(WAVEFOLD, "run", scratch / "case.hsaco", scratch / "launch.json")
    return True


# Each form's files, and its test.
FORMS: dict[str, tuple[str, Callable[[Path, Path], bool]]] = {
    "bitcode": ("gfx*.ll", bitcode),
    "lines": ("gfx*.ll", lines),
    "siblings": (
        "gfx900.ll",
        lambda source, scratch: all(passes_as(source, scratch, chip) for chip in ["gfx906", "gfx90a"]),
    ),
    "starved": ("gfx*[0-9a].ll", starved),
    "wave64": (
        "gfx1???.ll",
        lambda source, scratch: passes_as(source, scratch, chip_of(source), "--mattr=+wavefrontsize64"),
    ),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("form", choices=FORMS)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--without", default="", metavar="REGEX", help="leave these cases out")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="only every Nth file")
    options = parser.parse_args()
    pattern, test = FORMS[options.form]
    sources = sorted(source for folder in options.folders for source in folder.rglob(pattern))[:: options.every]
    sources, passed = [source for source in sources if not re.fullmatch(options.without, source.parent.name)], 0
    for source in sources:
        with tempfile.TemporaryDirectory() as scratch:
            try:
                problem = None if test(source, Path(scratch)) else "it differs"
            except subprocess.CalledProcessError as error:
                problem = (error.stderr + error.stdout).partition("\n")[0]
        passed += problem is None
        if problem is not None:
            print(f"{source}: {problem}", flush=True)
    print(f"{options.form}: {passed} of {len(sources)} files pass")
    return int(passed < len(sources) or not sources)


if __name__ == "__main__":
    sys.exit(main())
