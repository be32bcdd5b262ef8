"""How well batches mix."""

import numpy as np
from numpy.typing import NDArray

from pellucid.common.matrix import squared_distances

SAMPLED_ROWS = 4000
NEIGHBORS = 30


def batch_mixing(points: NDArray, batches: NDArray) -> float:
    """Return the share of near neighbours from another batch, over the share expected by chance.

    0 means that the batches lie apart, and about 1 that they are fully mixed.
    """
    rows = np.random.default_rng(0).permutation(len(points))[:SAMPLED_ROWS]
    points, batches = points[rows] - points[rows].mean(axis=0), batches[rows]
    distances = squared_distances(points, points)
    np.fill_diagonal(distances, np.inf)
    k = max(1, min(NEIGHBORS, len(points) // 10))
    neighbors = np.argpartition(distances, k, axis=1)[:, :k]
    sizes = np.unique(batches, return_counts=True)[1]
    chance = 1 - (sizes * (sizes - 1)).sum() / (len(rows) * (len(rows) - 1))
    return float((batches[neighbors] != batches[:, None]).mean() / chance) if chance else 1.0
