"""Decide which rows find the patterns, which confirm them, and which may vouch for a label."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pellucid.common.copies import copy_groups, donor_units
from pellucid.common.folds import assign_folds
from pellucid.common.groups import check_one_a_row
from pellucid.common.matrix import to_dense
from pellucid.errors import InputError
from pellucid.pdd.table import Table

LEAST_DONORS = 3
LEAST_DISTINCT_ROWS = 20
MAX_WEIGHED_COLUMNS = 100
CHANCE_OF_COPY = 0.01


@dataclass(frozen=True)
class Replication:
    """Each row's donor and batch, its unit, which no split divides, and whether it is `original`.

    Without donors, `donors` is None. Rows whose donor is missing count as one more donor.
    """

    donors: NDArray | None
    batches: NDArray
    units: NDArray
    original: NDArray

    @classmethod
    def of(cls, table: Table, groups: Any = None, batches: Any = None) -> Self:
        """Read the donors and batches, and find the copies."""
        copies = _copies(table)
        donors = None if groups is None else _numbered(groups, len(table), "groups")
        units = copies if donors is None else donor_units(donors, copies, 2 * LEAST_DONORS)[0]
        strata = (
            np.zeros_like(units) if batches is None else _numbered(batches, len(table), "batches")
        )
        # A batch that holds one donor counts as that donor, so such batches are pooled.
        n_donors = (
            pd.Series(units if donors is None else donors).groupby(strata).transform("nunique")
        )
        strata = pd.factorize(np.where(n_donors > 1, strata, -1))[0]
        return cls(donors, strata, units, ~pd.Series(copies).duplicated().to_numpy())

    def folds(self, classes: NDArray | None, n_folds: int, seed: int) -> NDArray:
        """Return each row's fold."""
        label = None if classes is None else pd.Series(classes).astype("category")
        return assign_folds(self.units, label, n_folds, seed)

    def held_out(self, classes: NDArray | None, seed: int) -> NDArray:
        """Mark half of the units, or none if half of the donors could confirm nothing."""
        marked = self.folds(classes, 2, seed) == 0
        too_few = self.donors is not None and len(np.unique(self.donors[marked])) < LEAST_DONORS
        return marked & (not too_few and not marked.all())

    def checked(self, held_out: Any) -> NDArray:
        """Return a user's own mask of held-out rows."""
        check_one_a_row(held_out, len(self.units), "held_out")
        marked = np.asarray(held_out)
        if marked.dtype != bool or marked.all():
            raise InputError("held_out must mark some rows as True, and leave others to be mined")
        # Copies may be divided, since only the first of them is mined or tested.
        if self.donors is not None and np.isin(self.donors[marked], self.donors[~marked]).any():
            raise InputError("held_out divides a donor's rows; keep them together")
        return marked

    def label_is_the_donors(self, classes: NDArray) -> bool:
        """Tell whether each donor has one class."""
        if self.donors is None:
            return False
        known = classes >= 0
        return bool(pd.Series(classes[known]).groupby(self.donors[known]).nunique().max() == 1)


def _numbered(values: Any, n_rows: int, what: str) -> NDArray:
    check_one_a_row(values, n_rows, what)
    return pd.factorize(pd.Series(values), use_na_sentinel=False)[0]


def _copies(table: Table) -> NDArray:
    """Number the rows so that copies share a number, unless chance would make them equal.

    A few columns of few values give equal rows in any study. To keep those together would split
    the table by its values, and set the halves against each other.
    """
    copies, own = copy_groups(table.values), np.arange(len(table))
    repeated = np.flatnonzero(np.bincount(copies)[copies] > 1)
    if copies.max() + 1 < LEAST_DISTINCT_ROWS:
        return own
    if not len(repeated) or len(table.names) > MAX_WEIGHED_COLUMNS:
        return copies
    expected = np.full(len(repeated), float(len(table)))
    distinct = np.unique(copies, return_index=True)[1]
    for at in range(len(table.names)):
        codes = pd.factorize(to_dense(table.values[:, [at]])[:, 0], use_na_sentinel=False)[0]
        expected *= (np.bincount(codes[distinct]) / len(distinct))[codes[repeated]]
    by_chance = repeated[expected > CHANCE_OF_COPY]
    copies[by_chance] = len(table) + by_chance
    return pd.factorize(copies)[0]
