"""Operations that treat dense and sparse matrices alike, and never make a large one dense."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse

Matrix: TypeAlias = NDArray | sparse.csr_matrix

BLOCK_VALUES = 2**22


def as_matrix(values: Any, dtype: DTypeLike | None = None) -> Matrix:
    """Return any array, frame or sparse matrix as an array or a CSR matrix."""
    if sparse.issparse(values):
        return sparse.csr_matrix(values, dtype=dtype)
    return np.asarray(values, dtype=dtype)


def stored_values(x: Matrix) -> NDArray:
    """Return the values that a matrix keeps in memory: all but a sparse one's zeros."""
    return x.data if isinstance(x, sparse.csr_matrix) else x


def to_dense(x: Matrix) -> NDArray:
    """Return a matrix that is known to be small as an array."""
    return x.toarray() if isinstance(x, sparse.csr_matrix) else x


def row_blocks(n_rows: int, n_columns: int) -> Iterator[slice]:
    """Yield runs of rows that are small enough to hold densely."""
    size = max(1, BLOCK_VALUES // max(1, n_columns))
    for start in range(0, n_rows, size):
        yield slice(start, start + size)


def group_means(x: Matrix, codes: NDArray, n_groups: int) -> NDArray:
    """Return each group's column means, of shape (n_groups, n_columns).

    `codes` numbers each row's group from 0. Rows with a negative code belong to none.
    """
    sums = np.zeros((n_groups, x.shape[1]))
    for block in row_blocks(*x.shape):
        members = (codes[block] == np.arange(n_groups)[:, None]).astype(np.float64)
        sums += members @ x[block]
    sizes = np.bincount(codes[codes >= 0], minlength=n_groups)
    return sums / np.maximum(sizes, 1)[:, None]


def inside_and_outside(x: Matrix, codes: NDArray, n_groups: int) -> tuple[NDArray, NDArray]:
    """Return each group's column means, and those of the rows in the other groups."""
    inside = group_means(x, codes, n_groups)
    sizes = np.bincount(codes[codes >= 0], minlength=n_groups)[:, None]
    sums = inside * sizes
    return inside, (sums.sum(axis=0) - sums) / np.maximum(sizes.sum() - sizes, 1)


def column_means(x: Matrix) -> NDArray:
    """Return the column means, summed in double precision."""
    if isinstance(x, sparse.csr_matrix):
        return group_means(x, np.zeros(x.shape[0], dtype=np.intp), 1)[0]
    return x.mean(axis=0, dtype=np.float64)


def varying_columns(x: Matrix) -> NDArray:
    """Return which columns hold more than one value."""
    if not isinstance(x, sparse.csr_matrix):
        return x.max(axis=0) > x.min(axis=0)
    first = x[0].toarray()[0]
    differs, stored = np.zeros((2, x.shape[1]), dtype=np.int64)
    for run in _runs_of_values(x):
        columns = x.indices[run]
        differs += np.bincount(columns[x.data[run] != first[columns]], minlength=x.shape[1])
        stored += np.bincount(columns, minlength=x.shape[1])
    return (differs > 0) | ((stored < x.shape[0]) & (first != 0))


def row_sums(x: Matrix) -> NDArray:
    """Return the row totals."""
    return np.asarray(x @ np.ones(x.shape[1], dtype=x.dtype))


def count_positive(x: Matrix, axis: int) -> NDArray:
    """Return how many values are above zero in each column (axis 0) or row (axis 1)."""
    if not isinstance(x, sparse.csr_matrix):
        return np.count_nonzero(x > 0, axis=axis)
    if axis == 1:
        others = np.flatnonzero(~(x.data > 0))
        return np.diff(x.indptr - others.searchsorted(x.indptr))
    counts = np.zeros(x.shape[1], dtype=np.int64)
    for run in _runs_of_values(x):
        counts += np.bincount(x.indices[run][x.data[run] > 0], minlength=x.shape[1])
    return counts


def _runs_of_values(x: sparse.csr_matrix) -> Iterator[slice]:
    return row_blocks(x.nnz, 1)


def sample_rows(n_rows: int, limit: int, rng: np.random.Generator) -> NDArray:
    """Return at most `limit` different row numbers, in order."""
    return np.sort(rng.permutation(n_rows)[:limit])


def scaled_columns(x: Matrix, factors: NDArray) -> Matrix:
    """Return each column times its factor."""
    if isinstance(x, sparse.csr_matrix):
        return sparse.csr_matrix((x.data * factors[x.indices], x.indices, x.indptr), x.shape)
    return x * factors


def column_spreads(x: Matrix) -> NDArray:
    """Return the columns' standard deviations."""
    mean = column_means(x)
    squares = sum(
        np.square(to_dense(x[block]) - mean).sum(axis=0) for block in row_blocks(*x.shape)
    )
    return np.sqrt(squares / x.shape[0])


def squared_distances(queries: NDArray, points: NDArray) -> NDArray:
    """Return squared distances, less each query's squared norm, which changes no order."""
    squared = (-2 * queries) @ points.T
    squared += np.einsum("ij,ij->i", points, points)
    return squared
