"""What the maps share as scikit-learn estimators: their input, their checks and their files."""

from collections.abc import Collection, Mapping
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from pellucid.common.matrix import Matrix, as_matrix, varying_columns
from pellucid.errors import InputError
from pellucid.storage.store import read_model, write_model
from pellucid.training.parameters import check_parameters

MIN_ROWS = 6


class MapEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A map that has `embedding_` once it is fitted, and may have `feature_importances_`."""

    # The kind that its file declares, and the fitted attributes that JSON can hold.
    _kind: ClassVar[str]
    _plain_attributes: ClassVar[tuple[str, ...]]

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted map to one file of arrays and JSON."""
        check_is_fitted(self)
        parameters = {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in self.get_params().items()
            if name != "device" and not isinstance(value, np.random.RandomState)
        }
        record = {
            "parameters": parameters,
            "fitted": {name: getattr(self, name) for name in self._plain_attributes},
            "features": list(getattr(self, "feature_names_in_", [])),
        }
        results = {"embedding": self.embedding_}
        if hasattr(self, "feature_importances_"):
            results["importance"] = self.feature_importances_
        write_model(path, self._kind, record, self._arrays() | results)

    @classmethod
    def load(cls, path: str | PathLike[str], *, device: str = "auto") -> Self:
        """Read a map that `save` wrote, on any device."""
        record, arrays = read_model(path, cls._kind)
        model = cls(device=device, **record["parameters"])
        for name, value in record["fitted"].items():
            setattr(model, name, value)
        model.embedding_ = arrays["embedding"]
        if "importance" in arrays:
            model.feature_importances_ = arrays["importance"]
            model.n_features_in_ = len(model.feature_importances_)
        if record["features"]:
            model.feature_names_in_ = np.array(record["features"], dtype=object)
        model._restore(arrays)
        return model

    def _arrays(self) -> dict[str, NDArray]:
        raise NotImplementedError

    def _restore(self, arrays: dict[str, NDArray]) -> None:
        raise NotImplementedError

    @property
    def _n_features_out(self) -> int:
        return self.embedding_.shape[1]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _check_settings(
        self,
        choices: Mapping[str, Collection[str]],
        least: Mapping[str, int],
        ranges: Mapping[str, tuple[float, float]],
    ) -> None:
        """Check `n_components`, and the others as `check_parameters` does."""
        if self.n_components not in (2, 3):
            raise InputError(f"n_components is {self.n_components!r}; use 2 or 3")
        check_parameters(self, choices, least, ranges)

    def _training_matrix(self, X: Any) -> Matrix:
        x = self._matrix(X, reset=True, ensure_min_samples=MIN_ROWS)
        # The first rows nearly always differ, which spares a pass over a large matrix.
        if not (varying_columns(x[:MIN_ROWS]).any() or varying_columns(x).any()):
            raise InputError("all rows are the same, so there is nothing to map")
        return x

    def _matrix(self, X: Any, *, reset: bool, **checks: Any) -> Matrix:
        checks |= {"accept_sparse": "csr", "dtype": np.float32}
        names = getattr(self, "feature_names_in_", None)
        if reset or names is None or hasattr(X, "columns"):
            return as_matrix(validate_data(self, X, reset=reset, **checks))
        # A sparse matrix cannot carry names, so scikit-learn's warning about them would be noise.
        x = as_matrix(check_array(X, **checks))
        if x.shape[1] != len(names):
            raise InputError(f"X has {x.shape[1]:,} features, but the map has {len(names):,}")
        return x
