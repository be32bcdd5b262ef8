"""The whole command, into a new folder, in turn with a tuned scanpy script.

python benchmarks/command.py [kang | tenfold | FILE.h5ad] [OPTION ...]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from common import DATA, FILES, PELLUCID, seconds_of, timed, write_tenfold

KANG = DATA / FILES["kang"]
SCRIPT = [sys.executable, Path(__file__).with_name("scanpy_script.py")]

name, *options = sys.argv[1:] or ["kang"]
with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    data = write_tenfold(folder / "cells.h5ad") if name == "tenfold" else name
    data = KANG if name == "kang" else data
    # This fills numba's cache for the script.
    seconds_of([*SCRIPT, KANG, folder / "s.h5ad"])
    run, script = [PELLUCID, "run", data, *options, "-o"], [*SCRIPT, data, folder / "s.h5ad"]
    # Watching memory takes a part of a core, so it has a round of its own where that is short.
    watched = timed([*run, folder / "watched"]), timed(script)
    rounds = [[seconds for seconds, _ in watched]]
    if name != "tenfold":
        rounds = [(seconds_of([*run, folder / str(at)]), seconds_of(script)) for at in range(5)]
    again = seconds_of([*run, folder / "watched"])
ours, theirs = np.median(rounds, axis=0)
print(f"pellucid run   {ours:5.1f} s  {watched[0][1]:.2f} GB  (a second run: {again:.1f} s)")
print(f"scanpy script  {theirs:5.1f} s  {watched[1][1]:.2f} GB")
print(f"ratio          {ours / theirs:5.2f} ", np.divide(*np.transpose(rounds)).round(2))
