"""Preparation as one object: fit it on training rows, then apply it frozen to any others."""

from collections.abc import Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pellucid.common.findings import counted
from pellucid.common.matrix import Matrix, as_matrix, stored_values, to_dense
from pellucid.errors import InputError, listing, suggestion
from pellucid.preparation import recipes
from pellucid.preparation.batches import BatchMeans
from pellucid.preparation.kinds import KINDS, check_values, detect_kind
from pellucid.preparation.stages import STAGES, LogDepth, MatchProfile, apply
from pellucid.storage.store import named, read_model, under, write_model

if TYPE_CHECKING:
    from anndata import AnnData

STAGE_LISTS = ("normalise", "complete", "scale")
# A column of `obs`: the counts that a row is taken to have in features that were not measured.
UNMEASURED = "pellucid_unmeasured"


class Prepared(NamedTuple):
    """Every feature's unscaled `values`, and the scaled, corrected `features` that maps read."""

    values: Matrix
    features: Matrix


class Preparation:
    """Normalisation, imputation, feature choice, scaling and batch correction, without the label.

    Parameters
    ----------
    kind
        "counts", "log_counts", "intensities", "log_intensities", "cytometry", "scaled" or "table".
        "auto" tells from the values.
    n_variable
        How many variable genes to keep from counts.
    cofactor
        The divisor in cytometry's arcsinh.
    weights
        How much each named variable counts, where features are scaled. The others count 1.
    batch
        The column of `obs` that names each row's batch.

    Attributes
    ----------
    kind_, notes_
        The kind that was used, and sentences that say what is done.
    names_in_, names_out_
        The features that were given, and those that `transform` returns.
    """

    def __init__(
        self,
        kind: str = "auto",
        *,
        n_variable: int = 2000,
        cofactor: float = 5.0,
        weights: Mapping[str, float] | None = None,
        batch: str | None = None,
    ) -> None:
        self.kind = kind
        self.n_variable = n_variable
        self.cofactor = cofactor
        self.weights = weights
        self.batch = batch

    def fit(self, data: "AnnData") -> Self:
        """Learn from the rows of `data`."""
        if self.kind not in ("auto", *KINDS):
            raise InputError(f"kind is {self.kind!r}; {suggestion(self.kind, KINDS)}")
        self.kind_ = detect_kind(as_matrix(data.X)) if self.kind == "auto" else self.kind
        self.names_in_ = list(data.var_names)
        self.notes_: list[str] = []
        x = self._matrix(data)
        self._recipe = self._fit_recipe(x, self._features(data.var))
        if not len(self._recipe.used):
            raise InputError("no feature varies among enough rows, so there is nothing to map")
        self._batches = None
        if self.batch is not None:
            features = apply([*self._recipe.normalise, *self._recipe.scale], x)
            keeps_zeros = self.kind_.endswith("counts") or not isinstance(features, np.ndarray)
            self._batches = BatchMeans.fit(
                features, self._batch_names(data.obs), scales=keeps_zeros
            )
            self.notes_.append(
                f"For the maps, gave each feature the same mean in the "
                f"{counted(len(self._batches.names), 'batch')} of {self.batch!r}."
            )
        return self

    def prepare(self, data: "AnnData", *, correct_new_batches: bool = False) -> Prepared:
        """Apply what was learned to any rows. Features are matched by name.

        A batch that `fit` did not see stays uncorrected, unless `correct_new_batches` is set. Its
        rows then depend on each other.
        """
        normalised = self.normalise(data)
        features = self._for_maps(normalised, data.obs, correct_new_batches)
        return Prepared(self.complete(normalised), features)

    def transform(self, data: "AnnData", *, correct_new_batches: bool = False) -> Matrix:
        """Return the features that a map reads."""
        return self._for_maps(self.normalise(data), data.obs, correct_new_batches)

    def normalise(self, data: "AnnData") -> Matrix:
        """Return every feature's unscaled values, in which a missing one is still NaN."""
        x, stages = self._matrix(data), self._recipe.normalise
        if UNMEASURED in data.obs and stages and isinstance(stages[0], LogDepth):
            return stages[0](x, data.obs[UNMEASURED].to_numpy())
        return apply(stages, x)

    def complete(self, normalised: Matrix) -> Matrix:
        """Fill the missing values in what `normalise` returned."""
        return apply(self._recipe.complete, normalised)

    def fit_transform(self, data: "AnnData") -> Matrix:
        """Learn from the rows of `data`, and return their features."""
        return self.fit(data).transform(data)

    def from_result(self, result: "AnnData", obs: pd.DataFrame) -> Matrix:
        """Return a map's features from `prepare`'s values, in `X`. `obs` names the batches."""
        x = self._own_columns(result, result.X)
        if self.kind_ == "table" and "input" in result.layers:
            # A mixed table's map fills missing values in a way of its own.
            read = to_dense(self._own_columns(result, result.layers["input"]))
            x = np.where(np.isnan(read), np.nan, x)
        return self._for_maps(x, obs, correct_new_batches=False)

    @property
    def levels_rows_(self) -> bool:
        """Whether a row's values are set against its own depth or loading."""
        return any(isinstance(stage, LogDepth | MatchProfile) for stage in self._recipe.normalise)

    @property
    def names_out_(self) -> list[str]:
        return [self.names_in_[column] for column in self._recipe.used]

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted preparation to one file of arrays and JSON."""
        fields = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        arrays = {"used": self._recipe.used}
        names = {stage: name for name, stage in STAGES.items()}
        for group in STAGE_LISTS:
            fields[group] = [names[type(stage)] for stage in getattr(self._recipe, group)]
            for at, stage in enumerate(getattr(self._recipe, group)):
                arrays |= named(f"{group}.{at}", vars(stage))
        if self._batches:
            self._batches.store("batches", fields, arrays)
        write_model(path, "preparation", fields, arrays)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a preparation that `save` wrote."""
        fields, arrays = read_model(path, "preparation")
        lists = {
            group: [
                STAGES[name](**under(f"{group}.{at}", arrays))
                for at, name in enumerate(fields.pop(group))
            ]
            for group in STAGE_LISTS
        }
        batches = BatchMeans.from_stored("batches", fields, arrays)
        loaded = cls()
        vars(loaded).update(fields)
        loaded._recipe = recipes.Recipe(arrays["used"], **lists)
        loaded._batches = batches
        return loaded

    def _for_maps(self, normalised: Matrix, obs: pd.DataFrame, correct_new_batches: bool) -> Matrix:
        features = apply(self._recipe.scale, normalised)
        if not (correction := self._batches):
            return features
        batches = self._batch_names(obs)
        if correct_new_batches:
            correction = correction.including(features, batches)
        return correction(features, batches)

    def _fit_recipe(self, x: Matrix, features: recipes.Features) -> recipes.Recipe:
        logged = self.kind_.startswith("log_")
        if self.kind_.endswith("intensities"):
            return recipes.for_intensities(x, features, self.notes_, logged=logged)
        if self.kind_ == "table":
            return recipes.for_table(x, features, self.notes_)
        if self.weights:
            raise InputError(f"weights apply to tables and intensities, not to {KINDS[self.kind_]}")
        if self.kind_.endswith("counts"):
            return recipes.for_counts(x, self.n_variable, self.notes_, logged=logged)
        cofactor = self.cofactor if self.kind_ == "cytometry" else None
        return recipes.for_one_scale(x, cofactor, self.notes_)

    def _features(self, var: pd.DataFrame) -> recipes.Features:
        """Read the columns that `pellucid.study.variables` leaves in `var`, where it has run."""
        variables = pd.Series(var.get("variable", var.index), dtype=object)
        types = np.asarray(var.get("variable_type", ["measurement"] * len(var)))
        for name in set(self.weights or {}) - set(variables):
            raise InputError(f"weights names {name!r}, no feature; {suggestion(name, variables)}")
        weights = np.array([(self.weights or {}).get(name, 1.0) for name in variables])
        is_mixed = bool(np.isin(types, ["category", "ordered"]).any())
        return recipes.Features(weights, types == "measurement", types == "category", is_mixed)

    def _own_columns(self, data: "AnnData", values: Any) -> Matrix:
        x = as_matrix(values)
        if list(data.var_names) != self.names_in_:
            columns = data.var_names.get_indexer(self.names_in_)
            if absent := [name for name, at in zip(self.names_in_, columns, strict=True) if at < 0]:
                raise InputError(
                    f"the data lacks {counted(len(absent), 'feature')}: {listing(absent)}"
                )
            x = x[:, columns]
        return x

    def _matrix(self, data: "AnnData") -> Matrix:
        x = self._own_columns(data, data.X)
        check_values(x, self.kind_)
        stays_sparse = self.kind_ in ("counts", "log_counts", "scaled")
        x = x if stays_sparse and not np.isnan(stored_values(x)).any() else to_dense(x)
        # A table's column may lie far from zero, as a date does, and is centred before it is cut.
        return x if self.kind_ == "table" else as_matrix(x, np.float32)

    def _batch_names(self, obs: pd.DataFrame) -> NDArray:
        if self.batch not in obs:
            return np.full(len(obs), "", dtype=object)
        column = obs[self.batch]
        return column.astype(str).str.removesuffix(".0").where(column.notna(), "").to_numpy()
