"""The whole command, into a new folder, in turn with a tuned scanpy script.

python benchmarks/command.py [kang | tenfold | FILE.h5ad] [OPTION ...]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from common import DATA, FILES, PELLUCID, timed, write_tenfold

KANG = DATA / FILES["kang"]
SCRIPT = [sys.executable, Path(__file__).with_name("scanpy_script.py")]

name, *options = sys.argv[1:] or ["kang"]
with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    data = write_tenfold(folder / "cells.h5ad") if name == "tenfold" else name
    data = KANG if name == "kang" else data
    # This fills numba's cache for the script.
    timed([*SCRIPT, KANG, folder / "s.h5ad"])
    run = [PELLUCID, "run", data, *options, "-o"]
    rounds = [
        (timed([*run, folder / str(at)]), timed([*SCRIPT, data, folder / "s.h5ad"]))
        for at in range(1 if name == "tenfold" else 3)
    ]
    again = timed([*run, folder / "0"])
ours, theirs = np.median(rounds, axis=0)
print(f"pellucid run   {ours[0]:5.1f} s  {ours[1]:.2f} GB  (a second run: {again[0]:.1f} s)")
print(f"scanpy script  {theirs[0]:5.1f} s  {theirs[1]:.2f} GB")
print(f"ratio          {ours[0] / theirs[0]:5.2f}")
