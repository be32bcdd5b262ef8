"""What a panel predicts, and which samples must stay together."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pellucid.common.folds import assign_folds
from pellucid.common.sampling import sample_by_class


@dataclass(frozen=True)
class Target:
    """Each sample's class number, or its outcome if `n_classes` is 0, and its unit's number.

    Of two classes, 1 is the case.
    """

    values: NDArray
    n_classes: int
    units: NDArray

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, samples: NDArray) -> Self:
        units = np.unique(self.units[samples], return_inverse=True)[1]
        return replace(self, values=self.values[samples], units=units)

    @property
    def chance(self) -> float:
        return 1 / self.n_classes if self.n_classes else 0.0

    @property
    def n_units(self) -> int:
        return int(self.units.max()) + 1

    @cached_property
    def weights(self) -> NDArray:
        """Weights that sum to 1, of which each class has as much."""
        if not self.n_classes:
            return np.full(len(self), 1 / len(self))
        inverse = 1 / np.bincount(self.values)[self.values]
        return inverse / inverse.sum()

    @cached_property
    def columns(self) -> NDArray:
        """What a model is fitted to: one column, or one for each of several classes."""
        return as_columns(self.values, self.n_classes)

    @cached_property
    def standardised(self) -> NDArray:
        """The columns with a weighted mean of 0, and a mean variance of 1."""
        centred = self.columns - self.weights @ self.columns
        return centred / max(np.sqrt((self.weights @ centred**2).mean()), 1e-300)

    def folds(self, n_folds: int, seed: int) -> NDArray:
        """Deal the units out, each class evenly."""
        label = pd.Series(self.values, dtype="category" if self.n_classes else float)
        return assign_folds(self.units, label, min(n_folds, self.n_units), seed)

    def sample(self, limit: int, rng: np.random.Generator) -> NDArray:
        """Return at most `limit` samples, taking the classes in turn, so rare ones stay whole."""
        codings = [self.values] if self.n_classes else []
        return sample_by_class(np.arange(len(self)), codings, limit, rng, kept=len(self))


def as_columns(values: NDArray, n_classes: int) -> NDArray:
    """Add a last axis: one-hot for several classes, and else the values themselves."""
    return (values[..., None] == np.arange(n_classes) if n_classes > 2 else values[..., None]) * 1.0
