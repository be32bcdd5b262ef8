"""The steps of a preparation. Each is frozen, and treats a row the same among any others."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from pellucid.common.matrix import Matrix, row_sums


class Stage(Protocol):
    """A dataclass of arrays that transforms a matrix, and leaves its argument unchanged."""

    def __call__(self, x: Matrix) -> Matrix: ...


@dataclass(frozen=True)
class LogDepth:
    """Scale each row to a total of `target`, then take log(1 + x)."""

    target: NDArray

    def __call__(self, x: Matrix, unmeasured: NDArray | int = 0) -> Matrix:
        totals = row_sums(x) + unmeasured
        factors = (self.target / np.where(totals > 0, totals, 1)).astype(np.float32)
        if not isinstance(x, sparse.csr_matrix):
            return np.log1p(x * factors[:, None])
        values = np.repeat(factors, np.diff(x.indptr))
        values *= x.data
        return sparse.csr_matrix((np.log1p(values, out=values), x.indices, x.indptr), x.shape)


@dataclass(frozen=True)
class Log2:
    """Take logarithms of the columns that `assay` marks. Zero means not measured."""

    assay: NDArray

    def __call__(self, x: Matrix) -> Matrix:
        return np.where(self.assay, log_intensities(x), x)


def log_intensities(x: NDArray) -> NDArray:
    """Return log2 of the values above zero, and NaN for the others."""
    return np.log2(np.where(x > 0, x, np.nan))


@dataclass(frozen=True)
class ZeroAsMissing:
    """Take zero as missing in the columns that `assay` marks."""

    assay: NDArray

    def __call__(self, x: Matrix) -> Matrix:
        return np.where(self.assay & (x == 0), np.nan, x)


@dataclass(frozen=True)
class Arcsinh:
    """Take arcsinh(x / cofactor), which is linear about zero and logarithmic beyond."""

    cofactor: NDArray

    def __call__(self, x: Matrix) -> Matrix:
        return np.arcsinh(x / np.float32(self.cofactor))


@dataclass(frozen=True)
class MatchProfile:
    """Shift each row of logs so that its median difference from a reference profile is zero.

    Unlike matching the rows' own medians, this is not misled by which features a row lacks.
    """

    assay: NDArray
    columns: NDArray
    profile: NDArray

    def __call__(self, x: Matrix) -> Matrix:
        return x - self.assay * self.shifts(x)

    def shifts(self, x: NDArray) -> NDArray:
        """Return each row's median difference from the profile, as a column."""
        differences = x[:, self.columns] - self.profile
        differences[np.isnan(differences).all(axis=1)] = 0
        return np.nanmedian(differences, axis=1, keepdims=True)


@dataclass(frozen=True)
class Fill:
    """Put a value of each column's own in place of its missing ones."""

    values: NDArray

    def __call__(self, x: Matrix) -> Matrix:
        if isinstance(x, sparse.csr_matrix):
            return x
        return np.where(np.isnan(x), self.values.astype(np.float32), x)


@dataclass(frozen=True)
class Select:
    """Keep some columns."""

    columns: NDArray

    def __call__(self, x: Matrix) -> Matrix:
        return x if len(self.columns) == x.shape[1] else x[:, self.columns]


@dataclass(frozen=True)
class Rescale:
    """Take (x - offset) * factor, column by column."""

    offset: NDArray
    factor: NDArray

    def __call__(self, x: Matrix) -> Matrix:
        return ((x - self.offset) * self.factor).astype(np.float32)


# A stored preparation refers to its stages by these names.
STAGES: dict[str, type] = {
    "log_depth": LogDepth,
    "log2": Log2,
    "zero_as_missing": ZeroAsMissing,
    "arcsinh": Arcsinh,
    "match_profile": MatchProfile,
    "fill": Fill,
    "select": Select,
    "rescale": Rescale,
}


def apply(stages: list[Stage], x: Matrix) -> Matrix:
    """Pass a matrix through stages in order."""
    for stage in stages:
        x = stage(x)
    return x
