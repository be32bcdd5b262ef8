"""Tell which new rows are unlike those that a model learned from."""

import warnings
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans2, vq

from pellucid.common.matrix import Matrix, group_means, squared_distances, to_dense
from pellucid.common.pca import PrincipalAxes

MAX_AXES, MAX_CENTRES, ROWS_PER_CENTRE = 30, 24, 40
NEIGHBORS = 15
# Rows are compared with their neighbours among at least and at most this many.
FEWEST_ROWS, ROWS_AT_ONCE = 100, 1000
ENOUGH_HELD_OUT = 300
QUANTILE, MARGINS = 0.995, np.array([1.5, 1.5, 1.25, 1.25])


@dataclass(frozen=True)
class Familiarity:
    """A summary of the training rows: axes, clusters on them, and the spread about both.

    A row has four measures: how far it lies from its cluster and from the axes, and how much its
    neighbours among the new rows stray in the same way. The last two show an unseen cell type,
    which noise hides in any one cell. `limits` are those that held-out donors kept within.
    """

    mean: NDArray
    loadings: NDArray
    centres: NDArray
    cluster_spread: NDArray
    residual_spread: NDArray
    limits: NDArray

    @classmethod
    def fit(cls, x: Matrix, folds: NDArray) -> Self:
        """Learn from all rows, and set the limits by fits that leave a fold out."""
        if len(np.unique(folds)) < 2 or np.bincount(folds).max() > 0.7 * len(folds):
            folds = np.arange(len(folds)) % 5
        held_out = []
        for fold in np.unique(folds):
            fitted = cls._summary(x[folds != fold])
            held_out.append(fitted._measures(x[folds == fold]))
            if (n_rows := sum(map(len, held_out))) >= ENOUGH_HELD_OUT:
                break
        measures = np.concatenate(held_out)
        limits = np.quantile(measures, QUANTILE, axis=0)
        if n_rows < ENOUGH_HELD_OUT or not measures[:, 2].all():
            limits[2:] = np.inf
        fitted = fitted if len(held_out) == 1 else cls._summary(x)
        # The axes follow their own rows' noise, so those lie further out on them than others do.
        own = np.quantile(fitted._measures(x[:ROWS_AT_ONCE])[:, 0], QUANTILE)
        return replace(fitted, limits=MARGINS * np.maximum(limits, [own, 0, 0, 0]))

    def unfamiliar(self, x: Matrix) -> NDArray:
        """Mark the rows that pass a limit."""
        return (self._measures(x) > self.limits + 1e-3).any(axis=1)

    @classmethod
    def _summary(cls, x: Matrix) -> Self:
        n_rows, n_features = x.shape
        pca = PrincipalAxes.fit(x, max(1, min(MAX_AXES, n_rows // 5, n_features // 2)))
        points = pca.transform(x).astype(np.float64)
        k = min(MAX_CENTRES, 1 + n_rows // ROWS_PER_CENTRE, len(np.unique(points, axis=0)))
        with warnings.catch_warnings(action="ignore"):
            centres, clusters = kmeans2(points, k, 15, minit="++", rng=0)
        squares, sizes = (
            np.square(points - centres[clusters]),
            np.bincount(clusters, minlength=k)[:, None],
        )
        # A small cluster's spread is drawn towards that of all.
        within = (group_means(squares, clusters, k) * sizes + 10 * squares.mean(axis=0)) / (
            sizes + 10
        )
        residual = np.square(to_dense(x) - pca.mean - points @ pca.loadings.T).mean(axis=0)
        floor = 1e-4 * pca.variance[0] + 1e-30
        spreads = np.sqrt(within + floor), np.sqrt(residual + np.median(residual) + floor)
        return cls(pca.mean, pca.loadings, centres, *spreads, np.zeros(4))

    def _measures(self, x: Matrix) -> NDArray:
        points = PrincipalAxes(self.mean, self.loadings, self.mean[:0]).transform(x)
        measures, n_parts = np.zeros((len(points), 4)), -(-len(points) // ROWS_AT_ONCE)
        # Dealing sorted rows out makes the parts alike, whatever the file's order.
        order = np.argsort(points[:, 0], kind="stable")
        for rows in (order[part::n_parts] for part in range(n_parts)):
            own = points[rows]
            clusters = vq(own.astype(np.float64), self.centres)[0]
            residuals = to_dense(x[rows]) - self.mean - own @ self.loadings.T
            strays = (
                (own - self.centres[clusters]) / self.cluster_spread[clusters],
                residuals / self.residual_spread.astype(np.float32),
            )
            averaging = _neighbor_means(own)
            for at, stray in enumerate(strays):
                measures[rows, at] = size = np.sqrt(np.square(stray).mean(axis=1))
                shared = averaging @ (stray / np.maximum(size, 1e-6)[:, None])
                measures[rows, 2 + at] = np.square(np.square(shared)).mean(axis=1) ** 0.25
        return measures


def _neighbor_means(points: NDArray) -> NDArray:
    """Return the matrix that averages each row's neighbours, which is zero for too few rows."""
    averaging = np.zeros((len(points), len(points)), dtype=np.float32)
    if len(points) >= FEWEST_ROWS:
        nearest = squared_distances(points, points).argpartition(NEIGHBORS, axis=1)[:, :NEIGHBORS]
        np.put_along_axis(averaging, nearest, 1 / NEIGHBORS, axis=1)
    return averaging
