"""The one split into folds that every score shares."""

import hashlib
from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pellucid.matrix import Matrix, as_matrix, row_blocks
from pellucid.study.columns import is_classes


def copy_groups(x: Matrix) -> NDArray:
    """Number the rows so that those with the same values share a number. `x` may be on disk."""
    digests = [
        hashlib.blake2b(content, digest_size=12).hexdigest()
        for block in row_blocks(*x.shape)
        for content in _contents(as_matrix(x[block]))
    ]
    return pd.factorize(np.array(digests, dtype=object))[0]


def _contents(x: Matrix) -> Iterator[bytes]:
    if isinstance(x, sparse.csr_matrix):
        x = x if x.data.all() else sparse.csr_matrix(x.multiply(x != 0))
        spans = map(slice, x.indptr[:-1], x.indptr[1:])
        columns = x.indices.astype(np.int32, copy=False)
        return (columns[span].tobytes() + x.data[span].tobytes() for span in spans)
    # Adding zero makes -0 equal 0.
    return (row.tobytes() for row in np.where(np.isnan(x), np.inf, x + 0))


def linked(first: NDArray, second: NDArray) -> NDArray:
    """Number rows so that those sharing a number in either array share one. -1 links nothing."""
    n_rows = len(first)
    rows = np.tile(np.arange(n_rows), 2)
    hubs = n_rows + np.concatenate([2 * first, 2 * second + 1])
    real = np.concatenate([first, second]) >= 0
    graph = sparse.coo_matrix(
        (np.ones(real.sum()), (rows[real], hubs[real])), (hubs.max() + 1,) * 2
    )
    return pd.factorize(connected_components(graph, directed=False)[1][:n_rows])[0]


def assign_folds(units: NDArray, label: pd.Series | None, n_folds: int, seed: int) -> NDArray:
    """Return each row's fold. A unit's rows share one, and each class is dealt out evenly."""
    n_units = units.max() + 1
    if label is None:
        strata = np.zeros(n_units)
    elif is_classes(label):
        pairs = pd.DataFrame({"unit": units, "code": label.cat.codes.to_numpy()})
        commonest = pairs.value_counts().reset_index().drop_duplicates("unit")
        strata = commonest.sort_values("unit")["code"].to_numpy()
    else:
        strata = label.groupby(units).mean().rank(method="first").to_numpy() // n_folds
    order = np.lexsort((np.random.default_rng(seed).random(n_units), strata))
    folds = np.empty(n_units, dtype=np.int8)
    folds[order] = np.arange(n_units) % n_folds
    return folds[units]
