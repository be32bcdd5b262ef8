"""`pellucid check`: a run's own checks, without Snakemake, training or output files."""

import json
from typing import Any

from pellucid.command.display import show_list
from pellucid.common.findings import counted
from pellucid.layout import runs, source_paths
from pellucid.panel.cohort import Cohort
from pellucid.panel.testing import too_few
from pellucid.preparation.kinds import PLANS
from pellucid.readers.provenance import check_unchanged
from pellucid.study.design import examine
from pellucid.study.intake import take_in
from pellucid.workflow.arguments import cohort_settings, design_settings, intake_settings
from pellucid.workflow.series import is_series, members_of

NO_SEED = {"seed": None}
STAGES = {
    "evidence": "Test the regions' features on held-out rows.",
    "supervised": "Train a second map with the label, and draw the rows that it has not seen.",
    "rfphate": "Grow a forest on the label, and map its out-of-bag proximities with RF-PHATE.",
    "tsne": "Map the rows with t-SNE too, if they are at most 5,000 or a mixed table.",
    "scoreboard": "Score every map, and each row's place on it.",
    "patterns": "Find patterns in half of the rows with PDD, and confirm them on the others.",
    "panel": "Choose a panel, score it on unseen donors, and test it against shuffled labels.",
}


def check(settings: dict[str, Any]) -> None:
    """Print what was read, what a run would do, and what looks wrong."""
    if not is_series(settings):
        return _check_one(settings)
    members, seen = members_of(settings), set()
    for member in members:
        # Of runs that differ only in how they train, the first stands for all.
        study = json.dumps(
            [intake_settings(member.config), cohort_settings(member.config) | NO_SEED]
        )
        if study not in seen:
            seen.add(study)
            print(f"\n== {member.name} ==")
            _check_one(member.config)
    show_list(f"The series has {counted(len(members), 'run')}", (each.name for each in members))


def _check_one(config: dict[str, Any]) -> None:
    check_unchanged(source_paths(config), config["checksums"])
    taken = take_in(**intake_settings(config))
    show_list("What was read", taken.findings.notes)
    design = examine(taken.data, taken.screened, **design_settings(config))
    if runs(config, "panel"):
        cohort = Cohort.read(taken.data, design.roles, design.findings, **cohort_settings(config))
        if reason := too_few(cohort.samples, cohort.noun):
            design.findings.warnings.append(f"There are too few donors for a panel. {reason}")
    show_list("The design", design.findings.notes)
    plan = [PLANS[taken.data.uns["pellucid"]["kind"]]]
    if config["batch"] is not None:
        plan.append("Correct each feature for batch. X itself stays uncorrected.")
    plan.append(
        f"Map {taken.data.n_obs:,} rows with EVNet, divide the map into regions, and explain each."
    )
    plan += [sentence for stage, sentence in STAGES.items() if runs(config, stage)]
    show_list("What a run will do", plan)
    warnings = [*taken.findings.warnings, *design.findings.warnings]
    show_list("What looks wrong", warnings or ["Nothing."])
