"""Sample sheets, SDRF among them, joined to the data by id."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd
from anndata import AnnData

from pellucid.common.findings import counted
from pellucid.common.names import free_name, id_key, made_unique, safe_key
from pellucid.errors import InputError, listing
from pellucid.readers.cells import as_annotation, as_ids, as_numbers
from pellucid.readers.sheet import Sheet
from pellucid.readers.source import FLAG, described

# Columns that may differ among one sample's rows, since they describe a fraction or a file.
PER_RUN = re.compile(r"(?i)comment\[.*|assay name|.*(fraction|file|injection).*|run|name|column")
ID_WORDS = re.compile(r"(?i)sample|run|file|name|id\b|donor|patient|barcode")
SDRF_ID = "source name"


class SampleSheet:
    """A sheet's columns twice over: `typed` for annotations, and `text` for matching ids."""

    def __init__(self, sheet: Sheet) -> None:
        cells = sheet.columns(range(len(sheet.header)))
        keys = made_unique(safe_key(name) for name in sheet.header)
        self.text = pd.DataFrame({key: as_ids(cells[at]) for at, key in enumerate(keys)})
        numbers = (
            as_numbers(column, decimal_comma=sheet.decimal_comma) for column in cells.values()
        )
        typed = pd.DataFrame(dict(zip(keys, map(as_annotation, numbers), strict=True)))
        self.typed = typed.dropna(axis=1, how="all")

    def values(self) -> frozenset[str]:
        """Return every cell, spelled as `join` compares it."""
        return frozenset(id_key(cell) for cell in pd.unique(self.text.to_numpy().ravel()))

    def by(self, ids: pd.Series) -> pd.DataFrame:
        """Return one row for each id. Rows of one id must agree, except about their run."""
        rows = self.typed[ids != ""]
        grouped = rows.groupby(ids[ids != ""].to_numpy(), sort=False)
        varying = grouped.nunique() > 1
        for name in varying.columns[varying.any()]:
            if not PER_RUN.fullmatch(name) and name != ids.name:
                sample = varying.index[varying[name]][0]
                values = listing(grouped.get_group(sample)[name].dropna().unique())
                raise InputError(
                    f"the sample sheet's rows for {sample!r} disagree in column {name!r}: {values}"
                )
        return grouped.first().loc[:, ~varying.any()]

    def join(self, data: AnnData) -> None:
        """Add the sheet's columns to `data.obs`, through the pair of columns that match best."""
        target, column, spell = self._best_match(data.obs)
        ours = pd.Series(data.obs_names if target is None else data.obs[target].astype(str))
        ids, theirs = ours.map(spell).to_numpy(), self.text[column].map(spell)
        rows = self.by(theirs)
        found = np.isin(ids, rows.index)
        source = data.uns["pellucid"]
        source["notes"].append(
            f"Joined the sample sheet by its column {column!r} to "
            f"{'the row names' if target is None else repr(target)}."
        )
        is_control = (data.obs[FLAG] != "").to_numpy() if FLAG in data.obs else False
        for unmatched, where in (
            (ours[~(found | is_control)].unique(), "the data, but not in the sample sheet"),
            (
                self.text[column][~theirs.isin(ids) & (theirs != "")].unique(),
                "the sample sheet, but not in the data",
            ),
        ):
            if len(unmatched):
                source.setdefault("warnings", []).append(
                    f"Found {counted(len(unmatched), 'id')} in {where}: {listing(unmatched, 50)}."
                )
        joined = rows.reindex(ids).set_axis(data.obs_names).drop(columns=[target], errors="ignore")
        clashes = joined.columns.intersection(data.obs.columns)
        taken = {*data.obs.columns, *joined.columns}
        spares = {name: free_name(name, taken) for name in clashes}
        data.obs = data.obs.rename(columns=spares).join(joined)
        if "variables" in source:
            source["variables"] = [name for name in source["variables"] if name not in clashes]

    def _best_match(self, obs: pd.DataFrame) -> tuple[str | None, str, Callable[[str], str]]:
        """Return the data's column (None for its row names), the sheet's, and how to spell both."""
        targets: dict[str | None, set[str]] = {None: set(obs.index)}
        if (obs.index == np.arange(len(obs)).astype(str)).all():
            # These are row numbers, and joining by them would be joining by position.
            targets = {}
        for name in obs.columns.drop(FLAG, errors="ignore"):
            if not pd.api.types.is_float_dtype(obs[name]):
                targets[name] = set(obs[name].dropna().unique().astype(str))
        scores = {}
        spellings: tuple[Callable[[str], str], ...] = (str, id_key)
        for spell in spellings:
            theirs = {name: set(map(spell, self.text[name].unique())) - {""} for name in self.text}
            for target, names in targets.items():
                # The looser spelling serves only while it keeps the data's ids apart.
                if len(ours := set(map(spell, names))) == len(names):
                    for column, ids in theirs.items():
                        # A few ids in common may be chance.
                        if (shared := len(ours & ids)) > min(len(ours), len(ids)) / 2:
                            named = bool(ID_WORDS.search(column))
                            scores[target, column, spell] = (shared, target is None, named)
        if not scores:
            raise InputError(
                f"no column of the sample sheet holds the data's ids ({listing(obs.index, 3)}); "
                f"its columns are {listing(self.text.columns)}"
            )
        best, *tied = (match for match, score in scores.items() if score == max(scores.values()))
        for target, column, _ in tied:
            differs = not self.text[column].map(id_key).equals(self.text[best[1]].map(id_key))
            if target == best[0] and differs:
                raise InputError(
                    f"the sample sheet's columns {best[1]!r} and {column!r} both hold the data's "
                    "ids, in different orders; name the right one 'sample', or remove the other"
                )
        return best


def is_sdrf(sheet: Sheet) -> bool:
    """Tell whether a table is an SDRF sample sheet."""
    return sheet.find([SDRF_ID]) is not None and any(
        "characteristics" in n.casefold() for n in sheet.header
    )


def read_sdrf(sheet: Sheet) -> AnnData:
    """Read an SDRF file by itself: samples with annotations, and no features."""
    samples = SampleSheet(sheet)
    obs = samples.by(samples.text.iloc[:, sheet.find([SDRF_ID])])
    return described(AnnData(np.empty((len(obs), 0)), obs=obs), "SDRF sample sheet", kind="table")
