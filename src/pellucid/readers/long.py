"""Protein tables with a row for each sample and feature, or for each of its precursors."""

import numpy as np
import pandas as pd
import pyarrow as pa
from anndata import AnnData
from numpy.typing import NDArray

from pellucid.common.findings import counted
from pellucid.common.names import bare_if_distinct
from pellucid.errors import InputError, listing
from pellucid.readers.cells import as_annotation, as_ids, as_numbers, as_text, is_blank
from pellucid.readers.limits import check_memory
from pellucid.readers.proteins import matching, reasons_from_ids, reasons_from_rules
from pellucid.readers.sheet import Sheet
from pellucid.readers.source import CORRECTED, FLAG, choose_part, described
from pellucid.readers.vendors import LONG, MAX_Q_VALUE, Long


def read_long(sheet: Sheet, part: str | None, annotations: tuple[str, ...]) -> AnnData | None:
    """Read a table whose header shows the program that wrote it. Return None for any other."""
    for layout in LONG:
        if sheet.find(layout.samples) is None or sheet.find(layout.features) is None:
            continue
        if quantities := [name for name in layout.values if sheet.find([name]) is not None]:
            return _read(sheet, layout, *choose_part(quantities, part, "quantity"), annotations)
        if layout.kind == "intensities":
            raise InputError(
                f"it appears to be a {layout.name} report without protein quantities; "
                f"export it with {listing(layout.values)}"
            )
    return None


def _read(
    sheet: Sheet, layout: Long, quantity: str, notes: list[str], annotations: tuple[str, ...]
) -> AnnData:
    wanted = {
        "sample": layout.samples,
        "feature": layout.features,
        "value": (quantity,),
        "channel": layout.channel,
        "plate": layout.plate,
        "qualifier": layout.qualifiers,
        **layout.feature_columns,
        **{name: (name,) for name in layout.checks},
    }
    ats = {role: at for role, names in wanted.items() if (at := sheet.find(names)) is not None}
    # These are known by position, since a user's name for one may be any of the roles above.
    described_by = (sheet.find([name]) for name in (*layout.sample_columns, *annotations))
    sample_ats = [at for at in described_by if at is not None]
    loaded = sheet.columns([*ats.values(), *sample_ats])
    if (nameless := is_blank(loaded[ats["sample"]]) | is_blank(loaded[ats["feature"]])).any():
        loaded = {at: column.filter(~nameless) for at, column in loaded.items()}
        notes.append(f"Skipped {counted(nameless.sum(), 'row')} that name no sample or no protein.")
    cells = {role: loaded[at] for role, at in ats.items()}
    row, obs, first_of_sample = _axis(cells["sample"], cells.get("channel"))
    column, var, first_of_feature = _axis(cells["feature"], cells.get("qualifier"))
    if "plate" in cells:
        # Panels have plates of their own, so only a sample measured twice is split by plate.
        twice = np.isin(row, row[pd.Series(row * len(var) + column).duplicated().to_numpy()])
        plates = pa.chunked_array([np.where(twice, as_ids(cells["plate"]), "")], pa.string())
        row, obs, first_of_sample = _axis(cells["sample"], plates)
    obs.index = pd.Index(bare_if_distinct(list(obs.index)))
    check_memory(16 * len(obs) * len(var))
    values = sheet.numbers(ats["value"], cells["value"])
    place = row * len(var) + column
    x = _pivot(place, values, obs, var, repeats_agree=layout.kind == "intensities")
    for at in sample_ats:
        obs[sheet.header[at]] = as_annotation(as_numbers(loaded[at].take(first_of_sample)))
    for name in layout.feature_columns:
        if name in cells:
            var[name] = as_text(cells[name].take(first_of_feature))
    obs[FLAG] = reasons_from_rules(obs, layout.sample_flags)
    var[FLAG] = reasons_from_rules(var, layout.feature_flags, reasons_from_ids(var.index))
    passing = np.ones(len(place), dtype=bool)
    notes.append(f"The report has {_tally(passing, column)}.")
    for name, pattern in layout.checks.items():
        if name in cells:
            if pattern is None:
                passing &= ~(sheet.numbers(ats[name], cells[name]) > MAX_Q_VALUE)
            else:
                codes, labels = _codes(cells[name])
                passing &= ~matching(labels, pattern)[codes]
            rule = f"flagged in {name}" if pattern else f"with {name} above {MAX_Q_VALUE}"
            notes.append(f"Leaving out rows {rule} leaves {_tally(passing, column)}.")
    data = AnnData(x, obs=obs, var=var)
    if not passing.all():
        supported = np.bincount(place[passing], minlength=x.size).reshape(x.shape) > 0
        data.layers[CORRECTED] = np.where(supported, x, np.nan)
    return described(
        data,
        f"{layout.name} report ({quantity})",
        kind=layout.kind,
        notes=[*sheet.notes, *notes],
        corrected=not passing.all(),
    )


def _codes(cells: pa.ChunkedArray) -> tuple[NDArray, NDArray]:
    """Number a column's different values in order of appearance, and return them too."""
    encoded = cells.cast(pa.string()).dictionary_encode(null_encoding="encode").combine_chunks()
    merged, labels = pd.factorize(as_ids(pa.chunked_array([encoded.dictionary])))
    return merged[encoded.indices.to_numpy()], labels


def _axis(
    names: pa.ChunkedArray, qualifiers: pa.ChunkedArray | None
) -> tuple[NDArray, pd.DataFrame, NDArray]:
    """Return each row's place on an axis, the axis, and each place's first row.

    A name that occurs with several qualifiers, such as an assay on two panels, gets a place each.
    """
    codes, labels = _codes(names)
    if qualifiers is not None:
        extra, suffixes = _codes(qualifiers)
        codes, pairs = pd.factorize(codes * len(suffixes) + extra)
        plain = pd.Series(labels[pairs // len(suffixes)])
        qualified = plain + "_" + suffixes[pairs % len(suffixes)]
        labels = plain.mask(plain.duplicated(keep=False), qualified).to_numpy()
    first = np.empty(len(labels), dtype=np.int64)
    first[codes[::-1]] = np.arange(len(codes))[::-1]
    return codes, pd.DataFrame(index=pd.Index(labels, dtype=object)), first


def _pivot(
    place: NDArray, values: NDArray, obs: pd.DataFrame, var: pd.DataFrame, *, repeats_agree: bool
) -> NDArray:
    """Take each sample's value for each feature once. It is repeated on every precursor's row."""
    x = np.full(len(obs) * len(var), np.nan)
    np.fmax.at(x, place, values)
    # Zero stands for "not quantified" on some of a protein's rows.
    stated = values > 0 if repeats_agree else ~np.isnan(values)
    if (clashes := stated & (np.abs(x[place] - values) > 1e-4 * np.abs(values))).any():
        row, column = divmod(place[clashes.argmax()], len(var))
        raise InputError(
            f"sample {obs.index[row]!r} has different values for {var.index[column]!r}; "
            "give each sample its own name, or keep one of the measurements"
        )
    return x.reshape(len(obs), len(var))


def _tally(rows: NDArray, feature: NDArray) -> str:
    n_features = np.count_nonzero(np.bincount(feature[rows]))
    return f"{counted(rows.sum(), 'row')} for {counted(int(n_features), 'protein')}"
