"""Where things are: the pipeline's own files, and those of an output folder."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).resolve().parent
# A wheel carries the pipeline inside the package; a checkout has it at the top.
PIPELINE = PACKAGE / "pipeline" if (PACKAGE / "pipeline").exists() else PACKAGE.parents[1]
RUN = "main"
# Within an output folder.
WORK = Path("work") / RUN
RECEIPT = WORK / "published.txt"
STEP_LOGS = f"logs/*.{RUN}.log"
SNAKEMAKE_LOG = "logs/snakemake.log"
MANIFEST = ".pellucid.json"
LOCK = ".pellucid.lock"
STEPS_LOCK = "logs/.steps.lock"
SERIES_FOLDER = "runs"
SERIES_RESULTS = ("tables/comparison.tsv", "summary.json", "config.yaml")

FIGURE_FORMATS = ("png", "pdf")
ROLES = ("label", "donor", "batch")
INDEPENDENT = "none"
MAP_TITLES = {
    "evnet": "EVNet",
    "evnet_supervised": "Supervised EVNet",
    "rfphate": "RF-PHATE",
    "tsne": "t-SNE",
}
NEED_LABEL = ("supervised", "rfphate", "panel")
EXPLANATION_TABLES = tuple(
    f"tables/{name}.tsv"
    for name in (
        *("importance", "explanations", "group_explanations"),
        *("transitions", "contributions", "deletion_tests"),
    )
)
SUPERVISED_MODELS = (
    "model/preparation_supervised.safetensors",
    "model/evnet_supervised.safetensors",
)
PATTERN_MODELS = ("model/preparation_patterns.safetensors", "model/pdd.safetensors")
PATTERN_TABLES = tuple(
    f"tables/{name}.tsv"
    for name in (
        *("patterns", "patterns_complete", "pattern_units"),
        *("rare_groups", "pattern_entities", "pattern_bins"),
    )
)
PANEL_MODELS = ("model/preparation_panel.safetensors", "model/panel.safetensors")
PANEL_TABLES = tuple(
    f"tables/{name}.tsv" for name in ("panel", "differential", "predictions", "panel_sizes")
)
PANEL_FIGURES = ("panel_predictions", "panel_evidence", "panel_markers")


def roles(config: Mapping[str, Any]) -> dict[str, str]:
    """Return the column that is given for each role. `donor: none` gives none."""
    named = {role: config[role] for role in ROLES if config[role] is not None}
    if named.get("donor", "").casefold() == INDEPENDENT:
        del named["donor"]
    return named


def source_paths(config: Mapping[str, Any]) -> list[str]:
    """Return the user's inputs, and the sample sheet if there is one."""
    return [path for path in (*config["input"], config["samples"]) if path]


def figure_files(*names: str) -> list[str]:
    """Return the files of the named figures."""
    return [f"figures/{name}.{ending}" for name in names for ending in FIGURE_FORMATS]


def map_figures(config: Mapping[str, Any]) -> list[str]:
    """Return the names of the map's figures."""
    return [f"evnet_{colour}" for colour in ("regions", *roles(config))]


def rfphate_figures(config: Mapping[str, Any]) -> list[str]:
    """Return the names of RF-PHATE's figures."""
    return [f"rfphate_{name}" for name in (*roles(config), "importance")]


def tsne_figures(config: Mapping[str, Any]) -> list[str]:
    """Return the names of t-SNE's figures."""
    return [f"tsne_{name}" for name in ("regions", *roles(config), "variables")]


def runs(config: Mapping[str, Any], stage: str) -> bool:
    """Tell whether a stage that can be skipped is part of this run."""
    return stage not in config["skip"] and (stage not in NEED_LABEL or config["label"] is not None)


def marker_figures(config: Mapping[str, Any]) -> dict[str, str]:
    """Return the figures of groups' top features, each with the column that it explains."""
    figures = {"evnet_markers": "evnet_region"}
    if config["label"] is not None:
        figures["evnet_markers_label"] = config["label"]
    for at, column in enumerate(config["explain"]["groups"], start=1):
        if column not in figures.values():
            figures[f"evnet_markers_{at}_{re.sub('[^A-Za-z0-9]+', '_', column)[:40]}"] = column
    return figures


def explanation_figures(config: Mapping[str, Any]) -> list[str]:
    """Return the names of the explanations' figures."""
    asked = {"evnet_rows": config["explain"]["rows"], "evnet_gate": config["evnet"]["n_features"]}
    extra = [name for name, setting in asked.items() if setting]
    return [*marker_figures(config), "evnet_importance", "evnet_transitions", *extra]


def result_files(config: Mapping[str, Any]) -> list[str]:
    """Return everything that a run may publish. A rule writes each under `work/<run>/results`."""
    files = [
        *("result.h5ad", "report.html", "summary.json", "config.yaml"),
        *(f"tables/{name}.tsv" for name in ("dropped", "dropped_features", "folds")),
        *EXPLANATION_TABLES,
        *figure_files(*map_figures(config), *explanation_figures(config)),
        *("model/manifest.json", "model/preparation.safetensors", "model/evnet.safetensors"),
        "model/reference.safetensors",
    ]
    if "batch" in roles(config):
        files += figure_files("batch_mixing")
    if runs(config, "evidence"):
        files.append("tables/held_out_tests.tsv")
    if runs(config, "supervised"):
        files += [*SUPERVISED_MODELS, *figure_files("evnet_supervised")]
    if runs(config, "rfphate"):
        files += ["model/rfphate.safetensors", "tables/rfphate_importance.tsv"]
        files += figure_files(*rfphate_figures(config))
    if runs(config, "patterns"):
        files += [*PATTERN_MODELS, *PATTERN_TABLES, *figure_files("pdd_knowledge")]
    if runs(config, "panel"):
        files += [*PANEL_MODELS, *PANEL_TABLES, *figure_files(*PANEL_FIGURES)]
    if runs(config, "tsne"):
        files += ["model/tsne.safetensors", *figure_files(*tsne_figures(config))]
    if runs(config, "scoreboard"):
        files += ["tables/map_quality.tsv", *figure_files("map_trust")]
    return files
