"""Turn a head's raw scores into probabilities or outcomes, by what held-out samples showed."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, ndtr

from pellucid.panel.heads import softmax
from pellucid.panel.target import Target

LEAST_SLOPE = 0.02
SLOPES = np.geomspace(LEAST_SLOPE, 16, 24, dtype=np.float32)
THRESHOLDS = np.linspace(0.02, 0.98, 97)


def responses(scores: NDArray, n_classes: int) -> NDArray:
    """Return probabilities along the last axis, for two classes the case's, or the outcomes."""
    return softmax(scores) if n_classes > 2 else expit(scores) if n_classes else scores


def best_slopes(scores: NDArray, target: Target, n_samples: int) -> NDArray:
    """Return the factor that suits each model's scores, of shape (samples, models, columns).

    An outcome is in standard deviations. `n_samples` counts the samples without their repeats.
    """
    if not target.n_classes:
        own = scores[..., 0]
        slopes = target.standardised[:, 0] @ own / np.maximum(np.square(own).sum(axis=0), 1e-12)
        return np.maximum(slopes, LEAST_SLOPE)
    # Platt's smoothing: a few samples that are all right do not justify certainty.
    doubt = target.n_classes / (n_samples / target.n_classes + target.n_classes)
    wanted = (target.columns * (1 - doubt) + doubt / target.n_classes).astype(np.float32, "F")[
        :, None
    ]
    # Sums over a few classes are far quicker when those lie on the slowest axis.
    scores = np.asfortranarray(scores)
    losses = [
        target.weights @ np.square(responses(scores * slope, target.n_classes) - wanted).sum(axis=2)
        for slope in SLOPES
    ]
    return SLOPES[np.argmin(losses, axis=0)]


def losses(scores: NDArray, target: Target) -> NDArray:
    """Return each sample's squared error under each model, where knowing nothing averages 1."""
    wanted = target.columns if target.n_classes else target.standardised
    spread = target.weights @ np.square(wanted - target.weights @ wanted).sum(axis=1)
    errors = responses(scores, target.n_classes) - wanted[:, None]
    return np.square(errors).sum(axis=2) / max(spread, 1e-12)


def best_threshold(scores: NDArray, target: Target) -> float:
    """Return the probability at which sensitivity plus specificity, smoothed, is highest."""
    width = max(scores.std() * len(scores) ** -0.2, 1e-12)
    is_above = ndtr((scores[:, None] - np.log(THRESHOLDS / (1 - THRESHOLDS))) / width)
    youden = (target.weights * (2 * target.values - 1)) @ is_above
    return float(THRESHOLDS[np.argmax(youden - 1e-6 * np.abs(THRESHOLDS - 0.5))])
