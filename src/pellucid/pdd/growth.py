"""Find the delta-closed patterns among the subsets of a subgroup."""

from dataclasses import dataclass
from math import comb

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammainc, xlogy

from pellucid.pdd.address import Address, sizes_of, subset_covers
from pellucid.pdd.residuals import SIGNIFICANT, pair_residual, pattern_residual
from pellucid.pdd.spaces import LEAST_ROWS, MAX_SEARCHED

MAX_PATTERNS = 40
CHANCE = 0.05


@dataclass(frozen=True)
class Pattern:
    """Items that `observed` rows hold, with the pattern's class if it has one."""

    items: tuple[int, ...]
    observed: int
    expected: float
    residual: float

    def beats_chance(self, n_items: int) -> bool:
        """Tell whether chance would hardly give such a pattern among all that `n_items` make.

        The tail is Poisson's, scaled to the residual's variance, since few rows skew the count.
        """
        scale = self.expected * (self.residual / (self.observed - self.expected)) ** 2
        tail = gammainc(self.observed * scale, self.expected * scale)
        return bool(tail * float(comb(n_items, len(self.items))) <= CHANCE)


@dataclass(frozen=True)
class Search:
    """A pattern has up to `max_items`, and goes if a longer one keeps `delta` of its rows."""

    delta: float
    max_items: int

    def among(self, address: Address, members: list[int]) -> list[Pattern]:
        """Return the patterns in which each item goes with the others, strongest first."""
        items, n_rows = np.array(members[:MAX_SEARCHED]), address.n_rows
        has, without = _lattice(len(items))
        counts = sizes_of(subset_covers(address.bits[items], ~np.zeros_like(address.bits[0])))
        counts[0] = n_rows
        singles = counts[1 << np.arange(len(items))]
        shares = np.where(has, singles / n_rows, 1)
        residuals = pattern_residual(counts, shares, n_rows)
        each = pair_residual(counts[:, None], counts[without], singles, n_rows)
        valid = (has.sum(axis=1) > 1) & ((each > SIGNIFICANT) | ~has).all(axis=1)
        expected = n_rows * shares.prod(axis=1)
        strength = xlogy(counts, counts / expected) - (counts - expected)
        return self._closed(items, valid, counts, expected, residuals, strength)

    def with_class(
        self, address: Address, members: list[int], inside: NDArray, labelled: NDArray
    ) -> list[Pattern]:
        """Return the patterns of the class whose rows are `inside`. Each item makes it likelier."""
        items = np.array(members[:MAX_SEARCHED])
        has, without = _lattice(len(items))
        covers = subset_covers(address.bits[items], labelled)
        counts, hits = sizes_of(covers), sizes_of(covers & inside)
        each = pair_residual(hits[:, None], counts[:, None], hits[without], counts[without])
        valid = has.any(axis=1) & ((each > SIGNIFICANT) | ~has).all(axis=1)
        residuals = pair_residual(hits, counts, hits[0], counts[0])
        return self._closed(items, valid, hits, counts * hits[0] / counts[0], residuals, residuals)

    def _closed(
        self,
        items: NDArray,
        valid: NDArray,
        counts: NDArray,
        expected: NDArray,
        residuals: NDArray,
        strength: NDArray,
    ) -> list[Pattern]:
        has, _ = _lattice(len(items))
        valid = valid & (has.sum(axis=1) <= self.max_items)
        valid &= (counts >= LEAST_ROWS) & (residuals > SIGNIFICANT)
        longer = np.arange(len(has))[:, None] | 1 << np.arange(len(items))
        kept = np.where(valid, counts, 0)
        for at in range(len(items)):
            kept = np.maximum(kept, kept[longer[:, at]])
        kept_by_longer = np.where(has, 0, kept[longer]).max(axis=1)
        closed = np.flatnonzero(valid & (kept_by_longer < self.delta * counts))
        return [
            Pattern(tuple(items[has[at]].tolist()), int(counts[at]), expected[at], residuals[at])
            for at in closed[np.argsort(-strength[closed], kind="stable")][:MAX_PATTERNS]
        ]


def _lattice(n_items: int) -> tuple[NDArray, NDArray]:
    """Return which items each subset has, and the subset's number without each item."""
    subsets, bits = np.arange(1 << n_items)[:, None], 1 << np.arange(n_items)
    return (subsets & bits) > 0, subsets & ~bits
