"""Linear models on the first k features of a ranking, for every k at once."""

import numpy as np
from numpy.typing import NDArray

from pellucid.panel.shortlist import Shortlist

SOFTMAX_STEPS = 30


def fit_heads(shortlist: Shortlist, order: NDArray, sizes: NDArray, ridge: float) -> NDArray:
    """Return weights of shape (1 + features, sizes, columns). The first row is the intercept.

    Several classes get a softmax regression. Two classes or an outcome get a ridge regression,
    which for classes has the direction of a shrunken linear discriminant.
    """
    gram = np.pad(shortlist.gram[np.ix_(order, order)] + ridge * np.eye(len(order)), (1, 0))
    gram[0, 0] = 1
    # The inverse of a leading block's Cholesky factor is a leading block of the whole inverse.
    root = np.linalg.inv(np.linalg.cholesky(gram))
    is_within = (np.arange(len(gram))[:, None] <= sizes)[:, :, None]

    def solve(right: NDArray) -> NDArray:
        return np.tensordot(root.T, np.tensordot(root, right, 1) * is_within, 1)

    target = shortlist.target
    if target.n_classes <= 2:
        weights = solve(np.pad(shortlist.links[order], ((1, 0), (0, 0)))[:, None])
        # Scores of one spread can be pooled across fits, however much each was shrunk.
        squares = weights * np.tensordot(gram - ridge * np.eye(len(gram)), weights, 1)
        return weights / np.sqrt(np.maximum(squares.sum(axis=0), 1e-24))
    x = with_intercept(shortlist.values[:, order]).astype(np.float32)
    weighted = (x * target.weights[:, None]).astype(np.float32)
    wanted = (weighted.T @ target.columns)[:, None]
    penalty = np.pad(np.full(len(order), ridge / target.n_classes), (1, 0))[:, None, None]
    weights = ahead = np.zeros((len(gram), len(sizes), target.n_classes))
    # Nesterov's steps, with the curvature that holds while the classes are equally likely.
    for step in range(SOFTMAX_STEPS):
        logits = np.tensordot(ahead.T.astype(np.float32), x.T, 1)
        gradient = (softmax(logits, axis=0) @ weighted).T - wanted + penalty * ahead
        weights, before = ahead - solve(gradient) * target.n_classes, weights
        ahead = weights + step / (step + 3) * (weights - before)
    return weights


def with_intercept(values: NDArray) -> NDArray:
    """Put a column of ones first."""
    return np.pad(values, ((0, 0), (1, 0)), constant_values=1)


def softmax(logits: NDArray, axis: int = -1) -> NDArray:
    """Return probabilities."""
    powers = np.exp(logits - logits.max(axis=axis, keepdims=True))
    return powers / powers.sum(axis=axis, keepdims=True)
