"""The estimator's explanations, under the user's names for features and groups."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from pellucid.common.groups import check_one_a_row, named_groups, transition_codes
from pellucid.common.matrix import as_matrix, to_dense
from pellucid.common.ranking import leading
from pellucid.errors import InputError
from pellucid.evnet.attribution import contributions
from pellucid.evnet.evidence import deletion_tests, held_out_tests
from pellucid.evnet.explain import Groups
from pellucid.evnet.mapping import Mapping
from pellucid.training.estimating import MapEstimator

MAX_CONTRIBUTIONS = 2**30
OTHER_FEATURES = "(all others)"
REST = "(the rest)"


def axis_names(n_components: int) -> list[str]:
    """Return the names of the columns that hold coordinates in a table."""
    return [f"evnet_{axis + 1}" for axis in range(n_components)]


def path_table(
    rows: Groups, source: int, target: int, n_steps: int, features: pd.Index
) -> pd.DataFrame:
    """Return what `transition_path` does, for groups that are given by their numbers."""
    found = rows.transition(source, target)
    top = leading(found, n_steps)
    places = rows.path(source, target, top)
    path = pd.DataFrame(places, columns=axis_names(places.shape[1]))
    path.insert(0, "feature", pd.Series([None, *features[top], OTHER_FEATURES], dtype=object))
    path.insert(1, "importance", [np.nan, *found[top], np.nan])
    return path.rename_axis("step")


class Explaining(MapEstimator):
    """What a fitted EVNet can say of its map.

    `groups` has one value a row. Rows whose value is missing are left out.
    """

    mapping_: Mapping
    seed_: int

    def explain_local(self, X: Any, groups: Any, *, signed: bool = False) -> pd.DataFrame:
        """Return each feature's share in setting each group apart: a frame, features by groups.

        Each column sums to 1. With `signed`, a feature that is lower in the group is negative.
        For any one set of rows, give a boolean mask as `groups`, and read the column True.
        """
        rows, names = self.grouped(X, groups)
        found = rows.local.T
        return pd.DataFrame(found if signed else np.abs(found), self._feature_index(), names)

    def explain_transition(
        self, X: Any, groups: Any, source: Hashable, target: Hashable, *, signed: bool = False
    ) -> pd.Series:
        """Return each feature's share in moving rows from one group to another.

        The shares sum to 1. With `signed`, a feature that falls on the way is negative.
        """
        rows, names = self.grouped(X, groups)
        found = rows.transition(*transition_codes(names, source, target))
        return pd.Series(
            found if signed else np.abs(found), self._feature_index(), name=f"{source} to {target}"
        )

    def transition_path(
        self, X: Any, groups: Any, source: Hashable, target: Hashable, n_steps: int = 10
    ) -> pd.DataFrame:
        """Return the way from one group to another, as its top features change one by one.

        Each line names a `feature`, its signed `importance`, and the mean place of the source's
        rows after they take the target's values of it. The first line is the start.
        """
        rows, names = self.grouped(X, groups)
        pair = transition_codes(names, source, target)
        return path_table(rows, *pair, n_steps, self._feature_index())

    def attribute(self, X: Any, baseline: Any = None) -> NDArray:
        """Return each feature's part in each row's place: rows x features x components.

        A row's parts add up to its place less the baseline's. The baseline is one row of features,
        by default the training mean, or one for each row of `X`.
        """
        check_is_fitted(self)
        x = self._matrix(X, reset=False)
        if (size := x.shape[0] * x.shape[1] * self.mapping_.n_components) > MAX_CONTRIBUTIONS:
            raise InputError(
                f"the contributions of {x.shape[0]:,} rows would take {4 * size / 1e9:.0f} GB; "
                "attribute fewer rows at a time"
            )
        return contributions(self.mapping_, x, self._baseline(baseline, x.shape[0]))

    def deletion_test(self, X: Any, groups: Any, n_top: int = 10) -> pd.DataFrame:
        """Reset each group's top features to their training mean, and see where its rows go.

        `moved` is their mean distance from where they were, and `left` the share that leave the
        group. The `_control` columns are for as many other features of like mean and variance.
        """
        rows, names = self.grouped(X, groups)
        return pd.DataFrame(deletion_tests(rows, n_top), names.rename("group"))

    def held_out_test(
        self, X: Any, groups: Any, X_held_out: Any, groups_held_out: Any, n_top: int = 10
    ) -> pd.DataFrame:
        """Test whether top features tell groups apart in rows that the map never saw.

        The map must have been fitted on `X` alone. A linear discriminant learns each group from
        its top features, against the rest and against each group next to it. `accuracy` is its
        balanced accuracy on the held-out rows, where chance gives 0.5. `accuracy_control` is that
        of as many other features of like mean and variance, and `accuracy_all` that of all.
        """
        rows, names = self.grouped(X, groups)
        x = self._matrix(X_held_out, reset=False)
        check_one_a_row(groups_held_out, x.shape[0], "groups_held_out")
        codes = names.get_indexer(np.asarray(groups_held_out, dtype=object))
        return pd.DataFrame(
            {"group": names[group], "against": REST if other is None else names[other], **scores}
            for group, other, scores in held_out_tests(rows, x, codes, n_top)
        )

    def grouped(self, X: Any, groups: Any) -> tuple[Groups, pd.Index]:
        """Return the rows as `Groups`, which can answer many questions, and the groups' names."""
        check_is_fitted(self)
        x = self._matrix(X, reset=False)
        named = named_groups(groups, x.shape[0])
        return Groups(self.mapping_, x, named.codes, self.seed_), named.categories

    def _feature_index(self) -> pd.Index:
        return pd.Index(getattr(self, "feature_names_in_", range(len(self.mapping_.pca.mean))))

    def _baseline(self, baseline: Any, n_rows: int) -> NDArray:
        if baseline is None:
            return self.mapping_.pca.mean[None]
        if isinstance(baseline, pd.Series) and hasattr(self, "feature_names_in_"):
            baseline = baseline.to_frame().T
        elif np.ndim(baseline) == 1:
            baseline = np.atleast_2d(to_dense(as_matrix(baseline)))
        rows = to_dense(self._matrix(baseline, reset=False))
        if len(rows) not in (1, n_rows):
            raise InputError(f"baseline has {len(rows):,} rows; give 1, or {n_rows:,} as X has")
        return rows
