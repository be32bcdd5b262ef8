"""Place rows on a finished map."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse

from pellucid.common.matrix import Matrix, to_dense
from pellucid.rfphate.autoencoder import DESIGNS, train_encoder
from pellucid.rfphate.proximity import Proximities
from pellucid.training.devices import SparseRows
from pellucid.training.network import Network

EXTENSIONS = ("linear", *DESIGNS)


def choose_prototypes(proximities: Proximities, codes: NDArray, share: float) -> NDArray:
    """Return a share of each class's rows: those with the highest proximity to their own class."""
    members = sparse.csr_matrix((np.ones(len(codes)), codes, np.arange(len(codes) + 1)))
    left, right = proximities.symmetric_factors()
    within = np.asarray((left @ (right @ members)).multiply(members).sum(axis=1)).ravel()
    classes = (np.flatnonzero(codes == code) for code in np.unique(codes))
    best = (rows[np.argsort(-within[rows])[: int(np.ceil(share * len(rows)))]] for rows in classes)
    return np.sort(np.concatenate(list(best)))


@dataclass(frozen=True)
class Extension:
    """A way to place rows: by their proximities to the `anchors`, or by an `encoder`.

    `anchors` holds the training rows' places in PHATE's own layout. An encoder reads proximities
    to the training rows in `columns` or, if there are none, the features.
    """

    proximities: Proximities
    anchors: NDArray
    encoder: Network | None = None
    columns: NDArray | None = None

    def trained(
        self,
        name: str,
        x: Matrix,
        codes: NDArray,
        *,
        lam: float,
        prototypes: float,
        seed: int,
        device: torch.device,
    ) -> Self:
        """Return the named extension of this map. `x` and `codes` are the training rows'."""
        proximities = self.proximities
        if name == "linear":
            return type(self)(proximities, self.anchors)
        columns = np.arange(len(codes))
        if name == "prn-pro":
            columns = choose_prototypes(proximities, codes, prototypes)
        references = proximities.in_bag[columns].T.tocsr()
        fetchers = {
            "features": lambda rows: to_dense(x[rows]),
            "proximities": lambda rows: (proximities.out_of_bag[rows] @ references).toarray(),
        }
        design, target = DESIGNS[name], proximities.times(self.anchors)
        with torch.inference_mode():
            encoder = train_encoder(design, fetchers, target, lam, seed, device)
        return type(self)(
            proximities, self.anchors, encoder, columns if design.reads == "proximities" else None
        )

    def place(self, x: Matrix, queries: sparse.csr_matrix) -> NDArray:
        """Return the places of rows, given their features and their left factor of proximities."""
        if self.encoder is None:
            return queries @ self._leaf_places
        first, *others = self.encoder.weights
        if self.columns is None:
            rows = torch.as_tensor(np.array(to_dense(x)), device=first.device) @ first
        else:
            # The first layer passes through both factors, so proximities are never formed.
            rows = SparseRows(queries, first.device) @ self._leaf_inputs
        rest = Network(
            [torch.eye(first.shape[1], device=first.device), *others], self.encoder.biases
        )
        return rest.place(rows).cpu().numpy()

    @cached_property
    def _leaf_places(self) -> NDArray:
        return self.proximities.in_bag.T @ self.anchors

    @cached_property
    def _leaf_inputs(self) -> torch.Tensor:
        assert self.encoder is not None
        first = self.encoder.weights[0]
        return SparseRows(self.proximities.in_bag[self.columns].T.tocsr(), first.device) @ first
