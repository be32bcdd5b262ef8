"""The statistic of the permutation test: a cross-validation of many labellings at once."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pellucid.panel.target import as_columns

SIZES = (2, 10, 50)
RIDGE_PER_FEATURE = 0.1
VALUES_AT_ONCE = 2**22
TIE = 1e-4


def held_out_links(
    x: NDArray,
    labellings: NDArray,
    n_classes: int,
    *,
    folds: NDArray,
    strata: NDArray,
    plain: NDArray,
) -> NDArray:
    """Return for each labelling how well the best of some models predicts held-out samples.

    They are the sums of the 2, 10 and 50 features that go best with the training labels, and ridge
    regressions on all features and on the `plain` ones. Each is judged by its correlation with the
    label within `strata`. `x` is standardised, and the `folds` must not depend on the labels.
    """
    splits = [folds == fold for fold in np.unique(folds)]
    parts = [x, x[:, plain]] if len(plain) else [x]
    ridges = [[_ridge(part[~is_out], part[is_out]) for part in parts] for is_out in splits]
    at_once = max(1, VALUES_AT_ONCE // (max(x.shape) * max(1, n_classes)))
    best = []
    for start in range(0, len(labellings), at_once):
        stacked = as_columns(labellings[start : start + at_once].T, n_classes)
        y = (stacked - stacked.mean(axis=0)).reshape(len(x), -1).astype(np.float32)
        predicted = np.zeros((len(SIZES) + len(parts), *y.shape), dtype=np.float32)
        for is_out, own in zip(splits, ridges, strict=True):
            known = _within(y[~is_out], strata[~is_out])
            tops = _by_top_features(x[~is_out], known, x[is_out])
            predicted[:, is_out] = [*tops, *(left @ (right @ known) for left, right in own)]
        y = _within(y, strata)
        spread = np.sqrt(np.square(predicted).sum(axis=1) * np.square(y).sum(axis=0))
        links = (predicted * y).sum(axis=1) / np.maximum(spread, 1e-20)
        best.append(links.reshape(len(links), *stacked.shape[1:]).mean(axis=2).max(axis=0))
    return np.concatenate(best)


def count_as_high(observed: float, others: NDArray) -> int:
    """Count the statistics that reach the observed one. Rounding must not break a tie."""
    return int(np.count_nonzero(others >= observed - TIE))


def _within(y: NDArray, strata: NDArray) -> NDArray:
    members = (strata[:, None] == np.unique(strata)).astype(np.float64)
    centred = y - members @ (members.T @ y / members.sum(axis=0)[:, None])
    # What rounding leaves of a label that is constant in each stratum must not be scaled up.
    return (centred * (np.abs(centred) > 1e-6 * np.abs(y).max(axis=0))).astype(np.float32)


def _ridge(known: NDArray, new: NDArray) -> tuple[NDArray, NDArray]:
    """Return two matrices whose product takes the known labels to the new samples' predictions."""
    n_samples, n_features = known.shape
    penalty = RIDGE_PER_FEATURE * n_features * np.eye(min(known.shape), dtype=np.float32)
    if n_features < n_samples:
        return np.linalg.solve(known.T @ known + penalty, new.T).T, known.T
    return np.eye(len(new), dtype=np.float32), np.linalg.solve(
        known @ known.T + penalty, known @ new.T
    ).T


def _by_top_features(known: NDArray, y: NDArray, new: NDArray) -> Iterator[NDArray]:
    links = y.T @ known
    strengths = np.abs(links)
    most = min(SIZES[-1], known.shape[1])
    leading = np.sort(np.partition(strengths, -most, axis=1)[:, -most:], axis=1)[:, ::-1]
    for size in SIZES:
        # Features that tie all count, so that swapping the classes' names changes nothing.
        weights = links * (strengths >= leading[:, [min(size, most) - 1]] * (1 - 1e-5))
        yield new @ weights.T / np.maximum(np.linalg.norm(weights, axis=1), 1e-20)
