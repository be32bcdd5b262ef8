"""The neighbours that a row is interpolated with."""

import torch
from torch import Tensor

from pellucid.training.neighbor_search import nearest_neighbors, positions

SPARE_CANDIDATES = 8
# The ranks of the neighbours whose distances say how crowded a row's surroundings are.
CROWDING_RANKS = 6


def training_neighbors(
    points: Tensor, k: int, classes: Tensor | None, generator: torch.Generator
) -> Tensor:
    """Return the `k` rows that each row is interpolated with.

    With `classes`, those of a row with a class from 0 up share it (the paper's Eq. 2). Those of a
    row with class -1 are any.
    """
    if classes is None or (classes < 0).any():
        neighbors = _without_hubs(points, k, generator)
    else:
        neighbors = classes.new_empty(len(points), k)
    if classes is not None:
        for members in positions(classes + 1, 1)[1:]:
            within = _without_hubs(points[members], k, generator)
            neighbors[members] = members[within]
    return neighbors


def _without_hubs(points: Tensor, k: int, generator: torch.Generator) -> Tensor:
    """Return neighbours by distances that are scaled to each candidate's own surroundings.

    In many noisy dimensions a few central rows are near to everyone, and would blur the map.
    """
    n_candidates = min(k + SPARE_CANDIDATES, max(k, len(points) // 3), len(points) - 1)
    squared, candidates = nearest_neighbors(points, n_candidates, generator)
    close = squared[:, :CROWDING_RANKS].sqrt()
    spacing = close[:, close.shape[1] // 2 :].mean(dim=1).clamp_min(1e-6)
    order = (squared / spacing[candidates]).argsort(dim=1, stable=True)
    # A class of `k` rows or fewer repeats its members.
    return candidates.gather(1, order[:, torch.arange(k) % n_candidates])
