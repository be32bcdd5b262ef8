"""A study's tables: the panel's markers, and every candidate's effect."""

import numpy as np
import pandas as pd

from pellucid.panel.describing import described
from pellucid.panel.differential import COLUMNS, differential, q_values
from pellucid.panel.features import PROPORTION, Features
from pellucid.panel.predictor import Head
from pellucid.panel.samples import averaged, commonest
from pellucid.panel.stability import Stability
from pellucid.panel.study import Study
from pellucid.preparation.recipes import median_fill
from pellucid.study.decoding import short_names

PANEL_COLUMNS = ("rank", "feature", "name", "direction", "effect_size", "selection_frequency")


def candidates(features: Features, var: pd.DataFrame) -> pd.DataFrame:
    """Return each candidate's `feature` and `name`, and any `cell_type` and `kind`."""
    ids, names = (
        np.asarray(each, dtype=object)[features.columns] for each in (var.index, short_names(var))
    )
    table = pd.DataFrame({"feature": ids, "name": names}, dtype=object)
    if not features.type_names:
        return table
    types, is_share = (
        np.array(features.type_names, dtype=object)[features.types],
        features.columns == PROPORTION,
    )
    table.loc[is_share, "feature"] = table.loc[is_share, "name"] = (
        "proportion of " + types[is_share]
    )
    return table.assign(cell_type=types, kind=np.where(is_share, "composition", "expression"))


def titles(table: pd.DataFrame) -> pd.Series:
    """Return candidates' names, each with its cell type if it has one."""
    if "kind" not in table:
        return table["name"]
    return table["name"].mask(
        table["kind"] == "expression", table["name"] + " in " + table["cell_type"]
    )


def effects(study: Study) -> pd.DataFrame:
    """Return the differential table, indexed by candidate."""
    features, samples = study.whole[0], study.samples
    target, first = samples.in_blocks()
    fill = median_fill(study.covariates)
    strata = commonest(study.strata, samples.blocks)
    others = [
        averaged(fill(study.covariates), samples.blocks),
        strata[:, None] == np.unique(strata)[1:],
    ]
    x = averaged(features.measure(study.rows), samples.blocks)
    found = differential(x, target, samples.donors[first], np.hstack(others))
    parts = []
    for at, name in enumerate(samples.classes[-found.shape[2] :] or [None]):
        table = candidates(features, study.var)
        table = table if name is None else table.assign(**{"class": name})
        table = table.assign(**dict(zip(COLUMNS, found[:, :, at], strict=True)))
        # The few proportions are a family of their own, or the genes would drown them.
        q = table["p_value"].groupby(features.columns == PROPORTION).transform(q_values)
        table.insert(table.shape[1] - 1, "q_value", q)
        parts.append(table.sort_values("p_value", kind="stable"))
    return pd.concat(parts)


def markers(study: Study, head: Head, stability: Stability, tested: pd.DataFrame) -> pd.DataFrame:
    """Return the panel's table. `tested` is what `effects` returns."""
    (features, x), samples = study.whole, study.samples
    every = candidates(features, study.var)
    own = described(x, samples, head.features, features.n_forced, stability, titles(every))
    table = every.iloc[head.features].join(own).rename_axis("candidate").reset_index()
    table.insert(0, "rank", np.arange(1, len(table) + 1))
    keys = ["candidate", *(["class"] if samples.classes else [])]
    tested = tested.rename_axis("candidate").reset_index()
    estimates = tested[[*keys, "effect", "low", "high", "q_value"]]
    return table.merge(estimates, "left", keys).drop(columns="candidate")


def by_feature(study: Study, head: Head | None, stability: Stability | None) -> pd.DataFrame:
    """Return the columns for `var`. A gene counts as in the cell type where it is chosen most."""
    columns = study.whole[0].columns
    in_panel, frequency = np.zeros(len(study.var) + 1, dtype=bool), np.zeros(len(study.var) + 1)
    if head is not None and stability is not None:
        # A proportion's column of -1 lands in the spare last place.
        in_panel[columns[head.features]] = True
        np.maximum.at(frequency, columns, stability.frequency)
    table = {"in_panel": in_panel[:-1], "selection_frequency": frequency[:-1]}
    return pd.DataFrame(table, study.var.index)
