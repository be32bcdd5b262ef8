"""Nearest rows and k-means centres, on any device."""

import torch
from torch import Tensor
from torch.nn.functional import pad

BLOCK_PAIRS = 2**20
BUNDLE = 4
LLOYD_ROUNDS = 3
SEEDING_ROUNDS = 8


def closest(queries: Tensor, targets: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Return the `k` closest targets' squared distances, less the query's norm, and indices."""
    padding = -len(targets) % BUNDLE
    norms = pad(targets.square().sum(dim=1), (0, padding), value=torch.inf)
    targets = pad(targets, (0, 0, 0, padding))
    size = min(len(queries), max(1, BLOCK_PAIRS // len(targets))) or 1
    # Written in place: small results between large, freed blocks would fragment the heap.
    pairs = queries.new_empty(size, len(targets))
    distances = queries.new_empty(len(queries), k)
    indices = torch.empty_like(distances, dtype=torch.int64)
    for block, *out in zip(
        *(each.split(size) for each in (queries, distances, indices)), strict=True
    ):
        torch.addmm(norms, block, targets.T, alpha=-2, out=pairs[: len(block)])
        for place, found in zip(out, _least(pairs[: len(block)], k), strict=True):
            place.copy_(found)
    return distances, indices


def _least(values: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Return what `topk` does in half its time, by looking only in the bundles with the least."""
    if k == 1:
        return values.min(dim=1, keepdim=True)
    n_bundles = values.shape[1] // BUNDLE
    if n_bundles < 2 * k:
        return values.topk(k, largest=False)
    bundles = values.view(len(values), BUNDLE, n_bundles)
    best = bundles.amin(dim=1).topk(k, largest=False, sorted=False).indices
    within = bundles.gather(2, best[:, None].expand(-1, BUNDLE, -1)).flatten(1)
    least, at = within.topk(k, largest=False)
    return least, best.gather(1, at % k) + at // k * n_bundles


def refined_centres(points: Tensor, centres: Tensor) -> Tensor:
    """Return the centres after a few rounds of k-means, without any that lost all their rows."""
    for _ in range(LLOYD_ROUNDS):
        cell = closest(points, centres, 1)[1][:, 0]
        sizes = cell.bincount(minlength=len(centres))
        # Unlike index_add_, this sums in a fixed order on a GPU too.
        sums = torch.zeros_like(centres).index_put_((cell,), points, accumulate=True)
        centres = sums[sizes > 0] / sizes[sizes > 0, None]
    return centres


def spread_centres(points: Tensor, k: int, generator: torch.Generator) -> Tensor:
    """Return `k` rows that favour outlying ones, as k-means++ does, but drawn in a few rounds."""
    squared, norms = points.new_full((len(points),), 1e30), points.square().sum(dim=1)
    centres = []
    for share in torch.arange(k).tensor_split(min(k, SEEDING_ROUNDS)):
        chance = torch.empty(len(points)).exponential_(generator=generator).to(points.device)
        centres.append(points[(squared / chance).topk(len(share)).indices])
        squared = squared.minimum(closest(points, centres[-1], 1)[0][:, 0] + norms)
    return torch.cat(centres)
