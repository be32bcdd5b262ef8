"""Disentangle the residual matrix into spaces, groups and subgroups."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pellucid.pdd.address import Address, packed, sizes_of
from pellucid.pdd.residuals import SIGNIFICANT, Pairs
from pellucid.pdd.significance import Tables, fisher

N_SHUFFLES = 3
SHUFFLED_ROWS = 1024
# Among 10,000 rows nearly any pair is significant, so it must also have this correlation.
LEAST_CORRELATION = 0.1
LEAST_DICE = 0.5
LEAST_RELATIVE_STRENGTH = 0.5
LEAST_ROWS = 3
# How far a value's share must rise towards 1 among a subgroup's rows, for it to join.
LEAST_GAIN = 0.3
JOINING_CHANCE = 0.01
# Every subset of a subgroup's leading items is counted, so this many bound the search.
MAX_SEARCHED = 10
LINKED_SHARE = 0.8


@dataclass(frozen=True)
class Spaces:
    """The residual matrix's components, strongest first, of which `n_kept` beat chance.

    A column of `axes` times its own transpose is that component's reconstructed matrix.
    """

    axes: NDArray
    n_kept: int
    threshold: float

    @classmethod
    def of(cls, residuals: NDArray, noise: float, threshold: float) -> Self:
        """Keep the components that are stronger than `noise`."""
        strengths, vectors = np.linalg.eigh(residuals)
        strengths, vectors = strengths[::-1].clip(0), vectors[:, ::-1]
        vectors = vectors * np.sign(vectors[abs(vectors).argmax(axis=0), range(len(vectors))])
        return cls(vectors * np.sqrt(strengths), int((strengths > noise).sum()), threshold)

    def reconstructed(self, space: int) -> NDArray:
        """Return the residuals that one component accounts for."""
        return np.outer(self.axes[:, space], self.axes[:, space])

    def groups(self, owners: NDArray) -> Iterator[tuple[tuple[int, int], NDArray]]:
        """Yield the place and the members of each group: a space has one at each end, at most."""
        for space in range(self.n_kept):
            linked = (self.reconstructed(space) > self.threshold) & (owners != owners[:, None])
            for end, sign in enumerate((1, -1)):
                if (members := linked.any(axis=0) & (sign * self.axes[:, space] > 0)).any():
                    yield (space, end), members

    def nearest(self, items: list[int]) -> tuple[int, int]:
        """Return the space and the end at which some items lie furthest out together."""
        places = self.axes[items].sum(axis=0)
        space = int(abs(places).argmax())
        return space, int(places[space] < 0)


def threshold_for(n_rows: int) -> float:
    """Return the residual that a pair must pass."""
    return max(SIGNIFICANT, LEAST_CORRELATION * n_rows**0.5)


def noise_level(address: Address, rng: np.random.Generator) -> float:
    """Return the strongest component of some tables whose columns are shuffled apart.

    It hardly depends on the number of rows, so a sample of them serves.
    """
    _, starts, sizes = np.unique(address.owners, return_index=True, return_counts=True)
    masks = address.rows_in(address.bits)[:, rng.permutation(address.n_rows)[:SHUFFLED_ROWS]]
    values = np.arange(len(masks)) - np.repeat(starts, sizes) + 1
    codes = np.add.reduceat(masks * values[:, None], starts) - 1
    tables = (Address.of_codes(rng.permuted(codes, axis=1), sizes) for _ in range(N_SHUFFLES))
    return max(np.linalg.eigvalsh(Pairs.of(table).residuals)[-1] for table in tables)


def links_among(pairs: Pairs, threshold: float) -> NDArray:
    """Tell which items may share a subgroup.

    The paper asks for a Dice overlap of a half. Values that are also common outside a source never
    reach it, so a pair also counts if it is half as strong as its items' strongest.
    """
    strengths = np.where(pairs.counts >= LEAST_ROWS, pairs.residuals, 0)
    best = strengths.max(axis=0, initial=0)
    is_close = strengths >= LEAST_RELATIVE_STRENGTH * np.sqrt(best * best[:, None])
    return (strengths > threshold) & (is_close | (pairs.dice() >= LEAST_DICE))


def subgroups(
    group: NDArray, taken: NDArray, links: NDArray, residuals: NDArray
) -> Iterator[list[int]]:
    """Yield sets of items that are linked throughout, each grown from one that is not `taken`.

    Sources may share values, so a subgroup may hold items of others, and of other groups.
    """
    strengths = np.where(links & group & group[:, None], residuals, 0)
    free = group & ~taken
    while (best := strengths.max(axis=0, initial=0) * free).any():
        seed = int(best.argmax())
        members = _grown([seed, int(strengths[seed].argmax())], group, links, residuals)
        free[members] = False
        yield members


def completed(members: list[int], address: Address) -> list[int]:
    """Add the items that the subgroup's rows hold, though no single member is linked to them.

    A value that several sources share is too common to go closely with any one value of theirs.
    """
    sizes, totals = sizes_of(address.bits), sizes_of(address.known)
    shares = sizes / totals.clip(1)
    while len(members) < MAX_SEARCHED:
        held = address.rows_in(address.bits[members]).sum(axis=0)
        core = packed(held >= LINKED_SHARE * len(members))
        both, known = sizes_of(address.bits & core), sizes_of(address.known & core)
        fits = both / known.clip(1) - shares >= LEAST_GAIN * (1 - shares)
        fits &= ~np.isin(address.owners, address.owners[members])
        chances = np.where(fits, fisher(Tables(both, sizes, known, totals)), 1)
        if chances.min() * len(chances) > JOINING_CHANCE:
            break
        members = [*members, int(chances.argmin())]
    return members


def _grown(members: list[int], group: NDArray, links: NDArray, residuals: NDArray) -> list[int]:
    """Add the item that goes best with the members, while there is one. The group's go first."""
    n_links, strength = links[members].sum(axis=0), residuals[members].sum(axis=0)
    while True:
        fits = n_links >= LINKED_SHARE * len(members)
        fits[members] = False
        if not fits.any():
            return members
        best = int(
            np.where(fits & group if (fits & group).any() else fits, strength, -np.inf).argmax()
        )
        members.append(best)
        n_links, strength = n_links + links[best], strength + residuals[best]
