"""Models to set a panel against. Each is a partial least squares regression on all its inputs."""

import numpy as np
from numpy.typing import NDArray

from pellucid.matrix import Matrix
from pellucid.panel.shortlist import Scale
from pellucid.panel.target import Target

COMPONENTS = 12
# More held-out samples than this change the choice of a number of components no more.
ENOUGH_HELD_OUT = 300


def baseline(known: Matrix, target: Target, new: Matrix, seed: int) -> NDArray:
    """Return the new samples' scores, with the number of components tuned on the known ones."""
    errors, n_held_out = np.zeros(COMPONENTS), 0
    folds = target.folds(5, seed)
    for is_out in (folds == fold for fold in range(folds.max() + 1) if folds.any()):
        misses = _path(known[~is_out], target[~is_out], known[is_out]) - target.columns[is_out]
        errors += np.square(misses).sum(axis=2) @ target.weights[is_out]
        if (n_held_out := n_held_out + is_out.sum()) >= ENOUGH_HELD_OUT:
            break
    return _path(known, target, new, int(errors.argmin()) + 1)[-1]


def _path(known: Matrix, target: Target, new: Matrix, count: int = COMPONENTS) -> NDArray:
    """Return predictions after each step of conjugate gradients, which adds one component."""
    scale, weights = Scale.fit(known, target.weights), target.weights[:, None]
    centre = target.weights @ target.columns
    left, predicted = target.columns - centre, [np.tile(centre, (new.shape[0], 1))]
    direction, before = np.zeros((known.shape[1], len(centre))), np.ones(len(centre))
    done = 1e-10 * (weights * left**2).sum(axis=0)
    for _ in range(count):
        gradient = scale.transposed_times(known, weights * left)
        size = np.square(gradient).sum(axis=0)
        direction = gradient + size / before * direction
        moved = scale.times(known, direction)
        step = (size > done) * size / np.maximum((weights * moved**2).sum(axis=0), 1e-300)
        left, before = left - step * moved, np.maximum(size, 1e-300)
        predicted.append(predicted[-1] + step * scale.times(new, direction))
    return np.array(predicted[1:], dtype=np.float32)
