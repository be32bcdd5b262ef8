"""The structure-preserving loss, and its gradient in closed form.

With a_i the position of row i, b_j that of row j's interpolated copy, and s_ij = |a_i - b_j|^2:

    loss = mean_i log(1 + s_ii / nu) + repulsion * mean_ij 1 / (1 + s_ij / nu)

This is the paper's cross-entropy where a row's only similar row is its own copy, and the
similarity of the other pairs is small. The positions are standardised over the batch and
multiplied by a learned scale, so the map can neither drift nor collapse.
"""

import torch
from torch import Tensor

VARIANCE_FLOOR = 1e-5


def structure_loss(output: Tensor, scale: Tensor, nu: float, repulsion: float) -> Tensor:
    """Return the loss of a batch of network outputs: the rows first, then their copies."""
    rows, copies = (standardise(output.T)[0].T * scale).chunk(2)
    squared = (rows[:, None] - copies).square().sum(dim=2) / nu
    return squared.diagonal().log1p().mean() + repulsion * (1 / (1 + squared)).mean()


def loss_gradient(
    output: Tensor, scale: Tensor, nu: Tensor, repulsion: Tensor, pairs: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Return the gradient of `structure_loss` at `output` and at `scale`.

    `pairs` is room for one value a pair. Allocating it at each step would outlast the arithmetic.
    """
    # Axes come first here: operations on a long, two-column matrix do not vectorise.
    unit, spread = standardise(output.T.contiguous())
    sharpness = nu.rsqrt()
    gain = scale[:, None] * sharpness
    gradient = _pair_gradient(unit * gain, repulsion, pairs)
    along_unit = (gradient * unit).mean(dim=1, keepdim=True)
    gradient = (gradient - gradient.mean(dim=1, keepdim=True)).addcmul_(unit, along_unit, value=-1)
    return gradient.mul_(gain / spread).T, along_unit[:, 0] * len(output) * sharpness


def standardise(axes: Tensor) -> tuple[Tensor, Tensor]:
    """Return each axis (a row) with mean 0 and variance 1, and its standard deviation."""
    centred = axes - axes.mean(dim=1, keepdim=True)
    spread = (centred.square().mean(dim=1, keepdim=True) + VARIANCE_FLOOR).sqrt()
    return centred / spread, spread


def _pair_gradient(positions: Tensor, repulsion: Tensor, pairs: Tensor | None) -> Tensor:
    """Return the loss's gradient at positions (axes x rows) measured in units of sqrt(nu)."""
    n_axes, size = len(positions), positions.shape[1] // 2
    norms = positions.square().sum(dim=0, keepdim=True)
    ones = torch.ones_like(norms)
    a, b = positions.chunk(2, dim=1)
    # One product gives 1 + |a|^2 + |b|^2 - 2ab for every pair.
    left = torch.cat([-2 * positions, norms + 1, ones])[:, :size]
    right = torch.cat([positions, ones, norms])
    push = torch.mm(left.T, right[:, size:], out=pairs).clamp_min_(1).pow_(-2)
    weighted_a, weighted_b = right[: n_axes + 1].chunk(2, dim=1)
    sums = torch.cat([weighted_b @ push.T, weighted_a @ push], dim=1)
    pushed = positions * sums[n_axes] - sums[:n_axes]
    gap = a - b
    pull = gap / (1 + gap.square().sum(dim=0))
    gradient = torch.cat([pull, -pull], dim=1).addcmul_(pushed, repulsion, value=-1 / size)
    return gradient.mul_(2 / size)
