"""PDD as a scikit-learn estimator."""

from dataclasses import replace
from numbers import Integral, Real
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, TransformerTags, check_random_state
from sklearn.utils.validation import check_is_fitted

from pellucid.errors import InputError, listing
from pellucid.pdd import stored
from pellucid.pdd.address import Address
from pellucid.pdd.binning import BIN_NAMES, Binning
from pellucid.pdd.discovery import discover
from pellucid.pdd.doubt import doubts, votes_of
from pellucid.pdd.entities import OL, STATUSES, tally
from pellucid.pdd.growth import Search
from pellucid.pdd.knowledge import Knowledge
from pellucid.pdd.remarks import remarks, with_findings
from pellucid.pdd.spaces import MAX_SEARCHED
from pellucid.pdd.splitting import Replication
from pellucid.pdd.study import Study, read_classes
from pellucid.pdd.table import Table
from pellucid.pdd.votes import Votes
from pellucid.training.parameters import check_parameters

MIN_ROWS = 6
WHOLE_NUMBERS = {
    "n_bins": (2, max(BIN_NAMES)),
    "max_items": (2, MAX_SEARCHED),
    "max_features": (2, 1000),
}


class PDD(ClassifierMixin, BaseEstimator):
    """Pattern discovery and disentanglement, with patterns that are confirmed on held-out rows.

    Parameters
    ----------
    n_bins
        How many bins of equal size a column of numbers gets.
    delta
        A pattern is dropped if a longer one keeps this share of its rows.
    max_items
        The most values in a pattern.
    max_features
        How many leading columns of a wider table each run mines.

    Attributes
    ----------
    patterns_
        The summary: up to 30 confirmed patterns, one a unit. `items` holds (column, value) pairs.
    all_patterns_, units_, entities_, holdings_
        The complete knowledge base: every pattern, the units, the rows, and how many of each
        unit's patterns each row holds.
    rare_groups_
        Groups of rows that are too small to confirm.
    labels_, cluster_names_
        Each row's entity cluster, with -1 for none, and the clusters' names.
    status_
        Each row's class status: Cor, Inc, Und, OL or Cra.
    label_doubt_
        The out-of-fold chance that a row is of another class than its label says. It is its
        donor's if `doubts_donors_`, which holds where each donor has one class.
    left_out_, notes_, warnings_
        The columns that were left out, with reasons; what was done; what could not be.
    """

    def __init__(
        self,
        n_bins: int = 3,
        delta: float = 0.8,
        max_items: int = 6,
        max_features: int = 200,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_bins = n_bins
        self.delta = delta
        self.max_items = max_items
        self.max_features = max_features
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any = None,
        groups: Any = None,
        *,
        batches: Any = None,
        held_out: Any = None,
    ) -> Self:
        """Find patterns in half of the rows, and test them on the others.

        `groups` names each row's donor, and with `batches` a pattern must hold within them.
        `held_out` marks the rows to test on. False holds out none and trusts every pattern, as
        the paper does.
        """
        self._check_settings()
        table = Table.of(X)
        if len(table) < MIN_ROWS:
            raise InputError(f"patterns need at least {MIN_ROWS} rows, not {len(table)}")
        unfit = table.unfit_columns()
        self.left_out_ = {table.names[at]: reason for at, reason in unfit.items()}
        if len(unfit) == len(table.names):
            raise InputError(f"every column is constant or id-like: {listing(self.left_out_)}")
        classes, names, too_small = read_classes(y, len(table))
        seed = self.random_state
        study = Study(
            *(table, np.setdiff1d(range(len(table.names)), list(unfit)), classes, names),
            *(Replication.of(table, groups, batches), Search(self.delta, self.max_items)),
            *(self.n_bins, self.max_features),
            int(seed) if isinstance(seed, Integral) else check_random_state(seed).randint(2**31),
        )
        if held_out is None:
            self.held_out_ = study.replication.held_out(classes, study.seed)
        else:
            self.held_out_ = study.replication.checked(
                np.zeros(len(table), bool) if held_out is False else held_out
            )
        found = discover(study, self.held_out_)
        index = X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(len(table))
        knowledge = Knowledge(study, found, trusting=held_out is False)
        self._record(study, knowledge, index)
        summary = self.all_patterns_.loc[knowledge.summary()]
        self.patterns_ = with_findings(summary, getattr(y, "name", None))
        said = remarks(study, found, self.held_out_, self.left_out_, too_small)
        self.notes_, self.warnings_ = said.notes, said.warnings
        self._columns, self.n_features_in_ = table.names, len(table.names)
        return self

    def predict(self, X: Any) -> NDArray:
        """Return the class that each row's patterns favour or, without a label, its cluster."""
        check_is_fitted(self)
        return (
            self.cluster(X)
            if self._votes is None
            else self.classes_[self.predict_proba(X).argmax(axis=1)]
        )

    def predict_proba(self, X: Any) -> NDArray:
        """Return the classes' chances, taking them as equally common."""
        votes = self._labelled()
        return softmax(votes.evidence(self._address(votes.binning, X)), axis=1)

    def explain(self, X: Any) -> pd.DataFrame:
        """Return each row's `predicted` class, its `chance`, and the `patterns` that decided.

        Those are the row's patterns that do most for that class against the `runner_up`.
        """
        votes = self._labelled()
        address = self._address(votes.binning, X)
        chances = softmax(votes.evidence(address), axis=1)
        first, second = np.argsort(-chances, axis=1, kind="stable").T[:2]
        columns = {
            "predicted": self.classes_[first],
            "chance": chances.max(axis=1),
            "runner_up": self.classes_[second],
            "patterns": votes.reasons(address, first, second),
        }
        return pd.DataFrame(columns, X.index if isinstance(X, pd.DataFrame) else None)

    def cluster(self, X: Any) -> NDArray:
        """Return each row's entity cluster, with -1 for none."""
        check_is_fitted(self)
        return self._clusters.assign(self._address(self._binning, X))

    def transform(self, X: Any) -> NDArray:
        """Return which of `patterns_` each row holds."""
        check_is_fitted(self)
        address = self._address(self._binning, X)
        return address.rows_in(self._covers(address, self.patterns_)).T

    def count_units(self, X: Any) -> pd.DataFrame:
        """Return how many of each unit's patterns each row holds, as `holdings_` does."""
        check_is_fitted(self)
        address, units = self._address(self._binning, X), self.holdings_.columns
        owners = units.get_indexer(self.all_patterns_["dsu"])
        counts = tally(address, self._covers(address, self.all_patterns_), owners, len(units))
        return pd.DataFrame(counts.T, X.index if isinstance(X, pd.DataFrame) else None, units)

    def fit_transform(self, X: Any, y: Any = None, groups: Any = None, **options: Any) -> NDArray:
        """Fit, and return which of `patterns_` each row holds."""
        return self.fit(X, y, groups, **options).transform(X)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model to one file of arrays and JSON."""
        check_is_fitted(self)
        stored.write(path, self)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a model that `save` wrote."""
        return stored.read(path, cls)

    @property
    def bins_(self) -> pd.DataFrame:
        """The bins of the mined columns: a `value` lies `above` one edge and `up_to` the other."""
        return self._binning.edges()

    def _record(self, study: Study, knowledge: Knowledge, index: pd.Index) -> None:
        self.all_patterns_: pd.DataFrame = knowledge.patterns()
        self._binning, self._clusters = knowledge.found.binning, knowledge.clusters()
        self.units_ = knowledge.units()
        self.doubts_donors_ = study.replication.label_is_the_donors(study.classes)
        self.rare_groups_ = knowledge.rare_groups()
        self.holdings_ = pd.DataFrame(knowledge.holdings.T, index, knowledge.codes)
        self.labels_ = self._clusters.assign(knowledge.address)
        self.cluster_names_, self.classes_ = (
            self._clusters.names,
            pd.Index(study.class_names).to_numpy(),
        )
        outliers = knowledge.outliers()
        clusters = pd.Categorical.from_codes(self.labels_, self.cluster_names_)
        entities = pd.DataFrame({"cluster": clusters, "outlier": outliers})
        self._votes: Votes | None = None
        if study.class_names:
            self._votes, judged = votes_of(study, study.classes >= 0), doubts(study)
            entities = entities.join(knowledge.statuses()).assign(
                label_doubt=judged["doubt"],
                suggested=pd.Categorical.from_codes(judged["rival"], study.class_names),
                against=judged["against"].astype("category"),
            )
        else:
            status = pd.Categorical.from_codes(np.where(outliers, OL, -1), STATUSES)
            entities = entities.assign(status=status, label_doubt=np.nan)
        self.entities_ = entities.set_axis(index)
        self.status_ = entities["status"].to_numpy()
        self.label_doubt_ = entities["label_doubt"].to_numpy()

    def _covers(self, address: Address, patterns: pd.DataFrame) -> NDArray:
        numbers = {item: at for at, item in enumerate(self._binning.items)}
        return address.covers([[numbers[item] for item in items] for items in patterns["items"]])

    def _labelled(self) -> Votes:
        check_is_fitted(self)
        if self._votes is None:
            raise InputError("the patterns were found without a label, so there are no classes")
        return self._votes

    def _address(self, binning: Binning, X: Any) -> Address:
        table = Table.of(X)
        if not table.is_named:
            if len(table.names) != self.n_features_in_:
                raise InputError(
                    f"X has {len(table.names):,} features, but the patterns were found among "
                    f"{self.n_features_in_:,}"
                )
            table = replace(table, names=self._columns)
        return Address.of(binning, table)

    def _check_settings(self) -> None:
        check_parameters(self, {}, dict.fromkeys(WHOLE_NUMBERS, 2), WHOLE_NUMBERS)
        if not (isinstance(self.delta, Real) and 0 < self.delta <= 1):
            raise InputError(f"delta is {self.delta!r}; use a share above 0 and up to 1")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.input_tags.categorical = tags.input_tags.string = True
        tags.target_tags.required = False
        tags.transformer_tags = TransformerTags(preserves_dtype=[])
        return tags
