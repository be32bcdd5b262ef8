"""Stand in for features that a new file did not measure, so that its rows normalise as usual."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from pellucid.common.matrix import Matrix, column_means, scaled_columns, to_dense
from pellucid.preparation.recipes import by_column
from pellucid.preparation.stages import MatchProfile, log_intensities


@dataclass(frozen=True)
class Typical:
    """Each feature's usual value as read, and how rows differ as a whole.

    `levelled` is "counts" for depth, "intensities" for loading, or "" for not at all.
    """

    values: NDArray
    levelled: str

    @classmethod
    def fit(cls, x: Matrix, levelled: str) -> Self:
        if levelled == "intensities":
            return cls(np.exp2(by_column(np.nanmedian, log_intensities(to_dense(x)))), levelled)
        is_mean = levelled or sparse.issparse(x)
        return cls(column_means(x) if is_mean else by_column(np.nanmedian, x), levelled)

    def levels(self, x: Matrix, basis: NDArray) -> NDArray:
        """Return each row's depth or loading over the usual one, judged by the marked features."""
        if self.levelled == "counts":
            return (x @ basis.astype(np.float32) + 1) / (self.values[basis].sum() + 1)
        if not (self.levelled and basis.any()):
            return np.ones(x.shape[0])
        match = MatchProfile(basis, np.arange(basis.sum()), np.log2(self.values[basis]))
        return np.exp2(match.shifts(log_intensities(to_dense(x[:, basis]))))[:, 0]

    def completed(self, x: Matrix, measured: NDArray, basis: NDArray) -> tuple[Matrix, NDArray]:
        """Put usual values, at each row's level, in place of the features that are not `measured`.

        Counts and sparse values become zeros, and the second result is each row's total of them.
        """
        levels = self.levels(x, basis)
        if self.levelled == "counts" or sparse.issparse(x):
            kept = scaled_columns(x, measured.astype(np.float32))
            return kept, levels * self.values[~measured].sum()
        return np.where(measured, x, levels[:, None] * self.values), np.zeros(len(levels))
