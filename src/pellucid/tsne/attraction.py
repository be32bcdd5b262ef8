"""The pull of each row's neighbours."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from pellucid.training.devices import as_tensor

WIDTH = 16
# Edges are read in blocks that stay in a CPU's cache.
BLOCK_BUNDLES = {"cpu": 2**14, "cuda": 2**22}


class Attraction:
    """Affinities in bundles of `WIDTH` edges of one row, so that all work is on dense arrays."""

    def __init__(self, affinities: sparse.csr_matrix, device: torch.device) -> None:
        sizes = np.diff(affinities.indptr)
        n_bundles = -(-sizes // WIDTH)
        owners = np.repeat(np.arange(len(sizes)), n_bundles)
        shifts = WIDTH * (n_bundles.cumsum() - n_bundles) - affinities.indptr[:-1]
        places = np.arange(affinities.nnz) + np.repeat(shifts, sizes)
        others, weights = np.repeat(owners, WIDTH), np.zeros(WIDTH * len(owners), dtype=np.float32)
        others[places], weights[places] = affinities.indices, affinities.data
        self._owners = as_tensor(owners).to(device)
        size = BLOCK_BUNDLES[device.type]
        self._others, self._weights = (
            [
                block.T.contiguous()
                for block in as_tensor(each).to(device).view(-1, WIDTH).split(size)
            ]
            for each in (others, weights)
        )

    def __call__(self, y: Tensor, *, with_cost: bool) -> tuple[Tensor, Tensor]:
        """Return the sums of p w (y_i - y_j), and that of p log(1 + d²). `y` is (axes, rows)."""
        own = y.gather(1, self._owners.expand(len(y), -1))
        pulls, cost, start = torch.empty_like(own), y.new_zeros((), dtype=torch.float64), 0
        for others, weights in zip(self._others, self._weights, strict=True):
            span = slice(start, start := start + others.shape[1])
            gaps = y[:, None].expand(-1, WIDTH, -1).gather(2, others.expand(len(y), -1, -1))
            torch.sub(own[:, None, span], gaps, out=gaps)
            spread = torch.addcmul(y.new_ones(()), gaps[0], gaps[0])
            for axis in gaps[1:]:
                spread.addcmul_(axis, axis)
            if with_cost:
                cost += spread.log().mul_(weights).sum()
            pulls[:, span] = gaps.mul_(torch.div(weights, spread, out=spread)).sum(dim=1)
        return torch.zeros_like(y).scatter_add_(1, self._owners.expand(len(y), -1), pulls), cost
