"""Give back to a score what correcting for batch took from it.

Equal means in every batch also remove the part of a real difference that follows the batches' mix
of labels. How much that is shows within batches, in held-out scores. Without a signal it is none,
so a batch that merely follows the label does not raise a score.
"""

import numpy as np
from numpy.typing import NDArray

from pellucid.common.matrix import group_means
from pellucid.panel.target import Target
from pellucid.preparation.batches import BatchMeans

# Keeps the slopes near zero where labels hardly vary within batches.
PRIOR_SAMPLES = 2


def label_mix(target: Target, batches: NDArray | None) -> BatchMeans | None:
    """Return each batch's mean label, as a correction measures a feature's."""
    if batches is None or not batches.any():
        return None
    return BatchMeans.fit(target.columns, batches, scales=False)


def mix_shifts(mix: BatchMeans | None, batches: NDArray | None, shape: tuple[int, int]) -> NDArray:
    """Return by how much each sample's batch differs in its mean label. An unseen one does not."""
    none = np.zeros(shape)
    return none if mix is None or batches is None else -mix(none, batches)


def label_slopes(
    scores: NDArray, target: Target, batches: NDArray | None, n_samples: int
) -> NDArray:
    """Return how held-out scores move with the label within batches: (columns, *scores' others)."""
    if batches is None or not batches.any():
        return np.zeros((target.columns.shape[1], *scores.shape[1:]))
    codes = np.unique(batches, return_inverse=True)[1]
    within = target.columns - group_means(target.columns, codes, codes.max() + 1)[codes]
    prior = PRIOR_SAMPLES * len(within) / n_samples * max(target.columns.var(axis=0).mean(), 1e-12)
    solver = np.linalg.solve(within.T @ within + prior * np.eye(within.shape[1]), within.T)
    return np.tensordot(solver, scores, 1)
