"""Turn each column into a few values. A value of a column is an item, and items are numbered."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pellucid.errors import InputError, listing
from pellucid.pdd.table import Table

MAX_CODES = 6
MIN_ZERO_SHARE = 0.05
BIN_NAMES = {
    1: ["present"],
    2: ["low", "high"],
    3: ["low", "middle", "high"],
    4: ["lowest", "low", "high", "highest"],
    5: ["lowest", "low", "middle", "high", "highest"],
}


@dataclass(frozen=True)
class Attribute:
    """A column's values. With `edges` they are bins, each of which includes its upper edge."""

    name: Hashable
    values: list[Any]
    edges: list[float] | None = None

    def codes(self, column: NDArray, levels: list[Any] | None) -> NDArray:
        """Number a column's entries by their values. A missing or unknown one gets -1."""
        if self.edges is not None:
            if levels:
                raise InputError(f"{self.name!r} held numbers, but now has {listing(levels, 3)}")
            codes = sum((column > np.float64(edge) for edge in self.edges), np.int8(0))
            return np.where(np.isnan(column), -1, codes)
        found, inverse = np.unique(np.nan_to_num(column, nan=np.inf), return_inverse=True)
        own = {_key(value): code for code, value in enumerate(self.values)}
        keys = [
            None if np.isinf(each) else _key(each if levels is None else levels[int(each)])
            for each in found
        ]
        return np.array([own.get(key or "", -1) for key in keys], dtype=np.int8)[inverse]

    def text(self, code: int) -> str:
        """Return a value in words."""
        return f"{self.name}{' = ' if self.edges is None else ' '}{self.values[code]}"


@dataclass(frozen=True)
class Binning:
    """The attributes that are mined."""

    attributes: list[Attribute]

    @classmethod
    def fit(cls, table: Table, rows: NDArray, columns: NDArray, n_bins: int) -> Self:
        """Learn the columns' values from some rows."""
        return cls(
            [
                attribute_of(table.names[at], values, table.levels.get(at), n_bins)
                for at, values in zip(columns, table.take(rows, columns), strict=True)
            ]
        )

    @cached_property
    def sizes(self) -> NDArray:
        """How many values each attribute has."""
        return np.array([len(each.values) for each in self.attributes], dtype=np.intp)

    @cached_property
    def items(self) -> list[tuple[Hashable, Any]]:
        """Each item as (column, value)."""
        return [(each.name, value) for each in self.attributes for value in each.values]

    @cached_property
    def texts(self) -> list[str]:
        """Each item in words."""
        return [each.text(code) for each in self.attributes for code in range(len(each.values))]

    def phrase(self, items: Any) -> str:
        """Return a pattern in words."""
        return " and ".join(self.texts[item] for item in items)

    def edges(self) -> pd.DataFrame:
        """Return the edges of each bin."""
        bins = [
            (each.name, value, *span)
            for each in self.attributes
            if each.edges is not None
            for value, span in zip(
                each.values, pairwise([-np.inf, *each.edges, np.inf]), strict=True
            )
        ]
        return pd.DataFrame(bins, columns=["column", "value", "above", "up_to"])

    def from_adjacent_bins(self, counts: NDArray) -> NDArray:
        """Return, for each item, the counts of the bins beside it. Absence lies beside none."""
        follows = np.array(
            [
                each.edges is not None and code > 0 and each.values[code - 1] != "absent"
                for each in self.attributes
                for code in range(len(each.values))
            ]
        )[:, None]
        return np.roll(counts, 1, axis=0) * follows + np.roll(counts * follows, -1, axis=0)

    def codes(self, table: Table, rows: NDArray | slice) -> NDArray:
        """Return the number of each row's value, of shape (attributes, rows)."""
        places = {name: at for at, name in enumerate(table.names)}
        if absent := [each.name for each in self.attributes if each.name not in places]:
            raise InputError(f"the patterns read columns that the data lacks: {listing(absent)}")
        columns = np.array([places[each.name] for each in self.attributes], dtype=np.intp)
        part = table.take(rows, columns)
        codes = np.empty(part.shape, dtype=np.int8)
        for at, each in enumerate(self.attributes):
            codes[at] = each.codes(part[at], table.levels.get(columns[at]))
        return codes


def attribute_of(
    name: Hashable, column: NDArray, levels: list[Any] | None, n_bins: int
) -> Attribute:
    """Keep categories and a few whole numbers as they are, and cut others into equal bins."""
    distinct, counts = np.unique(column[~np.isnan(column)].astype(float), return_counts=True)
    if levels is not None:
        return Attribute(name, sorted((levels[int(code)] for code in distinct), key=str))
    if len(distinct) <= MAX_CODES and (distinct % 1 == 0).all():
        return Attribute(name, [int(value) for value in distinct])
    zero_share = counts[0] / counts.sum() if distinct[0] == 0 else 0
    if zero_share < MIN_ZERO_SHARE:
        edges = _equal_edges(distinct, counts, n_bins)
        return Attribute(name, BIN_NAMES[len(edges) + 1], edges)
    edges = _equal_edges(distinct[1:], counts[1:], max(1, round(n_bins * (1 - zero_share))))
    return Attribute(name, ["absent", *BIN_NAMES[len(edges) + 1]], [0.0, *edges])


def _equal_edges(distinct: NDArray, counts: NDArray, n_bins: int) -> list[float]:
    """Cut off one bin at a time, so that the rest is still shared evenly after a large tie."""
    if n_bins == 1 or len(distinct) == 1:
        return []
    last = int(np.argmin(abs(counts.cumsum()[:-1] - counts.sum() / n_bins)))
    rest = _equal_edges(distinct[last + 1 :], counts[last + 1 :], n_bins - 1)
    return [float(distinct[last : last + 2].mean()), *rest]


def _key(value: Any) -> str:
    """Match 1, 1.0 and "1", since a column's type may differ from one file to the next."""
    return str(value).removesuffix(".0")
