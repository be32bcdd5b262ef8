"""A labelled study, as the panel's validation, test and final fit all see it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from pellucid.common.matrix import Matrix, as_matrix
from pellucid.panel.cohort import Cohort
from pellucid.panel.features import Features
from pellucid.panel.pseudobulk import Rows
from pellucid.panel.samples import Samples, averaged, commonest

# Takes a mask of the rows to learn from, and returns every row's cell type.
Typing = Callable[[NDArray], pd.Categorical]


@dataclass(frozen=True)
class Study:
    """The `rows` of a cohort's samples, with each sample's batch and covariates.

    A batch is "" where there is none to correct. `retyped` gives the rows with cell types that
    were learned from the marked samples alone, where the types are not the user's own.
    """

    cohort: Cohort
    rows: Rows
    var: pd.DataFrame
    recipe: Mapping[str, Any]
    batches: NDArray
    covariates: NDArray
    retyped: Callable[[NDArray], Rows] | None

    @classmethod
    def of(
        cls,
        cohort: Cohort,
        data: AnnData,
        recipe: Mapping[str, Any],
        regions: pd.Categorical | None = None,
        find_regions: Typing | None = None,
    ) -> Self:
        """Set up the study. `data` holds `cohort.rows`, and so do `regions` and their finder."""
        obs, sample = cohort.obs.iloc[cohort.rows], cohort.samples.of_row[cohort.rows]
        cells = Rows(as_matrix(data.X), sample)

        def typed(types: pd.Categorical) -> Rows:
            rows = replace(cells, types=types)
            return rows.pooled() if recipe["kind"] == "counts" else rows

        rows, retyped = cells, None
        if cohort.pooling == "cell_type":
            rows = typed(obs["cell_type"].array)
        elif cohort.pooling == "regions":
            rows = typed(named_as_types(regions))
            if find_regions is not None:
                retyped = lambda known: typed(named_as_types(find_regions(known[sample])))  # noqa: E731
        covariates = averaged(cohort.covariates.to_numpy(dtype=float)[cohort.rows], sample)
        return cls(cohort, rows, data.var, recipe, _batches(obs, cohort), covariates, retyped)

    @property
    def samples(self) -> Samples:
        return self.cohort.samples

    @cached_property
    def strata(self) -> NDArray:
        """Each sample's batch, as a number."""
        return np.unique(self.batches, return_inverse=True)[1]

    @property
    def has_batches(self) -> bool:
        return bool(self.strata.any())

    def in_batches(self, strata: NDArray) -> NDArray:
        """Return a column of ones and zeros for each batch, given some samples' `strata`."""
        return 1.0 * (strata[:, None] == np.flatnonzero(np.unique(self.batches) != ""))

    @cached_property
    def whole(self) -> tuple[Features, Matrix]:
        """The preparation of all samples, and their values."""
        features = self._fitted(self.rows, self.batches)
        return features, features(self.rows, self.batches)

    def learned_from(self, known: NDArray) -> tuple[Features, Rows]:
        """Return a preparation that has seen only the marked samples, and all rows to give it."""
        rows = self.retyped(known) if self.retyped else self.rows
        return self._fitted(rows.of_samples(known), self.batches[known]), rows

    def _fitted(self, rows: Rows, batches: NDArray) -> Features:
        wished = self.cohort.include, self.cohort.exclude
        return Features.fit(rows, batches, self.var, self.recipe, *wished)


def named_as_types(regions: pd.Categorical) -> pd.Categorical:
    """Return the map's regions under names that say what they are."""
    return regions.rename_categories(lambda name: f"region {name}")


def _batches(obs: pd.DataFrame, cohort: Cohort) -> NDArray:
    """Name each sample's batch. One that holds a single donor is that donor, and no batch."""
    samples = cohort.samples
    if "batch" not in obs:
        return np.full(len(samples), "", dtype=object)
    names = obs["batch"].astype(object).fillna("(no batch)").to_numpy()
    batches = pd.Series(commonest(names, samples.of_row[cohort.rows]), dtype=object)
    n_donors = pd.Series(samples.donors).groupby(batches).transform("nunique")
    return batches.where(n_donors > 1, "").to_numpy(dtype=object)
