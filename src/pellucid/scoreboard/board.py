"""The table that sets a study's maps side by side."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pellucid.common.matrix import sample_rows, squared_distances
from pellucid.common.metrics import balanced_accuracy, rank_correlation
from pellucid.common.mixing import batch_mixing
from pellucid.scoreboard.ranks import (
    NEIGHBORS,
    Ranking,
    distance_correlation,
    nearest,
    neighbor_scores,
)
from pellucid.scoreboard.trust import Trust

MAX_ROWS, MAX_PAIRED = 20_000, 700
# Every row is scored up to 2,000, and then a sample.
MAX_PAIRS, LEAST_QUERIES = 4_000_000, 500
LEAST_ROWS, LEAST_SCORED = 6, 3
DUBIOUS = 0.5
SAW_LABEL = ("evnet_supervised", "rfphate")
SCORES = ("recall", "trustworthiness", "rre", "distance_correlation")


@dataclass(frozen=True)
class Map:
    """A map's `coordinates`, with NaN for a row that it lacks.

    `saw_label` is None where that is not known. One that saw it is scored by its `held_out` rows,
    on the `stand_in` that was fitted without them if the map itself was not.
    """

    coordinates: NDArray
    saw_label: bool | None = False
    held_out: NDArray | None = None
    stand_in: NDArray | None = None


def scored_rows(n_rows: int) -> NDArray:
    """Return the rows among which maps are compared."""
    return sample_rows(n_rows, MAX_ROWS, np.random.default_rng(0))


def maps_in(obsm: Mapping[str, Any], obs: pd.DataFrame) -> Iterator[tuple[str, Map]]:
    """Yield the entries of `obsm` that are maps, by name. Places on a slide are none."""
    for key, values in obsm.items():
        is_table = isinstance(values, np.ndarray | pd.DataFrame) and values.shape[1:] in (
            (2,),
            (3,),
        )
        is_other = "spatial" in key.casefold() or key in ("set_aside", "pdd_units", "X_pca")
        if is_table and not is_other and np.asarray(values).dtype.kind in "fi":
            name = key.removeprefix("X_")
            held_out = obs.get(f"{name}_held_out")
            saw_label = held_out is not None or name.startswith(SAW_LABEL) or None
            marked = None if held_out is None else held_out.to_numpy(dtype=bool)
            yield name, Map(np.asarray(values, dtype=float), saw_label, marked)


@dataclass
class Scoreboard:
    """Scores maps against `points`. `roles` may hold each row's "label", "batch" and "fold"."""

    points: NDArray
    roles: pd.DataFrame
    _rankings: dict[bytes, Ranking] = field(default_factory=dict)

    def __call__(self, maps: Mapping[str, Map]) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return a line for each map, and each row's trust in each."""
        judges: dict[bytes, Trust] = {}
        lines, trust = [], pd.DataFrame(index=self.roles.index)
        for name, each in maps.items():
            placed = np.isfinite(each.coordinates).all(axis=1)
            if placed.sum() < LEAST_ROWS or not np.ptp(each.coordinates[placed], axis=0).any():
                continue
            if (key := np.packbits(placed).tobytes()) not in judges:
                judges[key] = Trust(self.points if placed.all() else self.points[placed])
            own = np.full(len(placed), np.nan, dtype=np.float32)
            own[placed], saw = judges[key](each.coordinates[placed]), each.saw_label
            trust[f"{name}_trust"] = own
            line = {"map": name, "saw_label": "unknown" if saw is None else "yes" if saw else "no"}
            trusted = {"median_trust": np.nanmedian(own), "dubious": np.mean(own[placed] < DUBIOUS)}
            lines.append(line | self._scores(each) | trusted)
        last = [
            name for name in ("label_accuracy", "batch_mixing") if name.split("_")[0] in self.roles
        ]
        columns = [
            "map",
            "saw_label",
            "scored_on",
            "n_scored",
            *SCORES,
            *last,
            "median_trust",
            "dubious",
        ]
        return pd.DataFrame(lines, columns=columns), trust

    def _scores(self, each: Map) -> dict[str, Any]:
        places = each.coordinates if each.stand_in is None else each.stand_in
        rows = scored_rows(len(places))
        rows = rows[np.isfinite(places[rows]).all(axis=1)]
        places, roles = places[rows], self.roles.iloc[rows]
        marked = np.ones(len(rows), dtype=bool) if each.held_out is None else each.held_out[rows]
        queries = np.random.default_rng(0).permutation(np.flatnonzero(marked))
        queries = queries[: max(LEAST_QUERIES, MAX_PAIRS // max(1, len(rows)))]
        scores: dict[str, Any] = {
            "scored_on": "all rows" if each.held_out is None else "held-out rows",
            "n_scored": len(queries),
        }
        if len(rows) < LEAST_ROWS or len(queries) < LEAST_SCORED:
            return scores
        if (key := rows.tobytes() + queries.tobytes()) not in self._rankings:
            self._rankings[key] = Ranking(self.points[rows], queries)
        paired = queries[:MAX_PAIRED]
        scores |= neighbor_scores(self._rankings[key], Ranking(places, queries))
        scores["distance_correlation"] = distance_correlation(
            self.points[rows[paired]], places[paired]
        )
        if "batch" in roles:
            scores["batch_mixing"] = batch_mixing(places, roles["batch"].cat.codes.to_numpy())
        # A map that saw every row's label has no rows left that could test it.
        if "label" in roles and (each.held_out is not None or not each.saw_label):
            folds = roles["fold"].to_numpy() if each.held_out is None else marked
            scores["label_accuracy"] = label_accuracy(places, roles["label"], folds, queries)
        return scores


def label_accuracy(places: NDArray, label: pd.Series, folds: NDArray, queries: NDArray) -> float:
    """Predict the queries' labels from their nearest rows in other folds.

    Return the balanced accuracy or, for a numeric outcome, the rank correlation.
    """
    known, is_classes = label.notna().to_numpy(), isinstance(label.dtype, pd.CategoricalDtype)
    values = (label.cat.codes if is_classes else label).to_numpy()
    places, truths, guesses = places - places.mean(axis=0, dtype=float), [], []
    for fold in np.unique(folds[queries]):
        own = queries[known[queries] & (folds[queries] == fold)]
        others = np.flatnonzero(known & (folds != fold))
        if len(own) and len(others):
            k = max(1, min(NEIGHBORS, len(others) // 5))
            near = values[others[nearest(squared_distances(places[own], places[others]), k)]]
            votes = (near[:, :, None] == near[:, None]).sum(axis=2).argmax(axis=1)
            guesses.append(near[np.arange(len(own)), votes] if is_classes else near.mean(axis=1))
            truths.append(values[own])
    if not truths:
        return np.nan
    score = balanced_accuracy if is_classes else rank_correlation
    return score(np.concatenate(guesses), np.concatenate(truths))
