"""Find the features that go with the label one by one, and hold only those densely."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from pellucid.common.matrix import Matrix, to_dense
from pellucid.panel.target import Target

LENGTH = 300


@dataclass(frozen=True)
class Scale:
    """The weighted `mean` of each column, and the `factor` that makes its variance 1, or is 0."""

    mean: NDArray
    factor: NDArray

    @classmethod
    def fit(cls, x: Matrix, weights: NDArray) -> Self:
        weights = weights.astype(x.dtype)
        mean = weights @ x
        if isinstance(x, sparse.csr_matrix):
            squares = sparse.csr_matrix((x.data**2, x.indices, x.indptr), x.shape)
            variance, noise = weights @ squares - mean**2, 1e-4
        else:
            variance, noise = weights @ np.square(x - mean), (100 * np.finfo(x.dtype).eps) ** 2
        # Rounding leaves a constant column some variance, in proportion to its size.
        varies = variance > noise * mean**2
        return cls(mean, varies / np.sqrt(np.where(varies, variance, 1)))

    def __getitem__(self, columns: NDArray | slice) -> Self:
        return type(self)(self.mean[columns], self.factor[columns])

    def __call__(self, x: Matrix) -> NDArray:
        return (to_dense(x) - self.mean) * self.factor

    def times(self, x: Matrix, weights: NDArray) -> NDArray:
        """Return the scaled matrix times `weights`, without forming it."""
        weights = (weights * self.factor[:, None]).astype(x.dtype)
        return x @ weights - self.mean @ weights

    def transposed_times(self, x: Matrix, columns: NDArray) -> NDArray:
        """Return the scaled matrix's transpose times `columns`, without forming it."""
        products = x.T @ columns.astype(x.dtype) - np.outer(self.mean, columns.sum(axis=0))
        return products * self.factor[:, None]


@dataclass(frozen=True)
class Wishes:
    """Features that must be in the panel, and `plain` ones, which win if they do as well."""

    forced: tuple[int, ...] = ()
    plain: tuple[int, ...] = ()


@dataclass(frozen=True)
class Shortlist:
    """The `features` in the order of their own merit, after `n_forced`, and their scaled values."""

    features: NDArray
    n_forced: int
    is_plain: NDArray
    scale: Scale
    values: NDArray
    target: Target

    @classmethod
    def of(cls, x: Matrix, target: Target, wishes: Wishes, least: int) -> Self:
        """Shortlist at least `least` features, if as many vary."""
        scale = Scale.fit(x, target.weights)
        links = scale.transposed_times(x, target.weights[:, None] * target.standardised)
        usable = np.flatnonzero(scale.factor)
        length = max(LENGTH, 2 * least)
        best = usable[_in_turn(links[usable], length)]
        plain = np.intersect1d(wishes.plain, usable).astype(int)
        plain = plain[_in_turn(links[plain], length)]
        features = np.array(list(dict.fromkeys([*wishes.forced, *best, *plain])), dtype=int)
        values = scale[features](x[:, features])
        is_kept = ~_repeats(links[features], values, target.weights)
        is_kept[: len(wishes.forced)] = True
        features, values = features[is_kept], values[:, is_kept]
        is_plain = np.isin(features, plain)
        return cls(features, len(wishes.forced), is_plain, scale[features], values, target)

    @cached_property
    def gram(self) -> NDArray:
        """The features' correlations with each other."""
        rooted = self.values * np.sqrt(self.target.weights[:, None]).astype(self.values.dtype)
        return (rooted.T @ rooted).astype(np.float64)

    @cached_property
    def links(self) -> NDArray:
        """The features' correlations with the target's columns."""
        weighted = self.target.weights[:, None] * self.target.standardised
        return (self.values.T @ weighted.astype(self.values.dtype)).astype(np.float64)


def _repeats(links: NDArray, values: NDArray, weights: NDArray) -> NDArray:
    """Mark the features that are an earlier one again, or its opposite. Their links tie."""
    strengths = np.abs(links).sum(axis=1)
    order = np.argsort(strengths, kind="stable")
    at = np.flatnonzero(np.diff(strengths[order]) < 1e-5)
    first, second = order[at], order[at + 1]
    is_same = np.abs(weights @ (values[:, first] * values[:, second])) > 1 - 1e-5
    return np.isin(np.arange(len(links)), np.maximum(first, second)[is_same])


def _in_turn(links: NDArray, length: int) -> NDArray:
    """Let each column of the target in turn take the strongest feature that is left."""
    ranked = np.argsort(-np.abs(links), axis=0, kind="stable")[:length]
    return np.array(list(dict.fromkeys(ranked.ravel()))[:length], dtype=int)
