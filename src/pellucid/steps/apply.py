"""Place and score new samples with a frozen model."""

from pathlib import Path
from typing import Any

from pellucid import __version__
from pellucid.figures.maps import placed_figure
from pellucid.figures.panel import predictions_figure
from pellucid.figures.style import house_style, save
from pellucid.layout import figure_files
from pellucid.placing.application import Application
from pellucid.placing.folder import ModelFolder
from pellucid.report.page import render_applied
from pellucid.steps.facts import read_facts, write_facts
from pellucid.steps.files import write_h5ad, write_table


def run(folder: ModelFolder, built: Path, **options: Any) -> None:
    """Write every result under `built`."""
    found = Application.of(folder, **options)
    for name in ("tables", "figures"):
        (built / name).mkdir()
    names = {"name": Path(options["input"][0]).name, "model": folder.run.resolve().name}
    write_facts(built / "summary.json", **names, **found.facts, versions={"pellucid": __version__})
    write_table(built / "tables/predictions.tsv", found.table)
    record = {name: found.facts[name] for name in ("notes", "warnings")}
    found.result.uns["pellucid"] = record | {"versions": {"pellucid": __version__}}
    write_h5ad(built / "result.h5ad", found.result)
    with house_style():
        obs = found.result.obs
        drawn = {
            name: placed_figure(
                name, training, found.result.obsm[f"X_{name}"], obs["predicted"], obs["unfamiliar"]
            )
            for name, training in found.training_places.items()
        }
        if scored := found.external:
            predicted = scored.responses, scored.decisions, scored.samples.target.values
            drawn["panel_predictions"] = predictions_figure(
                *predicted,
                scored.samples.classes,
                list(obs["predicted"].cat.categories) if scored.samples.classes else [],
                found.facts["label"],
            )
        for name, figure in drawn.items():
            save(figure, [built / file for file in figure_files(name)])
    images = {name: (built / f"figures/{name}.png").read_bytes() for name in drawn}
    page = render_applied(read_facts([built / "summary.json"]), images)
    (built / "report.html").write_text(page, encoding="utf-8")
