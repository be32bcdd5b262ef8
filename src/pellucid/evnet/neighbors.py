"""Nearest neighbours on the training device."""

import torch
from torch import Tensor
from torch.nn.functional import pad

ROWS_PER_CELL = 512
PROBED_CELLS = 4
LLOYD_ROUNDS = 3
BLOCK_PAIRS = 2**20
BUNDLE = 4
FARTHEST = 1e30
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
        for members in _positions(classes + 1, 1)[1:]:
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


def nearest_neighbors(points: Tensor, k: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """Return the squared distances and indices of each row's `k` nearest other rows.

    Rows are sorted into k-means cells, and each is compared with the members of its
    `PROBED_CELLS` closest cells. The search is exact up to about 2,500 rows.
    """
    n_rows = len(points)
    n_cells = n_rows // ROWS_PER_CELL
    if n_cells <= PROBED_CELLS:
        partial, found = _closest(points, points, k + 1)
    else:
        partial, found = _search_cells(points, _cell_centres(points, n_cells, generator), k + 1)
    # Among duplicates a row need not come first in its own list, or be in it at all.
    is_self = found == torch.arange(n_rows, device=points.device)[:, None]
    others = is_self.to(torch.uint8).argsort(dim=1, stable=True)[:, :k]
    squared = partial.gather(1, others) + points.norm(dim=1, keepdim=True).square()
    return squared.clamp(0, FARTHEST), found.gather(1, others)


def _closest(queries: Tensor, targets: Tensor, k: int) -> tuple[Tensor, Tensor]:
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
    n_bundles = values.shape[1] // BUNDLE
    if n_bundles < 2 * k:
        return values.topk(k, largest=False)
    bundles = values.view(len(values), BUNDLE, n_bundles)
    best = bundles.amin(dim=1).topk(k, largest=False, sorted=False).indices
    within = bundles.gather(2, best[:, None].expand(-1, BUNDLE, -1)).flatten(1)
    least, at = within.topk(k, largest=False)
    return least, best.gather(1, at % k) + at // k * n_bundles


def _cell_centres(points: Tensor, n_cells: int, generator: torch.Generator) -> Tensor:
    order = torch.randperm(len(points), generator=generator)[: 64 * n_cells]
    sample = points[order.to(points.device)]
    centres = sample[:n_cells]
    for _ in range(LLOYD_ROUNDS):
        cell = _closest(sample, centres, 1)[1][:, 0]
        sizes = cell.bincount(minlength=len(centres))
        # Unlike index_add_, this sums in a fixed order on a GPU too.
        sums = torch.zeros_like(centres).index_put_((cell,), sample, accumulate=True)
        centres = sums[sizes > 0] / sizes[sizes > 0, None]
    return centres


def _search_cells(points: Tensor, centres: Tensor, k: int) -> tuple[Tensor, Tensor]:
    n_rows, n_probes = len(points), min(PROBED_CELLS, len(centres))
    probes = _closest(points, centres, n_probes)[1]
    distances = points.new_full((n_rows * n_probes, k), torch.inf)
    # A row whose cells hold too few others keeps itself as a neighbour, which does no harm.
    indices = torch.arange(n_rows, device=points.device).repeat_interleave(n_probes * k).view(-1, k)
    members_by_cell = _positions(probes[:, 0], len(centres))
    visits_by_cell = _positions(probes.flatten(), len(centres))
    for members, visits in zip(members_by_cell, visits_by_cell, strict=True):
        # Only a heap of duplicates fills a cell this far, and any of them is as near as the next.
        members = members[: 32 * ROWS_PER_CELL]
        if count := min(k, len(members)):
            distance, index = _closest(points[visits // n_probes], points[members], count)
            distances[visits, :count], indices[visits, :count] = distance, members[index]
    best = distances.view(n_rows, -1).topk(k, largest=False)
    return best.values, indices.view(n_rows, -1).gather(1, best.indices)


def _positions(cell: Tensor, n_cells: int) -> tuple[Tensor, ...]:
    """Return, for each cell, the positions that hold its number."""
    return cell.argsort(stable=True).split(cell.bincount(minlength=n_cells).tolist())
