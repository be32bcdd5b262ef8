"""Find patterns, and confirm them on held-out rows."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from pellucid.common.groups import PATTERNS, REGIONS
from pellucid.common.matrix import as_matrix, sample_rows
from pellucid.errors import InputError
from pellucid.figures.knowledge import knowledge_figure
from pellucid.figures.style import house_style, save
from pellucid.pdd.annotated import slots, table_of, with_regions
from pellucid.pdd.estimator import PDD
from pellucid.pdd.splitting import Replication
from pellucid.pdd.study import MAX_ROWS, read_classes
from pellucid.preparation.fitted import Preparation
from pellucid.steps.facts import leave_empty, write_facts
from pellucid.steps.files import read_slot, read_values, write_part, write_table

MAX_LISTED_ROWS = 100_000
SHOWN_SUSPECTS = 10


def run(
    *,
    data: Path,
    preparation: Path,
    roles: Path,
    regions: Path,
    part: Path,
    models: list[Path],
    tables: list[Path],
    figures: list[Path],
    facts: Path,
    title: str | None,
    pdd: dict[str, Any],
) -> None:
    """Write the knowledge base and each row's results, or say why there are none."""
    values, known = read_values(data), read_slot(roles, "obs")
    label = None if title is None else known["label"].rename(title)
    try:
        held_out = _held_out(values, known, pdd["random_state"])
        normaliser = _fitted_again(Preparation.load(preparation), values, held_out)
        table = table_of(normaliser.normalise(values), values.var, values.obs)
        values.X = None
        model = PDD(**pdd).fit(
            table, label, known.get("donor"), batches=known.get("batch"), held_out=held_out
        )
    except InputError as error:
        leave_empty(*models, *tables, *figures)
        write_part(part, obs=known[[]])
        write_facts(facts, warnings=[f"There are no patterns: {error}."])
        return
    normaliser.save(models[0])
    model.save(models[1])
    results = slots(model, known.index, title)
    results["obsm"][PATTERNS] = held = model.transform(table)
    write_part(part, **results)
    summary = with_regions(model.patterns_, held, read_slot(regions, "obs")[REGIONS])
    entities = _entities(model, known)
    listed = entities.join(
        results["obsm"]["pdd_units"].reset_index(drop=True)[:MAX_LISTED_ROWS], how="inner"
    )
    written = summary, model.all_patterns_, model.units_, model.rare_groups_, listed, model.bins_
    for path, each in zip(tables, written, strict=True):
        write_table(path, each.drop(columns="items", errors="ignore"))
    leave_empty(*figures)
    if len(summary):
        with house_style():
            drawn = results["uns"]["pdd"]["patterns"], results["obsm"]["pdd_units"], results["obs"]
            save(knowledge_figure(*drawn, entities.get("label")), figures)
    write_facts(
        facts,
        notes=model.notes_,
        warnings=model.warnings_,
        patterns=_facts(model, summary, entities),
    )


def _held_out(values: AnnData, known: pd.DataFrame, seed: int) -> NDArray:
    table = table_of(as_matrix(values.X), values.var, values.obs)
    classes = read_classes(known.get("label"), len(table))[0]
    return Replication.of(table, known.get("donor")).held_out(classes, seed)


def _fitted_again(preparation: Preparation, values: AnnData, held_out: NDArray) -> Preparation:
    """Learn the normalisation from the mined rows. No genes are chosen, and no batch corrected."""
    rows = np.flatnonzero(~held_out)
    rows = rows[sample_rows(len(rows), MAX_ROWS, np.random.default_rng(0))]
    preparation.batch, preparation.n_variable = None, values.n_vars
    return preparation.fit(AnnData(values.X[rows], var=values.var))


def _entities(model: PDD, known: pd.DataFrame) -> pd.DataFrame:
    names = known.filter(["donor"]).rename_axis("row").reset_index()
    return names.join(model.entities_.dropna(axis=1, how="all"))


def _facts(model: PDD, summary: pd.DataFrame, entities: pd.DataFrame) -> dict[str, Any]:
    every = model.all_patterns_
    facts = {
        "n_found": len(every),
        "n_confirmed": every["confirmed"].sum(),
        "unit": "donor" if "donor" in entities else "row",
        "limits": model.warnings_,
        "findings": summary.drop(columns="items"),
        "rare_groups": model.rare_groups_.drop(columns="items"),
    }
    if "label_confirmed" not in every:
        return facts
    facts["n_linked"] = every["label_confirmed"].sum()
    # Without a confirmed link, the most doubted labels are those that chance has picked.
    if facts["n_linked"] and "suggested" in entities:
        who = "donor" if model.doubts_donors_ else "row"
        suspects = (
            entities.dropna(subset="suggested").drop_duplicates(who).rename(columns={who: "name"})
        )
        shown = suspects.nlargest(SHOWN_SUSPECTS, "label_doubt")
        facts["doubted"] = who
        facts["suspects"] = shown[["name", "label", "suggested", "label_doubt", "against"]]
    return facts
