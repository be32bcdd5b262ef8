"""Place rows on a finished map, each on its own."""

import torch
from torch import Tensor

from pellucid.training.nearest import closest
from pellucid.tsne.affinities import conditional

NEIGHBORS = 15
PERPLEXITY = 5.0
ROUNDS = 30
BLOCK_ROWS = 8192
SAME_ROW = 1e-6


def placed(new: Tensor, points: Tensor, embedding: Tensor) -> Tensor:
    """Return where the pulls of each row's neighbours among the `points` cancel.

    A row starts at the neighbour that the others pull hardest, so it does not end between two
    islands. A copy of a mapped row takes that row's place.
    """
    places, k = [], min(NEIGHBORS, len(points))
    for block in new.split(BLOCK_ROWS):
        neighbors = closest(block, points, k)[1]
        squared = (points[neighbors] - block[:, None]).square().sum(dim=2)
        chances, around = conditional(squared, min(PERPLEXITY, k)), embedding[neighbors]
        pairs = (around[:, :, None] - around[:, None]).square().sum(dim=3)
        rows = torch.arange(len(block), device=new.device)
        y = around[rows, (pairs.log1p() * chances[:, None]).sum(dim=2).argmin(dim=1)]
        for _ in range(ROUNDS):
            pulls = chances / (1 + (around - y[:, None]).square().sum(dim=2))
            y = (pulls[:, :, None] * around).sum(dim=1) / pulls.sum(dim=1, keepdim=True)
        least, nearest = squared.min(dim=1)
        is_copy = least <= SAME_ROW * squared.mean(dim=1)
        places.append(torch.where(is_copy[:, None], around[rows, nearest], y))
    return torch.cat(places)
