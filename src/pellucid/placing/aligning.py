"""Read a new file, and give it a model's features in their order."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray
from scipy import sparse

from pellucid.errors import InputError, listing
from pellucid.findings import Findings, counted
from pellucid.matrix import Matrix, as_matrix, to_dense
from pellucid.names import display_names, loose
from pellucid.placing.reference import Reference
from pellucid.readers.dispatch import read
from pellucid.readers.source import CORRECTED, FLAG
from pellucid.study.columns import as_groups, feature_column, matching_name
from pellucid.study.intake import check_finite
from pellucid.study.selection import Choice, chosen_rows

ENSEMBL = re.compile(r"(ENS[A-Z]*G\d{11})")


@dataclass(frozen=True)
class Aligned:
    """The new `data` as read, and as `x`, in a model's features. Only the `measured` are real.

    `columns` gives each one's place in `data`, or -1.
    """

    data: AnnData
    x: Matrix
    measured: NDArray
    columns: NDArray

    @classmethod
    def read(
        cls,
        reference: Reference,
        findings: Findings,
        *,
        input: Sequence[str],
        samples: str | None,
        annotations: Sequence[str],
        subset: Choice,
        exclude: Choice,
    ) -> Self:
        """Read and choose rows as a run does, but drop none for its quality."""
        data = _read(reference, input, samples, annotations)
        source = data.uns["pellucid"]
        findings.notes += [
            f"Read {counted(data.n_obs, 'row')}: {source['format']}.",
            *source["notes"],
        ]
        findings.warnings += source.get("warnings", [])
        chosen = chosen_rows(data, subset, exclude)
        if (
            FLAG in data.obs
            and (is_control := data.obs[FLAG].astype(object).fillna("") != "").any()
        ):
            findings.notes.append(
                f"Left out {counted(is_control.sum(), 'row')} that the file flags."
            )
            chosen &= ~is_control.to_numpy()
        if not chosen.any():
            raise InputError("no row is left to place; check --subset and --exclude")
        data = data if chosen.all() else data[chosen].copy()
        check_finite(data)
        values = as_matrix(data.layers[CORRECTED] if source.get("corrected") else data.X)
        columns = _matches(reference.var, data.var)
        coded = dict(_coded(reference, columns, data, findings))
        measured = columns >= 0
        if sparse.issparse(values) and not coded:
            spare = sparse.csr_matrix((data.n_obs, 1), dtype=values.dtype)
            return cls(data, sparse.hstack([values, spare], "csr")[:, columns], measured, columns)
        x = np.zeros((data.n_obs, len(columns)), dtype=np.float64 if coded else values.dtype)
        x[:, measured] = to_dense(values[:, columns[measured]])
        for at, column in coded.items():
            x[:, at], measured[at] = column, True
        return cls(data, x, measured, columns)


def _read(
    reference: Reference, input: Sequence[str], samples: str | None, annotations: Sequence[str]
) -> AnnData:
    """Take the run's matrix and part if the new file has them, and else its own first choice."""
    own: dict[str, Any] = {name: reference.settings["read"][name] for name in ("matrix", "part")}
    try:
        data = read(input, samples, annotations=annotations, **own)
    except InputError:
        own = {"matrix": "auto"}
        data = read(input, samples, annotations=annotations, **own)
    # A small table's shape does not tell which way round it is, but the model's names do.
    as_rows, as_columns = (
        (_matches(reference.var, axis) >= 0).sum() for axis in (data.obs[[]], data.var)
    )
    if as_rows > as_columns:
        turned = (
            read(input, samples, annotations=annotations, samples_in=way, **own)
            for way in ("columns", "rows")
        )
        return next((each for each in turned if each.var_names.isin(data.obs_names).any()), data)
    return data


def _matches(wanted: pd.DataFrame, found: pd.DataFrame) -> NDArray:
    """Return each wanted feature's place among the found, or -1. Ids go before symbols."""
    columns = np.full(len(wanted), -1)
    for own, theirs in _spellings(wanted, found):
        if (columns >= 0).all():
            break
        places = pd.Series(np.arange(len(theirs)), theirs.to_numpy(dtype=object))
        places = places[~places.index.duplicated(keep=False) & ~places.isin(columns)]
        own = own.mask(own.duplicated(keep=False) | (own == ""))
        located = own.map(places[places.index.notna()]).fillna(-1).to_numpy(dtype=int)
        columns = np.where(columns < 0, located, columns)
    return columns


def _spellings(*sides: pd.DataFrame) -> Iterator[tuple[pd.Series, ...]]:
    def ensembl(var: pd.DataFrame) -> pd.Series:
        texts = var.select_dtypes(exclude=["number", "bool"]).assign(pellucid_id=var.index)
        ids = pd.Series(np.nan, var.index, dtype=object)
        for name in texts:
            ids = ids.where(
                ids.notna(), texts[name].astype(str).str.extract(ENSEMBL)[0].astype(object)
            )
        return ids

    def symbols(var: pd.DataFrame) -> pd.Series:
        return (
            display_names(var)
            .astype(str)
            .str.replace(rf"(?<=.)_{ENSEMBL.pattern}$", "", regex=True)
        )

    ids = tuple(var.index.to_series().astype(object) for var in sides)
    yield ids
    yield tuple(map(ensembl, sides))
    yield tuple(map(symbols, sides))
    for first in (ids[0], symbols(sides[0])):
        for second in (ids[1], symbols(sides[1])):
            # A sign tells markers apart, as in CD4+ and CD4-.
            yield tuple(
                each.str.replace(r"\+", "plus", regex=True).map(loose) for each in (first, second)
            )


def _coded(
    reference: Reference, columns: NDArray, data: AnnData, findings: Findings
) -> Iterator[tuple[int, NDArray]]:
    """Yield the features that the new file holds as annotations, or as categories to code."""
    names, orders = reference.var.index, reference.settings["orders"]
    offered = [*data.obs.columns, *data.var_names.difference(data.obs.columns)]
    variables = reference.var.get("variable", names.str.split("=").str[0].to_series(index=names))
    is_open = (columns < 0) | np.array([matching_name(name, orders) is not None for name in names])
    is_open &= (
        variables.str.casefold().isin([name.casefold() for name in data.obs])
        | (columns >= 0)
        | names.str.contains("=", regex=False)
    )
    for variable, own in pd.Series(np.flatnonzero(is_open)).groupby(variables[is_open].to_numpy()):
        if (name := matching_name(str(variable), offered)) is None:
            continue
        column = (
            data.obs[name]
            if name in data.obs
            else feature_column(data, data.var_names.get_loc(name))
        )
        ordered = matching_name(str(variable), orders)
        if ordered is None and names[own.iloc[0]] == variable:
            if (
                numbers := pd.to_numeric(column.astype(object), errors="coerce")
            ).notna().any() or column.isna().all():
                yield own.iloc[0], numbers.to_numpy(dtype=float)
            continue
        levels = (
            [str(each) for each in orders[ordered]]
            if ordered
            else [each.removeprefix(f"{variable}=") for each in names[own]]
        )
        groups = as_groups(column)
        known = {level: matching_name(level, levels) for level in groups.cat.categories}
        if unseen := [level for level, match in known.items() if match is None]:
            findings.warnings.append(
                f"The model has not seen {listing(unseen)} in {name!r}, and takes that as missing."
            )
        codes = pd.Index(levels).get_indexer(groups.astype(object).map(known))
        for code, at in enumerate(own):
            yield at, np.where(codes < 0, np.nan, codes + 1 if ordered else codes == code)
