"""Find the features behind the map, its regions and the ways between them."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pellucid.common.groups import REGIONS, local_key, row_numbers, transition_codes
from pellucid.common.matrix import sample_rows
from pellucid.evnet.estimator import EVNet
from pellucid.evnet.explainer import Explainer
from pellucid.steps.facts import write_facts
from pellucid.steps.files import read_rows, read_slot, write_part, write_table
from pellucid.study.columns import find_column, matching_name

MAX_ROWS = 100_000
KEPT_OF_EACH_GROUP = 20
DRAWN_ROUTES = 6
DRAWN_UNASKED = 3


def run(
    *,
    features: Path,
    unscaled: Path,
    model: Path,
    regions: Path,
    compared: Path,
    part: Path,
    tables: list[Path],
    markers: Path,
    pictures: Path,
    facts: Path,
    figures: dict[str, str],
    n_top: int,
    transitions: list[dict[str, str]],
    rows: list[str],
) -> None:
    """Write the tables, and what their figures need. `figures` names the column of each."""
    groupings = read_slot(regions, "obs").join(read_slot(compared, "obs"))
    used = _rows_to_use(groupings, row_numbers(groupings.index, rows, "explain.rows"))
    groupings, var = groupings.iloc[used], read_slot(features, "var")
    evnet, x = EVNet.load(model, device="cpu"), read_rows(features, used)
    values = read_rows(unscaled, used, var.index)
    explainers = {
        name: Explainer(evnet, x, values, var["name"], column) for name, column in groupings.items()
    }
    by_region = explainers[REGIONS]
    overall, local = by_region.overall(), {n: each.local(n_top) for n, each in explainers.items()}
    asked = [_transition(explainers, **way) for way in transitions]
    pairs = [*asked, *((REGIONS, pair) for pair in by_region.rows.adjacent_pairs())]
    ways = [(name, explainers[name].transition(*pair)) for name, pair in dict.fromkeys(pairs)]
    numbers = row_numbers(groupings.index, rows, "explain.rows")
    single = [by_region.row(at, name, n_top) for at, name in zip(numbers, rows, strict=True)]
    deletion = {name: each.deletion() for name, each in explainers.items()}
    renamed = {"group": "region", "mean_in_group": "mean_in_region"}
    made = {
        "explanations": [local[REGIONS].table.rename(columns=renamed)],
        "group_explanations": [_of(n, each.table) for n, each in local.items() if n != REGIONS],
        "importance": [overall.table],
        "transitions": [_of(name, way.table) for name, way in ways],
        "contributions": [each.table for each in single],
        "deletion_tests": [_of(name, table) for name, table in deletion.items()],
    }
    for path in tables:
        write_table(path, pd.concat(made[path.stem] or [pd.DataFrame()]))
    write_part(part, var=var[[]], varm={local_key(n): e.shares for n, e in explainers.items()})
    listed = made["explanations"][0][["region", "feature", "name", "direction"]]
    write_facts(markers, by_region=listed.to_dict("records"))
    columns = {figure: matching_name(wanted, local) for figure, wanted in figures.items()}
    shortest = sorted(ways, key=lambda way: math.dist(*way[1].picture["path"][[0, -1]]))
    drawn = ways[: len(set(asked))][:DRAWN_ROUTES] or shortest[:DRAWN_UNASKED]
    write_facts(
        pictures,
        rankings={figure: local[name].picture for figure, name in columns.items() if name}
        | {"evnet_importance": overall.picture},
        routes={
            "evnet_transitions": [way.picture for _, way in drawn],
            "evnet_rows": [each.picture for each in single[:DRAWN_ROUTES]],
        },
        gate=evnet.gate_curve_,
    )
    notes = [f"Explained the map from a sample of {len(used):,} rows."] * (len(used) >= MAX_ROWS)
    write_facts(facts, notes=notes, deletion_tests=deletion[REGIONS])


def _rows_to_use(groupings: pd.DataFrame, named: list[int]) -> NDArray:
    """Return all rows or, of very many, a sample that leaves out no group and no named row."""
    is_used = np.zeros(len(groupings), dtype=bool)
    is_used[[*sample_rows(len(groupings), MAX_ROWS, np.random.default_rng(0)), *named]] = True
    for name in groupings:
        is_used |= (groupings.groupby(name, observed=True).cumcount() < KEPT_OF_EACH_GROUP).array
    return np.flatnonzero(is_used)


def _transition(
    explainers: dict[str, Explainer], source: str, target: str, column: str = REGIONS
) -> tuple[str, tuple[int, int]]:
    name = find_column(column, explainers, "explain.transitions")
    return name, transition_codes(explainers[name].groups, source, target)


def _of(column: str, table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(column=column)[["column", *table]]
