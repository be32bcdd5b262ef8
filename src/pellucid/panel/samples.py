"""Decide what counts as one observation: a row, or all rows of a donor that share a label."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from pellucid.common.labels import Label
from pellucid.common.matrix import Matrix, to_dense
from pellucid.panel.target import Target

# A donor with this many rows has cells, and one with fewer has replicates or visits.
MANY_ROWS = 30
# The donors that a class needs, if the label is the donor's and if it is not, and an outcome needs.
CLASS_DONORS, PAIRED_DONORS, OUTCOME_DONORS = 3, 2, 6
# Copies are one measurement if this share of their sets have one label, and else coincidences.
AGREEING_COPIES = 0.9


@dataclass(frozen=True)
class Samples:
    """The observations that a panel learns from and is scored on.

    `of_row` gives each row's sample, or -1. A sample belongs to one of the `donors`, which are
    rows where there are none, and to one of the `blocks`: a donor's samples with one label. Tests
    count blocks. `too_rare` names the classes that were left out.
    """

    of_row: NDArray
    target: Target
    donors: NDArray
    blocks: NDArray
    classes: list[object]
    too_rare: list[object]

    @classmethod
    def of(
        cls,
        label: Label,
        units: NDArray,
        donors: NDArray | None,
        *,
        by_block: bool = False,
        keep_rare: bool = False,
    ) -> Self:
        """Gather rows. `units` numbers those that share a fold, and a donor of -1 is unknown.

        A donor's many rows stay apart if their labels differ, unless `by_block` is set.
        """
        values = label.codes if label.values is None else label.values
        is_known = label.codes >= 0 if label.values is None else ~np.isnan(label.values)
        rows = pd.DataFrame({"value": values, "bin": label.codes, "unit": units})
        rows = rows.assign(donor=units if donors is None else donors)[is_known].query("donor >= 0")
        if donors is None and not _copies_agree(rows):
            rows["donor"] = rows.index
        is_many = donors is not None and rows["donor"].value_counts().median() >= MANY_ROWS
        if donors is not None and not is_many:
            rows["donor"] = rows["unit"]
        is_paired = rows.groupby("donor")["value"].nunique().max() > 1
        classes, too_rare = list(label.classes), list(label.too_small)
        if label.values is not None:
            classes, too_rare = [], []
        elif not keep_rare:
            holders = rows.groupby("value")["unit"].nunique()
            kept = holders.index[holders >= (PAIRED_DONORS if is_paired else CLASS_DONORS)]
            too_rare += [name for code, name in enumerate(classes) if code not in kept]
            classes = [classes[code] for code in kept]
            rows = rows.assign(value=kept.get_indexer(rows["value"])).query("value >= 0")
        stay_apart = is_many and is_paired and not by_block
        blocks = rows.groupby(["donor", "bin" if stay_apart else "value"], sort=False).ngroup()
        of_row = np.full(len(values), -1)
        of_row[rows.index] = np.arange(len(rows)) if stay_apart else blocks
        rows = (
            rows.assign(block=blocks)
            if stay_apart
            else rows.assign(block=blocks)[~blocks.duplicated()]
        )
        target = Target(rows["value"].to_numpy(), len(classes), _numbered(rows["unit"]))
        return cls(
            of_row, target, _numbered(rows["donor"]), rows["block"].to_numpy(), classes, too_rare
        )

    def __len__(self) -> int:
        return len(self.target)

    def __getitem__(self, samples: NDArray) -> Self:
        """Keep the samples with these numbers, which are in order."""
        numbers = np.full(len(self) + 1, -1)
        numbers[samples] = np.arange(len(samples))
        donors, blocks = (_numbered(each[samples]) for each in (self.donors, self.blocks))
        target = self.target[samples]
        return replace(
            self, of_row=numbers[self.of_row], target=target, donors=donors, blocks=blocks
        )

    @property
    def n_donors(self) -> int:
        return len(np.unique(self.donors))

    @property
    def is_paired(self) -> bool:
        """Whether some donors have several labels."""
        return len(np.unique(self.blocks)) > self.n_donors

    @property
    def can_be_split(self) -> bool:
        if len(np.unique(self.target.values)) < 2:
            return False
        is_outcome = not self.target.n_classes and not self.is_paired
        return self.target.n_units >= (OUTCOME_DONORS if is_outcome else PAIRED_DONORS)

    def in_blocks(self) -> tuple[Target, NDArray]:
        """Return each block's label and unit, and the number of its first sample."""
        first, target = np.unique(self.blocks, return_index=True)[1], self.target
        values = target.values[first]
        if not target.n_classes:
            values = pd.Series(target.values).groupby(self.blocks).mean().to_numpy()
        return Target(values, target.n_classes, target.units[first]), first


def summed(x: Matrix, groups: NDArray) -> Matrix:
    """Return the sum of each group's rows. Groups are numbered from 0, and -1 is none."""
    rows = np.flatnonzero(groups >= 0)
    members = np.ones(len(rows), x.dtype if x.dtype.kind == "f" else float), (groups[rows], rows)
    return sparse.csr_matrix(members, (groups.max() + 1, len(groups))) @ x


def averaged(x: Matrix, groups: NDArray) -> Matrix:
    """Return the mean of each group's rows, without their missing values."""
    sizes = np.bincount(groups[groups >= 0])
    if sizes.max() == 1:
        rows = np.argsort(groups, kind="stable")[len(groups) - len(sizes) :]
        return x if np.array_equal(rows, np.arange(len(groups))) else x[rows]
    if isinstance(x, sparse.csr_matrix):
        means = sparse.diags((1 / sizes).astype(np.float32)) @ summed(x, groups)
        return to_dense(means) if means.nnz > np.prod(means.shape) / 4 else means
    is_known = ~np.isnan(x)
    with np.errstate(invalid="ignore"):
        return summed(np.where(is_known, x, 0), groups) / summed(is_known.astype(x.dtype), groups)


def commonest(values: NDArray, groups: NDArray) -> NDArray:
    """Return the value that most rows of each group have."""
    pairs = pd.DataFrame({"group": groups, "value": values})[groups >= 0]
    counted = pairs.groupby(["group", "value"]).size().sort_values(ascending=False, kind="stable")
    return counted.reset_index().drop_duplicates("group").sort_values("group")["value"].to_numpy()


def _copies_agree(rows: pd.DataFrame) -> bool:
    copies = rows[rows["unit"].duplicated(keep=False)]
    labels = copies.groupby("unit")["value"].nunique()
    return bool(copies.empty or (labels == 1).mean() >= AGREEING_COPIES)


def _numbered(values: pd.Series | NDArray) -> NDArray:
    return np.unique(values, return_inverse=True)[1]
