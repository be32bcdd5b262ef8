"""How steps pass annotated data to each other, and write tables.

A step's share of `result.h5ad` is a part: an h5ad file without X, which `assemble` merges by name.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import anndata as ad
import h5py
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from pellucid.common.matrix import Matrix, as_matrix
from pellucid.steps.facts import leave_empty

ALL = slice(None)
ROWS_AT_ONCE = 8192
# A spreadsheet would run a cell that starts with one of these as a formula.
FORMULA = re.compile(r"^(?=[=+\-@\t\r])(?![-+]?\d+\.?\d*$)")


def write_h5ad(path: Path, data: ad.AnnData) -> None:
    """Write annotated data, whichever kind of string pandas gave its names."""
    with ad.settings.override(allow_write_nullable_strings=True):
        data.write_h5ad(path)


def write_part(path: Path, **slots: Any) -> None:
    """Write annotations, given as AnnData's `obs`, `var`, `obsm`, `varm` and `uns`."""
    write_h5ad(path, ad.AnnData(**slots))


def read_slot(path: Path, slot: str) -> Any:
    """Read one entry of an h5ad file, such as "obs" or "obsm/X_evnet"."""
    with h5py.File(path, "r") as file:
        return ad.io.read_elem(file[slot])


def read_rows(path: Path, rows: NDArray, features: pd.Index | None = None) -> Matrix:
    """Read some rows of X, given in order, and the named features, without holding the others."""
    names = None if features is None else read_slot(path, "var").index
    columns = ALL if names is None or names.equals(features) else names.get_indexer(features)
    with h5py.File(path, "r") as file:
        stored = file["X"]
        x = stored if isinstance(stored, h5py.Dataset) else ad.io.sparse_dataset(stored)
        edges = np.arange(0, x.shape[0], ROWS_AT_ONCE)
        blocks = [
            _part(as_matrix(x[start : start + ROWS_AT_ONCE]), within - start, columns)
            for start, within in zip(
                edges, np.split(rows, rows.searchsorted(edges[1:])), strict=True
            )
        ]
    return sparse.vstack(blocks, "csr") if sparse.issparse(blocks[0]) else np.vstack(blocks)


def _part(x: Matrix, rows: NDArray, columns: NDArray | slice) -> Matrix:
    # Indexing copies a sparse matrix even where it takes all of it.
    x = x if len(rows) == x.shape[0] else x[rows]
    return x if columns is ALL else x[:, columns]


def read_values(path: Path, rows: NDArray | None = None) -> ad.AnnData:
    """Read X with its annotations and our record, without the layers and raw beside it."""
    x = read_slot(path, "X") if rows is None else read_rows(path, rows)
    return _annotated(x, path, ALL if rows is None else rows)


@contextmanager
def opened_values(path: Path) -> Iterator[ad.AnnData]:
    """Give what `read_values` does, but with a sparse X left on disk."""
    with h5py.File(path, "r") as file:
        stored = file["X"]
        x = stored[:] if isinstance(stored, h5py.Dataset) else ad.io.sparse_dataset(stored)
        yield _annotated(x, path, ALL)


def _annotated(x: Any, path: Path, rows: NDArray | slice) -> ad.AnnData:
    obs, var, record = (read_slot(path, slot) for slot in ("obs", "var", "uns/pellucid"))
    return ad.AnnData(x, obs.iloc[rows], var, uns={"pellucid": record})


def write_table(path: Path, table: pd.DataFrame) -> None:
    """Write a TSV file in which the user's text stays text."""
    if not len(table.columns):
        return leave_empty(path)
    texts = table.select_dtypes(exclude=["number", "bool"]).columns
    safe = {name: table[name].astype(object).map(_as_text, na_action="ignore") for name in texts}
    table.assign(**safe).to_csv(path, sep="\t", index=False, float_format="%.6g")


def _as_text(cell: object) -> str:
    return FORMULA.sub("'", str(cell))
