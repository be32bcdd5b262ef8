"""The features behind an RF-PHATE map, as a table and as the plain data of its figure."""

from typing import Any

import numpy as np
import pandas as pd

from pellucid.heatmap import DRAWN_OVERALL, heatmap
from pellucid.matrix import Matrix, group_means


def forest_ranking(
    importance: pd.Series, values: Matrix, names: pd.Series, groups: pd.Series
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Rank features by `importance`. `values` has the same columns, and `groups` is categorical."""
    groups = groups.cat.remove_unused_categories()
    codes, classes = groups.cat.codes.to_numpy(), groups.cat.categories
    shares, readable = importance.to_numpy(), names.to_numpy(dtype=object)
    order = np.argsort(-shares, kind="stable")
    means = group_means(values, codes, len(classes))[:, order]
    table = {
        "rank": np.arange(1, len(order) + 1),
        "feature": importance.index[order],
        "name": readable[order],
        "importance": shares[order],
        "highest_in": classes[means.argmax(axis=0)],
        "lowest_in": classes[means.argmin(axis=0)],
    }
    top = order[: min(DRAWN_OVERALL, np.count_nonzero(shares))]
    picture = {
        "title": "Top features of the forest",
        "bars": 100 * shares[top],
        "bar_label": "Share of the forest (%)",
        **heatmap(values, readable, top, codes, classes, str(groups.name)),
    }
    return pd.DataFrame(table), picture
