"""The paper's own network, loss and optimiser, for comparison with the fast recipe."""

import math
from itertools import pairwise
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from pellucid.common.matrix import Matrix, column_means, to_dense
from pellucid.common.pca import PrincipalAxes
from pellucid.evnet.batches import interpolated_batches
from pellucid.evnet.gate import Gate
from pellucid.evnet.mapping import Mapping
from pellucid.training.network import SLOPE, Network
from pellucid.training.optimizers import check_finite
from pellucid.training.stepping import training_steps

PROJECTION_WIDTHS = (200, 200, 200, 80)
EMBEDDING_WIDTH = 200
BATCH = 1000
EPOCHS = 1000
RATE = 0.001
LATENT_NU, MAP_NU = 100.0, 0.01
REACH = (0.0, 2.0)
SETTLING_BATCHES = 20
LEAST_SIMILARITY = 1e-12


def paper_steps(n_rows: int) -> int:
    """Return the number of steps in the paper's epochs."""
    return EPOCHS * max(1, n_rows // BATCH)


def similarity(left: Tensor, right: Tensor, nu: float) -> Tensor:
    """Return the t kernel of Eq. 6 between all pairs, in the form of the authors' code."""
    constant = 2 / nu * math.exp(2 * (math.lgamma((nu + 1) / 2) - math.lgamma(nu / 2)))
    squared = left.square().sum(dim=1)[:, None] + right.square().sum(dim=1) - 2 * left @ right.T
    return constant * (1 + squared.clamp_min(0) / nu) ** -(nu + 1)


def paper_loss(codes: Tensor, positions: Tensor, nu: float) -> Tensor:
    """Return Eq. 5 for a batch's latent codes and positions: the rows first, then their copies."""
    originals = codes.chunk(2)[0].detach()
    target = similarity(originals, originals, LATENT_NU)
    rows, copies = positions.chunk(2)
    found = similarity(rows, copies, nu).clamp_min(LEAST_SIMILARITY)
    return -(target * found.log() + (1 - target) * (-found).log1p()).mean()


def train_as_published(
    x: Matrix,
    neighbors: Tensor,
    n_components: int,
    steps: int,
    nu: float,
    gate: Gate | None,
    generator: torch.Generator,
) -> Mapping:
    """Return the map after `steps` of AdamW, with batch normalisation folded into the layers."""
    device, mean = neighbors.device, column_means(x).astype(np.float32)
    sizes = [x.shape[1], *PROJECTION_WIDTHS, EMBEDDING_WIDTH, n_components]
    blocks = nn.ModuleList(_block(*pair, generator) for pair in pairwise(sizes)).to(device)
    optimizer = torch.optim.AdamW(blocks.parameters(), lr=RATE)
    weights = gate.weights if gate else torch.ones(x.shape[1], device=device)

    def fetch(rows: Tensor) -> Tensor:
        return torch.as_tensor(to_dense(x[rows.cpu().numpy()]) - mean, device=device)

    def state() -> list[Tensor]:
        moments = (tensor for each in optimizer.state.values() for tensor in each.values())
        return [*blocks.state_dict().values(), *moments, *(gate.state() if gate else [])]

    batches = interpolated_batches(fetch, neighbors, min(BATCH, x.shape[0]), generator, REACH)
    for step, batch in training_steps(steps, batches, state):
        gated = weights.clone().requires_grad_(gate is not None)
        loss = paper_loss(*_forward(blocks, batch * gated), nu)
        check_finite(loss)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if gate and gated.grad is not None:
            gate.step(gated.grad, weights.new_tensor(step + 1))
    with torch.no_grad():
        # The running means trail the weights, so they are measured again on the finished network.
        for norm in blocks.modules():
            if isinstance(norm, nn.BatchNorm1d):
                norm.reset_running_stats()
                norm.momentum = None
        for _ in range(SETTLING_BATCHES):
            _forward(blocks, next(batches) * weights)
        return _folded(blocks, mean, weights)


def _block(inputs: int, outputs: int, generator: torch.Generator) -> nn.Sequential:
    linear = nn.utils.skip_init(nn.Linear, inputs, outputs, bias=False)
    nn.init.kaiming_normal_(linear.weight, SLOPE, generator=generator)
    return nn.Sequential(linear, nn.BatchNorm1d(outputs))


def _forward(blocks: nn.ModuleList, rows: Tensor) -> tuple[Tensor, Tensor]:
    """Return the latent codes and the positions."""
    *hidden, last = blocks
    layers = [rows]
    for block in hidden:
        layers.append(nn.functional.leaky_relu(block(layers[-1]), SLOPE))
    return layers[len(PROJECTION_WIDTHS)], last(layers[-1])


def _folded(blocks: nn.ModuleList, mean: np.ndarray, gate: Tensor) -> Mapping:
    """Return the same function in the stored form: a projection, then linear layers."""
    weights, biases = [], []
    for block in blocks:
        linear, norm = cast(Any, block)
        gain = norm.weight / (norm.running_var + norm.eps).sqrt()
        weights.append(linear.weight.T * gain)
        biases.append(norm.bias - norm.running_mean * gain)
    width = PROJECTION_WIDTHS[0]
    loadings = np.ascontiguousarray((gate[:, None] * weights[0]).cpu().numpy())
    weights[0] = torch.eye(width, device=gate.device)
    return Mapping(PrincipalAxes(mean, loadings, np.ones(width)), Network(weights, biases))
