"""Check the study's design and split it into folds."""

from pathlib import Path
from typing import Any

from pellucid.steps.facts import write_facts
from pellucid.steps.files import opened_values, read_slot, write_part, write_table
from pellucid.study.design import examine


def run(
    *,
    data: Path,
    screened: Path,
    roles: Path,
    compared: Path,
    part: Path,
    folds: Path,
    facts: Path,
    study: dict[str, Any],
) -> None:
    """Write the label, donor and batch as they were read, and each row's fold."""
    with opened_values(data) as values:
        design = examine(values, read_slot(screened, "obs"), **study)
    write_part(roles, obs=design.roles)
    write_part(compared, obs=design.compared)
    write_part(part, obs=design.additions)
    write_table(
        folds, design.additions["pellucid_fold"].rename_axis("row").reset_index(name="fold")
    )
    write_facts(facts, **vars(design.findings))
