"""What every part of a fit reads: the table, its label, its design and the settings."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pellucid.common.labels import read_label
from pellucid.common.matrix import sample_rows
from pellucid.errors import InputError
from pellucid.pdd.binning import Binning, attribute_of
from pellucid.pdd.growth import Search
from pellucid.pdd.leading import leading_columns
from pellucid.pdd.splitting import Replication
from pellucid.pdd.table import Table, plain

# More rows than this sharpen no pattern. All rows are still matched against those that are found.
MAX_ROWS = 50_000
MAX_ITEMS = 2500
MAX_CLASSES = 200


@dataclass(frozen=True)
class Study:
    """`classes` numbers each row's class in `class_names`, with -1 for none."""

    table: Table
    usable: NDArray
    classes: NDArray
    class_names: list[Any]
    replication: Replication
    search: Search
    n_bins: int
    max_features: int
    seed: int

    def sample(self, marked: NDArray) -> NDArray:
        """Return the marked rows without copies, or a sample of them."""
        rows = np.flatnonzero(marked & self.replication.original)
        return rows[sample_rows(len(rows), MAX_ROWS, np.random.default_rng(self.seed))]

    def leading(self, rows: NDArray, *, with_label: bool) -> NDArray:
        """Return the columns to mine, judged on these rows."""
        sizes = [len(self.table.levels.get(at, range(self.n_bins + 1))) for at in self.usable]
        fitting = np.count_nonzero(np.sort(sizes)[::-1].cumsum() <= MAX_ITEMS)
        classes = self.classes if with_label else None
        rows = rows[self.classes[rows] >= 0] if with_label else rows
        limit = min(self.max_features, int(fitting))
        return leading_columns(self.table, rows, self.usable, limit, classes)

    def binning(self, rows: NDArray, columns: NDArray) -> Binning:
        """Return the columns' values, as these rows have them."""
        return Binning.fit(self.table, rows, columns, self.n_bins)


def read_classes(y: Any, n_rows: int) -> tuple[NDArray, list[Any], list[Any]]:
    """Return each row's class, the classes, and those too small to use. An outcome gets thirds."""
    if y is None:
        return np.full(n_rows, -1), [], []
    label = read_label(y, n_rows)
    codes, names = label.codes, [plain(name) for name in label.classes]
    if label.values is not None:
        thirds = attribute_of("y", label.values, None, 3)
        return thirds.codes(label.values, None).astype(np.intp), thirds.values, []
    if not 2 <= len(names) <= MAX_CLASSES:
        raise InputError(
            f"the label has {len(names):,} classes of three rows or more; patterns need from 2 to "
            f"{MAX_CLASSES}"
        )
    return codes, names, list(label.too_small)
