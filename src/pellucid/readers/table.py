"""A plain table: find its ids, its measurements and its annotations."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
from anndata import AnnData
from numpy.typing import NDArray

from pellucid.common.findings import counted
from pellucid.common.names import folded, made_unique, safe_key
from pellucid.errors import listing
from pellucid.readers.cells import Numbers, as_annotation, as_ids, as_numbers
from pellucid.readers.column_roles import (
    ASSAY_COLUMNS,
    ID_HEADER,
    id_column,
    measurements,
    without_annotations,
)
from pellucid.readers.orientation import has_samples_in_columns
from pellucid.readers.sheet import Sheet
from pellucid.readers.source import Request, described


def read_table(sheet: Sheet, request: Request) -> AnnData:
    """Return a table's measurements as X, and its other columns as annotations."""
    names, columns = _filled_columns(sheet)
    notes = list(sheet.notes)
    text_rows = _text_rows(columns)
    whole = columns
    if text_rows.any():
        columns = [column.without(text_rows) for column in columns]
    id_at = id_column(names, columns)
    roles = set(map(folded, request.annotations))
    numeric = [
        at
        for at, column in enumerate(columns)
        if at != id_at and folded(names[at]) not in roles and column.is_numeric()
    ]
    measured = measurements(names, columns, numeric)
    n_rows = len(columns[0].values)
    ids = np.arange(n_rows).astype(str) if id_at is None else as_ids(columns[id_at].cells)
    values = _stacked([columns[at].checked(names[at]) for at in measured], n_rows)
    across = [names[at] for at in measured]
    turned = request.samples_in == "columns" and bool(measured)
    if request.samples_in == "auto" and id_at is not None and len(across) > 1:
        labelled = bool(roles.intersection(map(folded, names)))
        turned = has_samples_in_columns(
            names[id_at], list(ids), across, values, request.sheet_values, labelled=labelled
        )
    if turned and (samples := without_annotations(names, measured)) != measured:
        values = values[:, np.isin(measured, samples)]
        measured, across = samples, [names[at] for at in samples]
    others = sorted(set(range(len(names))) - set(measured))
    if turned:
        others = [at for at in others if at != id_at]
    elif id_at is not None and not names[id_at]:
        others.remove(id_at)
    down = pd.DataFrame(
        {
            key: as_annotation(columns[at])
            for key, at in zip(_keys(names, others), others, strict=True)
        },
        index=pd.Index(ids, dtype=object),
    )
    along = pd.DataFrame(index=pd.Index(across, dtype=object))
    if turned:
        obs = _row_annotations(along, whole, text_rows, id_at, measured)
        return _turned(sheet, values, down, obs, request, notes)
    if text_rows.any():
        notes.append(f"Skipped {counted(text_rows.sum(), 'row')} of text among the numbers.")
    notes.append("Read one sample a row; read.samples_in: columns reads the table the other way.")
    if skipped := sorted(set(numeric) - set(measured)):
        notes.append(
            f"Took these numeric columns as annotations: {listing(names[at] for at in skipped)}. "
            "--keep makes one a feature."
        )
    is_assay = len(measured) >= ASSAY_COLUMNS
    data = AnnData(values, obs=down, var=along)
    return described(
        data,
        sheet.format,
        kind="auto" if is_assay else "table",
        notes=notes,
        variables=[] if is_assay else [key for key in down if not ID_HEADER.fullmatch(key)],
    )


def _turned(
    sheet: Sheet,
    values: NDArray,
    var: pd.DataFrame,
    obs: pd.DataFrame,
    request: Request,
    notes: list[str],
) -> AnnData:
    """Return a table that has samples in columns, where a label is a row."""
    roles = set(map(folded, request.annotations))
    is_role = np.array([folded(name) in roles for name in var.index], dtype=bool)
    for name, row in zip(var.index[is_role], values[is_role], strict=True):
        obs[safe_key(name)] = row
    notes.append("Read one sample a column; read.samples_in: rows reads the table the other way.")
    data = AnnData(np.ascontiguousarray(values[~is_role].T), obs=obs, var=var[~is_role])
    kind = "auto" if data.n_vars >= ASSAY_COLUMNS else "table"
    return described(data, sheet.format, kind=kind, notes=notes, variables=[])


def _filled_columns(sheet: Sheet) -> tuple[list[str], list[Numbers]]:
    """Return every column that has a name or a value."""
    loaded = sheet.columns(range(len(sheet.header)))
    kept = [at for at, cells in loaded.items() if sheet.header[at] or as_ids(cells).any()]
    columns = [as_numbers(loaded[at], decimal_comma=sheet.decimal_comma) for at in kept]
    return [sheet.header[at] for at in kept], columns


def _text_rows(columns: list[Numbers]) -> NDArray:
    """Mark the rows, such as units or a second header, that hold words in most numeric columns."""
    unread = [column.unread for column in columns if column.unread.mean() < 0.25]
    if len(unread) < 3:
        return np.zeros(len(columns[0].values), dtype=bool)
    rows = np.mean(unread, axis=0) > 0.75
    for row in np.flatnonzero(rows):
        # A sample whose numbers are all misspelt is an error to report, not a row to skip.
        cells = [str(column.cells[row]) for column in columns if column.unread[row]]
        rows[row] = np.mean([bool(re.match(r"\s*[-+<>]?[\d.,' ]+$", c)) for c in cells]) < 0.5
    return rows


def _row_annotations(
    obs: pd.DataFrame, columns: list[Numbers], rows: NDArray, id_at: int | None, measured: list[int]
) -> pd.DataFrame:
    """Add each row of text to the samples' annotations, under the name in its id column."""
    for row in np.flatnonzero(rows):
        name = f"row {row + 1}" if id_at is None else as_ids(columns[id_at].cells)[row]
        cells = pa.chunked_array([[str(columns[at].cells[row].as_py() or "") for at in measured]])
        obs[safe_key(name)] = as_annotation(as_numbers(cells))
    return obs


def _keys(names: list[str], positions: list[int]) -> pd.Index:
    return made_unique(safe_key(names[at]) for at in positions)


def _stacked(columns: list[NDArray], n_rows: int) -> NDArray:
    return np.column_stack(columns) if columns else np.empty((n_rows, 0))
