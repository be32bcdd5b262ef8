"""A map's explanations as tables, each with the plain data of its figure."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pellucid.common.groups import REGIONS
from pellucid.common.heatmap import DRAWN_OVERALL, heatmap, largest_groups, standardised
from pellucid.common.matrix import Matrix, inside_and_outside, sample_rows, to_dense
from pellucid.common.names import made_unique, safe_key
from pellucid.common.ranking import leading, ranking_table
from pellucid.evnet.attribution import contributions, overall_effects
from pellucid.evnet.estimator import ROWS_FOR_IMPORTANCE, EVNet
from pellucid.evnet.evidence import deletion_tests
from pellucid.evnet.explaining import OTHER_FEATURES, axis_names, path_table

DRAWN_BY_GROUPS = 40
DRAWN_STEPS = 10
DRAWN_ROWS_A_SIDE = 40
BACKGROUND_ROWS = 4000
PATH_STEPS = 20
TESTED_FEATURES = 10


@dataclass(frozen=True)
class Explanation:
    """A `table`, and the arguments of the function in `pellucid.figures` that draws it."""

    table: pd.DataFrame
    picture: dict[str, Any]


class Explainer:
    """Explains one division of a map's rows into `groups`.

    `features` is what the map reads, and `values` holds the same columns unscaled. `names` gives
    each feature's readable name by its id.
    """

    def __init__(
        self, model: EVNet, features: Matrix, values: Matrix, names: pd.Series, groups: pd.Series
    ) -> None:
        self.model, self.values, self.column = model, values, str(groups.name)
        self.ids, self.names = names.index, names
        self.rows, self.groups = model.grouped(features, groups)

    @cached_property
    def shares(self) -> pd.DataFrame:
        """Each feature's share in placing each group, under names that an h5ad file can hold."""
        keys = made_unique(map(safe_key, self.groups))
        return pd.DataFrame(np.abs(self.rows.local.T), self.ids, keys)

    def overall(self) -> Explanation:
        """Rank all features by their importance to the whole map."""
        x, importance = self.rows.x, self.model.feature_importances_
        sample = x[sample_rows(x.shape[0], ROWS_FOR_IMPORTANCE, self._rng())]
        directions = overall_effects(self.rows.mapping, sample)[1]
        order = np.argsort(-importance, kind="stable")
        table = self._ranking(order, importance[order])
        table["highest_in"] = self.groups[self._means[0].argmax(axis=0)[order]]
        table[[f"towards_{axis}" for axis in axis_names(directions.shape[1])]] = directions[order]
        top, is_gated = leading(importance, DRAWN_OVERALL), self.model.gate_curve_ is not None
        picture = {
            "title": "Top features overall",
            "bars": importance[top] * (1 if is_gated else 100),
            "bar_label": "Gate weight, over the largest" if is_gated else "Share of the map (%)",
            "arrows": directions[top],
            **self._heatmap(top),
        }
        return Explanation(table, picture)

    def local(self, n_top: int) -> Explanation:
        """Rank each group's top features."""
        inside, outside = self._means
        tables, drawn = [], largest_groups(self.rows.codes)
        offers = []
        for at, group in enumerate(self.groups):
            shares = self.shares.iloc[:, at].to_numpy()
            top = leading(shares, n_top)
            table = self._ranking(top, shares[top], inside[at, top] - outside[at, top])
            table.insert(0, "group", group)
            tables.append(
                table.assign(mean_in_group=inside[at, top], mean_elsewhere=outside[at, top])
            )
            signed = (shares * np.sign(inside[at] - outside[at]))[top[:10]]
            offers += [(share, at, f) for share, f in zip(signed, top, strict=False) if at in drawn]
        owners = _dealt(offers, int(np.clip(DRAWN_BY_GROUPS // len(drawn), 1, 8)))
        features = sorted(owners, key=lambda f: (owners[f][0], -owners[f][1]))
        picture = {
            "title": "Top features of each group",
            "bars": [100 * owners[feature][1] for feature in features],
            "bar_label": "Share in the group (%)",
            "marked": [drawn.index(owners[feature][0]) for feature in features],
            **self._heatmap(np.array(features, dtype=np.intp)),
        }
        return Explanation(pd.concat(tables, ignore_index=True), picture)

    def transition(self, source: int, target: int) -> Explanation:
        """Follow the rows of one group to another, one feature at a time."""
        path = path_table(self.rows, source, target, PATH_STEPS, pd.RangeIndex(len(self.ids)))
        top, places = path["feature"][1:-1].to_numpy(dtype=np.intp), path.iloc[:, 2:]
        before, after = self._means[0][[source, target]][:, top]
        steps = self._ranking(top, path["importance"][1:-1].abs().to_numpy(), after - before)
        steps = steps.assign(mean_in_source=before, mean_in_target=after).set_index("rank")
        table = steps.reindex(path.index).join(places).reset_index()
        table.loc[len(top) + 1, ["feature", "name"]] = OTHER_FEATURES
        table.insert(0, "source", self.groups[source])
        table.insert(1, "target", self.groups[target])
        sides = [self.rows.members(group) for group in (source, target)]
        ends = [f"{'Region ' * (self.column == REGIONS)}{self.groups[g]}" for g in (source, target)]
        picture = self._route(top, places.to_numpy(), sides) | {
            "title": " \N{RIGHTWARDS ARROW} ".join(ends),
            "bars": 100 * (steps["importance"] * np.sign(after - before)).to_numpy()[:DRAWN_STEPS],
            "bar_label": "Share in the transition (%)",
            "side_names": ends,
        }
        return Explanation(table, picture)

    def row(self, at: int, name: str, n_top: int) -> Explanation:
        """Split a row's displacement from the mean row among its features."""
        mapping = self.rows.mapping
        x, mean = to_dense(self.rows.x[[at]]), mapping.pca.mean[None]
        parts = contributions(mapping, x, mean)[0]
        lengths = np.linalg.norm(parts, axis=1)
        top = leading(lengths, n_top)
        table = self._ranking(top, lengths[top], (x - mean)[0, top]).set_index("rank")
        table["value"] = to_dense(self.values[[at]])[0, top]
        table.loc[len(top) + 1, ["feature", "name"]] = OTHER_FEATURES
        moves = np.vstack([parts[top], np.delete(parts, top, axis=0).sum(axis=0)])
        table[axis_names(parts.shape[1])] = moves
        table = table.reset_index()
        table.insert(0, "row", name)
        places = np.vstack([mapping.place(mean), moves]).cumsum(axis=0)
        picture = self._route(top, places, [np.arange(self.rows.x.shape[0]), np.array([at])]) | {
            "title": f"The mean row \N{RIGHTWARDS ARROW} {name}",
            "bars": (lengths * np.sign(x - mean)[0])[top[:DRAWN_STEPS]],
            "bar_label": "Length of the move",
            "side_names": ["Any rows", name],
        }
        return Explanation(table, picture)

    def deletion(self) -> pd.DataFrame:
        """Return what `EVNet.deletion_test` does, with the group as a column."""
        tests = deletion_tests(self.rows, TESTED_FEATURES)
        return pd.DataFrame(tests, self.groups.rename("group")).reset_index()

    @cached_property
    def _means(self) -> tuple[NDArray, NDArray]:
        return inside_and_outside(self.values, self.rows.codes, len(self.groups))

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(self.rows.seed)

    def _ranking(
        self, features: NDArray, importance: NDArray, change: NDArray | None = None
    ) -> pd.DataFrame:
        table = ranking_table(self.names, features, importance)
        if change is not None:
            table["direction"] = np.where(change >= 0, "up", "down")
        return table

    def _heatmap(self, features: NDArray) -> dict[str, Any]:
        return heatmap(self.values, self.names, features, self.rows.codes, self.groups, self.column)

    def _route(self, features: NDArray, places: NDArray, sides: list[NDArray]) -> dict[str, Any]:
        features, rng, positions = features[:DRAWN_STEPS], self._rng(), self.rows.positions[:, :2]
        scores = standardised(self.values, features)
        return {
            "names": self.names.to_numpy(dtype=object)[features],
            "path": np.vstack([places[: len(features) + 1], places[-1]]),
            "background": positions[sample_rows(len(positions), BACKGROUND_ROWS, rng)].round(3),
            "side_places": [positions[rng.permutation(s)[: BACKGROUND_ROWS // 8]] for s in sides],
            "side_scores": [scores[rng.permutation(s)[:DRAWN_ROWS_A_SIDE]].T for s in sides],
        }


def _dealt(offers: list[tuple[float, int, int]], n_each: int) -> dict[int, tuple[int, float]]:
    """Give each group up to `n_each` features of its own, from offers of (share, group, feature).

    What a group has tells more about it than what it lacks, so positive shares go first.
    """
    offers = sorted(offers, key=lambda offer: (offer[0] < 0, -abs(offer[0])))
    owners: dict[int, tuple[int, float]] = {}
    for _ in range(n_each):
        served = set()
        for share, group, feature in offers:
            if group not in served and feature not in owners:
                owners[feature] = (group, share)
                served.add(group)
    return owners
