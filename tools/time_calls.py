#!/usr/bin/env python3
"""Time whole calls that compile an empty kernel, through Python and through the C library.

Each time includes the compile itself, so it bounds what the binding adds to a call from Rust.
"""

import argparse
import ctypes
import timeit

import wavefold

SOURCE = 'define amdgpu_kernel void @empty() "target-cpu"="gfx942" { ret void }'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", nargs="?", default="target/release/libwavefold.so", help="default: %(default)s")
    library = ctypes.CDLL(parser.parse_args().library)
    for function in library.wavefold_compiler_new, library.wavefold_compile, library.wavefold_result_error:
        function.restype = ctypes.c_void_p
    compiler, source = ctypes.c_void_p(library.wavefold_compiler_new()), SOURCE.encode()

    def through_c() -> None:
        result = ctypes.c_void_p(library.wavefold_compile(compiler, source, ctypes.c_size_t(len(source)), None))
        assert library.wavefold_result_error(result) is None
        library.wavefold_result_free(result)

    for name, call in {"Python": lambda: wavefold.compile(SOURCE).data, "C": through_c}.items():
        print(f"{name:8}{min(timeit.repeat(call, number=20, repeat=500)) / 20 * 1e6:6.1f} microseconds")


if __name__ == "__main__":
    main()
