"""One-sided tests of two-by-two tables, for rows, donors and batches, and Holm's correction."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, ndtr, stdtr

from pellucid.pdd.residuals import pair_residual
from pellucid.pdd.splitting import LEAST_DONORS

EXACT_TERMS = 30
# Fewer donors cannot give Fisher's test a p-value of 0.05.
LEAST_DONORS_COMPARED = 6


class Tables(NamedTuple):
    """Two-by-two tables. The last axis runs over donors or batches."""

    both: NDArray
    first: NDArray
    second: NDArray
    total: NDArray

    def pooled(self, members: NDArray | None = None) -> "Tables":
        """Add up the last axis: all of it, or into the sets that the columns of `members` mark."""
        return Tables(*(part.sum(axis=-1) if members is None else part @ members for part in self))


def fisher(tables: Tables) -> NDArray:
    """Return the chance of at least so many rows with both.

    Past the first terms, a geometric series bounds the sum, so a p-value is never too small.
    SciPy's sum takes longer than all of the mining.
    """
    both, first, second, total = (np.asarray(part, dtype=float) for part in tables)
    neither = total - first - second + both
    margins = sum(gammaln(1 + n) for n in (first, second, total - first, total - second))
    cells = sum(gammaln(1 + n) for n in (total, both, first - both, second - both, neither))
    term, tail = np.exp(margins - cells), np.zeros(both.shape)
    for step in range(EXACT_TERMS):
        ratio = (first - both - step).clip(0) * (second - both - step).clip(0)
        ratio /= (both + step + 1) * (neither + step + 1)
        tail, term = tail + term, term * ratio
    return np.where(ratio < 1, tail + term / (1 - ratio).clip(1e-300), 1).clip(1e-300, 1)


def within_batches(tables: Tables) -> NDArray:
    """Return the greater of Fisher's p-value and, among several batches, Mantel and Haenszel's."""
    p = fisher(tables.pooled())
    if tables.both.shape[-1] == 1:
        return p
    both, first, second, total = tables
    expected = first * (second / total.clip(1))
    spread = expected * (total - first) * (total - second) / (total * (total - 1.0)).clip(1)
    excess, variance = (both - expected).sum(axis=-1) - 0.5, spread.sum(axis=-1)
    return np.maximum(p, np.where(variance > 0, ndtr(-excess / variance.clip(1e-300) ** 0.5), 1))


def across_donors(tables: Tables, batches: NDArray) -> NDArray:
    """Test one effect a donor. `batches` marks each donor's batch.

    The two sides can go together among a donor's rows, which a t-test of the donors' correlations
    shows, or from donor to donor, which Fisher's test of the donors shows. Where both tests can be
    made, the better p-value is doubled.
    """
    both, first, second, total = tables
    varies = (first > 0) & (first < total) & (second > 0) & (second < total)
    n_varying = varies.sum(axis=-1)
    effects = pair_residual(both, first, second, total) / np.sqrt(total.clip(1))
    mean = effects.sum(axis=-1) / n_varying.clip(1)
    scatter = (varies * (effects - mean[..., None]) ** 2).sum(axis=-1) / (n_varying - 1).clip(1)
    # A few donors can agree by luck more closely than their numbers of rows allow.
    sampling = (varies / (total - 1).clip(1)).sum(axis=-1) / n_varying.clip(1)
    error = np.sqrt(np.maximum(scatter, sampling).clip(1e-300) / n_varying.clip(1))
    inside = np.where(n_varying >= LEAST_DONORS, stdtr((n_varying - 1).clip(1), -mean / error), 1)
    present = total > 0
    n_present = present.sum(axis=-1)
    shares = [side / total.clip(1) for side in (first, second)]
    high = [each > (each.sum(axis=-1) / n_present.clip(1))[..., None] + 1e-12 for each in shares]
    donors = Tables(*(part.astype(float) for part in (high[0] & high[1], *high, present)))
    can_compare = n_present >= LEAST_DONORS_COMPARED
    between = np.where(can_compare, within_batches(donors.pooled(batches)), 1)
    n_tests = 1 + (can_compare & (n_varying >= LEAST_DONORS))
    return (n_tests * np.minimum(inside, between)).clip(max=1)


def holm(p: NDArray, weights: NDArray) -> NDArray:
    """Return p-values that are corrected for all of them, by Holm's weighted procedure."""
    order = np.argsort(p / weights, kind="stable")
    remaining = weights[order][::-1].cumsum()[::-1]
    corrected = np.empty(len(p))
    corrected[order] = np.maximum.accumulate((p / weights)[order] * remaining)
    return corrected.clip(max=1)
