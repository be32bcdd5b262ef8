"""Find the rows that cannot vouch for each other: copies, and a donor's rows."""

import hashlib
from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pellucid.common.matrix import Matrix, as_matrix, row_blocks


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


def donor_units(donors: NDArray, copies: NDArray, least: int) -> tuple[NDArray, bool]:
    """Number the sets of rows that share a donor or their values. A donor of -1 is unknown.

    If copies would join the donors into fewer than `least` sets, donors alone decide, and the
    second result is False.
    """
    by_donor, units = linked(donors, np.where(donors < 0, copies, -1)), linked(donors, copies)
    has_enough = units.max() + 1 >= min(least, by_donor.max() + 1)
    return units if has_enough else by_donor, bool(has_enough)
