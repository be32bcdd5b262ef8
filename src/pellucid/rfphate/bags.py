"""Which rows each tree learns from.

A plain bootstrap leaves a class short whenever one of its units is out of the bag, which pushes
that unit towards the other classes. With few donors, this alone would separate random labels. So
every bag holds the same number of different units of each class.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# The share of its units that a plain bootstrap leaves out.
LEFT_OUT = 0.368
# One shuffle serves this many trees, which leave out its parts in turn, and so every unit once.
TURNS = 3
UNITS_PER_OUTCOME_STRATUM = 3


def unit_strata(units: NDArray, label: NDArray, *, numeric: bool) -> NDArray:
    """Number the sets of units that are drawn from separately. Each set has at least two."""
    by_unit = pd.Series(label).groupby(units)
    if numeric:
        ranks = by_unit.mean().rank(method="first").to_numpy(dtype=int) - 1
        return ranks * max(1, len(ranks) // UNITS_PER_OUTCOME_STRATUM) // len(ranks)
    # Units that hold several classes, or are alone in theirs, share stratum 0.
    strata = np.where(by_unit.min() == by_unit.max(), by_unit.min() + 1, 0)
    strata[np.bincount(strata)[strata] < 2] = 0
    if np.count_nonzero(strata == 0) == 1:
        strata[strata == 0] = np.bincount(strata)[1:].argmax() + 1
    return np.unique(strata, return_inverse=True)[1]


def draw_bags(strata: NDArray, n_trees: int, rng: np.random.Generator) -> NDArray:
    """Return how often each tree draws each unit, of shape (units, trees)."""
    sizes = np.bincount(strata)
    size, start = np.repeat(sizes, sizes), np.repeat(sizes.cumsum() - sizes, sizes)
    n_out = np.maximum(np.ceil(size / TURNS), np.round(LEFT_OUT * size)).astype(int)
    within = np.arange(len(strata)) - start
    counts = np.empty((n_trees, len(strata)), dtype=np.uint8)
    for tree in range(n_trees):
        if tree % TURNS == 0:
            shuffled = np.argsort(strata + rng.random(len(strata)))
        # Each draw past the first of every unit in the bag repeats one of those units.
        drawn = np.where(within < size - n_out, within, rng.integers(size - n_out))
        turned = start + (drawn + tree % TURNS * n_out) % size
        counts[tree] = np.bincount(shuffled[turned], minlength=len(strata))
    return np.ascontiguousarray(counts.T)
