"""Grow a forest on the label, and map its proximities."""

import warnings
from pathlib import Path
from typing import Any

import anndata as ad
import numpy as np
import pandas as pd
from sklearn.base import clone

from pellucid.common.sampling import sample_by_class
from pellucid.errors import InputError
from pellucid.figures.maps import map_figure
from pellucid.figures.markers import ranking_figure
from pellucid.figures.style import house_style, save
from pellucid.preparation.fitted import Preparation
from pellucid.rfphate.estimator import RFPHATE
from pellucid.rfphate.ranking import forest_ranking
from pellucid.rfphate.scoring import score_with_preparation
from pellucid.rfphate.training_set import LeftOutWarning
from pellucid.scoreboard.board import scored_rows
from pellucid.steps.facts import leave_empty, write_facts
from pellucid.steps.files import read_rows, read_slot, read_values, write_part, write_table
from pellucid.study.columns import as_comparable
from pellucid.study.holdout import HELD_OUT_FOLD, hold_out, prepared_from

SCORED_ROWS = 5000
SECOND_MAP_ROWS = 3000


def run(
    *,
    data: Path,
    preparation: Path,
    features: Path,
    unscaled: Path,
    roles: Path,
    design: Path,
    after: Path,
    part: Path,
    held_out: Path,
    model: Path,
    table: Path,
    figures: list[Path],
    facts: Path,
    titles: dict[str, str],
    **options: Any,
) -> None:
    """Write the out-of-bag map, its score and its features, or say why there are none.

    `after` is not read. It only orders the steps.
    """
    mapped, known = ad.read_h5ad(features), read_slot(roles, "obs")
    label = known["label"].rename(titles["label"])
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", LeftOutWarning)
            fitted = RFPHATE(**options).fit(mapped.X, label, known.get("donor"))
        score = _score(fitted, data, Preparation.load(preparation), known)
    except InputError as error:
        leave_empty(held_out, model, table, *figures)
        write_part(part, obs=known[[]])
        write_facts(facts, warnings=[f"There is no RF-PHATE map: {error}."])
        return
    fitted.feature_names_in_ = np.asarray(mapped.var_names, dtype=object)
    fitted.save(model)
    try:
        folds = read_slot(design, "obs")["pellucid_fold"]
        write_part(
            held_out, **_without_a_fold(fitted, data, Preparation.load(preparation), known, folds)
        )
    except InputError:
        leave_empty(held_out)
    importance = pd.Series(fitted.feature_importances_, mapped.var_names)
    rows = fitted.training_rows_
    values, groups = read_rows(unscaled, rows, mapped.var_names), as_comparable(label).iloc[rows]
    ranking, picture = forest_ranking(importance, values, mapped.var["name"], groups)
    write_table(table, ranking)
    write_part(
        part,
        obs=known[[]],
        var=importance.to_frame("rfphate_importance"),
        obsm={"X_rfphate": fitted.embedding_},
        uns={"rfphate": {"label": titles["label"], **score}},
    )
    with house_style():
        drawn = {"importance": ranking_figure(**picture)}
        for role, title in titles.items():
            colour = known[role].rename(title)
            drawn[role] = map_figure(
                fitted.embedding_, colour, title, method="RF-PHATE", stretch=True
            )
        for name, figure in drawn.items():
            save(figure, [path for path in figures if path.stem == f"rfphate_{name}"])
    unit = "donor" if "donor" in known else "row"
    write_facts(
        facts,
        notes=[
            f"Grew {fitted.n_estimators_} trees on {len(rows):,} labelled rows, drawing {unit}s, "
            f"and mapped their proximities with RF-PHATE after {fitted.t_} steps of diffusion."
        ],
        warnings=[str(each.message) for each in caught if each.category is LeftOutWarning],
        rfphate={
            **score,
            "drawn_by": unit,
            "features": list(picture["names"][:10]),
        },
    )


def _without_a_fold(
    fitted: RFPHATE, data: Path, preparation: Preparation, known: pd.DataFrame, folds: pd.Series
) -> dict[str, Any]:
    """Fit a smaller map without one fold, and place the scoreboard's rows on it."""
    rows, is_out = scored_rows(len(known)), folds.to_numpy() == HELD_OUT_FOLD
    roles, places = known.iloc[rows], np.full(fitted.embedding_.shape, np.nan, dtype=np.float32)
    x, held_out = hold_out(read_values(data, rows), folds.iloc[rows], roles, preparation)
    second = clone(fitted).set_params(max_rows=SECOND_MAP_ROWS)
    with warnings.catch_warnings(action="ignore", category=LeftOutWarning):
        second.fit(x[~held_out], roles["label"][~held_out], roles[~held_out].get("donor"))
    places[rows[~held_out]], places[rows[held_out]] = (
        second.embedding_,
        second.transform(x[held_out]),
    )
    return {"obs": known[[]].assign(rfphate_held_out=is_out), "obsm": {"X_rfphate": places}}


def _score(
    fitted: RFPHATE, data: Path, preparation: Preparation, known: pd.DataFrame
) -> dict[str, Any]:
    """Score a second forest, since the map's own reads features that were prepared on all rows."""
    label, numeric = known["label"].iloc[fitted.training_rows_], fitted.classes_ is None
    values = label.to_numpy() if numeric else label.cat.codes.to_numpy(dtype=int)
    codes, rng = np.zeros(len(label)) if numeric else values, np.random.default_rng(fitted.seed_)
    some = sample_by_class(np.arange(len(label)), [codes], SCORED_ROWS, rng)
    rows = fitted.training_rows_[some]
    table, roles = read_values(data, rows), known.iloc[rows]
    metric, score = score_with_preparation(
        lambda training: prepared_from(training, table, roles, preparation),
        *(values[some], fitted.drawn_together()[some], fitted.n_estimators_, fitted.seed_),
        numeric=numeric,
    )
    chance = 0 if numeric else 1 / len(np.unique(values[some]))
    return {"metric": metric, "score": score, "chance": chance}
