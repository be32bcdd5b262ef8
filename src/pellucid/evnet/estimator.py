"""EVNet as a scikit-learn estimator."""

from dataclasses import fields, replace
from numbers import Integral, Real
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from pellucid.devices import choose_device
from pellucid.errors import InputError, suggestion
from pellucid.evnet.attribution import overall_effects
from pellucid.evnet.explain import shares
from pellucid.evnet.explaining import Explaining
from pellucid.evnet.fitting import ARCHITECTURES, Plan, fit_map
from pellucid.evnet.mapping import Mapping
from pellucid.evnet.recipe import EFFORTS
from pellucid.labels import class_codes
from pellucid.matrix import Matrix, as_matrix, sample_rows, varying_columns
from pellucid.pca import PrincipalAxes
from pellucid.store import read_model, write_model

MIN_ROWS = 6
ROWS_FOR_IMPORTANCE = 512
NU_RANGE = (0.0001, 10.0)
FITTED_NUMBERS = ("seed_", "n_neighbors_", "n_steps_", "n_labelled_")


class EVNet(Explaining, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A 2-D or 3-D map that places new rows, and names the features behind it.

    Parameters
    ----------
    n_components
        The map's dimensions: 2 or 3.
    n_features
        How many features the lasso gate leaves open. None has no gate.
    effort
        "thorough" trains a larger network than "default" does, for three to six times as long.
    device
        "auto", "cpu", "cuda" or "cuda:N".
    architecture
        "fast", or "paper" for the paper's own network, loss and epochs, which ignore `effort`.
    n_neighbors
        How many neighbours a row is interpolated with. Capped at a third of the rows.
    n_pcs
        How many principal components the network reads.
    steps
        Training steps. None sets them from the number of rows and the effort.
    nu
        The final width of the map's kernel. None sets it from the number of rows and the effort.
    random_state
        The same seed gives the same map on one machine with one number of threads.

    Attributes
    ----------
    embedding_
        The training rows' coordinates.
    feature_importances_
        Each feature's share in the whole map, and the shares sum to 1. With a gate, its weight
        over the largest weight, and 0 if it is closed.
    gate_curve_
        The number of open features at the start and after each of the gate's steps, or None.
    n_labelled_
        How many training rows had a class to find their neighbours in.
    n_neighbors_, n_steps_, seed_
        The values that the fit used.
    """

    def __init__(
        self,
        n_components: int = 2,
        n_features: int | None = None,
        effort: str = "default",
        device: str = "auto",
        *,
        architecture: str = "fast",
        n_neighbors: int = 5,
        n_pcs: int = 50,
        steps: int | None = None,
        nu: float | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_components = n_components
        self.n_features = n_features
        self.effort = effort
        self.device = device
        self.architecture = architecture
        self.n_neighbors = n_neighbors
        self.n_pcs = n_pcs
        self.steps = steps
        self.nu = nu
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, *, pca: PrincipalAxes | None = None) -> Self:
        """Learn the map of `X`, rows by features.

        With `y`, a row's neighbours share its class, or its bin of a numeric outcome. Rows whose
        label is missing, or -1, keep their plain neighbours. Such a map can memorise any labels,
        so judge it by rows that it has not seen.

        The features are taken as they are, so put them on comparable scales first. A caller that
        already has the principal axes of `X` may pass them as `pca`.
        """
        self._check_parameters()
        device = choose_device(self.device)
        x = self._matrix(X, reset=True, ensure_min_samples=MIN_ROWS)
        self._check_features(x)
        codes = None if y is None else class_codes(y, x.shape[0])
        self.n_labelled_ = 0 if codes is None else int((codes >= 0).sum())
        self.seed_ = int(check_random_state(self.random_state).randint(2**31 - 1))
        self.n_neighbors_ = min(int(self.n_neighbors), x.shape[0] // 3)
        given = {field.name: getattr(self, field.name) for field in fields(Plan)}
        plan = replace(Plan(**given), n_neighbors=self.n_neighbors_)
        fit = fit_map(x, codes, pca or PrincipalAxes.fit(x, self.n_pcs), plan, self.seed_, device)
        self.mapping_, self.embedding_, self.n_steps_ = fit.mapping, fit.embedding, int(fit.steps)
        self.gate_curve_ = fit.gate[1] if fit.gate else None
        if fit.gate:
            self.feature_importances_ = fit.gate[0] / fit.gate[0].max()
        else:
            rows = sample_rows(x.shape[0], ROWS_FOR_IMPORTANCE, np.random.default_rng(self.seed_))
            self.feature_importances_ = shares(overall_effects(fit.mapping, x[rows])[0])
        return self

    def fit_transform(self, X: Any, y: Any = None, **options: Any) -> NDArray:
        """Learn the map of `X`, and return its rows' coordinates."""
        return self.fit(X, y, **options).embedding_.copy()

    def transform(self, X: Any) -> NDArray:
        """Return the rows' coordinates. A row's place does not depend on the other rows."""
        check_is_fitted(self)
        # Looking through the input would outlast placing it, and NaN or infinity shows in a place.
        places = self.mapping_.place(self._matrix(X, reset=False, ensure_all_finite=False))
        if not np.isfinite(places).all():
            self._matrix(X, reset=False)
            raise InputError("X has values too large to place; scale it as the training rows were")
        return places

    def get_support(self, indices: bool = False) -> NDArray:
        """Return which features the gate left open, as a mask or as indices. Without one, all."""
        check_is_fitted(self)
        is_open = (self.feature_importances_ > 0) | (self.gate_curve_ is None)
        return np.flatnonzero(is_open) if indices else is_open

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
            "fitted": {name: getattr(self, name) for name in FITTED_NUMBERS},
            "features": list(getattr(self, "feature_names_in_", [])),
        }
        results = {"embedding": self.embedding_, "importance": self.feature_importances_}
        if self.gate_curve_ is not None:
            results["gate_curve"] = self.gate_curve_
        write_model(path, "evnet", record, self.mapping_.arrays() | results)

    @classmethod
    def load(cls, path: str | PathLike[str], *, device: str = "auto") -> Self:
        """Read a map that `save` wrote, on any device."""
        record, arrays = read_model(path, "evnet")
        model = cls(device=device, **record["parameters"])
        for name, value in record["fitted"].items():
            setattr(model, name, value)
        model.mapping_ = Mapping.from_arrays(arrays, choose_device(device))
        model.embedding_, model.feature_importances_ = arrays["embedding"], arrays["importance"]
        model.gate_curve_ = arrays.get("gate_curve")
        model.n_features_in_ = len(model.feature_importances_)
        if record["features"]:
            model.feature_names_in_ = np.array(record["features"], dtype=object)
        return model

    @property
    def _n_features_out(self) -> int:
        return self.embedding_.shape[1]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _check_parameters(self) -> None:
        if self.n_components not in (2, 3):
            raise InputError(f"n_components is {self.n_components!r}; use 2 or 3")
        for name, choices in {"effort": EFFORTS, "architecture": ARCHITECTURES}.items():
            if (value := getattr(self, name)) not in choices:
                raise InputError(f"{name} is {value!r}; {suggestion(value, choices)}")
        optional = [name for name in ("steps", "n_features") if getattr(self, name) is not None]
        for name in ("n_neighbors", "n_pcs", *optional):
            value = getattr(self, name)
            if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < 1:
                raise InputError(f"{name} is {value!r}; use a whole number of at least 1")
        low, high = NU_RANGE
        if self.nu is not None and not (isinstance(self.nu, Real) and low <= self.nu <= high):
            raise InputError(f"nu is {self.nu!r}; use a number from {low:g} to {high:g}")

    def _check_features(self, x: Matrix) -> None:
        if (self.n_features or 0) > x.shape[1]:
            raise InputError(
                f"n_features is {self.n_features:,}, but the map has only {x.shape[1]:,} features "
                "to choose from; ask for fewer"
            )
        # The first rows nearly always differ, which spares a pass over a large matrix.
        if not (varying_columns(x[:MIN_ROWS]).any() or varying_columns(x).any()):
            raise InputError("all rows are the same, so there is nothing to map")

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
