"""Principal components of a dense or sparse matrix.

Subspace iteration needs only products with the covariance, so a sparse matrix stays sparse.
scanpy's ARPACK solver gives the same axes, but takes longer than training the map does.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from pellucid.common.matrix import (
    Matrix,
    column_means,
    row_blocks,
    sample_rows,
    stored_values,
    to_dense,
)

# Forming the covariance once can be cheaper than passing over the rows repeatedly, if it fits.
MAX_EXPLICIT_COLUMNS = 5000
# How much longer a multiplication takes in a sparse product than in a dense one.
SPARSE_COST = 16
SPARE_AXES = 20
ITERATIONS = 12
# A sample of this many rows gives the same leading axes as any more would.
MAX_ROWS = 100_000


@dataclass(frozen=True)
class PrincipalAxes:
    """A fitted PCA: `mean` (features), `loadings` (features x axes) and `variance` (axes)."""

    mean: NDArray
    loadings: NDArray
    variance: NDArray

    @classmethod
    def fit(cls, x: Matrix, n_axes: int, *, seed: int = 0) -> Self:
        """Find the leading axes: `n_axes`, or as many as the shape of `x` allows."""
        mean = column_means(x).astype(np.float32)
        if x.shape[0] > MAX_ROWS:
            x = x[sample_rows(x.shape[0], MAX_ROWS, np.random.default_rng(seed))]
        n_rows, n_columns = x.shape
        n_axes = min(n_axes, n_columns, n_rows - 1)
        width = min(n_axes + SPARE_AXES, n_columns)
        times_scatter = _scatter_operator(x, mean, width)
        basis = np.random.default_rng(seed).standard_normal((n_columns, width))
        for _ in range(ITERATIONS):
            basis = _nearly_orthonormal(times_scatter(basis))
        basis = np.linalg.qr(basis)[0]
        scatter, rotation = np.linalg.eigh(basis.T @ times_scatter(basis))
        loadings = basis @ rotation[:, ::-1][:, :n_axes]
        # An axis has no sign of its own, so its largest loading is made positive.
        loadings *= np.sign(loadings[np.abs(loadings).argmax(axis=0), np.arange(n_axes)])
        variance = np.maximum(scatter[::-1][:n_axes], 0) / (n_rows - 1)
        return cls(mean, np.ascontiguousarray(loadings, dtype=np.float32), variance)

    def transform(self, x: Matrix) -> NDArray:
        """Return the rows' coordinates on the axes."""
        return _centred_product(x, self.mean, self.loadings)

    def variance_ratio(self, x: Matrix) -> NDArray:
        """Return each axis's share of the variance of `x`, the matrix that it was fitted on."""
        values = stored_values(x).ravel()
        runs = row_blocks(len(values), 1)
        squares = sum(np.square(values[run], dtype=np.float64).sum() for run in runs)
        scatter = squares - x.shape[0] * np.square(self.mean, dtype=np.float64).sum()
        return self.variance * (x.shape[0] - 1) / scatter


def _nearly_orthonormal(basis: NDArray) -> NDArray:
    """Return a well-conditioned basis of the same space, in a tenth of the time of a QR."""
    values, vectors = np.linalg.eigh(basis.T @ basis)
    return basis @ (vectors / np.sqrt(np.maximum(values, values[-1] * 1e-24 + 1e-300)))


def _centred_product(x: Matrix, mean: NDArray, right: NDArray) -> NDArray:
    if isinstance(x, sparse.csr_matrix):
        return x @ right - mean @ right
    # Centring first keeps the precision of columns that lie far from zero.
    return np.concatenate([(x[block] - mean) @ right for block in row_blocks(*x.shape)])


def _scatter_operator(x: Matrix, mean: NDArray, width: int) -> Callable[[NDArray], NDArray]:
    """Return the product with the centred matrix's cross-product, in its cheaper form."""
    n_rows, n_columns = x.shape
    per_value = SPARSE_COST if isinstance(x, sparse.csr_matrix) else 1
    passes_cost = 4 * ITERATIONS * width * stored_values(x).size * per_value
    if (
        n_columns > MAX_EXPLICIT_COLUMNS
        or passes_cost < (n_rows + 4 * ITERATIONS * width) * n_columns**2
    ):

        def implicit(basis: NDArray) -> NDArray:
            scores = _centred_product(x, mean, basis.astype(np.float32))
            return x.T @ scores - np.outer(mean, scores.sum(axis=0, dtype=np.float64))

        return implicit

    scatter = np.zeros((n_columns, n_columns))
    for block in row_blocks(n_rows, n_columns):
        centred = to_dense(x[block]) - mean
        scatter += centred.T @ centred
    return lambda basis: scatter @ basis
