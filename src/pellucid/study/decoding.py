"""Turn a run's columns of numbers back into the variables of the user's table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pellucid.common.matrix import Matrix, to_dense
from pellucid.common.names import display_names, made_unique
from pellucid.errors import InputError, suggestion
from pellucid.study.columns import as_groups, matching_name

CODED_TYPES = ("category", "ordered")


def is_mixed(var: pd.DataFrame) -> bool:
    """Tell whether some features stand for categories."""
    return "variable_type" in var and bool(var["variable_type"].isin(CODED_TYPES).any())


def short_names(var: pd.DataFrame) -> pd.Series:
    """Return the features' symbols, without an Ensembl id that is not needed to tell them apart."""
    names = display_names(var)
    symbols = names.str.replace(r"(?<=.)_ENS[A-Z]*G\d{11}$", "", regex=True)
    return symbols.mask(symbols.duplicated(keep=False), names)


def find_features(wanted: Sequence[str], var: pd.DataFrame, option: str) -> list[int]:
    """Find features by id, symbol or variable. A symbol that repeats names all of its features."""
    wanted = [wanted] if isinstance(wanted, str) else list(wanted)
    spellings = [var.index.to_series(), display_names(var), short_names(var)] if wanted else []
    spellings += [var["variable"].astype(object)] if "variable" in var else []
    known = dict.fromkeys(name for each in spellings for name in each)
    positions = []
    for name in wanted:
        if (found := matching_name(name, known)) is None:
            raise InputError(f"{option} names {name!r}, no feature; {suggestion(name, known)}")
        positions += np.flatnonzero(np.any([each == found for each in spellings], axis=0)).tolist()
    return list(dict.fromkeys(positions))


def variables_of(values: Matrix, var: pd.DataFrame, obs: pd.DataFrame) -> pd.DataFrame:
    """Return a column for each variable, with categories by their levels, in their order if any."""
    x, names = to_dense(values), short_names(var)
    types = np.asarray(var.get("variable_type", [""] * len(var)), dtype=object)
    variables = np.asarray(var.get("variable", var.index), dtype=object)
    columns: list[tuple[str, Any]] = []
    for at in np.flatnonzero(~pd.Series(variables).duplicated()):
        name = variables[at]
        if types[at] == "category":
            own = x[:, variables == name]
            levels = [level.removeprefix(f"{name}=") for level in var.index[variables == name]]
            codes = np.where(np.nansum(own, axis=1) > 0, own.argmax(axis=1), -1)
            columns.append((name, pd.Categorical.from_codes(codes, levels)))
        elif types[at] == "ordered" and name in obs:
            groups = as_groups(obs[name]).array
            order = pd.Series(x[:, at]).groupby(groups, observed=True).first().sort_values().index
            columns.append((name, groups.set_categories(list(order), ordered=True)))
        else:
            columns.append((names.iloc[at], x[:, at]))
    unique = made_unique(name for name, _ in columns)
    return pd.DataFrame(dict(zip(unique, (each for _, each in columns), strict=True)), obs.index)
