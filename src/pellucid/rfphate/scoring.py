"""Score a forest on the rows that each tree left out."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from pellucid.common.matrix import Matrix
from pellucid.common.metrics import metric, metric_name
from pellucid.rfphate.bags import TURNS, draw_bags, unit_strata
from pellucid.rfphate.forest import grow
from pellucid.rfphate.proximity import Proximities, queries

PREPARED_BAGS = 2 * TURNS


def targets(label: NDArray, *, numeric: bool) -> NDArray:
    """Return what proximities average into a prediction: the outcome, or one-hot classes."""
    return label if numeric else (label[:, None] == np.unique(label)).astype(np.float32)


def score(predicted: NDArray, target: NDArray) -> tuple[str, float]:
    """Return the name and the value of the metric that suits the `targets`."""
    # Rounding keeps sums of the same values in another order tied.
    if target.ndim == 1:
        return metric_name(0), metric(predicted[:, None].astype(np.float32), target, 0)
    n_classes = target.shape[1]
    responses = predicted[:, 1:].round(5) if n_classes == 2 else predicted
    return metric_name(n_classes), metric(responses, target.argmax(axis=1), n_classes)


def score_with_preparation(
    prepare: Callable[[NDArray], Matrix],
    label: NDArray,
    units: NDArray,
    n_trees: int,
    seed: int,
    *,
    numeric: bool,
) -> tuple[str, float]:
    """Return an out-of-bag score for which the preparation, too, learns from the bag alone.

    `prepare` takes a mask of rows to learn from, and returns all rows' features. That is too slow
    to repeat for each tree, so the trees share a few bags.
    """
    units = np.unique(units, return_inverse=True)[1]
    strata = unit_strata(units, label, numeric=numeric)
    bags = draw_bags(strata, PREPARED_BAGS, np.random.default_rng(seed))[units]
    target = targets(label, numeric=numeric)
    total = np.zeros(target.shape)
    for at, bag in enumerate(bags.T):
        x, drawn = prepare(bag > 0), bag > 0
        counts = np.repeat(bag[drawn, None], -(-n_trees // PREPARED_BAGS), axis=1)
        forest, leaves, _ = grow(x[drawn], label[drawn], counts, seed + at, numeric=numeric)
        by_leaf = Proximities(leaves, counts, forest.n_leaves).in_bag.T @ target[drawn]
        total[~drawn] += queries(forest.apply(x[~drawn]), None, forest.n_leaves) @ by_leaf
    return score((total.T / (bags == 0).sum(axis=1)).T, target)
