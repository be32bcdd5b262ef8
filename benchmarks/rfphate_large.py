"""RF-PHATE trained on a tenth of Fashion-MNIST (the paper's Fig. 3), and on 200,000 rows.

The images come from Debian's package dataset-fashion-mnist. The full map is fitted on all 70,000,
and the Mantel correlation with it is taken among the test images, for three different tenths.
"""

import gzip
import sys
import time
from pathlib import Path

import numpy as np
from common import heading, load, mantel, row, timed

from pellucid import RFPHATE
from pellucid.common.pca import PrincipalAxes

IMAGES = Path("/usr/share/datasets/fashion-mnist")
MODELS = {
    "linear": {"extension": "linear"},
    "prn": {"extension": "prn"},
    "prn-pro, 10%": {"extension": "prn-pro", "prototypes": 0.1},
    "grae": {"extension": "grae"},
    "prn, lam=0": {"extension": "prn", "lam": 0},
    "grae, lam=0": {"extension": "grae", "lam": 0},
}


def both_sets(name, header):
    files = (
        gzip.decompress((IMAGES / f"{part}-{name}.gz").read_bytes()) for part in ("train", "t10k")
    )
    return np.concatenate([np.frombuffer(file, np.uint8, offset=header) for file in files])


def fashion():
    y = both_sets("labels-idx1-ubyte", 8)
    x = both_sets("images-idx3-ubyte", 16).reshape(len(y), -1).astype(np.float32) / 255
    full = RFPHATE(max_rows=None, random_state=0).fit_transform(x, y)[60_000:]
    tenths = [np.s_[start : start + 6000] for start in (0, 6000, 12_000)]
    models = [RFPHATE(random_state=1 + at).fit(x[rows], y[rows]) for at, rows in enumerate(tenths)]
    heading("extension", "Mantel (least)", "seconds to train")
    for name, parameters in MODELS.items():
        scores, seconds = [], []
        for model, rows in zip(models, tenths, strict=True):
            started = time.perf_counter()
            model.set_params(**{"lam": 10} | parameters).fit_extension(x[rows])
            seconds.append(time.perf_counter() - started)
            scores.append(mantel(full, model.transform(x[60_000:])))
        row(name, f"{np.mean(scores):.3f} ({min(scores):.3f})", f"{np.mean(seconds):.1f}")


def many_rows(max_rows):
    """Map 200,000 of Kang's cells, resampled with noise, in 50 principal components."""
    x, y = load("kang")
    rng, points = np.random.default_rng(0), PrincipalAxes.fit(x, 50).transform(x)
    rows = rng.integers(len(y), size=200_000)
    noisy = points[rows] + rng.normal(0, 0.5, (len(rows), 50)).astype(np.float32)
    RFPHATE(max_rows=max_rows, random_state=0).fit(noisy, y[rows])


if sys.argv[1:]:
    many_rows(int(sys.argv[1]))
else:
    fashion()
    heading("rows", "trained on", "seconds", "GB")
    for max_rows in (20_000, 200_000):
        seconds, memory = timed([sys.executable, __file__, str(max_rows)])
        row("200,000", f"{max_rows:,}", f"{seconds:.0f}", f"{memory:.1f}")
