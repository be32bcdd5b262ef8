"""Two update rules. They are written out because importing `torch.optim` outlasts a small fit."""

import torch
from torch import Tensor

from pellucid.errors import InputError

MOMENTUM = 0.9
SQUARE_MOMENTUM = 0.99
WEIGHT_DECAY = 0.1
DAMPING = 0.03
COVARIANCE_MEMORY = 0.3


class Adam:
    """Adam over several tensors at once."""

    def __init__(self, parameters: list[Tensor]) -> None:
        self.parameters = parameters
        self.mean = torch.cat([torch.zeros_like(tensor).flatten() for tensor in parameters])
        self.square = torch.zeros_like(self.mean)
        self.update = torch.zeros_like(self.mean)
        pieces = self.update.split([tensor.numel() for tensor in parameters])
        self.pieces = [p.view_as(tensor) for p, tensor in zip(pieces, parameters, strict=True)]

    def step(self, gradients: list[Tensor], rate: Tensor | float, number: Tensor) -> None:
        """Move the parameters against their gradients. `number` counts the steps from 1."""
        gradient = torch.cat([tensor.flatten() for tensor in gradients]).float()
        self.mean.lerp_(gradient, 1 - MOMENTUM)
        self.square.lerp_(gradient.square_(), 1 - SQUARE_MOMENTUM)
        torch.div(self.mean, self.square.sqrt().add_(1e-12), out=self.update)
        self.update.mul_(rate * (1 - SQUARE_MOMENTUM**number).sqrt() / (1 - MOMENTUM**number))
        torch._foreach_sub_(self.parameters, self.pieces)

    def state(self) -> list[Tensor]:
        """Return the parameters, and what is remembered about them."""
        return [*self.parameters, self.mean, self.square]


class WhitenedDescent:
    """Nesterov descent on one layer's weight, with its inputs and output gradients whitened.

    A map is driven by two or three outputs, so a few directions dominate each raw gradient.
    Whitening both sides, as K-FAC does, lets the fine structure train at the same pace.
    """

    def __init__(self, weight: Tensor, precision: torch.dtype) -> None:
        self.weight = weight
        self.velocity = torch.zeros_like(weight)
        self.covariances = [weight.new_zeros(size, size) for size in weight.shape]
        self.whiteners = [torch.zeros_like(each, dtype=precision) for each in self.covariances]

    def measure(self, inputs: Tensor, output_gradient: Tensor) -> None:
        """Update both whitening matrices from a batch."""
        sides = zip(self.covariances, self.whiteners, (inputs, output_gradient), strict=True)
        for covariance, whitener, rows in sides:
            rows = rows.float() / rows.float().norm().clamp_min(1e-20)
            check_finite(rows[0])
            covariance.addmm_(rows.T, rows, beta=COVARIANCE_MEMORY, alpha=1 - COVARIANCE_MEMORY)
            whitener.copy_(_inverse_root(covariance))

    def step(self, inputs: Tensor, output_gradient: Tensor, rate: Tensor) -> None:
        """Move the weight by `rate` times its initial size."""
        gradient = (inputs.T @ output_gradient).float()
        self.velocity.lerp_(gradient, 1 - MOMENTUM)
        left, right = self.whiteners
        update = (left @ gradient.lerp_(self.velocity, MOMENTUM).to(left.dtype) @ right).float()
        update.div_(update.norm().clamp_min_(1e-20))
        update.add_(self.weight, alpha=WEIGHT_DECAY / len(update) ** 0.5)
        self.weight.addcmul_(update, rate, value=-(len(update) ** 0.5))

    def state(self) -> list[Tensor]:
        """Return the weight, and what is remembered about it."""
        return [self.weight, self.velocity, *self.covariances, *self.whiteners]


def check_finite(values: Tensor) -> None:
    """Stop a fit that has diverged."""
    if not values.isfinite().all():
        raise InputError(
            "the training loss is no longer a finite number; put the features on comparable "
            "scales, and leave nu at its default"
        )


def _inverse_root(covariance: Tensor) -> Tensor:
    """Return the damped inverse square root of a covariance whose trace is about 1."""
    damped = covariance * len(covariance)
    damped.diagonal().add_(DAMPING)
    values, vectors = torch.linalg.eigh(damped)
    return (vectors * values.clamp_min(DAMPING).rsqrt()) @ vectors.T
