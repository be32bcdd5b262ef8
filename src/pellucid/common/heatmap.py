"""The input's values, summarised to stand beside a ranking of features."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pellucid.common.groups import REGIONS
from pellucid.common.matrix import Matrix, group_means, to_dense

DRAWN_GROUPS = 60
DRAWN_OVERALL = 25


def standardised(values: Matrix, features: NDArray) -> NDArray:
    """Return a few columns with a mean of 0 and a standard deviation of 1."""
    columns = to_dense(values[:, features]).astype(np.float64)
    spread = columns.std(axis=0)
    return (columns - columns.mean(axis=0)) / np.where(spread > 0, spread, 1)


def largest_groups(codes: NDArray) -> list[int]:
    """Return the numbers of the groups that a figure has room for, in order."""
    sizes = np.bincount(codes + 1)[1:]
    return sorted(np.argsort(-sizes, kind="stable")[:DRAWN_GROUPS].tolist())


def heatmap(
    values: Matrix,
    names: pd.Series,
    features: NDArray,
    codes: NDArray,
    groups: pd.Index,
    column: str,
) -> dict[str, Any]:
    """Return the arguments of `ranking_figure` that show some features' means in each group."""
    drawn = largest_groups(codes)
    return {
        "names": names.to_numpy(dtype=object)[features],
        "scores": group_means(standardised(values, features), codes, len(groups))[drawn].T,
        "columns": [str(groups[group]) for group in drawn],
        "column_label": "Region" if column == REGIONS else column,
    }
