"""RF-GAP proximities, as the product of two sparse matrices of rows by leaves."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse


def queries(leaves: NDArray, counted: NDArray | None, n_leaves: int) -> sparse.csr_matrix:
    """Return the left factor: each row's leaves in the trees that are `counted`, summing to 1.

    None counts every tree, as for a new row.
    """
    counted = np.ones(leaves.shape, dtype=bool) if counted is None else counted
    return _by_leaf(
        leaves, counted / counted.sum(axis=1, keepdims=True, dtype=np.float32), n_leaves
    )


@dataclass(frozen=True)
class Proximities:
    """The training rows' `leaves`, and the `counts` of their draws, each of shape (rows, trees).

    The proximities are `out_of_bag @ in_bag.T`. That product is never formed.
    """

    leaves: NDArray
    counts: NDArray
    n_leaves: int

    @cached_property
    def out_of_bag(self) -> sparse.csr_matrix:
        """Each row's leaves in the trees that did not draw it, over the number of those trees."""
        return queries(self.leaves, self.counts == 0, self.n_leaves)

    @cached_property
    def in_bag(self) -> sparse.csr_matrix:
        """Each row's share of the draws in each of its leaves."""
        mass = np.bincount(self.leaves.ravel(), self.counts.ravel(), self.n_leaves)
        return _by_leaf(
            self.leaves, self.counts / mass.astype(np.float32)[self.leaves], self.n_leaves
        )

    @cached_property
    def self_similarity(self) -> NDArray:
        """The proximity that a copy of each row would have to it, in the trees that drew it."""
        return np.asarray(self.in_bag.sum(axis=1)).ravel() / self.in_bag.getnnz(axis=1)

    def times(self, values: NDArray) -> NDArray:
        """Return the proximities times a matrix with one row for each training row."""
        return self.out_of_bag @ (self.in_bag.T @ values)

    def symmetric_factors(self) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
        """Return two factors of the proximities plus their transpose, with self-similarity."""
        own = sparse.diags(np.sqrt(2 * self.self_similarity).astype(np.float32), format="csr")
        left = sparse.hstack([self.out_of_bag, self.in_bag, own], format="csr")
        right = sparse.hstack([self.in_bag, self.out_of_bag, own], format="csr")
        return left, right.T.tocsr()


def _by_leaf(leaves: NDArray, weights: NDArray, n_leaves: int) -> sparse.csr_matrix:
    kept = weights > 0
    starts = np.append(0, kept.sum(axis=1).cumsum())
    return sparse.csr_matrix((weights[kept], leaves[kept], starts), (len(leaves), n_leaves))
