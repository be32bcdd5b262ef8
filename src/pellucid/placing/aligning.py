"""Read a new file, and give it a model's features in their order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray
from scipy import sparse

from pellucid.common.findings import Findings, counted
from pellucid.common.matrix import Matrix, as_matrix, to_dense
from pellucid.common.names import folded
from pellucid.errors import InputError, listing
from pellucid.placing.matching import matches
from pellucid.placing.reference import Reference
from pellucid.readers.dispatch import read
from pellucid.readers.source import CORRECTED, FLAG
from pellucid.study.columns import (
    any_column,
    as_groups,
    column_names,
    matching_name,
)
from pellucid.study.intake import check_finite
from pellucid.study.selection import Choice, chosen_rows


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
        columns = matches(reference.var, data.var)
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
        (matches(reference.var, axis) >= 0).sum() for axis in (data.obs[[]], data.var)
    )
    if as_rows > as_columns:
        turned = (
            read(input, samples, annotations=annotations, samples_in=way, **own)
            for way in ("columns", "rows")
        )
        return next((each for each in turned if each.var_names.isin(data.obs_names).any()), data)
    return data


def _coded(
    reference: Reference, columns: NDArray, data: AnnData, findings: Findings
) -> Iterator[tuple[int, NDArray]]:
    """Yield the features that the new file holds as annotations, or as categories to code."""
    names, orders = reference.var.index, reference.settings["orders"]
    variables = pd.Series(reference.var.get("variable", names), names)
    offered = column_names(data)
    keys = variables.map(folded)
    is_ordered = keys.isin(list(map(folded, orders)))
    is_coded = is_ordered | (columns < 0) & keys.isin(list(map(folded, offered)))
    for variable in variables[is_coded].unique():
        own, name = np.flatnonzero(variables == variable), matching_name(variable, offered)
        if name is None:
            continue
        column = any_column(data, name)
        if order := orders.get(matching_name(variable, orders)):
            codes = _codes(column, list(map(str, order)), findings)
            yield own[0], codes + 1
        elif names[own[0]] != variable:
            levels = [each.removeprefix(f"{variable}=") for each in names[own]]
            codes = _codes(column, levels, findings)
            for code, at in enumerate(own.tolist()):
                yield at, np.where(np.isnan(codes), np.nan, codes == code)
        elif name in data.obs and pd.api.types.is_numeric_dtype(column):
            yield own[0], column.to_numpy(dtype=float, na_value=np.nan)


def _codes(column: pd.Series, levels: list[str], findings: Findings) -> NDArray:
    """Return each value's place among the model's levels, or NaN."""
    groups = as_groups(column)
    known = {level: matching_name(level, levels) for level in groups.cat.categories}
    if unseen := [level for level, match in known.items() if match is None]:
        findings.warnings.append(
            f"The model has not seen {listing(unseen)} in {column.name!r}, and takes it as missing."
        )
    places = {level: levels.index(match) for level, match in known.items() if match is not None}
    return groups.astype(object).map(places).to_numpy(dtype=float)
