"""Choose rows by annotation: `--subset` and `--exclude`."""

from collections.abc import Mapping, Sequence

import numpy as np
from anndata import AnnData
from numpy.typing import NDArray

from pellucid.errors import InputError, suggestion
from pellucid.study.columns import (
    any_column,
    as_groups,
    column_names,
    find_column,
    matching_name,
)

Choice = Mapping[str, Sequence[object]]


def chosen_rows(data: AnnData, subset: Choice, exclude: Choice) -> NDArray:
    """Mark the rows that meet every condition of `subset`, and none of `exclude`."""
    chosen = np.ones(data.n_obs, dtype=bool)
    for name, values in subset.items():
        chosen &= _holds(data, name, values, "--subset")
    for name, values in exclude.items():
        chosen &= ~_holds(data, name, values, "--exclude")
    return chosen


def _holds(data: AnnData, name: str, values: Sequence[object], option: str) -> NDArray:
    name = find_column(name, column_names(data), option)
    groups = as_groups(any_column(data, name))
    rows = np.zeros(data.n_obs, dtype=bool)
    for value in values:
        if value in (None, ""):
            rows |= groups.isna().to_numpy()
        elif level := matching_name(str(value).strip(), groups.cat.categories):
            rows |= (groups == level).to_numpy()
        else:
            hint = suggestion(value, groups.cat.categories)
            raise InputError(f"{option}: no row has {str(value)!r} in column {name!r}; {hint}")
    return rows
