"""Decide which rows the forest learns from, and which of them are drawn together."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pellucid.common.copies import copy_groups, donor_units
from pellucid.common.findings import counted
from pellucid.common.groups import check_one_a_row
from pellucid.common.labels import MIN_CLASS_ROWS, read_label
from pellucid.common.matrix import Matrix
from pellucid.common.sampling import sample_by_class
from pellucid.errors import InputError, listing

MIN_UNITS = 3
MIN_CLASS_UNITS = 2
# Copies join donors only while this many separate sets remain.
ENOUGH_UNITS = 5


class LeftOutWarning(UserWarning):
    """Some classes are too small to learn, and their rows are placed as new ones."""


@dataclass(frozen=True)
class TrainingSet:
    """The training `rows`, with their `label` and their class or bin in `codes`.

    `classes` is None for a numeric outcome. `units` has a number for every row of the data: that
    of its set of rows that are drawn together, or -1 if none of those trains.
    """

    rows: NDArray
    label: NDArray
    codes: NDArray
    classes: pd.Index | None
    units: NDArray

    @classmethod
    def choose(
        cls, x: Matrix, y: Any, groups: Any, max_rows: int | None, rng: np.random.Generator
    ) -> Self:
        """Take the labelled rows, or a sample of them, without classes that are too small."""
        if y is None:
            raise InputError("RFPHATE requires y to be passed, but the target y is None")
        label, units = read_label(y, x.shape[0]), copy_groups(x)
        noun = "different row" if groups is None else "donor"
        if groups is not None:
            units = donor_units(donor_codes(groups, len(units))[0], units, ENOUGH_UNITS)[0]
        is_labelled = label.codes >= 0 if label.values is None else ~np.isnan(label.values)
        rows = np.flatnonzero(is_labelled)
        if max_rows is not None and len(rows) > max_rows:
            rows = sample_by_class(rows, [label.codes], max_rows, rng)
        if len(rows) and (n_units := len(np.unique(units[rows]))) < MIN_UNITS:
            raise InputError(
                f"the labelled rows come from {counted(n_units, noun)}, too few to draw from; "
                f"at least {MIN_UNITS} are needed"
            )
        if label.values is not None:
            if np.ptp(label.values[rows]) == 0:
                raise InputError("the outcome is the same in every row that RF-PHATE trains on")
            return cls(rows, label.values[rows], label.codes[rows], None, _renumbered(units, rows))
        support = pd.Series(units[rows]).groupby(label.codes[rows]).nunique()
        kept = support.index[support >= MIN_CLASS_UNITS]
        small = [*label.too_small, *label.classes.delete(kept)]
        needs = f"at least {MIN_CLASS_ROWS} rows"
        needs += (
            ", not all copies" if groups is None else f" from at least {MIN_CLASS_UNITS} donors"
        )
        if len(kept) < 2:
            found = f"only {listing(label.classes[kept])} has" if len(kept) else "none has"
            raise InputError(f"two classes are needed that each have {needs}, but {found}")
        if small:
            message = f"RF-PHATE takes {listing(small)} as unlabelled: a class needs {needs}."
            warnings.warn(message, LeftOutWarning, stacklevel=3)
        rows = rows[np.isin(label.codes[rows], kept)]
        codes = kept.get_indexer(label.codes[rows])
        return cls(rows, codes, codes, label.classes[kept], _renumbered(units, rows))


def donor_codes(groups: Any, n_rows: int) -> tuple[NDArray, pd.Index]:
    """Return each row's donor's number, with -1 for none, and the donors."""
    check_one_a_row(groups, n_rows, "groups")
    return pd.factorize(pd.Series(np.asarray(groups, dtype=object)))


def _renumbered(units: NDArray, rows: NDArray) -> NDArray:
    return pd.Index(np.unique(units[rows])).get_indexer(units)
