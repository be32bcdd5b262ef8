"""How far values occur together more often than chance has it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pellucid.pdd.address import Address, overlaps

SIGNIFICANT = 1.96


@dataclass(frozen=True)
class Pairs:
    """For each two items, the rows that hold both, and the residual."""

    counts: NDArray
    residuals: NDArray

    @classmethod
    def of(cls, address: Address) -> Self:
        """Judge each pair on the rows that have both attributes. `address` has all their values."""
        counts = overlaps(address.bits)
        _, starts, owners = np.unique(address.owners, return_index=True, return_inverse=True)
        margins = np.add.reduceat(counts, starts, axis=1)
        totals = np.add.reduceat(margins, starts, axis=0)[np.ix_(owners, owners)]
        residuals = pair_residual(counts, margins[:, owners], margins[:, owners].T, totals)
        return cls(counts, np.where(owners == owners[:, None], 0, residuals))

    def dice(self) -> NDArray:
        """Return the paper's similarity: the overlap of two items' rows."""
        sizes = np.diag(self.counts)
        return 2 * self.counts / (sizes + sizes[:, None]).clip(1)


def pair_residual(both: NDArray, first: NDArray, second: NDArray, total: NDArray | int) -> NDArray:
    """Return Haberman's adjusted residual of a two-by-two table, or 0 if a margin is empty."""
    total = np.maximum(total, 1)
    expected = first * (second / total)
    variance = expected * (1 - first / total) * (1 - second / total)
    return (both - expected) / np.sqrt(np.where(variance > 0, variance, np.inf))


def pattern_residual(observed: NDArray, shares: NDArray, total: int) -> NDArray:
    """Return the adjusted residual of values with the `shares` along the last axis.

    A share of 1 stands for no value, so that patterns of any length fit in one array.
    """
    chance = shares.prod(axis=-1)
    variance = total * chance * (1 - chance * (1 + ((1 - shares) / shares).sum(axis=-1)))
    return (observed - total * chance) / np.sqrt(np.where(variance > 1e-300, variance, np.inf))
