"""Recognise the rows of a fit when they come again, without keeping their values."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from pellucid.common.matrix import BLOCK_VALUES, Matrix, row_blocks, to_dense

N_PROJECTIONS = 4
# In typical gaps of one feature: above rounding on another machine, and below any real gap.
TOLERANCE = 1e-3


@dataclass(frozen=True)
class Fingerprints:
    """A few random `projections` of the scaled features, and the `known` rows' values."""

    projections: NDArray
    known: NDArray

    @classmethod
    def of(cls, x: Matrix, rng: np.random.Generator) -> Self:
        """Remember the rows of `x`."""
        sample = to_dense(x[:: max(1, x.shape[0] * x.shape[1] // BLOCK_VALUES)])
        projections = rng.normal(size=(x.shape[1], N_PROJECTIONS)) / _typical_gaps(sample)[:, None]
        return cls(projections, _projected(x, projections))

    def are_of(self, x: Matrix) -> bool:
        """Tell whether `x` holds just the known rows, in their order."""
        found = _projected(x, self.projections)
        return found.shape == self.known.shape and np.allclose(found, self.known, atol=TOLERANCE)

    def find(self, x: Matrix) -> NDArray:
        """Return each row's number among the known rows, or -1."""
        tree = KDTree(self.known, balanced_tree=False)
        found = tree.query(_projected(x, self.projections), distance_upper_bound=TOLERANCE)[1]
        return np.where(found < len(self.known), found, -1)


def _typical_gaps(x: NDArray) -> NDArray:
    """Return how far each column's values lie from its median, among those that differ from it.

    A standard deviation would follow a long tail, and make all ordinary rows look the same.
    """
    gaps = np.sort(np.abs(x - np.median(x, axis=0)), axis=0)
    middle = len(x) - 1 - np.count_nonzero(gaps, axis=0) // 2
    typical = gaps[middle, np.arange(x.shape[1])]
    return np.where(typical > 0, typical, 1)


def _projected(x: Matrix, projections: NDArray) -> NDArray:
    return np.concatenate([x[block] @ projections for block in row_blocks(*x.shape)])
