"""Split a row's displacement on the map among its features."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import leaky_relu

from pellucid.common.matrix import Matrix, row_blocks, to_dense
from pellucid.evnet.mapping import Mapping
from pellucid.training.network import SLOPE, Network

SEGMENTS = 8
MAX_BLOCK_COLUMNS = 8192


def contributions(mapping: Mapping, x: Matrix, baseline: NDArray) -> NDArray:
    """Return each feature's part in moving each row from the baseline: rows x features x axes.

    `baseline` has one row, or one for each row of `x`.
    """
    parts = np.empty((*x.shape, mapping.n_components), dtype=np.float32)
    for block in row_blocks(x.shape[0], max(x.shape[1], MAX_BLOCK_COLUMNS)):
        start = baseline if len(baseline) == 1 else baseline[block]
        slopes = mean_slopes(mapping.network, mapping.points(start), mapping.points(x[block]))
        at_features = mapping.to_features(slopes).permute(1, 2, 0).cpu().numpy()
        parts[block] = at_features * (to_dense(x[block]) - start)[..., None]
    return parts


def overall_effects(mapping: Mapping, x: Matrix) -> tuple[NDArray, NDArray]:
    """Return each feature's mean contribution's length, and the way that more of it moves rows."""
    mean = mapping.pca.mean[None]
    lengths, directions = np.zeros(x.shape[1]), np.zeros((x.shape[1], mapping.n_components))
    for block in row_blocks(*x.shape):
        parts = contributions(mapping, x[block], mean)
        lengths += np.sqrt(np.einsum("rfa,rfa->rf", parts, parts)).sum(axis=0)
        directions += np.einsum("rfa,rf->fa", parts, np.sign(to_dense(x[block]) - mean))
    norms = np.linalg.norm(directions, axis=1, keepdims=True)
    return lengths / x.shape[0], directions / np.where(norms > 0, norms, 1)


def mean_slopes(network: Network, start: Tensor, end: Tensor) -> Tensor:
    """Return the network's mean slopes from `start` to `end`, of shape (axes, rows, inputs).

    Over each segment of the line, a unit's slope is its rise over its run. So the slopes times
    the line give the outputs' difference exactly, where sampled gradients would only come near.
    """
    along = torch.linspace(0, 1, SEGMENTS + 1, device=end.device, dtype=end.dtype)
    values, secants = start.lerp(end, along[:, None, None]), []
    for weight, bias in zip(network.weights[:-1], network.biases[:-1], strict=True):
        before = values @ weight + bias
        values, above, size = leaky_relu(before, SLOPE), before.clamp_min(0), before.abs()
        share_above = (above[1:] + above[:-1]) / (size[1:] + size[:-1]).clamp_min_(1e-30)
        secants.append(share_above.mul_(1 - SLOPE).add_(SLOPE))
    slopes = network.weights[-1].T[:, None, None]
    for weight, secant in zip(network.weights[-2::-1], secants[::-1], strict=True):
        slopes = (slopes * secant) @ weight.T
    return slopes.mean(dim=1)
