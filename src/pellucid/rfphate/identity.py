"""Recognise the rows of a fit when they come again, without keeping their values."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from pellucid.matrix import Matrix, column_spreads, row_blocks

N_PROJECTIONS = 4
# In standard deviations of one feature: above rounding on another machine, and below any real gap.
TOLERANCE = 1e-3


@dataclass(frozen=True)
class Fingerprints:
    """A few random `projections` of the standardised features, and the `known` rows' values."""

    projections: NDArray
    known: NDArray

    @classmethod
    def of(cls, x: Matrix, rng: np.random.Generator) -> Self:
        """Remember the rows of `x`."""
        spread = column_spreads(x[:: max(1, x.shape[0] // 2000)])[:, None]
        projections = rng.normal(size=(x.shape[1], N_PROJECTIONS)) / np.where(spread > 0, spread, 1)
        return cls(projections, _projected(x, projections))

    def find(self, x: Matrix) -> NDArray:
        """Return each row's number among the known rows, or -1."""
        tree = KDTree(self.known, balanced_tree=False)
        found = tree.query(_projected(x, self.projections), distance_upper_bound=TOLERANCE)[1]
        return np.where(found < len(self.known), found, -1)


def _projected(x: Matrix, projections: NDArray) -> NDArray:
    return np.concatenate([x[block] @ projections for block in row_blocks(*x.shape)])
