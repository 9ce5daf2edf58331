#!/usr/bin/env python3
"""Compare wavefold's assembler and disassembler with LLVM's, on a corpus of kernels named like gfx942.ll.

For each kernel, llc's assembly must assemble and link to what llc's own object holds once lld has linked it, and the
disassembly of that object must assemble back to it. Where llc's text and object disagree, or lld has reordered
constants to merge them, the text must give what llvm-mc makes of it without that merging. With --speed, time both tools
on the largest kernel instead. Needs LLVM 22 and the `dev` group of pyproject.toml.
"""

import argparse
import hashlib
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
MERGEABLE = re.compile(r'\.rodata(\S*),"aMS?",@progbits,\d+')
RUNS = 15


def call(*command: object) -> None:
    subprocess.run([str(word) for word in command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)


def link(relocatable: Path, code_object: Path) -> Path:
    call("ld.lld-22", "-shared", relocatable, "-o", code_object)
    return code_object


def llvm_mc(assembly: Path, chip: str, out: Path) -> list[object]:
    return ["llvm-mc-22", f"-triple={TRIPLE}", f"--mcpu={chip}", "-filetype=obj", assembly, "-o", out]


def contents(code_object: Path) -> dict[str, object]:
    """What the loader sees."""
    with code_object.open("rb") as file:
        elf = ELFFile(file)
        sections = {section.name: section for section in elf.iter_sections()}
        found: dict[str, object] = {
            name: (section["sh_addr"], section.data()) for name, section in sections.items() if name in SECTIONS
        }
        symbols = sections[".dynsym"].iter_symbols()
        found["symbols"] = sorted((symbol.name, symbol["st_value"], symbol["st_size"]) for symbol in symbols)
        return found | {"flags": elf["e_flags"], "version": elf["e_ident"]["EI_ABIVERSION"]}


def compile_with_llc(source: Path, cache: Path) -> tuple[Path, Path]:
    """Its assembly and its linked object."""
    stem = cache / f"{hashlib.sha256(source.read_bytes()).hexdigest()[:20]}-{source.stem}"
    assembly, code_object = stem.with_suffix(".s"), stem.with_suffix(".hsaco")
    if not code_object.exists():
        with tempfile.TemporaryDirectory(dir=cache) as folder:
            llc = ["llc-22", "-O3", f"-mtriple={TRIPLE}", f"-mcpu={source.stem}", source]
            call(*llc, "-filetype=asm", "-o", Path(folder, "s"))
            call(*llc, "-filetype=obj", "-o", Path(folder, "o"))
            Path(folder, "s").replace(assembly)
            link(Path(folder, "o"), Path(folder, "hsaco")).replace(code_object)
    return assembly, code_object


def differences(source: Path, options: argparse.Namespace) -> list[str]:
    with tempfile.TemporaryDirectory() as name:
        relocatable, linked, disassembly = (Path(name, file) for file in ("a.o", "a.hsaco", "disassembly.s"))

        def assembled(text: Path) -> dict[str, object]:
            if options.lld:
                call(options.wavefold, "asm", text, "--emit", "obj", "-o", relocatable)
                return contents(link(relocatable, linked))
            call(options.wavefold, "asm", text, "-o", linked)
            return contents(linked)

        def compare(what: str, ours: dict[str, object], theirs: dict[str, object]) -> list[str]:
            return [f"{source}: {what} differs in {key}" for key in theirs | ours if theirs.get(key) != ours.get(key)]

        try:
            assembly, code_object = compile_with_llc(source, options.cache)
            call(options.wavefold, "disasm", code_object, "-o", disassembly)
            theirs, ours = contents(code_object), assembled(assembly)
            found = compare("the disassembly", assembled(disassembly), theirs)
            if ours != theirs:
                unmerged = Path(name, "unmerged.s")
                text, merged = MERGEABLE.subn(r'.rodata.unmerged\1,"a",@progbits', assembly.read_text())
                unmerged.write_text(text)
                call(*llvm_mc(unmerged, source.stem, relocatable))
                by_llvm_mc = contents(link(relocatable, linked))
                if by_llvm_mc == ours:
                    print(f"{source}: note:", "lld merges constants" if merged else "llc's text and object disagree")
                found += compare("llc's text", ours, by_llvm_mc)
        except subprocess.CalledProcessError as error:
            return [f"{source}: {error.cmd[0]} failed: {error.stderr.decode()[:300]}"]
        return found


def seconds(*command: object) -> float:
    """The CPU time of one run."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    call(*command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare_speed(source: Path, options: argparse.Namespace) -> None:
    assembly, code_object = compile_with_llc(source, options.cache)
    print(source, len(re.findall(r"^\t[a-z]", assembly.read_text(), re.MULTILINE)), "instructions")
    with tempfile.TemporaryDirectory() as name:
        out = Path(name, "out.o")
        for ours, theirs in [
            (["asm", assembly, "--emit=obj", "-o", out], llvm_mc(assembly, source.stem, out)),
            (["disasm", code_object], ["llvm-objdump-22", "-d", f"--mcpu={source.stem}", code_object]),
        ]:
            runs = [(seconds(options.wavefold, *ours), seconds(*theirs)) for _ in range(RUNS)]
            our_time, their_time = map(min, zip(*runs, strict=True))
            times = f"{ours[0]} {our_time * 1e3:.1f} ms, {theirs[0]} {their_time * 1e3:.1f} ms"
            print(f"{times}: {their_time / our_time:.1f}x")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--wavefold", default="target/release/wavefold")
    parser.add_argument("--mcpu", default=r"gfx\w+", help="only the chips that match this pattern")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth kernel")
    parser.add_argument("--cache", type=Path, default="target/llc", help="where llc's output is kept between runs")
    parser.add_argument("--lld", action="store_true", help="link wavefold's objects with lld too")
    parser.add_argument("--speed", action="store_true")
    options = parser.parse_args()
    sources = sorted(
        path for folder in options.folders for path in folder.rglob("*.ll") if re.fullmatch(options.mcpu, path.stem)
    )
    if not sources:
        parser.error("there are no kernels in these folders")
    options.cache.mkdir(parents=True, exist_ok=True)
    if options.speed:
        compare_speed(max(sources, key=lambda path: path.read_bytes().count(b"\n")), options)
        return 0
    sources = sources[:: options.every]
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda source: differences(source, options), sources))
    for line in (line for lines in results for line in lines):
        print(line)
    print(f"{results.count([])} of {len(sources)} kernels agree")
    return any(results)


if __name__ == "__main__":
    sys.exit(main())
