"""Test patterns on rows that had no part in finding them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from pellucid.common.matrix import row_blocks
from pellucid.pdd.address import WORD, Address, class_sets, subset_covers
from pellucid.pdd.binning import Binning
from pellucid.pdd.significance import Tables, across_donors, within_batches
from pellucid.pdd.splitting import Replication
from pellucid.pdd.table import Table


class HeldOut:
    """The held-out rows, laid out so that each word of a set is of one donor and one batch."""

    def __init__(
        self, binning: Binning, table: Table, rows: NDArray, replication: Replication
    ) -> None:
        self.has_donors = replication.donors is not None
        donors = np.zeros_like(rows) if replication.donors is None else replication.donors[rows]
        cells, cell_of, sizes = np.unique(
            np.column_stack([donors, replication.batches[rows]]),
            axis=0,
            return_inverse=True,
            return_counts=True,
        )
        n_words = -(-sizes // WORD)
        self._starts = n_words.cumsum() - n_words
        self._rows, self._width = rows, WORD * n_words.sum()
        self._places = (
            WORD * self._starts[cell_of] + pd.Series(cell_of).groupby(cell_of).cumcount().to_numpy()
        )
        self._donors, self._batches = (_members(column) for column in cells.T)
        rows_by_batch = self._donors.T @ sparse.diags(sizes.astype(float)) @ self._batches
        self._batch_of_donor = _members(np.asarray(rows_by_batch.argmax(axis=1)).ravel())
        codes = self._laid_out(binning.codes(table, rows))
        self.address = Address.of_codes(codes, binning.sizes)

    def associations(self, patterns: Sequence[Sequence[int]]) -> pd.DataFrame:
        """Return each pattern's rows, their ratio to chance, and its weakest split's p-value.

        A pattern passes only if each way to split it gives two parts that go together.
        """
        results, lengths = np.zeros((len(patterns), 3)), np.array([len(each) for each in patterns])
        for length in np.unique(lengths):
            chosen = np.flatnonzero(lengths == length)
            for block in row_blocks(len(chosen), self._width // 16 << length):
                items = np.array([patterns[at] for at in chosen[block]])
                known = np.bitwise_and.reduce(self.address.known[items], axis=1)
                counts = self._counts(subset_covers(self.address.bits[items], known))
                parts = np.arange(1, 1 << length - 1)
                sides = counts[:, -1:], counts[:, parts], counts[:, -1 - parts], counts[:, :1]
                totals = counts.sum(axis=-1)
                n_known = totals[:, 0].clip(1)
                chance = n_known * (totals[:, 1 << np.arange(length)] / n_known[:, None]).prod(
                    axis=1
                )
                p = self._p_values(Tables(*np.broadcast_arrays(*sides))).max(axis=1)
                results[chosen[block]] = np.column_stack(
                    [totals[:, -1], _ratio(totals[:, -1], chance), p]
                )
        return pd.DataFrame(results, columns=["support", "lift", "p"])

    def links(
        self, patterns: Sequence[Sequence[int]], wanted: NDArray, classes: NDArray
    ) -> pd.DataFrame:
        """Return each pattern's rows, the `wanted` class's share and lift, and a p-value."""
        sets = class_sets(self._laid_out(classes[self._rows]), classes.max() + 1)
        labelled, results = np.bitwise_or.reduce(sets), np.zeros((len(patterns), 4))
        for block in row_blocks(len(patterns), self._width // 4):
            known = labelled & [
                np.bitwise_and.reduce(self.address.known[list(each)]) for each in patterns[block]
            ]
            held, inside = self.address.covers(patterns[block]) & known, sets[wanted[block]] & known
            tables = Tables(*map(self._counts, (held & inside, held, inside, known)))
            hits, support, size, total = tables.pooled()
            share = _ratio(hits, support)
            lift = _ratio(share, _ratio(size, total))
            results[block] = np.column_stack([support, share, lift, self._p_values(tables)])
        return pd.DataFrame(results, columns=["support", "share", "lift", "p"])

    def _laid_out(self, codes: NDArray) -> NDArray:
        padded = np.full((*codes.shape[:-1], self._width), -1, dtype=codes.dtype)
        padded[..., self._places] = codes
        return padded

    def _counts(self, sets: NDArray) -> NDArray:
        return np.add.reduceat(
            np.bitwise_count(sets), self._starts, axis=-1, dtype=np.int32
        ).astype(float)

    def _p_values(self, tables: Tables) -> NDArray:
        flat = Tables(*(part.reshape(-1, part.shape[-1]) for part in tables))
        p = within_batches(flat.pooled(self._batches))
        if self.has_donors:
            p = np.maximum(p, across_donors(flat.pooled(self._donors), self._batch_of_donor))
        return p.reshape(tables.both.shape[:-1])


def _members(groups: NDArray) -> sparse.csr_matrix:
    codes = pd.factorize(groups)[0]
    return sparse.csr_matrix((np.ones(len(codes)), (np.arange(len(codes)), codes)))


def _ratio(numerator: NDArray, denominator: NDArray) -> NDArray:
    return numerator / np.where(denominator > 0, denominator, np.nan)
