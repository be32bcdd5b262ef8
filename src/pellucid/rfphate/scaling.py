"""Metric multidimensional scaling, by SMACOF from the classical solution."""

import torch
from torch import Tensor

SPARE_AXES = 4
SQUEEZING_STEPS, FINAL_STEPS = 40, 40
# A step of this many times SMACOF's own still lowers the stress, and faster.
RELAXATION = 1.8


def metric_scaling(points: Tensor, n_components: int) -> Tensor:
    """Return coordinates whose distances match those among `points`, on their principal axes.

    Classes lie about equally far apart, and in a plane they would block each other's way. So the
    fit starts with spare axes, and squeezes those away.
    """
    points = points - points.mean(dim=0)
    points = points / points.square().sum(dim=1).mean().sqrt().clamp_min(1e-20)
    target = torch.cdist(points, points).fill_diagonal_(0)
    room = torch.empty_like(target)
    places = _leading_scores(points, n_components + SPARE_AXES)
    for step in range(SQUEEZING_STEPS):
        places = _on_axes(_improved(places, target, room))
        places[:, n_components:] *= 1 - (step + 1) / SQUEEZING_STEPS
    places = places[:, :n_components]
    for _ in range(FINAL_STEPS):
        places = places.lerp(_improved(places, target, room), RELAXATION)
    return _on_axes(_improved(places, target, room))


def _improved(places: Tensor, target: Tensor, room: Tensor) -> Tensor:
    """Return the Guttman transform, which never raises the stress."""
    axes = places.T
    norms = axes.square().sum(dim=0, keepdim=True)
    left = torch.cat([-2 * axes, norms, torch.ones_like(norms)])
    right = torch.cat([axes, torch.ones_like(norms), norms])
    ratios = torch.mm(left.T, right, out=room).clamp_min_(1e-6).rsqrt_().mul_(target)
    sums = right[:-1] @ ratios
    return (axes * sums[-1] - sums[:-1]).T / len(places)


def _leading_scores(points: Tensor, n_axes: int) -> Tensor:
    generator = torch.Generator().manual_seed(0)
    basis = torch.randn(points.shape[1], n_axes + 10, generator=generator).to(points.device)
    for _ in range(4):
        basis = torch.linalg.qr(points.T @ (points @ basis)).Q
    scores = _on_axes(points @ basis)[:, :n_axes]
    return torch.nn.functional.pad(scores, (0, n_axes - scores.shape[1]))


def _on_axes(places: Tensor) -> Tensor:
    return places @ torch.linalg.eigh(places.T @ places).eigenvectors.flip(1)
