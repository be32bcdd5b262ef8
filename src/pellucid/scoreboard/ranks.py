"""Compare some rows' neighbours in the data with their neighbours on a map."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import pdist

from pellucid.common.matrix import row_blocks, squared_distances
from pellucid.common.metrics import rank_correlation

NEIGHBORS = 15
RRE_NEIGHBORS = 10


class Ranking:
    """The distances from the rows in `queries` to all of the `points`."""

    def __init__(self, points: NDArray, queries: NDArray) -> None:
        self.points, self.queries = points - points.mean(axis=0, dtype=float), queries
        # Trustworthiness is defined for fewer neighbours than half of the rows.
        self.k = min(NEIGHBORS, (len(points) - 1) // 2)
        self.nearest = np.vstack([nearest(squared, self.k) for _, squared in self._blocks()])

    def ranks(self, others: NDArray) -> NDArray:
        """Return each query's rank, from 1, of some other rows. Ties take the best."""
        ranks = np.empty(others.shape, dtype=np.int64)
        for block, squared in self._blocks():
            own = np.take_along_axis(squared, others[block], axis=1)
            squared.sort(axis=1)
            ranks[block] = 1 + np.array(list(map(np.searchsorted, squared, own)))
        return ranks

    def _blocks(self) -> Iterator[tuple[slice, NDArray]]:
        for block in row_blocks(len(self.queries), len(self.points)):
            squared = squared_distances(self.points[self.queries[block]], self.points)
            squared[np.arange(len(squared)), self.queries[block]] = np.inf
            yield block, squared


def neighbor_scores(data: Ranking, map_: Ranking) -> dict[str, float]:
    """Return the neighbour recall, the trustworthiness, and the EVNet paper's relative rank error.

    A neighbour that ties with the last of the nearest counts as one of them.
    """
    n_rows, k = len(data.points), data.k
    in_data, on_map = data.ranks(map_.nearest), map_.ranks(data.nearest)
    own = np.arange(1, min(k, RRE_NEIGHBORS) + 1)
    errors = [
        (abs(ranks[:, : len(own)] - own) / own).sum(axis=1).mean() for ranks in (in_data, on_map)
    ]
    return {
        "recall": float((in_data <= k).mean()),
        "trustworthiness": 1 - 2 * (in_data - k).clip(0).mean() / (2 * n_rows - 3 * k - 1),
        "rre": np.mean(errors) / (abs(n_rows - 2 * own) / own).sum(),
    }


def distance_correlation(first: NDArray, second: NDArray) -> float:
    """Return the rank correlation of the distances among the same rows in two spaces."""
    return rank_correlation(pdist(first), pdist(second))


def nearest(squared: NDArray, k: int) -> NDArray:
    """Return the columns of each row's `k` least values, least first."""
    least = np.argpartition(squared, k - 1, axis=1)[:, :k]
    return np.take_along_axis(least, np.take_along_axis(squared, least, 1).argsort(axis=1), 1)
