"""PHATE on a kernel that is given as two sparse factors: landmarks, diffusion and potentials."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor

from pellucid.common.matrix import row_blocks
from pellucid.rfphate.scaling import metric_scaling
from pellucid.training.devices import SparseRows
from pellucid.training.nearest import closest, refined_centres, spread_centres
from pellucid.training.threads import in_threads

LANDMARKS, ROWS_PER_LANDMARK = (1000, 2000), 10
# With fewer, noise decides where landmarks go, and the layout changes with the number of rows.
SPECTRAL_AXES, SPECTRAL_PASSES = 96, 4
BLOCKS_AT_ONCE = 4
# The chance that a step follows the kernel. Otherwise it jumps anywhere, which joins all parts.
BETA = 0.9
LONGEST_TIME = 100
LEAST_PROBABILITY = 1e-7


def landmarks_for(n_rows: int) -> int:
    """Return how many landmarks to use. Few rows are their own."""
    return (
        n_rows if n_rows <= LANDMARKS[1] else int(np.clip(n_rows // ROWS_PER_LANDMARK, *LANDMARKS))
    )


def phate(
    left: sparse.csr_matrix,
    right: sparse.csr_matrix,
    n_components: int,
    n_landmarks: int,
    t: int | None,
    seed: int,
    device: torch.device,
) -> tuple[NDArray, int]:
    """Return the rows' coordinates for the kernel `left @ right`, and the diffusion time."""
    degree = left @ (right @ np.ones(right.shape[1], dtype=np.float32))
    if len(degree) <= n_landmarks:
        kernel = torch.as_tensor((left @ right).toarray(), device=device)
        return _diffusion_map(kernel, n_components, t)
    landmark = _landmarks(left, right, torch.as_tensor(degree, device=device), n_landmarks, seed)
    members = sparse.csr_matrix((np.ones_like(degree), landmark, np.arange(len(degree) + 1)))
    right = right @ members
    places, t = _diffusion_map(_landmark_kernel(left, right, degree, device), n_components, t)
    return left @ (right @ places) / degree[:, None], t


def diffusion_time(eigenvalues: NDArray) -> int:
    """Return the time at the knee of the von Neumann entropy, where noise has diffused away."""
    times = np.arange(LONGEST_TIME)
    powers = np.abs(eigenvalues) ** (times[:, None] + 1.0)
    shares = powers / powers.sum(axis=1, keepdims=True) + 1e-300
    entropy = -(shares * np.log(shares)).sum(axis=1)

    def misfit(part: slice) -> float:
        x, y = times[part] - times[part].mean(), entropy[part] - entropy[part].mean()
        return np.abs(y - x * (x @ y) / (x @ x)).sum()

    return min(range(1, LONGEST_TIME - 1), key=lambda t: misfit(np.s_[: t + 1]) + misfit(np.s_[t:]))


def _diffusion_map(kernel: Tensor, n_components: int, t: int | None) -> tuple[NDArray, int]:
    degree = kernel.sum(dim=1, keepdim=True)
    if t is None:
        root = degree.rsqrt()
        eigenvalues = torch.linalg.eigvalsh(kernel * root * root.T).double().cpu().numpy()
        t = diffusion_time(np.append(BETA * eigenvalues[:-1], 1))
    step = BETA * kernel / degree + (1 - BETA) / len(kernel)
    potential = -(torch.linalg.matrix_power(step, t) + LEAST_PROBABILITY).log()
    return metric_scaling(potential, n_components).cpu().numpy(), int(t)


def _landmarks(
    left: sparse.csr_matrix, right: sparse.csr_matrix, degree: Tensor, n_landmarks: int, seed: int
) -> NDArray:
    """Return each row's landmark: its cluster among the kernel's leading directions."""
    generator = torch.Generator().manual_seed(seed)
    first, second = (SparseRows(factor, degree.device) for factor in (right, left))
    root = degree.rsqrt()[:, None]
    axes = torch.randn(len(degree), SPECTRAL_AXES, generator=generator).to(degree.device)
    for _ in range(SPECTRAL_PASSES):
        axes = root * (second @ (first @ (root * axes)))
        values, vectors = torch.linalg.eigh((axes.T @ axes).double())
        axes = axes @ (vectors * values.clamp_min(1e-10 * values[-1]).rsqrt()).float()
    points = second @ (first @ axes) / degree[:, None]
    centres = refined_centres(points, spread_centres(points, n_landmarks, generator))
    nearest = closest(points, centres, 1)[1]
    return nearest[:, 0].unique(return_inverse=True)[1].cpu().numpy()


def _landmark_kernel(
    left: sparse.csr_matrix, right: sparse.csr_matrix, degree: NDArray, device: torch.device
) -> Tensor:
    """Return the weight of the walks from each landmark through any one row to each other."""
    kernel = torch.zeros(right.shape[1], right.shape[1], device=device)
    blocks = list(row_blocks(len(degree), BLOCKS_AT_ONCE * len(kernel)))

    def weights(block: slice) -> NDArray:
        return (left[block] @ right).toarray() / np.sqrt(degree[block, None])

    for start in range(0, len(blocks), BLOCKS_AT_ONCE):
        for part in in_threads(weights, blocks[start : start + BLOCKS_AT_ONCE]):
            rows = torch.as_tensor(part, device=device)
            kernel.addmm_(rows.T, rows)
    return kernel
