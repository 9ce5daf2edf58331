#!/usr/bin/env python3
"""Compare wavefold's assembler and disassembler with LLVM's, on a corpus of kernels named like gfx942.ll.

For each kernel, llc's assembly must assemble to what llc's own object holds, and the disassembly of that object must
assemble back to it. With --speed, time both tools on the largest kernel instead. Needs LLVM 22 and the `dev` group of
pyproject.toml.
"""

import argparse
import re
import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from elftools.elf.elffile import ELFFile

TRIPLE = "amdgcn-amd-amdhsa"
SECTIONS = [".text", ".rodata", ".data", ".bss", ".note", ".got"]
RUNS = 7


def call(*command: object) -> None:
    subprocess.run([str(word) for word in command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)


def link(relocatable: Path) -> Path:
    call("ld.lld-22", "-shared", relocatable, "-o", relocatable.with_suffix(".hsaco"))
    return relocatable.with_suffix(".hsaco")


def contents(code_object: Path) -> dict[str, object]:
    """What the loader sees."""
    with code_object.open("rb") as file:
        elf = ELFFile(file)
        found: dict[str, object] = {
            name: section.data() for name in SECTIONS if (section := elf.get_section_by_name(name))
        }
        symbols = elf.get_section_by_name(".dynsym").iter_symbols()
        found["symbols"] = sorted((symbol.name, symbol["st_value"], symbol["st_size"]) for symbol in symbols)
        return found | {"flags": elf["e_flags"], "version": elf["e_ident"]["EI_ABIVERSION"]}


def compile_with_llc(source: Path, folder: Path) -> tuple[Path, Path]:
    """Its assembly and its linked object."""
    for kind, name in ("asm", "llvm.s"), ("obj", "llvm.o"):
        call(
            "llc-22",
            "-O3",
            f"-mtriple={TRIPLE}",
            f"-mcpu={source.stem}",
            f"-filetype={kind}",
            source,
            "-o",
            folder / name,
        )
    return folder / "llvm.s", link(folder / "llvm.o")


def differences(source: Path, wavefold: str) -> list[str]:
    with tempfile.TemporaryDirectory() as name:
        folder, found = Path(name), []
        try:
            assembly, code_object = compile_with_llc(source, folder)
            call(wavefold, "disasm", code_object, "-o", folder / "disassembly.s")
            theirs = contents(code_object)
            for text in assembly, folder / "disassembly.s":
                call(wavefold, "asm", text, "--emit", "obj", "-o", folder / "ours.o")
                ours = contents(link(folder / "ours.o"))
                found += [
                    f"{source}: {text.name} differs in {key}"
                    for key in theirs | ours
                    if theirs.get(key) != ours.get(key)
                ]
        except subprocess.CalledProcessError as error:
            found.append(f"{source}: {error.cmd[0]} failed: {error.stderr.decode()[:300]}")
        return found


def seconds(*command: object) -> float:
    """The least CPU time of several runs."""

    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    def once() -> float:
        before = used()
        call(*command)
        return used() - before

    return min(once() for _ in range(RUNS))


def compare_speed(source: Path, wavefold: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        assembly, code_object = compile_with_llc(source, Path(name))
        out, chip = Path(name, "out.o"), f"--mcpu={source.stem}"
        print(source, len(re.findall(r"^\t[a-z]", assembly.read_text(), re.MULTILINE)), "instructions")
        for ours, theirs in [
            (
                ["asm", assembly, "--emit=obj", "-o", out],
                ["llvm-mc-22", f"-triple={TRIPLE}", chip, "-filetype=obj", assembly, "-o", out],
            ),
            (["disasm", code_object], ["llvm-objdump-22", "-d", chip, code_object]),
        ]:
            our_time, their_time = seconds(wavefold, *ours), seconds(*theirs)
            times = f"{ours[0]} {our_time * 1e3:.1f} ms, {theirs[0]} {their_time * 1e3:.1f} ms"
            print(f"{times}: {their_time / our_time:.1f}x")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--wavefold", default="target/release/wavefold")
    parser.add_argument("--mcpu", default=r"gfx\w+", help="only the chips that match this pattern")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth kernel")
    parser.add_argument("--speed", action="store_true")
    options = parser.parse_args()
    sources = sorted(
        path for folder in options.folders for path in folder.rglob("*.ll") if re.fullmatch(options.mcpu, path.stem)
    )
    if not sources:
        parser.error("there are no kernels in these folders")
    if options.speed:
        compare_speed(max(sources, key=lambda path: path.read_bytes().count(b"\n")), options.wavefold)
        return 0
    sources = sources[:: options.every]
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda source: differences(source, options.wavefold), sources))
    for line in (line for lines in results for line in lines):
        print(line)
    print(f"{results.count([])} of {len(sources)} kernels agree")
    return any(results)


if __name__ == "__main__":
    sys.exit(main())
