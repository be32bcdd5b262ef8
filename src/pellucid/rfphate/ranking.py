"""The features behind an RF-PHATE map, as a table and as the plain data of its figure."""

from typing import Any

import numpy as np
import pandas as pd

from pellucid.common.heatmap import DRAWN_OVERALL, heatmap
from pellucid.common.matrix import Matrix, group_means
from pellucid.common.ranking import leading, ranking_table


def forest_ranking(
    importance: pd.Series, values: Matrix, names: pd.Series, groups: pd.Series
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Rank features by `importance`. `values` has the same columns, and `groups` is categorical."""
    groups = groups.cat.remove_unused_categories()
    codes, classes = groups.cat.codes.to_numpy(), groups.cat.categories
    shares = importance.to_numpy()
    order = np.argsort(-shares, kind="stable")
    means = group_means(values, codes, len(classes))[:, order]
    table = ranking_table(names, order, shares[order]).assign(
        highest_in=classes[means.argmax(axis=0)], lowest_in=classes[means.argmin(axis=0)]
    )
    top = leading(shares, DRAWN_OVERALL)
    picture = {
        "title": "Top features of the forest",
        "bars": 100 * shares[top],
        "bar_label": "Share of the forest (%)",
        **heatmap(values, names, top, codes, classes, str(groups.name)),
    }
    return table, picture
