"""The whole command on 100,000 and on a million sparse cells, with no label.

The cells are Zheng's, resampled with Poisson noise, in their 2,000 most often detected genes. The
larger run writes about 25 GB. Other sizes may be given as arguments.
"""

import sys
import tempfile
from pathlib import Path

import anndata as ad
import numpy as np
from common import DATA, FILES, PELLUCID, heading, row, timed
from scipy import sparse

BLOCK_ROWS = 20_000


def write_cells(path, n_rows):
    """Write resampled cells, and return the size of their matrix in GB."""
    real, rng = ad.read_h5ad(DATA / FILES["zheng"]), np.random.default_rng(0)
    real = real[:, np.sort(np.argsort(-real.X.getnnz(axis=0))[:2000])].copy()
    blocks, rows = [], []
    for _ in range(n_rows // BLOCK_ROWS):
        rows.append(rng.integers(real.n_obs, size=BLOCK_ROWS))
        blocks.append(block := real.X[rows[-1]])
        block.data = rng.poisson(block.data).astype(np.float32)
        block.eliminate_zeros()
    x = sparse.vstack(blocks)
    obs = real.obs[["cell_type"]].iloc[np.concatenate(rows)].reset_index(drop=True)
    ad.AnnData(x, obs.rename(index=str), real.var).write_h5ad(path)
    return (x.data.nbytes + x.indices.nbytes + x.indptr.nbytes) / 1e9


if __name__ == "__main__":
    heading("cells", "matrix, GB", "seconds", "peak memory, GB", "twice the matrix and 2 GB")
    for n_rows in map(int, sys.argv[1:] or (100_000, 1_000_000)):
        with tempfile.TemporaryDirectory() as name:
            size = write_cells(path := Path(name) / "cells.h5ad", n_rows)
            seconds, memory = timed([PELLUCID, "run", path, "-o", path.with_suffix("")])
        row(f"{n_rows:,}", f"{size:.2f}", f"{seconds:.0f}", f"{memory:.2f}", f"{2 * size + 2:.2f}")
