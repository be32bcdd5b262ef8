"""The push of all rows on each: exact among few rows, and by a convolution on a grid among many."""

from functools import reduce
from itertools import product
from math import ceil, log2, prod

import torch
from scipy.fft import next_fast_len
from torch import Tensor

BLOCK_PAIRS = {"cpu": 2**18, "cuda": 2**26}
# The kernel is smooth at this scale, and a small map gets at least `LEAST_NODES` across.
SPACING = {2: 0.5, 3: 1.0}
LEAST_NODES = {2: 64, 3: 24}
MOST_NODES = {2: 2048, 3: 160}
NODES_AT_A_TIME = {2: 16, 3: 4}
# A node of the padded grid costs about as much as this many exact pairs.
PAIRS_PER_NODE = 12


class Repulsion:
    """Gives the sums of w² (y_i - y_j) and the sum of all w, with w = 1 / (1 + d²)."""

    def __init__(self) -> None:
        self._grid: tuple[tuple[int, ...], float] | None = None

    def __call__(self, y: Tensor) -> tuple[Tensor, Tensor]:
        n_axes, n_rows = y.shape
        low, high = y.aminmax(dim=1, keepdim=True)
        extents = (high - low)[:, 0].tolist()
        longest = max(*extents, 1e-6)
        spacing = min(SPACING[n_axes], 2 ** (ceil(2 * log2(longest / LEAST_NODES[n_axes])) / 2))
        spacing = max(spacing, 2 ** (ceil(4 * log2(longest / MOST_NODES[n_axes])) / 4))
        step = NODES_AT_A_TIME[n_axes]
        shape = tuple(
            2 * next_fast_len(step * ceil((e / spacing + 2) / step), True) for e in extents
        )
        if n_rows**2 <= PAIRS_PER_NODE * prod(shape):
            return exact(y)
        if self._grid != (shape, spacing):
            self._grid, self._kernels = (shape, spacing), _kernels(shape, spacing, y.device)
        return self._on_grid((y - low) / spacing, shape)

    def _on_grid(self, places: Tensor, shape: tuple[int, ...]) -> tuple[Tensor, Tensor]:
        """Spread each row over its cell's corners, convolve, and read the corners back."""
        n_axes, n_rows = places.shape
        cells = places.floor()
        sides = [(1 - part, part) for part in places - cells]
        strides = [prod(shape[axis + 1 :]) for axis in range(n_axes)]
        first = (cells.long() * torch.tensor(strides, device=cells.device)[:, None]).sum(dim=0)
        corners = list(product((0, 1), repeat=n_axes))
        nodes = torch.stack([first + sum(map(int.__mul__, each, strides)) for each in corners])
        shares = torch.stack(
            [
                reduce(torch.mul, (side[at] for side, at in zip(sides, each, strict=True)))
                for each in corners
            ]
        )
        density = places.new_zeros(prod(shape)).scatter_add_(0, nodes.view(-1), shares.view(-1))
        spectrum = torch.fft.rfftn(density.view(shape))
        energy, forces = self._kernels
        fields = torch.fft.irfftn(forces * spectrum, shape).view(n_axes, 1, -1)
        pushes = fields.expand(-1, len(corners), -1).gather(2, nodes.expand(n_axes, -1, -1))
        total = (energy * (spectrum.real.square() + spectrum.imag.square())).sum() - n_rows
        return pushes.mul_(shares).sum(dim=1), total


def exact(y: Tensor) -> tuple[Tensor, Tensor]:
    """Sum over all pairs."""
    n_rows = y.shape[1]
    y = y - y.mean(dim=1, keepdim=True)
    norms, ones = y.square().sum(dim=0, keepdim=True), y.new_ones(1, n_rows)
    left, right = torch.cat([-2 * y, norms + 1, ones]).T, torch.cat([y, ones, norms])
    sums, total = [], y.new_zeros((), dtype=torch.float64)
    for block in left.split(max(1, BLOCK_PAIRS[y.device.type] // n_rows)):
        weights = (block @ right).reciprocal_()
        total += weights.sum()
        sums.append(right[:-1] @ weights.square_().T)
    moments = torch.cat(sums, dim=1)
    return y * moments[-1] - moments[:-1], total - n_rows


def _kernels(shape: tuple[int, ...], spacing: float, device: torch.device) -> tuple[Tensor, Tensor]:
    """Return the spectra of w and of w² d, sharpened by as much as the grid blurs them."""
    waves = [torch.fft.fftfreq(size, device=device) for size in shape]
    axes = [wave * len(wave) * spacing for wave in waves]
    offsets = torch.stack(torch.meshgrid(axes, indexing="ij"))
    weights = 1 / (1 + offsets.square().sum(dim=0))
    waves[-1] = torch.fft.rfftfreq(shape[-1], device=device)
    blur = reduce(torch.mul, torch.meshgrid([wave.sinc() ** 4 for wave in waves], indexing="ij"))
    # The half spectrum stands for its mirror image too, but for its first and last column.
    energy = 2 * torch.fft.rfftn(weights).real / (blur * prod(shape))
    energy[..., [0, -1]] /= 2
    return energy, torch.fft.rfftn(offsets * weights.square(), shape) / blur
