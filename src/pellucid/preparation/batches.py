"""A correction that gives each feature the same mean in every batch."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from pellucid.common.matrix import Matrix, column_means, group_means
from pellucid.storage.store import under

# A batch's mean is drawn towards the overall mean by this many rows, so a tiny batch barely moves.
PRIOR_ROWS = 2


@dataclass(frozen=True)
class BatchMeans:
    """The `overall` mean of each feature, and its `means` in each of the batches in `names`."""

    names: list[str]
    overall: NDArray
    means: NDArray
    scales: bool

    @classmethod
    def fit(cls, x: Matrix, batches: NDArray, *, scales: bool) -> Self:
        """Measure the batches. `scales` corrects by a factor, which keeps zeros, not by a shift."""
        return cls([], column_means(x), np.empty((0, x.shape[1])), scales).including(x, batches)

    @classmethod
    def from_stored(
        cls, name: str, fields: dict[str, Any], arrays: dict[str, NDArray]
    ) -> Self | None:
        """Take what `store` added out of a model's fields, if it is there."""
        own = fields.pop(name, None)
        return cls(**own | under(name, arrays)) if own else None

    def store(self, name: str, fields: dict[str, Any], arrays: dict[str, NDArray]) -> None:
        """Add the correction to a model's fields and arrays."""
        fields[name] = {"names": self.names, "scales": self.scales}
        arrays |= {f"{name}.overall": self.overall, f"{name}.means": self.means}

    def __getitem__(self, columns: NDArray) -> Self:
        return type(self)(self.names, self.overall[columns], self.means[:, columns], self.scales)

    def including(self, x: Matrix, batches: NDArray) -> Self:
        """Return the correction with any batches that it has not seen, measured on these rows."""
        new = sorted(set(batches) - {*self.names, ""})
        codes = _codes(batches, new)
        sizes = np.bincount(codes[codes >= 0], minlength=len(new))[:, None]
        sums = group_means(x, codes, len(new)) * sizes + self.overall * PRIOR_ROWS
        means = np.vstack([self.means, sums / (sizes + PRIOR_ROWS)])
        return type(self)([*self.names, *new], self.overall, means, self.scales)

    def __call__(self, x: Matrix, batches: NDArray) -> Matrix:
        """Correct the rows. Those of an unknown batch stay as they are."""
        codes = _codes(batches, self.names)
        means = np.vstack([self.means, self.overall])
        if not self.scales:
            return x - (means - self.overall).astype(np.float32)[codes]
        factors = np.divide(self.overall, means, out=np.ones_like(means), where=means > 0)
        factors = factors.astype(np.float32)
        if not isinstance(x, sparse.csr_matrix):
            return x * factors[codes]
        values = x.data * factors[np.repeat(codes, np.diff(x.indptr)), x.indices]
        return sparse.csr_matrix((values, x.indices, x.indptr), x.shape)


def _codes(batches: NDArray, names: list[str]) -> NDArray:
    known = {name: code for code, name in enumerate(names)}
    return np.array([known.get(batch, -1) for batch in batches], dtype=np.int32)
