"""Choose the columns of a wide table that are worth mining."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from pellucid.common.matrix import Matrix, column_means, inside_and_outside, scaled_columns
from pellucid.common.pca import PrincipalAxes
from pellucid.pdd.table import Table

MAX_ROWS = 10_000
MAX_ROWS_FOR_AXES = 3000
MAX_AXES = 20
MIN_DETECTIONS = 3


def leading_columns(
    table: Table, rows: NDArray, usable: NDArray, limit: int, classes: NDArray | None = None
) -> NDArray:
    """Return at most `limit` of the `usable` columns, judged on `rows` alone.

    The classes take turns to name their best marker. Without classes, the leading principal
    components of the standardised columns do.
    """
    if len(usable) <= limit:
        return usable
    rows = rows[:: -(-len(rows) // (MAX_ROWS_FOR_AXES if classes is None else MAX_ROWS))]
    x, owners = _standardised(table, rows, usable)
    if classes is None:
        axes = PrincipalAxes.fit(x, MAX_AXES)
        noise_edge = (1 + np.sqrt(x.shape[1] / x.shape[0])) ** 2
        scores = abs(axes.loadings.T[: max(2, np.count_nonzero(axes.variance > noise_edge))])
    else:
        present, codes = np.unique(classes[rows], return_inverse=True)
        inside, outside = inside_and_outside(x, codes, len(present))
        scores = inside - outside
    turns = owners[np.argsort(-scores, axis=1, kind="stable").T.ravel()]
    return np.sort(turns[np.sort(np.unique(turns, return_index=True)[1])[:limit]])


def _standardised(table: Table, rows: NDArray, usable: NDArray) -> tuple[Matrix, NDArray]:
    """Return columns of variance 1, with one for each level of a category, and whose each is."""
    numbers = usable[~np.isin(usable, list(table.levels))]
    x, owners = table.values[rows], [numbers]
    parts = [x if len(numbers) == x.shape[1] else x[:, numbers]]
    for at in np.setdiff1d(usable, numbers):
        parts.append(x[:, [at]] == np.arange(len(table.levels[at])))
        owners.append(np.full(parts[-1].shape[1], at))
    if isinstance(x, sparse.csr_matrix):
        x = parts[0].astype(np.float32)
        np.nan_to_num(x.data, copy=False)
        squares = column_means(x.power(2)) - column_means(x) ** 2
        detections = np.bincount(x.indices, minlength=x.shape[1])
    else:
        x = np.hstack(parts)
        known = ~np.isnan(x)
        detections = np.count_nonzero(known & (x != 0), axis=0)
        x = np.where(known, x - np.nansum(x, axis=0) / known.sum(axis=0).clip(1), 0)
        squares = np.mean(x**2, axis=0)
    varies = (squares > 0) & (detections >= MIN_DETECTIONS)
    factors = varies / np.sqrt(np.where(varies, squares, 1))
    return scaled_columns(x, factors).astype(np.float32), np.concatenate(owners)
