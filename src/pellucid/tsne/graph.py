"""Read a user's own nearest neighbours."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from pellucid.errors import InputError


def read_graph(neighbors: Any, n_rows: int, k: int, perplexity: float) -> tuple[NDArray, NDArray]:
    """Return the squared distances and numbers of each row's `k` nearest other rows.

    `neighbors` is a sparse matrix of distances, or a pair (indices, distances).
    """
    if sparse.issparse(neighbors):
        graph = sparse.csr_matrix(neighbors)
        sizes, columns, distances = np.diff(graph.indptr), graph.indices, graph.data
    else:
        parts = [np.asarray(part) for part in neighbors]
        is_pair = len(parts) == 2 and parts[0].shape == parts[1].shape and parts[0].ndim == 2
        if not (is_pair and parts[0].dtype.kind in "iu"):
            raise InputError(
                "neighbors must be a sparse matrix of distances, or a pair (indices, distances) "
                "of arrays with a row each"
            )
        sizes, (columns, distances) = np.full(*parts[0].shape), (part.ravel() for part in parts)
    if len(sizes) != n_rows or not ((columns >= 0) & (columns < n_rows)).all():
        raise InputError(f"neighbors must be those of the {n_rows:,} rows of X, and among them")
    if not (np.isfinite(distances) & (distances >= 0)).all():
        raise InputError("neighbors has distances that are negative, missing or infinite")
    rows = np.repeat(np.arange(n_rows), sizes)
    others = np.flatnonzero(rows != columns)
    sizes = np.bincount(rows[others], minlength=n_rows)
    if sizes.min() < k:
        raise InputError(
            f"the schedule's perplexity of {perplexity:g} needs {k:,} neighbours of each row, but "
            f"neighbors has {sizes.min():,}; give more, or lower the perplexity with step_iter=0"
        )
    order = others[np.lexsort((distances[others], rows[others]))]
    nearest = order[(sizes.cumsum() - sizes)[:, None] + np.arange(k)]
    return np.square(distances[nearest] / max(distances.max(), 1e-300)), columns[nearest]
