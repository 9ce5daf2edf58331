"""Models go through the real tinygrad with wavefold installed, and run in the emulator."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(("chip", "workers"), [("gfx942", 0), ("gfx950", 0), ("gfx1100", 2), ("gfx1201", 2)])
def test_models_match_numpy_without_llvm(chip: str, workers: int, tmp_path: Path) -> None:
    # tinygrad reads its settings once in a process. With a library that cannot load, any use of LLVM fails.
    no_llvm = tmp_path / "libLLVM.so"
    no_llvm.touch()
    settings = {"DEV": "PYTHON", "PARALLEL": str(workers), "CCACHE": "0", "LLVM_PATH": str(no_llvm)}
    command = [sys.executable, str(Path(__file__).with_name("tinygrad_in_emulator.py")), chip]
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout.split()[0]) >= 8
