"""How closely one column follows another."""

import numpy as np
import pandas as pd

from pellucid.common.metrics import rank_correlation
from pellucid.study.columns import is_classes

RESTATING_SHARE = 0.98
ROWS_PER_LEVEL = 4


def predictability(column: pd.Series, label: pd.Series) -> float:
    """Return how much of the label a column's groups give away, from 0 (nothing) to 1 (all).

    For classes this is Goodman and Kruskal's tau, and for an outcome the share of its variance.
    Both are lowered by what groups of this number would explain by chance.
    """
    known = column.notna().to_numpy() & label.notna().to_numpy()
    groups, levels = pd.factorize(column[known])
    n_rows, sizes = len(groups), np.bincount(groups)
    if not 1 < len(levels) < n_rows or label[known].nunique() < 2:
        return 0.0
    if is_classes(label):
        classes = pd.factorize(label[known])[0]
        pairs, counts = np.unique(groups * (classes.max() + 1) + classes, return_counts=True)
        within = n_rows - (counts**2 / sizes[pairs // (classes.max() + 1)]).sum()
        total = n_rows - (np.bincount(classes) ** 2).sum() / n_rows
    else:
        values = label[known].to_numpy() - label[known].mean()
        total = (values**2).sum()
        within = total - (np.bincount(groups, values) ** 2 / sizes).sum()
    return float(max(0, 1 - (within / (n_rows - len(levels))) / (total / (n_rows - 1))))


def restates(column: pd.Series, label: pd.Series) -> bool:
    """Tell whether a column is the label again: recoded, subdivided or rescaled."""
    known = column.notna().to_numpy() & label.notna().to_numpy()
    if known.sum() < max(2 * ROWS_PER_LEVEL, label.count() / 4):
        return False
    n_levels = column[known].nunique()
    if pd.api.types.is_numeric_dtype(column) and n_levels > 1:
        if not is_classes(label):
            both = (each[known].to_numpy(dtype=float) for each in (column, label))
            return n_levels > 2 and abs(rank_correlation(*both)) > 0.9999
        # A score with more levels than there are classes may simply be a very good marker.
        if n_levels > label.nunique():
            return False
    few_levels = n_levels <= known.sum() / ROWS_PER_LEVEL
    return few_levels and predictability(column, label) >= RESTATING_SHARE
