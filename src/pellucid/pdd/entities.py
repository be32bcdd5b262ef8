"""The entity space: each row's cluster, the patterns that it holds, and its class status."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pellucid.pdd.address import Address, sizes_of

STATUSES = ("Cor", "Inc", "Und", "OL", "Cra")
COR, INC, UND, OL, CRA = range(len(STATUSES))
LEAST_ENRICHMENT = 2


@dataclass(frozen=True)
class Clusters:
    """Subgroups, with the `shares` of all rows that hold their items, and then `rare` groups."""

    names: list[str]
    subgroups: list[list[int]]
    shares: list[list[float]]
    rare: list[list[int]]

    @classmethod
    def fit(
        cls, address: Address, subgroups: dict[str, list[int]], rare: dict[str, list[int]]
    ) -> Self:
        """Take the items of each, by name."""
        shares = sizes_of(address.bits) / address.n_rows
        own = [shares[members].tolist() for members in subgroups.values()]
        return cls([*subgroups, *rare], list(subgroups.values()), own, list(rare.values()))

    def assign(self, address: Address) -> NDArray:
        """Return each row's cluster, or -1.

        By the paper's sharing, a subgroup of common values would take every row. So a value
        counts here by its rarity, and a row joins where it most exceeds the mean row.
        """
        labels, best = np.full(address.n_rows, -1), np.zeros(address.n_rows)
        for at, members in enumerate(self.subgroups):
            shares, held = np.array(self.shares[at]), address.rows_in(address.bits[members])
            weights, count = -np.log(shares), held.sum(axis=0, dtype=np.int16)
            excess = sum(map(np.multiply, held, weights.astype(np.float32))) - weights @ shares
            is_much = (count > len(members) / 2) | (count >= LEAST_ENRICHMENT * shares.sum())
            wins = (excess > best) & (count > 1) & is_much
            labels[wins], best[wins] = at, excess[wins]
        for at, items in enumerate(self.rare, start=len(self.subgroups)):
            labels[address.rows_in(address.covers([items])[0])] = at
        return labels


def sharing(address: Address, members: list[int]) -> NDArray:
    """Return the share of a subgroup's items that each row holds."""
    return address.rows_in(address.bits[members]).mean(axis=0, dtype=np.float32)


def tally(address: Address, covers: NDArray, owners: NDArray, n_owners: int) -> NDArray:
    """Return how many of each owner's patterns each row holds, of shape (owners, rows)."""
    counts = np.zeros((n_owners, address.n_rows), dtype=np.int16)
    for rows, owner in zip(covers, owners, strict=True):
        counts[owner] += address.rows_in(rows)
    return counts


def class_status(counts: NDArray, classes: NDArray) -> tuple[NDArray, NDArray]:
    """Return each row's status, and the class of most of its patterns, from `tally` by class."""
    rows = np.arange(len(classes))
    own, others = counts[classes, rows], counts.copy()
    others[classes, rows] = 0
    rival = others.max(axis=0)
    # A row cannot be blamed for lacking patterns that its class does not have.
    has_none = counts.max(axis=1)[classes] == 0
    cases = [has_none, (own == 0) & (rival == 0), own > rival, own == rival, own == 0]
    status = np.select(cases, [UND, OL, COR, UND, CRA], INC)
    is_other = np.isin(status, (INC, CRA))
    return status, np.select([status == COR, is_other], [classes, others.argmax(axis=0)], -1)


def follows_free_run(with_label: NDArray, without_label: NDArray) -> NDArray:
    """Tell where the run without the label decides, by the paper's two integration rules."""
    readjusts = (without_label == CRA) & (with_label == INC)
    fills_in = np.isin(with_label, (OL, UND)) & ~np.isin(without_label, (OL, UND))
    return readjusts | fills_in
