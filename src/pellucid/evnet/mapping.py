"""A trained map as a function: features to principal components to coordinates."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor

from pellucid.common.matrix import Matrix
from pellucid.common.pca import PrincipalAxes
from pellucid.storage.store import named, under
from pellucid.training.devices import SparseRows, as_tensor
from pellucid.training.network import Network

# Columns whose mean is this many times the spread lose precision unless they are centred first.
FAR_FROM_ZERO = 30


def network_input(pca: PrincipalAxes, x: Matrix, device: torch.device) -> Tensor:
    """Return the rows' principal components, with a mean variance of 1.

    torch does the product, since numpy's idle threads would spin and slow the network after it.
    """
    loadings = as_tensor(pca.loadings)
    offset = as_tensor(pca.mean) @ loadings
    if isinstance(x, sparse.csr_matrix):
        points = (SparseRows(x, loadings.device) @ loadings).sub_(offset)
    elif np.abs(pca.mean).max() < FAR_FROM_ZERO * _spread(pca) and x.flags.carray:
        points = torch.addmm(offset, torch.from_numpy(x).float(), loadings, beta=-1)
    else:
        points = torch.from_numpy(pca.transform(x)).float()
    return points.div_(_spread(pca)).to(device)


def _spread(pca: PrincipalAxes) -> float:
    return float(np.sqrt(pca.variance.mean()))


@dataclass(frozen=True)
class Mapping:
    """A frozen projection, as a rule the PCA, and the network after it."""

    pca: PrincipalAxes
    network: Network

    @property
    def n_components(self) -> int:
        return self.network.weights[-1].shape[1]

    def points(self, x: Matrix) -> Tensor:
        """Return the network's input for rows of features."""
        return network_input(self.pca, x, self.network.weights[0].device)

    def place(self, x: Matrix) -> NDArray:
        """Return the rows' coordinates."""
        return self.network.place(self.points(x)).cpu().numpy()

    def path(self, start: NDArray, end: NDArray, features: NDArray) -> NDArray:
        """Return the mean place of the rows `start` as they take `end`'s values, one by one.

        The first place is before any change, and the last is that of `end` itself.
        """
        changes = (end - start)[:, features].T[..., None] * self.pca.loadings[features, None]
        first, last = self.points(start)[None], self.points(end)[None]
        moved = first + first.new_tensor(changes.cumsum(axis=0) / _spread(self.pca))
        places = self.network.place(torch.cat([first, moved, last]).flatten(0, 1))
        return places.unflatten(0, (-1, len(start))).mean(dim=1).cpu().numpy()

    def to_features(self, gradient: Tensor) -> Tensor:
        """Carry a gradient at the network's input back to the features."""
        return gradient @ gradient.new_tensor(self.pca.loadings.T) / _spread(self.pca)

    def arrays(self) -> dict[str, NDArray]:
        """Return everything that `from_arrays` needs."""
        return named("pca", vars(self.pca)) | self.network.arrays()

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray], device: torch.device) -> Self:
        """Rebuild a mapping on a device."""
        return cls(PrincipalAxes(**under("pca", arrays)), Network.from_arrays(arrays, device))
