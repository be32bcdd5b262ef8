"""Find the groups and rows that the settings ask to explain, and refuse wrong ones early."""

from collections.abc import Mapping, Sequence

import pandas as pd

from pellucid.common.groups import REGIONS, check_row_names, named_groups, transition_codes
from pellucid.study.columns import as_comparable, find_column

# A label with more classes than this is explained only if explain.groups names it.
MAX_UNASKED_GROUPS = 100


def compared_columns(
    obs: pd.DataFrame,
    label: str | None,
    *,
    groups: Sequence[str],
    transitions: Sequence[Mapping[str, str]],
    rows: list[str],
) -> pd.DataFrame:
    """Return the columns to explain besides the regions, each as groups."""
    compared = pd.DataFrame(index=obs.index)

    def add(wanted: str, setting: str) -> pd.Index:
        name = find_column(wanted, obs, setting)
        compared[name] = named_groups(as_comparable(obs[name]), len(obs), f"the column {name!r}")
        return compared[name].cat.categories

    if label is not None and as_comparable(obs[label]).nunique() <= MAX_UNASKED_GROUPS:
        add(label, "--label")
    for name in groups:
        if name != REGIONS:
            add(name, "explain.groups")
    for way in transitions:
        if (name := way.get("column", REGIONS)) != REGIONS:
            transition_codes(add(name, "explain.transitions"), way["source"], way["target"])
    check_row_names(obs.index, rows, "explain.rows")
    return compared.drop(columns=REGIONS, errors="ignore")
