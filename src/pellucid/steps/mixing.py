"""Measure how the batches mix."""

from pathlib import Path

import anndata as ad

from pellucid.common.mixing import batch_mixing
from pellucid.common.pca import PrincipalAxes
from pellucid.figures.maps import panel_figure
from pellucid.figures.style import house_style, save
from pellucid.preparation.fitted import Preparation
from pellucid.steps.facts import write_facts
from pellucid.steps.files import read_slot


def run(
    *, data: Path, model: Path, prepared: Path, roles: Path, figures: list[Path], facts: Path
) -> None:
    """Compare the principal components before and after the correction."""
    after = read_slot(prepared, "obsm/X_pca")
    # Rows that name no batch are left uncorrected.
    unnamed = ad.AnnData(read_slot(data, "X"), var=read_slot(data, "var"))
    uncorrected = Preparation.load(model).transform(unnamed)
    before = PrincipalAxes.fit(uncorrected, after.shape[1]).transform(uncorrected)
    batches = read_slot(roles, "obs")["batch"]
    stages = {"before": before, "after": after}
    mixing = {
        name: batch_mixing(points, batches.cat.codes.to_numpy()) for name, points in stages.items()
    }
    panels = [
        (
            points[:, [0, min(1, points.shape[1] - 1)]],
            ["PC 1", "PC 2"],
            f"{name.title()}: mixing {mixing[name]:.2f}",
        )
        for name, points in stages.items()
    ]
    with house_style():
        save(panel_figure(panels, batches), figures)
    write_facts(facts, batch_mixing=mixing)
