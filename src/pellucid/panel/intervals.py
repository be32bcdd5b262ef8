"""Confidence intervals that count donors."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from pellucid.common.metrics import metric, weighted_metric
from pellucid.panel.target import Target

RESAMPLES, RESAMPLES_AT_ONCE = 1000, 100
# Folds share their training samples, so a cross-validated score varies more than a fixed model's.
CROSS_VALIDATION = 1.2


def interval(responses: NDArray, target: Target, *, widen: float) -> dict[str, float]:
    """Return the `score`, with the `low` and `high` ends of its 95% interval.

    It is Wilson's interval, for as many trials as would give the spread that drawing donors does.
    So a perfect score on a few donors still has a wide one.
    """
    score = metric(responses, target.values, target.n_classes)
    least = 0 if target.n_classes else -1
    share = np.clip((score - least) / (1 - least), 0, 1)
    variance = np.nanvar(_resampled(responses, target)) / (1 - least) ** 2
    # Unequal classes are worth fewer samples. A score of ranks can be surer than one of trials.
    trials = 1 / np.square(target.weights).sum()
    if variance > 1e-12 and 0 < share < 1:
        trials = min(share * (1 - share) / variance, trials * (1 if target.n_classes > 2 else 3))
    reach = (widen * _quantile(target)) ** 2 / trials
    middle = (share + reach / 2) / (1 + reach)
    half = np.sqrt(reach * share * (1 - share) + reach**2 / 4) / (1 + reach)
    low, high = least + (1 - least) * np.array([middle - half, middle + half])
    return {"score": score, "low": min(float(low), score), "high": max(float(high), score)}


def gain(better: NDArray, worse: NDArray, target: Target) -> dict[str, float]:
    """Return the `score` that one model gains on another, with its interval's ends."""
    first, second = (metric(each, target.values, target.n_classes) for each in (better, worse))
    error = np.nanstd(_resampled(better, target) - _resampled(worse, target))
    half = float(CROSS_VALIDATION * _quantile(target) * error)
    return {"score": first - second, "low": first - second - half, "high": first - second + half}


def _quantile(target: Target) -> float:
    return stdtrit(max(1, target.n_units - 1), 0.975)


def _resampled(responses: NDArray, target: Target) -> NDArray:
    """Return the scores of donors drawn with replacement. Every call makes the same draws."""
    rng, n_units = np.random.default_rng(0), target.n_units
    draws = (
        rng.multinomial(n_units, np.full(n_units, 1 / n_units), RESAMPLES_AT_ONCE)[:, target.units]
        for _ in range(RESAMPLES // RESAMPLES_AT_ONCE)
    )
    return np.concatenate(
        [weighted_metric(responses, target.values, target.n_classes, 1.0 * each) for each in draws]
    )
