"""How strongly rows attract each other, at a perplexity."""

from math import log

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

BLOCK_VALUES = 2**18
MAX_ROUNDS = 60
ENTROPY_TOLERANCE = 1e-4


def conditional(squared: Tensor, perplexity: float) -> Tensor:
    """Return each row's chances of picking its neighbours, from their squared distances."""
    blocks = squared.split(max(1, BLOCK_VALUES // squared.shape[1]))
    return torch.cat([_calibrated(block, log(perplexity)) for block in blocks])


def _calibrated(squared: Tensor, entropy: float) -> Tensor:
    """Find each row's bandwidth by Newton's method on its logarithm, kept inside a bracket."""
    gaps = squared - squared.amin(dim=1, keepdim=True)
    gaps = gaps / gaps.mean(dim=1, keepdim=True).clamp_min(1e-30)
    sharpness = torch.ones_like(gaps[:, :1])
    low, high = torch.full_like(sharpness, -15), torch.full_like(sharpness, 30)
    for _ in range(MAX_ROUNDS):
        energy = (gaps * sharpness.exp()).clamp_(max=60)
        chances = (-energy).exp_()
        total = chances.sum(dim=1, keepdim=True)
        weighted = chances.div_(total) * energy
        mean = weighted.sum(dim=1, keepdim=True)
        excess = mean + total.log() - entropy
        # A row with more tied neighbours than the perplexity can never reach it.
        settled = (excess.abs() < ENTROPY_TOLERANCE) | (high - low < ENTROPY_TOLERANCE)
        if settled.all():
            break
        low, high = (
            torch.where(excess > 0, sharpness, low),
            torch.where(excess > 0, high, sharpness),
        )
        variance = weighted.mul_(energy).sum(dim=1, keepdim=True) - mean.square()
        newton = sharpness + (excess / variance.clamp_min(1e-12)).clamp(-3, 3)
        moved = torch.where((newton > low) & (newton < high), newton, (low + high) / 2)
        sharpness = torch.where(settled, sharpness, moved)
    return chances


def joint(chances: Tensor, neighbors: Tensor) -> sparse.csr_matrix:
    """Return the symmetric affinities, which add up to 1."""
    n_rows, k = neighbors.shape
    values, columns = (each.cpu().numpy().ravel() for each in (chances, neighbors.int()))
    one_way = sparse.csr_matrix((values, columns, np.arange(n_rows + 1) * k), (n_rows, n_rows))
    return (one_way + one_way.T) * np.float32(0.5 / n_rows)
