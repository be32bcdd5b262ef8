"""Check a study's label, donors and batches before any training, and split it into folds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from pellucid.common.copies import copy_groups, donor_units
from pellucid.common.findings import Findings, counted
from pellucid.common.folds import assign_folds
from pellucid.errors import InputError, listing
from pellucid.preparation.stages import log_intensities
from pellucid.study import plasma
from pellucid.study.association import predictability, restates
from pellucid.study.columns import as_groups, as_label, find_column, is_classes
from pellucid.study.comparisons import compared_columns
from pellucid.study.donors import DONOR_WORDS, refuse_replicates, repeated_donors
from pellucid.study.screening import check_losses

SMALL_CLASS = 5
# A batch must explain this share of the label, and this many rows' worth, which chance seldom does.
CONFOUNDING_SHARE, CONFOUNDING_ROWS = 0.05, 8
TRACKING_P_VALUE = 0.01


@dataclass(frozen=True)
class Design:
    """The `roles` ("label", "donor", "batch") as they were read, and new columns for the result.

    `compared` holds the columns whose groups are to be explained.
    """

    roles: pd.DataFrame
    compared: pd.DataFrame
    additions: pd.DataFrame
    findings: Findings


def examine(
    data: AnnData,
    screened: pd.DataFrame,
    *,
    roles: Mapping[str, str],
    independent: bool,
    seed: int,
    design: Mapping[str, Any],
    explain: Mapping[str, Any],
) -> Design:
    """Apply the settings of the same names. `independent` is set by `--donor none`."""
    findings = Findings()
    names = {role: find_column(name, data.obs, f"--{role}") for role, name in roles.items()}
    read = {role: _read_role(data, role, name, findings) for role, name in names.items()}
    label = read.get("label")
    compared = compared_columns(data.obs, names.get("label"), **explain)
    check_losses(screened, names.get("label"), design["max_dropped"])
    units = _units(data, read.get("donor"), design["n_folds"], findings)
    n_folds = min(design["n_folds"], units.max() + 1)
    additions = pd.DataFrame(index=data.obs_names)
    additions["pellucid_fold"] = assign_folds(units, label, n_folds, seed)
    findings.notes.append(
        f"Split the rows into {counted(n_folds, 'fold')}"
        + (", keeping each donor's rows together." if "donor" in read else ".")
    )
    others = data.obs.drop(columns=list(names.values()))
    if "donor" not in read and not independent:
        if label is not None:
            refuse_replicates(others, label)
        _find_repeated_donors(others, findings)
    if label is not None:
        _compare_with_label(others, read, findings)
    for name, score in _plasma_scores(data, design["plasma"]).items():
        additions[f"{name}_score"] = score
        source = name.replace("_", "-")
        findings.notes.append(f"Scored {source} contamination in obs['{name}_score'].")
        if (
            label is not None
            and (p := plasma.p_value_against(score, label, units)) < TRACKING_P_VALUE
        ):
            findings.warnings.append(
                f"The {source} contamination score tracks the label (p = {p:.2g}), so markers may "
                "reflect how the blood was handled."
            )
    return Design(pd.DataFrame(read, index=data.obs_names), compared, additions, findings)


def _read_role(data: AnnData, role: str, name: str, findings: Findings) -> pd.Series:
    column = data.obs[name]
    values = as_label(column) if role == "label" else as_groups(column)
    if name in data.var_names:
        raise InputError(f"the {role} {name!r} is also a feature; remove that with --drop")
    if values.nunique() < (2 if role == "label" else 1):
        raise InputError(
            f"the {role} {name!r} has {counted(values.nunique(), 'value')}; choose another column"
        )
    noun = "class" if role == "label" else role
    reading = counted(values.nunique(), noun) if is_classes(values) else "a numeric outcome"
    empty = f"; it is empty in {counted(values.isna().sum(), 'row')}" if values.isna().any() else ""
    findings.notes.append(f"Read the {role} {name!r} as {reading}{empty}.")
    if values.nunique() < column.astype(str).str.strip()[values.notna()].nunique():
        findings.notes.append(
            f"Took values of {name!r} that differ only in case or a full stop as one."
        )
    return values


def _units(data: AnnData, donors: pd.Series | None, n_folds: int, findings: Findings) -> NDArray:
    """Number the sets of rows that must share a fold: a donor's rows, and copies of a row."""
    copies = copy_groups(data.X)
    if n_copies := len(copies) - copies.max() - 1:
        findings.warnings.append(
            f"Found {counted(n_copies, 'row')} with the same values as an earlier row."
        )
    if donors is None:
        return copies
    units, keeps_copies = donor_units(donors.cat.codes.to_numpy(dtype=np.int64), copies, n_folds)
    if not keeps_copies:
        findings.warnings.append(
            "So many rows repeat across donors that the folds follow donors alone."
        )
    return units


def _find_repeated_donors(obs: pd.DataFrame, findings: Findings) -> None:
    for name in repeated_donors(obs):
        findings.warnings.append(
            f"The {obs[name].nunique():,} values of {name!r} repeat, as donors do. Give it as "
            "--donor, or declare the rows independent with --donor none."
        )


def _compare_with_label(obs: pd.DataFrame, read: dict[str, pd.Series], findings: Findings) -> None:
    label = read["label"]
    if is_classes(label) and len(small := label.value_counts().loc[lambda n: n < SMALL_CLASS]):
        findings.warnings.append(
            f"These classes have fewer than {SMALL_CLASS} rows: {listing(small.index)}."
        )
    others = obs.columns[~obs.columns.astype(str).str.contains(DONOR_WORDS)]
    if restating := [name for name in others if restates(obs[name], label)]:
        findings.warnings.append(f"The label is restated by {listing(restating)}.")
    share = predictability(read["batch"], label) if "batch" in read else 0
    if share >= max(CONFOUNDING_SHARE, CONFOUNDING_ROWS / label.count()):
        findings.warnings.append(
            f"The label is confounded with the batch, which explains {share:.0%} of it. Correcting "
            "for batch removes real differences too, and what remains may be batch."
        )


def _plasma_scores(data: AnnData, wanted: str) -> dict[str, NDArray]:
    kind = data.uns["pellucid"]["kind"]
    if wanted == "never" or not kind.endswith("intensities") or not isinstance(data.X, np.ndarray):
        return {}
    logs = log_intensities(data.X) if kind == "intensities" else data.X
    is_plasma = wanted == "always" or plasma.is_plasma(logs, data.var) or _says_plasma(data.obs)
    return plasma.contamination(logs, data.var) if is_plasma else {}


def _says_plasma(obs: pd.DataFrame) -> bool:
    """Tell whether SomaScan's or SDRF's column for the material names plasma or serum."""
    materials = obs.filter(regex=r"(?i)samplematrix|organism part").astype(str)
    return any(materials[name].str.contains("(?i)plasma|serum").all() for name in materials)
