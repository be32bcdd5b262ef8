"""The address table: for each item, the set of rows that hold it, as bits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pellucid.common.matrix import row_blocks
from pellucid.pdd.binning import Binning
from pellucid.pdd.table import Table

WORD = 64
ROWS_AT_ONCE = 512 * WORD


@dataclass(frozen=True)
class Address:
    """`bits` has a set for each item, and `owners` the attribute that each item is a value of."""

    bits: NDArray
    owners: NDArray
    n_rows: int

    @classmethod
    def of(cls, binning: Binning, table: Table, rows: NDArray | None = None) -> Self:
        """Look up some rows of a table, or all."""
        n_rows = len(table if rows is None else rows)
        blocks = (slice(at, at + ROWS_AT_ONCE) for at in range(0, n_rows, ROWS_AT_ONCE))
        parts = [
            cls.of_codes(
                binning.codes(table, block if rows is None else rows[block]), binning.sizes
            )
            for block in blocks
        ]
        return cls(np.hstack([part.bits for part in parts]), parts[0].owners, n_rows)

    @classmethod
    def of_codes(cls, codes: NDArray, sizes: NDArray) -> Self:
        """Take the numbers of the rows' values, of shape (attributes, rows)."""
        owners = np.repeat(np.arange(len(sizes)), sizes)
        values = np.arange(len(owners)) - (sizes.cumsum() - sizes)[owners]
        return cls(
            packed(codes[owners] == values.astype(codes.dtype)[:, None]), owners, codes.shape[1]
        )

    @cached_property
    def known(self) -> NDArray:
        """For each item, the rows in which its attribute is not missing."""
        by_attribute = np.zeros((self.owners.max(initial=0) + 1, self.bits.shape[1]), np.uint64)
        np.bitwise_or.at(by_attribute, self.owners, self.bits)
        return by_attribute[self.owners]

    def only(self, items: NDArray) -> Self:
        """Return the table of some items, which are numbered anew."""
        return type(self)(self.bits[items], self.owners[items], self.n_rows)

    def with_classes(self, classes: NDArray, n_classes: int) -> Self:
        """Return the table with the label as a last attribute."""
        bits = np.vstack([self.bits, class_sets(classes, n_classes)])
        owners = np.append(self.owners, np.full(n_classes, self.owners.max(initial=0) + 1))
        return type(self)(bits, owners, self.n_rows)

    def covers(self, patterns: Sequence[Sequence[int]]) -> NDArray:
        """Return the set of rows that hold each pattern."""
        sets = np.empty((len(patterns), self.bits.shape[1]), dtype=np.uint64)
        for at, items in enumerate(patterns):
            sets[at] = np.bitwise_and.reduce(self.bits[list(items)])
        return sets

    def rows_in(self, sets: NDArray) -> NDArray:
        """Return sets as masks of rows."""
        bytes_ = np.ascontiguousarray(sets).view(np.uint8)
        return np.unpackbits(bytes_, axis=-1, count=self.n_rows).view(bool)

    def blocks(self, sets: NDArray) -> Iterator[tuple[slice, NDArray]]:
        """Yield runs of rows, each with a small mask of shape (rows, sets)."""
        for words in row_blocks(sets.shape[1], WORD * len(sets)):
            rows = slice(WORD * words.start, min(WORD * words.stop, self.n_rows))
            part = replace(self, n_rows=rows.stop - rows.start)
            yield rows, part.rows_in(sets[:, words]).T


def packed(masks: NDArray) -> NDArray:
    """Return masks of rows, along the last axis, as sets."""
    bytes_ = np.packbits(masks, axis=-1)
    padding = [(0, 0)] * (bytes_.ndim - 1) + [(0, -bytes_.shape[-1] % 8)]
    return np.ascontiguousarray(np.pad(bytes_, padding)).view(np.uint64)


def class_sets(classes: NDArray, n_classes: int) -> NDArray:
    """Return the set of each class's rows."""
    return packed(classes == np.arange(n_classes)[:, None])


def sizes_of(sets: NDArray) -> NDArray:
    """Return how many rows each set has."""
    return np.bitwise_count(sets).sum(axis=-1, dtype=np.int32).astype(np.int64)


def overlaps(first: NDArray, second: NDArray | None = None) -> NDArray:
    """Count the rows that each of the `first` sets shares with each `second`, or each other."""
    counts = np.zeros((len(first), len(first if second is None else second)), dtype=np.int64)
    if second is None:
        for at, rows in enumerate(first):
            counts[at, at:] = counts[at:, at] = sizes_of(first[at:] & rows)
    else:
        for at, rows in enumerate(second):
            counts[:, at] = sizes_of(first & rows)
    return counts


def subset_covers(sets: NDArray, start: NDArray) -> NDArray:
    """Intersect `start` with each subset of the sets. Bit i of a subset's number stands for set i.

    The sets lie along the last axis but one, and so do the subsets.
    """
    covers = start[..., None, :]
    for at in range(sets.shape[-2]):
        covers = np.concatenate([covers, covers & sets[..., at, None, :]], axis=-2)
    return covers
