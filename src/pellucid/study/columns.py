"""Find the columns that options name, and read them as classes, groups or outcomes."""

import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData

from pellucid.common.labels import are_classes
from pellucid.common.matrix import to_dense
from pellucid.common.names import folded, safe_key
from pellucid.errors import InputError, suggestion

THIRDS = ("low", "middle", "high")


def matching_name(wanted: str, names: Iterable[str]) -> str | None:
    """Return the name that is `wanted`, or else the only one that differs just in letter case."""
    names = list(names)
    if exact := [name for name in (wanted, safe_key(wanted)) if name in names]:
        return exact[0]
    near = [name for name in names if folded(name) == folded(wanted)]
    return near[0] if len(near) == 1 else None


def find_column(wanted: str, names: Iterable[str], option: str) -> str:
    """Return the column that an option names."""
    names = [name for name in names if not name.startswith("pellucid_")]
    if found := matching_name(wanted, names):
        return found
    hint = suggestion(wanted, names) if names else "add one with a sample sheet (--samples)"
    raise InputError(f"{option} names {wanted!r}, which is not a column; {hint}")


def feature_column(data: AnnData, at: int) -> pd.Series:
    """Return one feature's values as a column like those of `obs`."""
    return pd.Series(to_dense(data.X[:, [at]])[:, 0], index=data.obs_names)


def column_names(data: AnnData) -> list[str]:
    """Return the names of the annotations, and then of the other features."""
    return [*data.obs.columns, *data.var_names.difference(data.obs.columns)]


def any_column(data: AnnData, name: str) -> pd.Series:
    """Return the annotation or else the feature with one of the `column_names`."""
    if name in data.obs:
        return data.obs[name]
    return feature_column(data, data.var_names.get_loc(name)).rename(name)


def as_groups(column: pd.Series) -> pd.Series:
    """Return categories of text, with stray spaces and capitals merged, and blanks missing."""
    values = column.astype("category").cat.remove_unused_categories()
    levels = [_text(level) for level in values.cat.categories]
    counts = np.bincount(values.cat.codes + 1, minlength=len(levels) + 1)[1:]
    usual: dict[str, str] = {}
    for at in np.argsort(-counts, kind="stable"):
        usual.setdefault(_spelling(levels[at]), levels[at])
    merged = [usual[_spelling(level)] or None for level in levels]
    groups = pd.Categorical(
        np.array([*merged, None], dtype=object)[values.cat.codes],
        categories=[level for level in dict.fromkeys(merged) if level],
    )
    return pd.Series(groups, index=column.index, name=column.name)


def as_label(column: pd.Series) -> pd.Series:
    """Return classes, or floats where the column is a numeric outcome."""
    if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column):
        numbers = column.astype(float)
        if np.isinf(numbers).any():
            raise InputError(f"the label {column.name!r} has infinite values; leave them empty")
        if not are_classes(numbers):
            return numbers
    return as_groups(column)


def as_comparable(column: pd.Series) -> pd.Series:
    """Return groups to explain: a column's classes, or the thirds of a measurement."""
    values = as_label(column)
    if is_classes(values):
        return values
    ranks = values.rank()
    # Ties can leave a third empty, but the least and the greatest value are always told apart.
    return pd.cut(ranks, len(THIRDS), labels=list(THIRDS)).cat.remove_unused_categories()


def is_classes(label: pd.Series) -> bool:
    """Tell classes from a numeric outcome."""
    return isinstance(label.dtype, pd.CategoricalDtype)


def _text(value: object) -> str:
    is_whole = isinstance(value, float) and value.is_integer()
    return str(value).removesuffix(".0") if is_whole else str(value).strip()


def _spelling(level: str) -> str:
    level = unicodedata.normalize("NFKC", level).rstrip(".") or level
    # Case tells short codes apart, such as the genotypes AA, Aa and aa.
    is_genotype = len(level) == 2 and level.isalpha() and level[0].lower() == level[1].lower()
    return level if is_genotype else level.casefold()
