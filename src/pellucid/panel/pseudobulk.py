"""Turn cells into one profile for each sample and cell type, and the types' proportions."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pellucid.common.matrix import Matrix
from pellucid.panel.samples import averaged

MIN_CELLS = 10
MIN_COUNT = 5


@dataclass(frozen=True)
class Rows:
    """Values, and each row's `sample`. With `types`, a row is the mean of `sizes` cells."""

    x: Matrix
    sample: NDArray
    types: pd.Categorical | None = None
    sizes: NDArray | None = None

    def of_samples(self, is_kept: NDArray) -> Self:
        """Keep the marked samples' rows, and number those samples afresh."""
        rows = is_kept[self.sample]
        types, sizes = (None if each is None else each[rows] for each in (self.types, self.sizes))
        return type(self)(self.x[rows], (is_kept.cumsum() - 1)[self.sample[rows]], types, sizes)

    def pooled(self) -> Self:
        """Return one row for each sample and type. Rows that are pooled already stay."""
        if self.types is None or self.sizes is not None:
            return self
        pairs = self.sample * (len(self.types.categories) + 1) + self.types.codes + 1
        _, first, groups, sizes = np.unique(pairs, True, True, True)
        x = averaged(self.x, groups)
        return replace(self, x=x, sample=self.sample[first], types=self.types[first], sizes=sizes)

    def of_type(self, name: str) -> NDArray:
        """Return the pooled rows of a type that have enough cells."""
        assert self.types is not None and self.sizes is not None
        return np.flatnonzero(np.asarray(self.types == name) & (self.sizes >= MIN_CELLS))

    def proportions(self, names: list[str]) -> NDArray:
        """Return the log2 odds of each type among a sample's cells."""
        assert self.types is not None and self.sizes is not None
        cells = np.column_stack(
            [np.bincount(self.sample, self.sizes * (self.types == name)) for name in names]
        )
        totals = np.bincount(self.sample, self.sizes)[:, None]
        return np.log2((cells + 0.5) / (totals - cells + 0.5))


def log_cpm(counts: NDArray, libraries: NDArray) -> NDArray:
    """Return log2 counts per million.

    With half a count added, the mean barely depends on the depth. With none or one, a type that
    merely has fewer cells in cases would seem to change its genes.
    """
    return np.log2((counts + 0.5) / (libraries[:, None] + 1) * 1e6)


def well_counted(counts: NDArray) -> NDArray:
    """Mark the genes that a quarter of the samples express enough for a shallow one to count."""
    libraries = counts.sum(axis=1)
    shares = np.quantile(counts / np.maximum(libraries, 1)[:, None], 0.75, axis=0)
    return shares * np.quantile(libraries, 0.25) >= MIN_COUNT
