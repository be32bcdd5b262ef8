"""Ways to rank a shortlist, so that the first k features are a good panel for any k."""

import numpy as np
from numpy.typing import NDArray

from pellucid.panel.shortlist import Shortlist

KEPT_EACH_ROUND = 0.85
# The lasso's penalties, as shares of the one that keeps no feature.
PENALTIES, NET_STEPS = np.geomspace(0.7, 0.05, 8, dtype=np.float32), 50


def one_by_one(shortlist: Shortlist, size: int, ridge: float, seed: int) -> NDArray:
    """Rank features by their own correlation with the label, the classes taking turns."""
    return np.arange(min(size, len(shortlist.features)))


def plain_only(shortlist: Shortlist, size: int, ridge: float, seed: int) -> NDArray:
    """Rank as `one_by_one` does, but only the plain features."""
    is_forced = np.arange(len(shortlist.features)) < shortlist.n_forced
    return np.flatnonzero(shortlist.is_plain | is_forced)[:size]


def forward(shortlist: Shortlist, size: int, ridge: float, seed: int) -> NDArray:
    """Add the feature that most improves a ridge regression on those before it."""
    gram, left = shortlist.gram, shortlist.links.copy()
    variance, size = gram.diagonal() + ridge, min(size, len(gram))
    factors, order = np.zeros((size, len(gram))), np.zeros(size, dtype=int)
    for step in range(size):
        gains = np.square(left).sum(axis=1) / np.maximum(variance, ridge)
        gains[order[:step]] = -1
        best = order[step] = step if step < shortlist.n_forced else gains.argmax()
        # One more row of the Cholesky factor takes the new feature out of all the others.
        root = np.sqrt(variance[best])
        factors[step] = (gram[best] - factors[:step, best] @ factors[:step]) / root
        left -= np.outer(factors[step], left[best] / root)
        variance = variance - factors[step] ** 2
    return order


def backward(shortlist: Shortlist, size: int, ridge: float, seed: int) -> NDArray:
    """Fit a ridge regression, drop the features with the least weights, and fit again."""
    order = np.arange(len(shortlist.features))
    n_left = len(order)
    while n_left > max(1, shortlist.n_forced):
        left = order[:n_left]
        gram = shortlist.gram[np.ix_(left, left)] + ridge * np.eye(n_left)
        merit = np.square(np.linalg.solve(gram, shortlist.links[left])).sum(axis=1)
        merit[: shortlist.n_forced] = np.inf
        order[:n_left] = left[np.argsort(-merit, kind="stable")]
        n_left = int(n_left * KEPT_EACH_ROUND)
    return order[:size]


def elastic_net(shortlist: Shortlist, size: int, ridge: float, seed: int) -> NDArray:
    """Rank features by how long an elastic net keeps them, as its lasso penalty grows."""
    gram, links = shortlist.gram.astype(np.float32), shortlist.links.astype(np.float32)
    is_free = np.arange(len(gram)) >= shortlist.n_forced
    strongest = np.linalg.norm(links, axis=1).max()
    penalties = np.outer(is_free, strongest * PENALTIES)[:, :, None].astype(np.float32)
    probe = np.ones(len(gram), dtype=np.float32)
    for _ in range(8):
        probe = gram @ probe / max(float(np.linalg.norm(probe)), 1e-20)
    # The step is below the inverse of the largest eigenvalue, which the probe's length nears.
    rate = 1 / (1.2 * float(np.linalg.norm(probe)) + ridge + 1)
    weights = ahead = np.zeros((len(gram), len(PENALTIES), links.shape[1]), dtype=np.float32)
    # Accelerated proximal gradients, for all penalties at once.
    for step in range(NET_STEPS):
        moved = ahead - rate * (np.tensordot(gram, ahead, 1) + ridge * ahead - links[:, None])
        lengths = np.sqrt(np.square(moved).sum(axis=2, keepdims=True)) + 1e-20
        weights, before = moved * np.maximum(0, 1 - rate * penalties / lengths), weights
        ahead = weights + step / (step + 3) * (weights - before)
    merit = np.sqrt(np.square(weights).sum(axis=2)) @ PENALTIES
    return np.argsort(np.where(is_free, -merit, -np.inf), kind="stable")[:size]


def gate(shortlist: Shortlist, size: int, ridge: float, seed: int) -> NDArray:
    """Train EVNet's gate under a label head. The features that close last rank first."""
    # torch takes seconds to import, and small studies do not try the gate.
    from pellucid.panel.gated import closing_order

    return closing_order(shortlist, seed)[:size]


SELECTORS = {
    each.__name__: each for each in (plain_only, one_by_one, elastic_net, backward, forward, gate)
}
