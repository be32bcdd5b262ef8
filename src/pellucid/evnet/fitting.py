"""One whole fit: neighbours, the gate if one is asked for, and the network."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray

from pellucid.common.matrix import Matrix
from pellucid.common.pca import PrincipalAxes
from pellucid.errors import InputError
from pellucid.evnet import paper
from pellucid.evnet.gate import Gate
from pellucid.evnet.gating import gated_axes, train_gate
from pellucid.evnet.mapping import Mapping, network_input
from pellucid.evnet.neighbors import training_neighbors
from pellucid.evnet.recipe import Recipe
from pellucid.evnet.training import train
from pellucid.training.optimizers import check_finite

ARCHITECTURES = ("fast", "paper")
LEAST_SPREAD = 1e-3


@dataclass(frozen=True)
class Plan:
    """What to fit. The fields are the estimator's parameters."""

    n_components: int
    n_features: int | None
    effort: str
    architecture: str
    n_neighbors: int
    steps: int | None
    nu: float | None


@dataclass(frozen=True)
class Fit:
    """A trained map, its training rows' places, and its gate's weights and curve if it has one."""

    mapping: Mapping
    embedding: NDArray
    steps: int
    gate: tuple[NDArray, NDArray] | None


def fit_map(
    x: Matrix,
    codes: NDArray | None,
    pca: PrincipalAxes,
    plan: Plan,
    seed: int,
    device: torch.device,
) -> Fit:
    """Fit the map of `x`. `codes` numbers each row's class, with -1 for none."""
    generator = torch.Generator().manual_seed(seed)
    with torch.inference_mode(plan.architecture == "fast"):
        points = network_input(pca, x, device)
        classes = None if codes is None else torch.as_tensor(codes, device=device)
        neighbors = training_neighbors(points, plan.n_neighbors, classes, generator)
        if plan.architecture == "paper":
            fit = _as_published(x, neighbors, plan, generator)
        else:
            fit = _fast(x, pca, points, neighbors, classes, plan, generator)
    check_finite(torch.from_numpy(fit.embedding))
    if fit.embedding.std(axis=0).max() < LEAST_SPREAD:
        raise InputError(
            "training drew every row at one place; leave steps and nu at their defaults"
        )
    return fit


def _fast(
    x: Matrix,
    pca: PrincipalAxes,
    points: torch.Tensor,
    neighbors: torch.Tensor,
    classes: torch.Tensor | None,
    plan: Plan,
    generator: torch.Generator,
) -> Fit:
    recipe = Recipe.for_size(x.shape[0], plan.effort)
    recipe = replace(recipe, steps=plan.steps or recipe.steps, final_nu=plan.nu or recipe.final_nu)
    gate = None
    if plan.n_features is not None:
        gate = train_gate(
            *(x, pca, neighbors, classes),
            n_features=plan.n_features,
            n_components=plan.n_components,
            recipe=recipe,
            generator=generator,
        )
        pca = gated_axes(x, pca, gate[0])
        points = network_input(pca, x, points.device)
    network = train(points, neighbors, plan.n_components, recipe, generator)
    return Fit(Mapping(pca, network), network.place(points).cpu().numpy(), recipe.steps, gate)


def _as_published(
    x: Matrix, neighbors: torch.Tensor, plan: Plan, generator: torch.Generator
) -> Fit:
    steps = plan.steps or paper.paper_steps(x.shape[0])
    gate = Gate(x.shape[1], plan.n_features, steps, neighbors.device) if plan.n_features else None
    mapping = paper.train_as_published(
        x, neighbors, plan.n_components, steps, plan.nu or paper.MAP_NU, gate, generator
    )
    if gate is None:
        return Fit(mapping, mapping.place(x), steps, None)
    curve = np.append(x.shape[1], gate.curve.cpu().numpy())
    return Fit(mapping, mapping.place(x), steps, (gate.weights.cpu().numpy(), curve))
