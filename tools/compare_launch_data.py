#!/usr/bin/env python3
"""Compare wavefold's kernel descriptors and metadata with LLVM's, field by field.

Register counts and sizes are left out, since they follow from the code. A file named like gfx942.ll is compiled for
that chip, and any other for all nine. Needs LLVM 22 and the `dev` group of pyproject.toml.
"""

import argparse
import io
import re
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgpack
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import NoteSection, SymbolTableSection

CHIPS = ["gfx803", "gfx900", "gfx906", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"]
FOLLOW_FROM_CODE = re.compile(r"gpr_count$|spill_count$|segment_fixed_size$")
# The descriptor's words, each with the bits that follow from the code: LDS and scratch sizes, the entry offset,
# the accumulation offset and prefetch size, register granules, and whether scratch is on.
FREE_BITS = {0: 0xFFFFFFFF, 1: 0xFFFFFFFF, 4: 0xFFFFFFFF, 5: 0xFFFFFFFF, 11: 0xFFF, 12: 0x3FF, 13: 1}

Fields = dict[str, object]


def output_of(*command: object, stdin: bytes) -> bytes:
    return subprocess.run([str(word) for word in command], input=stdin, capture_output=True, check=True).stdout


def flatten(path: str, node: object) -> Iterator[tuple[str, object]]:
    if isinstance(node, dict):
        for key, value in node.items():
            yield from flatten(f"{path} {key}", value)
    elif isinstance(node, list) and node:
        for index, value in enumerate(node):
            name = value.get(".symbol", index) if isinstance(value, dict) else index
            yield from flatten(f"{path}[{name}]", value)
    elif node != [] and not FOLLOW_FROM_CODE.search(path):
        yield path.strip(), node


def fields(relocatable: bytes) -> Fields:
    elf = ELFFile(io.BytesIO(relocatable))
    found: Fields = {"ELF flags": hex(elf["e_flags"]), "ELF ABI version": elf["e_ident"]["EI_ABIVERSION"]}
    for section in elf.iter_sections():
        if isinstance(section, NoteSection):
            for note in section.iter_notes():
                found.update(flatten("", msgpack.unpackb(note["n_descdata"])))
        if isinstance(section, SymbolTableSection):
            for symbol in (symbol for symbol in section.iter_symbols() if symbol.name.endswith(".kd")):
                descriptor = elf.get_section(symbol["st_shndx"]).data()[symbol["st_value"] :][:64]
                for index, word in enumerate(memoryview(descriptor).cast("I")):
                    found[f"{symbol.name} word {index}"] = hex(word & ~FREE_BITS.get(index, 0))
    return found


def differences(source: Path, chip: str, wavefold: str) -> list[str]:
    text = source.read_bytes()
    target = ["-mtriple=amdgcn-amd-amdhsa", f"-mcpu={chip}"]
    try:
        ours = fields(output_of(wavefold, "llc", *target, "-filetype=obj", stdin=text))
        if b'"amdgpu-no-' not in text:  # llc leaves it to the middle end to find which inputs a kernel reads
            text = output_of("opt-22", *target, "-passes=amdgpu-attributor", stdin=text)
        theirs = fields(output_of("llc-22", *target, "-O1", "-filetype=obj", stdin=text))
    except subprocess.CalledProcessError as failure:
        return [f"{source} on {chip}: {failure.stderr.decode(errors='replace').strip()}"]
    keys = (key for key in sorted(ours | theirs) if ours.get(key) != theirs.get(key))
    return [f"{source} on {chip}: {key} is {ours.get(key)!r}, and LLVM's is {theirs.get(key)!r}" for key in keys]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path, help="files of LLVM IR, or folders to search for them")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth file and chip")
    parser.add_argument("--wavefold", default="target/release/wavefold", help="the program (default: %(default)s)")
    options = parser.parse_args()

    sources = [source for path in options.paths for source in (sorted(path.rglob("*.ll")) if path.is_dir() else [path])]
    sources = [source for source in sources if source.suffixes == [".ll"]]
    cases = [(source, chip) for source in sources for chip in ([source.stem] if source.stem in CHIPS else CHIPS)]
    cases = cases[:: options.every]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda case: differences(case[0], case[1], options.wavefold), cases))
    for line in (line for lines in results for line in lines[:5]):
        print(line)
    failed = sum(map(bool, results))
    print(f"{len(cases) - failed} of {len(cases)} code objects agree with LLVM's")
    return int(failed > 0 or not cases)


if __name__ == "__main__":
    sys.exit(main())
