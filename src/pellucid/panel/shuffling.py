"""Rearrange labels in the ways that a study's design makes equally likely by chance."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pellucid.panel.target import Target

# Drawing this many times what is wanted misses none of so few arrangements.
OVERDRAW = 25


@dataclass(frozen=True)
class Shuffles:
    """Arrangements of the blocks' labels, one a row, with the observed one first.

    `least_p` is the p-value that a perfect signal would get, which is higher where an arrangement
    only swaps the classes' names.
    """

    values: NDArray
    least_p: float

    @classmethod
    def of(cls, target: Target, donors: NDArray, strata: NDArray, count: int, seed: int) -> Self:
        """Shuffle labels within a donor, and among donors with as many blocks, in each stratum."""
        levels, codes = np.unique(target.values, return_inverse=True)
        codes, rng = codes.astype(np.int32), np.random.default_rng(seed)
        groups = _alike_donors(donors, strata)

        def others(draws: int) -> NDArray:
            drawn = codes[_orders(groups, strata, draws, rng)]
            drawn = drawn[(drawn != codes).any(axis=1)]
            return np.array(list({each.tobytes(): each for each in drawn}.values()), np.int32)

        found = others(count)
        is_few = len(found) < count
        if is_few:
            found = others(OVERDRAW * count)
        drawn = np.vstack([codes, found[:count].reshape(-1, len(codes))])
        pattern = pd.factorize(codes)[0]
        n_same = 1
        if target.n_classes and is_few:
            n_same = sum(np.array_equal(pd.factorize(each)[0], pattern) for each in drawn)
        return cls(levels[drawn], n_same / len(drawn))


def _alike_donors(donors: NDArray, strata: NDArray) -> list[NDArray]:
    """Return, for each set of donors with blocks in the same strata, their blocks: one a row."""
    order = np.lexsort((strata, donors))
    alike: dict[bytes, list[NDArray]] = {}
    for blocks in np.split(order, np.flatnonzero(np.diff(donors[order])) + 1):
        alike.setdefault(strata[blocks].tobytes(), []).append(blocks)
    return [np.array(each) for each in alike.values()]


def _orders(
    groups: list[NDArray], strata: NDArray, draws: int, rng: np.random.Generator
) -> NDArray:
    orders = np.empty((draws, len(strata)), dtype=np.int32)
    for blocks in groups:
        moved = blocks[rng.random((draws, len(blocks))).argsort(axis=1)]
        within = (rng.random(moved.shape) + strata[blocks[0]]).argsort(axis=2)
        orders[:, blocks] = np.take_along_axis(moved, within, axis=2)
    return orders
