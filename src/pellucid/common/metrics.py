"""The score of predictions: ROC AUC, balanced accuracy or rank correlation.

`n_classes` is 0 for a numeric outcome. Responses have a column for each of several classes, and
else one: the case's probability, or the outcome. One column of class numbers will also do.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

METRIC_TITLES = {
    "roc_auc": "area under the ROC curve",
    "balanced_accuracy": "balanced accuracy",
    "spearman": "rank correlation",
}


def metric_name(n_classes: int) -> str:
    """Return the name of the metric that suits a label."""
    return {0: "spearman", 2: "roc_auc"}.get(n_classes, "balanced_accuracy")


def metric(responses: NDArray, truth: NDArray, n_classes: int) -> float:
    """Return the score, or NaN if the truth has only one value."""
    return float(weighted_metric(responses, truth, n_classes, np.ones((1, len(truth))))[0])


def rank_correlation(first: NDArray, second: NDArray) -> float:
    """Return Spearman's correlation. It is 0 if `first` is constant, and NaN if `second` is."""
    return metric(first[:, None], second, 0)


def balanced_accuracy(guesses: NDArray, truth: NDArray) -> float:
    """Return the classes' mean share of right guesses."""
    # Any number of classes above two selects this metric.
    return metric(guesses[:, None], truth, 3)


def weighted_metric(responses: NDArray, truth: NDArray, n_classes: int, counts: NDArray) -> NDArray:
    """Return a score for each row of `counts`, which says how often each sample is drawn."""
    if not len(truth) or truth.min() == truth.max():
        return np.full(len(counts), np.nan)
    with np.errstate(invalid="ignore", divide="ignore"):
        if n_classes == 2:
            return _roc_auc(responses[:, 0], truth == 1, counts)
        if not n_classes:
            return _weighted_rank_correlation(responses[:, 0], truth, counts)
        members = truth[:, None] == np.unique(truth)
        is_right = (
            responses.argmax(axis=1) if responses.shape[1] > 1 else responses[:, 0]
        ) == truth
        return np.nanmean((counts * is_right) @ members / (counts @ members), axis=1)


def _roc_auc(scores: NDArray, is_case: NDArray, counts: NDArray) -> NDArray:
    controls = np.flatnonzero(~is_case)[np.argsort(scores[~is_case])]
    below = np.pad(counts[:, controls].cumsum(axis=1), ((0, 0), (1, 0)))
    least, most = (scores[controls].searchsorted(scores[is_case], s) for s in ("left", "right"))
    beaten = (counts[:, is_case] * (below[:, least] + below[:, most])).sum(axis=1) / 2
    return beaten / (counts[:, is_case].sum(axis=1) * below[:, -1])


def _weighted_rank_correlation(first: NDArray, second: NDArray, counts: NDArray) -> NDArray:
    shares = counts / counts.sum(axis=1, keepdims=True)
    a, b = (pd.Series(each).rank().to_numpy() - (len(each) + 1) / 2 for each in (first, second))

    def covariance(left: NDArray, right: NDArray) -> NDArray:
        return shares @ (left * right) - (shares @ left) * (shares @ right)

    spread = np.sqrt(covariance(a, a) * covariance(b, b))
    return np.where(spread > 1e-9, covariance(a, b) / spread, 0)
