"""Batches of rows and their interpolated copies (the paper's Eq. 1)."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

# A copy lies on the line from a row through its neighbour, between these multiples of their
# distance. One nearer to its row would teach little.
REACH = (0.5, 2.0)
DRAWN_VALUES = 2**19


def rows_of(points: Tensor) -> Callable[[Tensor], Tensor]:
    """Return a way to fetch rows of a matrix that is already on the device."""
    return lambda rows: points.index_select(0, rows)


def interpolated_batches(
    fetch: Callable[[Tensor], Tensor],
    neighbors: Tensor,
    size: int,
    generator: torch.Generator,
    reach: tuple[float, float] = REACH,
) -> Iterator[Tensor]:
    """Yield, without end, `size` different rows followed by a copy of each.

    The draws are made on the CPU, so one seed gives the same batches on every device.
    """
    n_rows, n_neighbors = neighbors.shape
    at_once = max(1, DRAWN_VALUES // (size * fetch(neighbors[0]).shape[1]))
    while True:
        order = torch.randperm(n_rows, generator=generator)[: n_rows // size * size]
        which = torch.randint(n_neighbors, order.shape, generator=generator)
        along = torch.empty(len(order), 1).uniform_(*reach, generator=generator)
        order, which, along = (draw.to(neighbors.device) for draw in (order, which, along))
        drawn = (order, neighbors[order, which], along)
        for rows, partners, share in zip(*(d.split(at_once * size) for d in drawn), strict=True):
            originals = fetch(rows)
            pair = (originals, originals.lerp(fetch(partners), share))
            yield from torch.cat([half.unflatten(0, (-1, size)) for half in pair], dim=1)
