"""Ways to rank a shortlist, so that the first k features are a good panel for any k."""

import numpy as np
from numpy.typing import NDArray

from pellucid.panel.shortlist import Shortlist

KEPT_EACH_ROUND = 0.85


def one_by_one(shortlist: Shortlist, size: int, ridge: float, seed: int) -> NDArray:
    """Rank features by their own correlation with the label, the classes taking turns."""
    return np.arange(min(size, len(shortlist.features)))


def plain_first(shortlist: Shortlist, size: int, ridge: float, seed: int) -> NDArray:
    """Rank as `one_by_one` does, but with the plain features before the others."""
    is_early = shortlist.is_plain | (np.arange(len(shortlist.features)) < shortlist.n_forced)
    return np.argsort(~is_early, kind="stable")[:size]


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


def gate(shortlist: Shortlist, size: int, ridge: float, seed: int) -> NDArray:
    """Train EVNet's gate under a label head. The features that close last rank first."""
    # torch takes seconds to import, and small studies do not try the gate.
    from pellucid.panel.gated import closing_order

    return closing_order(shortlist, seed)[:size]


SELECTORS = {each.__name__: each for each in (plain_first, one_by_one, backward, forward, gate)}
