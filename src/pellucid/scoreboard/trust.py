"""How far each row's place on a map can be trusted."""

import numpy as np
from numpy.typing import NDArray

from pellucid.common.matrix import sample_rows, squared_distances

N_SETS = 5
# Neighbours are sought among all rows up to about 12,000, and then among a sample.
MAX_PAIRS, LEAST_ANCHORS = 150_000_000, 2500
N_STRANGERS = 128
N_SHUFFLED = 2000
NULL_QUANTILE = 0.95
BLOCK_ROWS = 512


class Trust:
    """Judges maps of the same `points`.

    A row's neighbours are the nearest of each of a few random sets of rows. Those on the map should
    be near in the data, and those in the data near on the map: nearer than strangers are.
    """

    def __init__(self, points: NDArray) -> None:
        n_rows, rng = len(points), np.random.default_rng(0)
        anchors = rng.permutation(n_rows)[: max(LEAST_ANCHORS, MAX_PAIRS // n_rows)]
        n_sets = max(1, min(N_SETS, n_rows // 4))
        self._sets = anchors[: len(anchors) // n_sets * n_sets].reshape(n_sets, -1)
        self._strangers = rng.permutation(n_rows)[:N_STRANGERS]
        self._points = _centred(points)
        self._neighbors = self._nearest(self._points, np.arange(n_rows))

    def __call__(self, coordinates: NDArray) -> NDArray:
        """Return each row's trust: 1 at best, and 0 where 1 in 20 shuffled rows does as well."""
        places, rng = _centred(coordinates), np.random.default_rng(0)
        shuffled = self._raw(rng.permutation(places), sample_rows(len(places), N_SHUFFLED, rng))
        null = np.quantile(shuffled, NULL_QUANTILE)
        trust = (self._raw(places, np.arange(len(places))) - null) / max(1 - null, 1e-6)
        return trust.clip(0, 1).astype(np.float32)

    def _raw(self, places: NDArray, rows: NDArray) -> NDArray:
        false = self._beaten(self._points, rows, self._nearest(places, rows))
        torn = self._beaten(places, rows, self._neighbors[rows])
        return 1 - np.maximum(false, torn)

    def _nearest(self, space: NDArray, rows: NDArray) -> NDArray:
        anchors, slots = space[self._sets.ravel()], np.full(len(space), -1)
        slots[self._sets.ravel()] = np.arange(self._sets.size)
        found = []
        for block in _blocks(rows):
            squared = squared_distances(space[block], anchors)
            own = np.flatnonzero(slots[block] >= 0)
            squared[own, slots[block[own]]] = np.inf
            best = squared.reshape(len(block), *self._sets.shape).argmin(axis=2)
            found.append(self._sets[np.arange(len(self._sets)), best])
        return np.vstack(found)

    def _beaten(self, space: NDArray, rows: NDArray, neighbors: NDArray) -> NDArray:
        """Return the mean share of strangers that lie nearer to a row than its neighbours do."""
        shares = []
        for block, others in zip(_blocks(rows), _blocks(neighbors), strict=True):
            own = space[block]
            strangers = squared_distances(own, space[self._strangers])
            strangers += np.einsum("ij,ij->i", own, own)[:, None]
            strangers[block[:, None] == self._strangers] = np.inf
            near = np.square(space[others] - own[:, None]).sum(axis=2)
            shares.append((strangers[:, None] < near[:, :, None]).mean(axis=(1, 2)))
        return np.concatenate(shares)


def _centred(points: NDArray) -> NDArray:
    points = points - np.median(points[:: 1 + len(points) // 10_000], axis=0)
    return np.asarray(points / (abs(points).max() or 1), dtype=np.float32)


def _blocks(rows: NDArray) -> list[NDArray]:
    return np.split(rows, range(BLOCK_ROWS, len(rows), BLOCK_ROWS))
