"""Give the verdict and, if there is a signal, choose the panel."""

from pathlib import Path
from typing import Any

import pandas as pd

from pellucid.figures.panel import evidence_figure, markers_figure, predictions_figure
from pellucid.figures.style import house_style, save
from pellucid.panel.conclusion import Conclusion, unscored
from pellucid.panel.markers import PANEL_COLUMNS
from pellucid.panel.scores import Scores
from pellucid.panel.testing import too_few
from pellucid.steps.cohort import read_cohort
from pellucid.steps.facts import leave_empty, write_facts
from pellucid.steps.files import read_slot, write_part, write_table
from pellucid.steps.validate import read_study
from pellucid.storage.store import read_model


def run(
    *,
    data: Path,
    frames: Path,
    record: Path,
    shares: list[Path],
    part: Path,
    models: list[Path],
    tables: list[Path],
    figures: list[Path],
    facts: Path,
    size: int | None,
    **others: Any,
) -> None:
    """Write the scores, the tables and figures, and any panel with its frozen model."""
    cohort = read_cohort(frames, record)
    leave_empty(*models, *tables, *figures)
    if reason := too_few(cohort.samples, cohort.noun):
        var = read_slot(data, "var")[[]].assign(in_panel=False, selection_frequency=0.0)
        write_part(part, obs=cohort.obs[[]], var=var)
        write_table(tables[0], pd.DataFrame(columns=PANEL_COLUMNS))
        return write_facts(facts, **unscored(cohort, reason))
    study = read_study(cohort, data, **others)
    scores = Scores.of(study, [read_model(path, "validation")[1] for path in shares])
    found, curve = Conclusion.of(scores, size), scores.curve(size)
    written = found.panel, found.differential, scores.predictions(), curve
    for path, table in zip(tables, written, strict=True):
        write_table(path, table)
    listed = found.panel.set_index("feature").dropna(axis=1).rename(index=str)
    uns = {"panel": {"markers": listed}} if found.frozen else {}
    write_part(part, obs=cohort.obs[[]], var=found.var, uns=uns)
    with house_style():
        held_out = scores.held_out("responses"), scores.held_out("decisions"), scores.target.values
        drawn = {
            "predictions": predictions_figure(
                *held_out, study.samples.classes, cohort.categories, cohort.names["label"]
            ),
            "evidence": evidence_figure(
                found.facts["validation"], curve, scores.statistics, len(found.panel)
            ),
        }
        if found.frozen:
            found.frozen.save(*models)
            drawn["markers"] = markers_figure(found.panel, found.frozen.record["titles"])
        for name, figure in drawn.items():
            save(figure, [path for path in figures if path.stem == f"panel_{name}"])
    write_facts(facts, **found.facts)
