"""EVNet as a scikit-learn estimator."""

import warnings
from dataclasses import fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from pellucid.common.labels import read_label
from pellucid.common.matrix import sample_rows
from pellucid.common.pca import PrincipalAxes
from pellucid.common.ranking import shares
from pellucid.errors import InputError
from pellucid.evnet.attribution import overall_effects
from pellucid.evnet.explaining import Explaining
from pellucid.evnet.fitting import ARCHITECTURES, Plan, fit_map
from pellucid.evnet.mapping import Mapping
from pellucid.evnet.recipe import EFFORTS
from pellucid.training.devices import choose_device

ROWS_FOR_IMPORTANCE = 512


class EVNet(Explaining):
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

    _kind = "evnet"
    _plain_attributes = ("seed_", "n_neighbors_", "n_steps_", "n_labelled_")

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
        self._check_settings(
            {"effort": EFFORTS, "architecture": ARCHITECTURES},
            dict.fromkeys(("n_neighbors", "n_pcs", "steps", "n_features"), 1),
            {"nu": (0.0001, 10)},
        )
        device = choose_device(self.device)
        x = self._training_matrix(X)
        if (self.n_features or 0) > x.shape[1]:
            raise InputError(
                f"n_features is {self.n_features:,}, but the map has only {x.shape[1]:,} features "
                "to choose from; ask for fewer"
            )
        codes = None if y is None else read_label(y, x.shape[0]).codes
        self.n_labelled_ = 0 if codes is None else int((codes >= 0).sum())
        if codes is not None and not self.n_labelled_:
            warnings.warn("y has no class of three rows, so the map ignores it", stacklevel=2)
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

    def _arrays(self) -> dict[str, NDArray]:
        gate = {} if self.gate_curve_ is None else {"gate_curve": self.gate_curve_}
        return self.mapping_.arrays() | gate

    def _restore(self, arrays: dict[str, NDArray]) -> None:
        self.mapping_ = Mapping.from_arrays(arrays, choose_device(self.device))
        self.gate_curve_ = arrays.get("gate_curve")
