"""Take an AnnData's values to PDD, and its results back."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pellucid.common.matrix import Matrix
from pellucid.common.names import made_unique
from pellucid.pdd.estimator import PDD
from pellucid.pdd.table import Table
from pellucid.study.columns import as_groups
from pellucid.study.decoding import is_mixed, short_names, variables_of

NO_CLUSTER = "none"


def table_of(values: Matrix, var: pd.DataFrame, obs: pd.DataFrame) -> Table:
    """Name the features by their symbols, and give a run's categories their levels back."""
    if is_mixed(var):
        return Table.of(variables_of(values, var, obs))
    return Table(values, list(made_unique(short_names(var))), {})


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
