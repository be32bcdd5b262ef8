"""Decide which columns become features, and turn categories into numbers."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from pellucid.common.findings import Findings
from pellucid.common.matrix import to_dense
from pellucid.common.names import display_names, made_unique, safe_key
from pellucid.errors import InputError, listing, suggestion
from pellucid.readers.source import CORRECTED, FLAG
from pellucid.study.association import restates
from pellucid.study.columns import (
    as_groups,
    as_label,
    feature_column,
    find_column,
    is_classes,
    matching_name,
)

MAX_LEVELS = 50
MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = re.compile(
    rf"(\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d\d?\W+{MONTH}\W+\d+|{MONTH} \d\d?,? \d+)\b.*",
    re.IGNORECASE,
)


def choose_variables(
    data: AnnData,
    findings: Findings,
    *,
    roles: Mapping[str, str],
    described: Sequence[str],
    drop: Sequence[str],
    keep: Sequence[str],
    types: Mapping[str, str | Sequence[object]],
) -> AnnData:
    """Return `data` with a table's categories among its features, and reasons in `var[FLAG]`.

    `roles` maps an option, such as "label", to its column. `types` maps a column to "category",
    or to its levels in order.
    """
    is_table = data.uns["pellucid"]["kind"] == "table"
    names = [*data.var_names, *data.obs.columns.difference(data.var_names, sort=False)]
    symbols = display_names(data.var)
    kept = {find_column(name, names, "--keep") for name in keep}
    dropped = {find_column(name, dict.fromkeys([*names, *symbols]), "--drop") for name in drop}
    for name in kept & {*dropped, *roles.values()}:
        raise InputError(f"--keep names {name!r}, which another option keeps from being a feature")
    flags = data.var[FLAG].to_numpy(dtype=object, copy=True)
    flags[data.var_names.isin(kept)] = ""
    flags[data.var_names.isin(dropped) | symbols.isin(dropped).to_numpy()] = "dropped by --drop"
    label = as_label(data.obs[roles["label"]]) if "label" in roles else None
    about = (matching_name(name, data.obs.columns) for name in described)
    left_out = {name: "describes the rows" for name in about if name and name not in kept}
    left_out |= {name: f"the {option}" for option, name in roles.items()}
    left_out |= dict.fromkeys(dropped.intersection(data.obs.columns), "dropped by --drop")
    offered = [*data.uns["pellucid"].get("variables", []), *sorted(kept.difference(data.var_names))]
    columns = {name: data.obs[name] for name in offered if name not in left_out}
    # An alignment's columns are all measured, however well one of them tells the classes apart.
    is_measured = data.uns["pellucid"].get("all_measured", False)
    for name in [name for name in columns if name not in kept and not is_measured]:
        if reason := _unfit(columns[name], label):
            left_out[name] = reason
            del columns[name]
    for at in np.flatnonzero(_may_restate(data, label) & ~data.var_names.isin(kept)).tolist():
        column = feature_column(data, at)
        if label is not None and restates(column, label):
            left_out[data.var_names[at]] = flags[at] = "restates the label"
            data.obs[safe_key(data.var_names[at])] = column
    typed = {find_column(name, names, "table.types"): value for name, value in types.items()}
    for name in data.var_names.intersection(list(typed)):
        at = data.var_names.get_loc(name)
        columns[name], flags[at] = feature_column(data, at), "recoded"
    if unlisted := [name for name in typed if name not in columns]:
        raise InputError(f"table.types names {unlisted[0]!r}, which is not a feature; add --keep")
    data.var[FLAG] = flags
    if notable := [f"{name!r} ({why})" for name, why in left_out.items() if is_table]:
        findings.notes.append(f"These columns are not features: {', '.join(notable)}.")
    if not columns:
        return data
    if not is_table and not data.uns["pellucid"]["kind"].endswith("intensities"):
        raise InputError(
            f"{listing(columns)} can be features only beside a table or protein abundances, "
            "whose features are all scaled; leave out --keep"
        )
    encoded = [_encode(column, str(name), typed.get(name)) for name, column in columns.items()]
    return _extended(data[:, flags != "recoded"], encoded, findings)


def _unfit(column: pd.Series, label: pd.Series | None) -> str:
    """Say why a column of text is no variable, or return ""."""
    groups = as_groups(column)
    levels = groups.cat.categories
    if len(levels) and np.mean([bool(DATE.fullmatch(level)) for level in levels[:200]]) > 0.9:
        return "dates"
    if len(levels) > min(MAX_LEVELS, column.count() / 2):
        return f"{len(levels):,} different values"
    return "restates the label" if label is not None and restates(groups, label) else ""


def _may_restate(data: AnnData, label: pd.Series | None) -> np.ndarray:
    """Mark the features that are worth comparing with the label, which few in a wide table are."""
    if label is None or "variables" not in data.uns["pellucid"]:
        return np.zeros(data.n_vars, dtype=bool)
    if data.uns["pellucid"]["kind"] == "table":
        return np.ones(data.n_vars, dtype=bool)
    rows = slice(None, None, 1 + data.n_obs // 500)
    sample = pd.DataFrame(to_dense(data.X[rows]))
    if is_classes(label):
        return sample.nunique().between(2, label.nunique()).to_numpy()
    outcome = pd.Series(label.to_numpy()[rows])
    return (sample.rank().corrwith(outcome.rank()).abs() > 0.99).to_numpy()


def _encode(
    column: pd.Series, name: str, type: str | Sequence[object] | None
) -> tuple[str, str, pd.DataFrame]:
    """Return a variable's name, its type, and its columns of numbers."""
    if type is None and pd.api.types.is_numeric_dtype(column):
        return name, "number", column.astype(float).to_frame(name)
    groups = as_groups(column)
    if type is None and isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered:
        type = list(groups.cat.categories)
    if type is None or isinstance(type, str):
        levels = pd.get_dummies(groups, prefix=name, prefix_sep="=", dtype=float)
        return name, "category", levels.mask(groups.isna(), axis=0)
    order = [str(level) for level in type]
    ranks = {}
    for level in groups.cat.categories:
        if (found := matching_name(level, order)) is None:
            hint = suggestion(level, order)
            raise InputError(f"the order of {name!r} in table.types lacks {level!r}; {hint}")
        ranks[level] = order.index(found) + 1.0
    return name, "ordered", groups.astype(object).map(ranks).astype(float).to_frame(name)


def _extended(
    data: AnnData, encoded: list[tuple[str, str, pd.DataFrame]], findings: Findings
) -> AnnData:
    own_type = "number" if data.uns["pellucid"]["kind"] == "table" else "measurement"
    parts = [data.var.assign(variable=data.var_names, variable_type=own_type)]
    for name, type, frame in encoded:
        parts.append(
            pd.DataFrame({FLAG: "", "variable": name, "variable_type": type}, frame.columns)
        )
    var = pd.concat(parts)
    var.index = made_unique(var.index)
    added = [frame.to_numpy() for _, _, frame in encoded]
    layers = {name: np.hstack([x, *added]) for name, x in data.layers.items() if name == CORRECTED}
    for type, names in var[var[FLAG] == ""].groupby("variable_type")["variable"]:
        findings.notes.append(f"Variables of type {type}: {listing(names.unique(), 20)}.")
    x = np.hstack([to_dense(data.X), *added])
    return AnnData(x, data.obs.copy(), var, dict(data.uns), obsm=dict(data.obsm), layers=layers)
