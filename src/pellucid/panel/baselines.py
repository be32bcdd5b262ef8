"""Models to set a panel against. Each is a partial least squares regression on all its inputs."""

import numpy as np
from numpy.typing import NDArray

from pellucid.common.matrix import Matrix
from pellucid.panel.shortlist import Scale
from pellucid.panel.target import Target
from pellucid.panel.tuning import inner_splits

COMPONENTS = 12
# More held-out samples than this change the choice of a number of components no more.
ENOUGH_HELD_OUT = 300


def baseline(known: Matrix, target: Target, new: Matrix, seed: int) -> NDArray:
    """Return the new samples' scores, with the number of components tuned on the known ones."""
    return tuned_baseline(known, target, new, seed)[0]


def tuned_baseline(
    known: Matrix, target: Target, new: Matrix, seed: int
) -> tuple[NDArray, NDArray, NDArray]:
    """Return what `baseline` does, and the samples that tuning held out, with their scores."""
    rows, paths = [], []
    for is_out in inner_splits(target, seed):
        rows.append(np.flatnonzero(is_out))
        paths.append(_path(known[~is_out], target[~is_out], known[is_out]))
        if sum(map(len, rows)) >= min(ENOUGH_HELD_OUT, len(target)):
            break
    held_out, path = np.concatenate(rows), np.concatenate(paths, axis=1)
    best = int(
        (np.square(path - target.columns[held_out]).sum(axis=2) @ target.weights[held_out]).argmin()
    )
    return _path(known, target, new, best + 1)[-1], held_out, path[best]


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
