"""Every row's nearest neighbours, in time that grows little faster than the rows."""

import torch
from torch import Tensor

from pellucid.training.nearest import closest, refined_centres

ROWS_PER_CELL = 512
PROBED_CELLS = 4
FARTHEST = 1e30


def nearest_neighbors(
    points: Tensor, k: int, generator: torch.Generator, n_probes: int = PROBED_CELLS
) -> tuple[Tensor, Tensor]:
    """Return the squared distances and indices of each row's `k` nearest other rows.

    Rows are sorted into k-means cells, and each is compared with the members of its
    `n_probes` closest cells. By default the search is exact up to about 2,500 rows.
    """
    n_rows = len(points)
    n_cells = n_rows // ROWS_PER_CELL
    if n_cells <= n_probes:
        partial, found = closest(points, points, k + 1)
    else:
        partial, found = _search_cells(
            points, _cell_centres(points, n_cells, generator), k + 1, n_probes
        )
    # Among duplicates a row need not come first in its own list, or be in it at all.
    is_self = found == torch.arange(n_rows, device=points.device)[:, None]
    others = is_self.to(torch.uint8).argsort(dim=1, stable=True)[:, :k]
    squared = partial.gather(1, others) + points.norm(dim=1, keepdim=True).square()
    return squared.clamp(0, FARTHEST), found.gather(1, others)


def _cell_centres(points: Tensor, n_cells: int, generator: torch.Generator) -> Tensor:
    order = torch.randperm(len(points), generator=generator)[: 64 * n_cells]
    sample = points[order.to(points.device)]
    return refined_centres(sample, sample[:n_cells])


def _search_cells(points: Tensor, centres: Tensor, k: int, n_probes: int) -> tuple[Tensor, Tensor]:
    n_rows, n_probes = len(points), min(n_probes, len(centres))
    probes = closest(points, centres, n_probes)[1]
    distances = points.new_full((n_rows * n_probes, k), torch.inf)
    # A row whose cells hold too few others keeps itself as a neighbour, which does no harm.
    indices = torch.arange(n_rows, device=points.device).repeat_interleave(n_probes * k).view(-1, k)
    members_by_cell = positions(probes[:, 0], len(centres))
    visits_by_cell = positions(probes.flatten(), len(centres))
    for members, visits in zip(members_by_cell, visits_by_cell, strict=True):
        # Only a heap of duplicates fills a cell this far, and any of them is as near as the next.
        members = members[: 32 * ROWS_PER_CELL]
        if count := min(k, len(members)):
            distance, index = closest(points[visits // n_probes], points[members], count)
            distances[visits, :count], indices[visits, :count] = distance, members[index]
    best = distances.view(n_rows, -1).topk(k, largest=False)
    return best.values, indices.view(n_rows, -1).gather(1, best.indices)


def positions(cell: Tensor, n_cells: int) -> tuple[Tensor, ...]:
    """Return, for each cell, the positions that hold its number."""
    return cell.argsort(stable=True).split(cell.bincount(minlength=n_cells).tolist())
