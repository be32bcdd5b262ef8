"""The lasso gate, which closes features until a given number are left (the paper's Eq. 3 and 7)."""

import torch
from torch import Tensor

from pellucid.training.optimizers import Adam

INITIAL_WEIGHT = 0.2
THRESHOLD = 0.1
# The penalty at the first and the last step, as a multiple of the loss's typical gradient.
PENALTIES = (0.4, 1.0)
# The shares of the steps between which the allowed number of open features falls.
CLOSING = (0.15, 0.9)
# How far a weight can move in a whole fit, and in one step.
TRAVEL, LARGEST_RATE = 1.0, 0.02


class Gate:
    """One weight a feature. A closed feature's weight is 0, and stays so.

    A feature closes when the penalty takes its weight below the threshold, or when it is the
    weakest and more are open than the schedule allows. The `n_features` strongest never close.
    `curve` counts the open features after each step.
    """

    def __init__(self, n_inputs: int, n_features: int, steps: int, device: torch.device) -> None:
        self.n_features, self.steps = n_features, steps
        self.weights = torch.full((n_inputs,), INITIAL_WEIGHT, device=device)
        self.curve = self.weights.new_zeros(steps, dtype=torch.int64)
        self.optimizer = Adam([self.weights])

    def step(self, gradient: Tensor, number: Tensor) -> None:
        """Follow the loss's gradient at the weights, and the penalty. `number` counts from 1."""
        was_open, progress = self.weights > 0, number / self.steps
        root_open = was_open.sum().sqrt()
        penalty = PENALTIES[0] * (PENALTIES[1] / PENALTIES[0]) ** progress
        penalised = gradient + penalty * (gradient * was_open).norm() / root_open
        self.optimizer.step([penalised], min(TRAVEL / self.steps, LARGEST_RATE), number)
        # Only the weights' ratios matter to the map, so their size is held, or all would close.
        self.weights.clamp_min_(THRESHOLD / 100).mul_(was_open)
        self.weights.mul_(INITIAL_WEIGHT * root_open / self.weights.norm())
        rank = self.weights.argsort(descending=True, stable=True).argsort()
        survives = (self.weights > THRESHOLD) & (rank < self._allowed(progress))
        is_open = survives | (rank < self.n_features)
        self.weights.mul_(is_open)
        self.curve.index_copy_(0, number.long()[None] - 1, is_open.sum()[None])

    def state(self) -> list[Tensor]:
        """Return every tensor that a step changes."""
        return [self.curve, *self.optimizer.state()]

    def _allowed(self, progress: Tensor) -> Tensor:
        start, end = CLOSING
        fallen = ((progress - start) / (end - start)).clamp(0, 1)
        return (len(self.weights) * (self.n_features / len(self.weights)) ** fallen).round()
