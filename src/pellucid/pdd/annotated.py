"""Take an AnnData's values to PDD, and its results back."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pellucid.matrix import Matrix, to_dense
from pellucid.names import display_names, made_unique
from pellucid.pdd.estimator import PDD
from pellucid.pdd.table import Table
from pellucid.study.columns import as_groups

NO_CLUSTER = "none"


def table_of(values: Matrix, var: pd.DataFrame, obs: pd.DataFrame) -> Table:
    """Name the features by their symbols, and give a run's categories their levels back."""
    names = display_names(var)
    symbols = names.str.replace(r"(?<=.)_ENS[A-Z]*G\d{11}$", "", regex=True)
    names = symbols.mask(symbols.duplicated(keep=False), names)
    types = var.get("variable_type", pd.Series("", var.index)).to_numpy(dtype=object)
    if not np.isin(types, ["category", "ordered"]).any():
        return Table(values, list(made_unique(names)), {})
    x, variables = to_dense(values), var["variable"].to_numpy(dtype=object)
    columns: list[tuple[str, Any]] = []
    for at in np.flatnonzero(~pd.Series(variables).duplicated()):
        name, own = variables[at], variables == variables[at]
        if types[at] == "category":
            levels = np.array([level.removeprefix(f"{name}=") for level in var.index[own]])
            has_one = np.nansum(x[:, own], axis=1) > 0
            columns.append((name, pd.Series(levels[x[:, own].argmax(axis=1)]).where(has_one)))
        elif types[at] == "ordered" and name in obs:
            columns.append((name, as_groups(obs[name]).array))
        else:
            columns.append((names.iloc[at], x[:, at]))
    unique = made_unique(name for name, _ in columns)
    return Table.of(pd.DataFrame(dict(zip(unique, (each for _, each in columns), strict=True))))


def slots(model: PDD, rows: pd.Index, label: str | None) -> dict[str, Any]:
    """Return the results, by the slots of an AnnData."""
    entities = model.entities_.set_axis(rows)
    clusters = entities["cluster"].cat.add_categories(NO_CLUSTER).fillna(NO_CLUSTER)
    obs = clusters.cat.remove_unused_categories().to_frame("pdd_cluster")
    if label is not None:
        obs = obs.assign(pdd_status=entities["status"], label_doubt=entities["label_doubt"])
    unions = model.units_.set_index("dsu")["union"]
    summary = model.patterns_.drop(columns="items").assign(
        union=unions[model.patterns_["dsu"]].array
    )
    record = {} if label is None else {"label": label}
    return {
        "obs": obs,
        "obsm": {"pdd_units": model.holdings_.set_axis(rows)},
        "uns": {"pdd": record | ({"patterns": _storable(summary)} if len(summary) else {})},
    }


def with_regions(patterns: pd.DataFrame, held: NDArray, regions: pd.Series) -> pd.DataFrame:
    """Add the region that has most of each pattern's rows, and its share of them."""
    codes, names = regions.cat.codes.to_numpy(), regions.cat.categories
    counts = np.array([np.bincount(codes[rows], minlength=len(names)) for rows in held.T])
    counts = counts.reshape(-1, len(names))
    shares = counts.max(axis=1) / counts.sum(axis=1)
    return patterns.assign(region=names[counts.argmax(axis=1)], region_share=shares)


def _storable(table: pd.DataFrame) -> pd.DataFrame:
    table = table.astype({"held_out_support": int}).rename(index=str)
    return table.assign(label=as_groups(table["label"])) if "label" in table else table
