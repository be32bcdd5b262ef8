"""Train the gate in front of the principal axes, to choose the features that a map reads."""

from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pellucid.common.matrix import Matrix, row_blocks, sample_rows, scaled_columns, to_dense
from pellucid.common.pca import PrincipalAxes
from pellucid.evnet.batches import interpolated_batches, rows_of
from pellucid.evnet.gate import Gate
from pellucid.evnet.mapping import network_input
from pellucid.evnet.neighbors import training_neighbors
from pellucid.evnet.recipe import INITIAL_REPULSION, Recipe, Settings
from pellucid.evnet.training import Trainer

# The gate learns from a dense sample on the device, of about this many values.
SAMPLED_VALUES = 2**26
MIN_SAMPLED_ROWS = 2048
MIN_CANDIDATES = 4096
MIN_STEPS = 400
SHARE_OF_STEPS = 0.5


class GatedTrainer(Trainer):
    """Trains a gate and a network together, with frozen `loadings` between them."""

    def __init__(
        self,
        loadings: Tensor,
        n_features: int,
        n_components: int,
        recipe: Recipe,
        generator: torch.Generator,
    ) -> None:
        super().__init__(loadings.shape[1], n_components, recipe, generator, loadings.device)
        self.loadings = loadings
        self.gate = Gate(len(loadings), n_features, recipe.steps, loadings.device)

    def step(self, batch: Tensor, now: Settings, *, whiten: bool = False) -> Tensor:
        """Learn from one batch of centred features."""
        batch = batch.to(self.precision)
        points = (batch @ (self.gate.weights[:, None] * self.loadings).to(batch.dtype)).float()
        spread = points.square().mean().sqrt().clamp_min_(1e-20)
        first = self.network.weights[0].clone()
        gradient = super().step(points.div_(spread), now, whiten=whiten)
        at_points = gradient.float() @ first.T
        # The points' spread is divided out above, so no gradient runs along them.
        at_points.addcmul_(points, (at_points * points).mean(), value=-1).div_(spread)
        at_gated = batch.T @ at_points.to(batch.dtype)
        self.gate.step((at_gated * self.loadings).sum(dim=1), now.number)
        return gradient

    def state(self) -> list[Tensor]:
        return [*super().state(), *self.gate.state()]


def train_gate(
    x: Matrix,
    pca: PrincipalAxes,
    neighbors: Tensor,
    classes: Tensor | None,
    *,
    n_features: int,
    n_components: int,
    recipe: Recipe,
    generator: torch.Generator,
) -> tuple[NDArray, NDArray]:
    """Return each feature's weight, and the number of open features at each step."""
    device = neighbors.device
    # In very wide data, features that the axes barely read are closed from the start.
    carried = np.square(pca.loadings) @ pca.variance
    candidates = np.sort(np.argsort(-carried, kind="stable")[: max(MIN_CANDIDATES, 2 * n_features)])
    if x.shape[0] > (limit := max(MIN_SAMPLED_ROWS, SAMPLED_VALUES // len(candidates))):
        rows = sample_rows(x.shape[0], limit, np.random.default_rng(generator.initial_seed()))
        x, classes = x[rows], None if classes is None else classes[rows]
        points = network_input(pca, x, device)
        neighbors = training_neighbors(points, neighbors.shape[1], classes, generator)
    centred = torch.empty(x.shape[0], len(candidates), device=device)
    for block in row_blocks(*x.shape):
        centred[block] = torch.from_numpy((to_dense(x[block]) - pca.mean)[:, candidates])
    steps = max(MIN_STEPS, round(SHARE_OF_STEPS * recipe.steps))
    recipe = replace(recipe, steps=steps, batch=min(recipe.batch, len(centred)))
    # Strong repulsion would reward noise, which spreads rows out within their clusters.
    recipe = replace(recipe, final_repulsion=INITIAL_REPULSION)
    loadings = centred.new_tensor(pca.loadings[candidates] / np.sqrt(pca.variance.mean()))
    trainer = GatedTrainer(loadings, n_features, n_components, recipe, generator)
    trainer.run(interpolated_batches(rows_of(centred), neighbors, recipe.batch, generator))
    weights = np.zeros(x.shape[1], dtype=np.float32)
    weights[candidates] = trainer.gate.weights.cpu().numpy()
    return weights, np.append(x.shape[1], trainer.gate.curve.cpu().numpy())


def gated_axes(x: Matrix, pca: PrincipalAxes, weights: NDArray) -> PrincipalAxes:
    """Return the axes of the weighted, open features, as a projection of all features."""
    columns = np.flatnonzero(weights)
    inner = PrincipalAxes.fit(scaled_columns(x[:, columns], weights[columns]), len(pca.variance))
    loadings = np.zeros((x.shape[1], len(inner.variance)), dtype=np.float32)
    loadings[columns] = weights[columns, None] * inner.loadings
    return PrincipalAxes(pca.mean, loadings, inner.variance)
