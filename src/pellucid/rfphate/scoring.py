"""Score the forest on the rows that each tree left out."""

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from pellucid.rfphate.proximity import Proximities


def out_of_bag_score(
    proximities: Proximities, label: NDArray, *, numeric: bool
) -> tuple[NDArray, str, float]:
    """Return the out-of-bag votes or predictions, the name of their metric, and its value."""
    if numeric:
        predicted = proximities.times(label)
        return predicted, "spearman", float(np.corrcoef(rankdata(predicted), rankdata(label))[0, 1])
    members = label[:, None] == np.arange(label.max() + 1)
    votes = proximities.times(members.astype(np.float32))
    if votes.shape[1] == 2:
        # Rounding keeps sums of the same votes in another order tied.
        ranks = rankdata(votes[:, 1].round(5))
        gap = ranks[label == 1].mean() - ranks[label == 0].mean()
        return votes, "roc_auc", float(0.5 + gap / len(label))
    right = votes.argmax(axis=1) == label
    return (
        votes,
        "balanced_accuracy",
        float((right @ members.astype(int) / members.sum(axis=0)).mean()),
    )
