"""A fitted panel's linear model."""

from dataclasses import dataclass

from numpy.typing import NDArray

from pellucid.panel import calibration
from pellucid.panel.composition import mix_shifts
from pellucid.preparation.batches import BatchMeans


@dataclass(frozen=True)
class Head:
    """A fitted panel: it turns the values of its `features` into calibrated responses.

    `restoring` turns a known batch's `mix` of labels into what its correction took from a score.
    """

    features: NDArray
    mean: NDArray
    weights: NDArray
    intercept: NDArray
    restoring: NDArray
    mix: BatchMeans | None
    n_classes: int
    threshold: float

    def __call__(self, values: NDArray, batches: NDArray | None = None) -> NDArray:
        """Return what `calibration.responses` does, given the panel's own columns."""
        scores = (values - self.mean) @ self.weights + self.intercept
        scores = scores + mix_shifts(self.mix, batches, scores.shape) @ self.restoring
        return calibration.responses(scores, self.n_classes)

    def decide(self, responses: NDArray) -> NDArray:
        """Return class numbers, or outcomes."""
        if self.n_classes == 2:
            return (responses[:, 0] >= self.threshold).astype(int)
        return responses.argmax(axis=1) if self.n_classes else responses[:, 0]
