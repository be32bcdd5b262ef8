"""Check the panel's options, and decide what counts as a sample."""

from dataclasses import fields
from pathlib import Path
from typing import Any

from pellucid.common.findings import Findings
from pellucid.panel.cohort import Cohort
from pellucid.steps.facts import read_facts, write_facts
from pellucid.steps.files import opened_values, read_slot, write_part

FRAMES = ("obs", "covariates")


def run(
    *, data: Path, roles: Path, frames: Path, record: Path, facts: Path, **options: Any
) -> None:
    """Write the cohort."""
    findings = Findings()
    with opened_values(data) as values:
        cohort = Cohort.read(values, read_slot(roles, "obs"), findings, **options)
    write_part(frames, obs=cohort.obs, obsm={"covariates": cohort.covariates.to_numpy()})
    write_facts(
        record, **{f.name: getattr(cohort, f.name) for f in fields(cohort) if f.name not in FRAMES}
    )
    write_facts(facts, **vars(findings))


def read_cohort(frames: Path, record: Path) -> Cohort:
    """Read what `run` wrote."""
    obs = read_slot(frames, "obs")
    covariates = obs[[]].assign(
        **{str(at): each for at, each in enumerate(read_slot(frames, "obsm/covariates").T)}
    )
    return Cohort(obs, covariates, **read_facts([record]))
