"""The whole command, into a new folder, beside a tuned scanpy script.

python benchmarks/command.py [FILE.h5ad [OPTION ...]]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from common import DATA, FILES, PELLUCID, timed

ROUNDS = 3

data = sys.argv[1] if sys.argv[1:] else DATA / FILES["kang"]
with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    script = [sys.executable, Path(__file__).with_name("scanpy_script.py"), data, folder / "s.h5ad"]
    # This fills numba's cache for the script.
    timed(script)
    rounds = [
        (timed([PELLUCID, "run", data, "-o", folder / str(at), *sys.argv[2:]]), timed(script))
        for at in range(ROUNDS)
    ]
    again = timed([PELLUCID, "run", data, "-o", folder / "0", *sys.argv[2:]])
ours, theirs = np.median(rounds, axis=0)
print(f"pellucid run   {ours[0]:5.1f} s  {ours[1]:.2f} GB  (a second run: {again[0]:.1f} s)")
print(f"scanpy script  {theirs[0]:5.1f} s  {theirs[1]:.2f} GB")
print(f"ratio          {ours[0] / theirs[0]:5.2f}")
