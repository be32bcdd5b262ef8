"""Grow a forest on the label, and map its proximities."""

import warnings
from pathlib import Path
from typing import Any

import anndata as ad
import numpy as np
import pandas as pd

from pellucid.errors import InputError
from pellucid.figures.maps import map_figure
from pellucid.figures.markers import ranking_figure
from pellucid.figures.style import house_style, save
from pellucid.rfphate.estimator import RFPHATE
from pellucid.rfphate.ranking import forest_ranking
from pellucid.rfphate.training_set import LeftOutWarning
from pellucid.steps.facts import leave_empty, write_facts
from pellucid.steps.files import read_rows, read_slot, write_part, write_table
from pellucid.study.columns import as_comparable, is_classes


def run(
    *,
    features: Path,
    unscaled: Path,
    roles: Path,
    part: Path,
    model: Path,
    table: Path,
    figures: list[Path],
    facts: Path,
    titles: dict[str, str],
    **options: Any,
) -> None:
    """Write the out-of-bag map, its score and its features, or say why there are none."""
    data, known = ad.read_h5ad(features), read_slot(roles, "obs")
    label = known["label"].rename(titles["label"])
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", LeftOutWarning)
            fitted = RFPHATE(**options).fit(data.X, label, known.get("donor"))
    except InputError as error:
        leave_empty(model, table, *figures)
        write_part(part, obs=known[[]])
        write_facts(facts, warnings=[f"There is no RF-PHATE map: {error}."])
        return
    fitted.feature_names_in_ = np.asarray(data.var_names, dtype=object)
    fitted.save(model)
    importance, rows = pd.Series(fitted.feature_importances_, data.var_names), fitted.training_rows_
    values = read_rows(unscaled, rows, read_slot(unscaled, "var").index.get_indexer(data.var_names))
    groups = (label if is_classes(label) else as_comparable(label)).iloc[rows]
    ranking, picture = forest_ranking(importance, values, data.var["name"], groups)
    write_table(table, ranking)
    score = {"metric": fitted.oob_metric_, "score": fitted.oob_score_}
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
            drawn[role] = map_figure(fitted.embedding_, colour, title, method="RF-PHATE")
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
            "chance": 0 if fitted.classes_ is None else 1 / len(fitted.classes_),
            "drawn_by": unit,
            "features": list(picture["names"][:10]),
        },
    )
