"""RF-PHATE as a scikit-learn estimator."""

from dataclasses import fields
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from pellucid.common.matrix import Matrix, row_blocks
from pellucid.errors import InputError
from pellucid.rfphate.bags import TURNS, draw_bags, unit_strata
from pellucid.rfphate.extension import EXTENSIONS, Extension
from pellucid.rfphate.forest import Forest, grow
from pellucid.rfphate.identity import Fingerprints
from pellucid.rfphate.phate import landmarks_for, phate
from pellucid.rfphate.proximity import Proximities, queries
from pellucid.rfphate.scoring import score, targets
from pellucid.rfphate.training_set import TrainingSet, donor_codes
from pellucid.storage.store import under
from pellucid.training.devices import choose_device
from pellucid.training.estimating import MapEstimator
from pellucid.training.network import Network

AUTOMATIC_EXTENSION = "linear"
# Small data affords more trees, and its map is the steadier for them.
TREES, ROWS_TIMES_TREES = (100, 500), 1_000_000
MAX_LANDMARKS = 10_000
FITTED_ARRAYS = ("training_rows_", "oob_prediction_", "_codes", "_units", "_unseen_by")


class RFPHATE(MapEstimator):
    """A supervised map, on which each row lies where trees that never saw it put it.

    Parameters
    ----------
    n_components
        The map's dimensions: 2 or 3.
    extension
        How new rows are placed: "linear", or by the autoencoder "prn", "prn-pro", "grae",
        "prox-in" or "prox-reg". "auto" is "linear".
    device
        "auto", "cpu", "cuda" or "cuda:N". The forest always grows on the CPU.
    n_estimators, n_landmarks, t
        The numbers of trees, landmarks and diffusion steps. None sets each from the data.
    lam
        How firmly an autoencoder's bottleneck is held to the map. 0 gives a plain autoencoder,
        whose own layout then becomes the map.
    prototypes
        The share of each class that "prn-pro" reads.
    max_rows
        How many labelled rows to train on, at most. The others are placed. None trains on all.
    random_state
        The same seed gives the same map on one machine with one number of threads.

    Attributes
    ----------
    embedding_
        The coordinates of all rows that `fit` was given.
    training_rows_, classes_
        The numbers of the rows that the forest learned from, and their classes, or None.
    oob_prediction_
        The training rows' out-of-bag votes for each class, or their predicted outcome.
    oob_metric_, oob_score_
        The score of those: "roc_auc" for two classes, "balanced_accuracy" for more, and
        "spearman" for a numeric outcome.
    feature_importances_
        Each feature's share in the forest's fall of impurity.
    proximities_
        The training rows' RF-GAP proximities, as `out_of_bag @ in_bag.T`.
    n_estimators_, t_, seed_
        The values that the fit used.
    """

    _kind = "rfphate"
    _plain_attributes = ("seed_", "n_estimators_", "t_", "oob_metric_", "oob_score_", "_names")

    def __init__(
        self,
        n_components: int = 2,
        extension: str = "auto",
        device: str = "auto",
        *,
        n_estimators: int | None = None,
        n_landmarks: int | None = None,
        t: int | None = None,
        lam: float = 10.0,
        prototypes: float = 0.2,
        max_rows: int | None = 20_000,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_components = n_components
        self.extension = extension
        self.device = device
        self.n_estimators = n_estimators
        self.n_landmarks = n_landmarks
        self.t = t
        self.lam = lam
        self.prototypes = prototypes
        self.max_rows = max_rows
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn the map of `X`, rows by features, for classes or a numeric outcome `y`.

        Rows whose label is missing, or -1 among class numbers, are placed as new rows. `groups`
        names each row's donor: trees then draw whole donors, so replicates cannot vouch for each
        other. Identical rows are always drawn together.
        """
        self._check_parameters()
        device, x = choose_device(self.device), self._training_matrix(X)
        self.seed_ = int(check_random_state(self.random_state).randint(2**31 - 1))
        rng = np.random.default_rng(self.seed_)
        chosen = TrainingSet.choose(x, y, groups, self.max_rows, rng)
        rows, numeric = chosen.rows, chosen.classes is None
        self.n_estimators_ = int(
            self.n_estimators or np.clip(ROWS_TIMES_TREES // len(rows), *TREES)
        )
        strata = unit_strata(chosen.units[rows], chosen.label, numeric=numeric)
        bags = draw_bags(strata, self.n_estimators_, rng)
        counts = bags[chosen.units[rows]]
        self.forest_, leaves, self.feature_importances_ = grow(
            x[rows], chosen.label, counts, self.seed_, numeric=numeric
        )
        if self.forest_.n_leaves == self.n_estimators_:
            raise InputError("the labelled rows are too few or too alike for any tree to divide")
        self.proximities_ = Proximities(leaves, counts, self.forest_.n_leaves)
        target = targets(chosen.label, numeric=numeric)
        self.oob_prediction_ = self.proximities_.times(target)
        self.oob_metric_, self.oob_score_ = score(self.oob_prediction_, target)
        n_landmarks = self.n_landmarks or landmarks_for(len(rows))
        factors = self.proximities_.symmetric_factors()
        anchors, self.t_ = phate(
            *factors, self.n_components, n_landmarks, self.t, self.seed_, device
        )
        self.extension_ = Extension(self.proximities_, anchors)
        self.training_rows_, self._codes, self._units = rows, chosen.codes, chosen.units
        self._remember_donors(groups, chosen, bags)
        self._fingerprints = Fingerprints.of(x, rng)
        return self._extend(x)

    def fit_transform(self, X: Any, y: Any, groups: Any = None) -> NDArray:
        """Learn the map of `X`, and return its rows' coordinates."""
        return self.fit(X, y, groups).embedding_.copy()

    def fit_extension(self, X: Any) -> Self:
        """Train the extension that the parameters now name, on the `X` of `fit` and its forest."""
        check_is_fitted(self)
        self._check_parameters()
        x = self._matrix(X, reset=False)
        if not self._fingerprints.are_of(x):
            raise InputError("X is not the data that the map was fitted on, in the same order")
        return self._extend(x)

    def transform(self, X: Any, groups: Any = None) -> NDArray:
        """Return the rows' coordinates. A row that `fit` was given gets the place that it has.

        With `groups`, a new row of a training donor is placed by the trees that left it out.
        """
        check_is_fitted(self)
        x = self._matrix(X, reset=False)
        units = np.full(x.shape[0], -1)
        if groups is not None:
            codes, donors = donor_codes(groups, len(units))
            known = self._names["donors"]
            units = np.array([*(known.get(str(donor), -1) for donor in donors), -1])[codes]
        seen = self._fingerprints.find(x)
        places, new = self.embedding_[seen], np.flatnonzero(seen < 0)
        places[new] = self._placed(x, new, units)
        return places

    def proximities(self, X: Any) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
        """Return new rows' proximities to the training rows, as factors of `left @ right.T`."""
        check_is_fitted(self)
        leaves = self.forest_.apply(self._matrix(X, reset=False))
        return queries(leaves, None, self.forest_.n_leaves), self.proximities_.in_bag

    def drawn_together(self) -> NDArray:
        """Number the training rows so that those which trees draw as one share a number."""
        check_is_fitted(self)
        return self._units[self.training_rows_]

    @property
    def classes_(self) -> NDArray | None:
        names = self._names["classes"]
        return None if names is None else np.array(names)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _check_parameters(self) -> None:
        least = {"n_estimators": TURNS, "n_landmarks": 10, "t": 1}
        self._check_settings(
            {"extension": ("auto", *EXTENSIONS)},
            least | ({} if self.max_rows is None else {"max_rows": 30}),
            {"lam": (0, 1e6), "prototypes": (0.001, 1), "n_landmarks": (10, MAX_LANDMARKS)},
        )

    def _remember_donors(self, groups: Any, chosen: TrainingSet, bags: NDArray) -> None:
        donors = {}
        if groups is not None:
            codes, names = donor_codes(groups, len(chosen.units))
            units = pd.Series(chosen.units[codes >= 0]).groupby(codes[codes >= 0]).max()
            donors = dict(zip(map(str, names), units.tolist(), strict=True))
        classes = None if chosen.classes is None else chosen.classes.tolist()
        if classes and not all(isinstance(name, str | int | float) for name in classes):
            classes = [str(name) for name in classes]
        self._names: dict[str, Any] = {"classes": classes, "donors": donors}
        # The last line is for unit -1, which no tree has seen.
        self._unseen_by = np.vstack([bags == 0, np.ones(bags.shape[1], dtype=bool)])

    def _extend(self, x: Matrix) -> Self:
        rows = self.training_rows_
        name = AUTOMATIC_EXTENSION if self.extension == "auto" else self.extension
        self.extension_ = self.extension_.trained(
            *(name, x[rows], self._codes),
            lam=self.lam,
            prototypes=self.prototypes,
            seed=self.seed_,
            device=choose_device(self.device),
        )
        self.embedding_ = np.empty((x.shape[0], self.extension_.anchors.shape[1]), dtype=np.float32)
        self.embedding_[rows] = self.proximities_.times(self.extension_.anchors)
        placed = np.arange(x.shape[0])
        if name == "linear" or self.lam:
            placed = np.delete(placed, rows)
        self.embedding_[placed] = self._placed(x, placed, self._units)
        return self

    def _placed(self, x: Matrix, rows: NDArray, units: NDArray) -> NDArray:
        """Place some rows of `x`, each by the trees that never drew its unit."""
        places = np.empty((len(rows), self.embedding_.shape[1]), dtype=np.float32)
        for block in row_blocks(len(rows), max(self.n_estimators_, x.shape[1] // 4)):
            some, counted = x[rows[block]], self._unseen_by[units[rows[block]]]
            left = queries(self.forest_.apply(some), counted, self.forest_.n_leaves)
            places[block] = self.extension_.place(some, left)
        return places

    def _arrays(self) -> dict[str, NDArray]:
        extension = self.extension_
        parts = {
            "forest": {field.name: getattr(self.forest_, field.name) for field in fields(Forest)},
            "fingerprints": vars(self._fingerprints),
            "fitted": {name: getattr(self, name) for name in FITTED_ARRAYS},
            "bags": {"leaves": self.proximities_.leaves, "counts": self.proximities_.counts},
            "encoder": {} if extension.encoder is None else extension.encoder.arrays(),
            "extension": {"anchors": extension.anchors, "columns": extension.columns},
        }
        return {
            f"{part}.{name}": array
            for part, arrays in parts.items()
            for name, array in arrays.items()
            if array is not None
        }

    def _restore(self, arrays: dict[str, NDArray]) -> None:
        for name in FITTED_ARRAYS:
            setattr(self, name, arrays[f"fitted.{name}"])
        self.forest_ = Forest(**under("forest", arrays))
        self._fingerprints = Fingerprints(**under("fingerprints", arrays))
        self.proximities_ = Proximities(**under("bags", arrays), n_leaves=self.forest_.n_leaves)
        layers = under("encoder", arrays)
        encoder = Network.from_arrays(layers, choose_device(self.device)) if layers else None
        self.extension_ = Extension(
            self.proximities_, encoder=encoder, **under("extension", arrays)
        )
