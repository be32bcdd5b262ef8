"""The panel as a scikit-learn estimator."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from pellucid.common.copies import copy_groups, donor_units
from pellucid.common.labels import read_label
from pellucid.common.matrix import Matrix, as_matrix, stored_values, to_dense
from pellucid.errors import InputError, suggestion
from pellucid.panel.describing import described
from pellucid.panel.samples import Samples, averaged
from pellucid.panel.shortlist import Wishes
from pellucid.panel.stability import Stability
from pellucid.panel.tuning import INNER_FOLDS, MAX_SIZE, fit_panel
from pellucid.preparation.recipes import median_fill


class PanelSelector(SelectorMixin, BaseEstimator):
    """Choose a few features that predict a label, and fit a linear model on them.

    An inner cross-validation chooses among several selectors. Fitting gives no score: to get one,
    put the selector inside your folds.

    Parameters
    ----------
    n_features
        The panel's size. None takes the smallest that predicts about as well as the best.
    include, exclude
        Features that must and must not be in it, by name or position.
    resample
        Whether to repeat the choice on halves of the donors, which takes most of the time.

    Attributes
    ----------
    features_, markers_, selector_
        The panel's positions, best first; a table that describes them; the selector that won.
    selection_frequency_, reliable_, expected_false_
        With `resample`: how often each feature was chosen, whether decoys vouch for it, and about
        how many of the panel are false.
    classes_, threshold_
        The classes and, for two, the second's probability from which it is predicted.
    """

    def __init__(
        self,
        n_features: int | None = 20,
        *,
        include: Sequence[str | int] = (),
        exclude: Sequence[str | int] = (),
        resample: bool = True,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_features = n_features
        self.include = include
        self.exclude = exclude
        self.resample = resample
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None, *, names: Any = None) -> Self:
        """Choose the panel. `groups` names each row's donor, whose replicates count once.

        `names` are those of the features in `markers_`, for a matrix that has none.
        """
        size = self.n_features
        if size is not None and not (isinstance(size, Integral) and 1 <= size <= MAX_SIZE):
            raise InputError(f"n_features is {size!r}; use a whole number from 1 to {MAX_SIZE:,}")
        if y is None:
            raise InputError("PanelSelector requires y to be passed, but the target y is None")
        x = self._matrix(X, reset=True)
        samples = _samples(x, y, groups)
        x = averaged(x, samples.of_row)
        self._fill = median_fill(x)
        forced, barred = self._positions("include"), self._positions("exclude")
        allowed = np.setdiff1d(np.arange(x.shape[1]), barred)
        if set(forced) & set(barred) or not len(allowed):
            raise InputError("exclude names every feature, or one that include names too")
        x, wishes = self._fill(x)[:, allowed], Wishes(tuple(allowed.searchsorted(forced).tolist()))
        seed = int(check_random_state(self.random_state).randint(2**31 - 9))
        fit = fit_panel(x, samples.target, size, wishes, seed)
        if not len(fit.head.features):
            raise InputError("no feature varies among the labelled samples")
        self._head, self.selector_ = fit.head, fit.method.selector
        self.features_, self.threshold_ = allowed[fit.head.features], fit.head.threshold
        self.classes_ = pd.Index(samples.classes).to_numpy() if samples.classes else None
        stability = Stability.of(x, samples.target, fit, wishes, seed) if self.resample else None
        every = np.arange(self.n_features_in_)
        names = getattr(self, "feature_names_in_", every) if names is None else names
        names = pd.Series(np.asarray(names)[allowed])
        self.markers_ = described(x, samples, fit.head.features, len(forced), stability, names)
        self.markers_.index = pd.Index(names[fit.head.features], name="feature")
        if stability is not None:
            self.selection_frequency_ = np.zeros(self.n_features_in_)
            self.selection_frequency_[allowed] = stability.frequency
            self.reliable_ = np.isin(every, self.features_[self.markers_["reliable"]])
            self.expected_false_ = stability.expected_false(fit.head.features[len(forced) :])
        return self

    def predict(self, X: Any) -> NDArray:
        """Return each row's class or outcome."""
        responses = self._responses(X)
        decisions = self._head.decide(responses)
        return decisions if self.classes_ is None else self.classes_[decisions]

    def predict_proba(self, X: Any) -> NDArray:
        """Return the classes' probabilities, taking them as equally common."""
        responses = self._responses(X)
        if self.classes_ is None:
            raise InputError("the label is a numeric outcome, which has no classes; use predict")
        return np.hstack([1 - responses, responses]) if len(self.classes_) == 2 else responses

    def _responses(self, X: Any) -> NDArray:
        check_is_fitted(self)
        return self._head(to_dense(self._fill(self._matrix(X, reset=False))[:, self.features_]))

    def _get_support_mask(self) -> NDArray:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.features_)

    def _matrix(self, X: Any, *, reset: bool) -> Matrix:
        checks = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}
        x = as_matrix(validate_data(self, X, reset=reset, ensure_all_finite="allow-nan", **checks))
        return to_dense(x) if np.isnan(stored_values(x)).any() else x

    def _positions(self, option: str) -> list[int]:
        given, names = getattr(self, option), list(getattr(self, "feature_names_in_", []))
        positions = []
        for each in [given] if isinstance(given, str) else given:
            if each not in names and each not in range(self.n_features_in_):
                hint = suggestion(each, names) if names else "give a column's position"
                raise InputError(f"{option} names {each!r}, which is no feature; {hint}")
            positions.append(names.index(each) if each in names else int(each))
        return list(dict.fromkeys(positions))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags


def _samples(x: Matrix, y: Any, groups: Any) -> Samples:
    units, donors = copy_groups(x), None
    if groups is not None:
        if np.shape(groups) != (x.shape[0],):
            raise InputError(f"groups must name one donor for each of {x.shape[0]:,} rows")
        donors = pd.factorize(pd.Series(groups))[0]
        units = donor_units(donors, units, INNER_FOLDS)[0]
    samples = Samples.of(read_label(y, x.shape[0]), units, donors)
    if not samples.can_be_split:
        raise InputError(
            f"{x.shape[0]} samples of these labels and donors are too few for a panel: it needs "
            "two classes of three donors each, or an outcome for six"
        )
    return samples
