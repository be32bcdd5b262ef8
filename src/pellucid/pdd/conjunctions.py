"""A beam search for a few rows that share many common values.

Twenty such rows among thousands move no pair's residual, so no component shows them.
"""

from collections.abc import Iterator
from math import comb

import numpy as np
from numpy.typing import NDArray
from scipy.special import pdtrc

from pellucid.pdd.address import Address, overlaps, sizes_of
from pellucid.pdd.residuals import pair_residual
from pellucid.pdd.spaces import LEAST_ROWS, MAX_SEARCHED

MAX_BEAM, MIN_BEAM = 300, 50
# The beam narrows as the table grows, so that a step of it reads no more words than this.
MAX_WORDS = 5_000_000
LEAST_ITEMS = 4
CHANCE = 0.02
LEFT_OVER_RESIDUAL = 4.0


def conjunctions(address: Address, free: NDArray, n_searched: int) -> Iterator[list[int]]:
    """Yield sets of `free` items that chance would not give among all such sets of `n_searched`.

    A set must account for its own pairs: without its rows, its items no longer go together.
    Otherwise it is only the tail of a broad trend.
    """
    items = np.flatnonzero(free & (sizes_of(address.bits) >= LEAST_ROWS))
    own, used = address.only(items), np.zeros(len(items), dtype=bool)
    width = min(MAX_BEAM, MAX_WORDS // max(1, own.bits.size))
    if width < MIN_BEAM or len(items) < LEAST_ITEMS:
        return
    for _, members in sorted(_surprising(own, width, n_searched)):
        if not used[members].any():
            used[members] = True
            if _left_over(own, members) < LEFT_OVER_RESIDUAL:
                yield items[members].tolist()


def _surprising(address: Address, width: int, n_searched: int) -> Iterator[tuple[float, list[int]]]:
    shares, n_items = sizes_of(address.bits) / address.n_rows, len(address.bits)
    beam, covers = np.arange(n_items)[:, None], address.bits
    for length in range(2, MAX_SEARCHED + 1):
        counts = overlaps(covers, address.bits)
        counts[np.arange(len(beam))[:, None], beam] = 0
        parents, added = np.nonzero(counts >= LEAST_ROWS)
        observed = counts[parents, added]
        expected = address.n_rows * shares[beam].prod(axis=1)[parents] * shares[added]
        excess = observed * np.log(observed / expected) - (observed - expected)
        best = np.argsort(-excess * np.sign(observed - expected))[: 2 * width]
        if not len(best):
            return
        sets = np.sort(np.column_stack([beam[parents[best]], added[best]]), axis=1)
        firsts = np.sort(np.unique(sets, axis=0, return_index=True)[1])[:width]
        beam, best = sets[firsts], best[firsts]
        covers = covers[parents[best]] & address.bits[added[best]]
        chances = pdtrc(observed[best] - 1, expected[best]) * float(comb(n_searched, length))
        if length >= LEAST_ITEMS:
            yield from (
                (chances[at], beam[at].tolist()) for at in np.flatnonzero(chances <= CHANCE)
            )


def _left_over(address: Address, members: list[int]) -> float:
    """Return the combined residual of the members' pairs, without the rows that hold them all."""
    cover = address.covers([members])[0]
    counts = overlaps(address.bits[members] & ~cover)
    sizes = np.diag(counts)
    residuals = pair_residual(counts, sizes, sizes[:, None], address.n_rows - sizes_of(cover))
    pairs = residuals[np.triu_indices(len(members), 1)]
    return float(pairs.sum() / np.sqrt(len(pairs)))
