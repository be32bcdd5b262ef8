"""What a fit found, what it did, and what it could not do, in sentences."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pellucid.common.findings import Findings, counted
from pellucid.errors import listing
from pellucid.pdd import growth, mining, spaces
from pellucid.pdd.discovery import Discovery, can_confirm_link
from pellucid.pdd.splitting import LEAST_DONORS
from pellucid.pdd.study import Study

# With fewer rows, Fisher's test cannot reach 0.05.
LEAST_ROWS = 6
# Classes that mean nothing without the label's name.
BARE_WORDS = ("yes", "true", "false", "present", "absent", "low", "middle", "high", "0.0", "1.0")
LIMITS = (
    f"The search for patterns stopped at its limits: a unit's {spaces.MAX_SEARCHED} leading values "
    f"and {growth.MAX_PATTERNS} best patterns, {mining.MAX_SUBGROUPS} units of a group, "
    f"{mining.MAX_UNITS} of all spaces, and {mining.MAX_FAINT_UNITS} faint units or rare groups."
)


def with_findings(patterns: pd.DataFrame, label: Hashable | None) -> pd.DataFrame:
    """Add each pattern as a sentence, which names its class only if that link is confirmed."""
    findings = []
    for each in patterns.to_dict("records"):
        findings.append(f"{each['pattern']}: {each['support']:,} rows")
        if each.get("label_confirmed"):
            name = str(each["label"])
            if label is not None and (name.casefold() in BARE_WORDS or len(name) < 3):
                name = f"with {label} = {name}"
            findings[-1] += f", {each['label_share']:.0%} {name}"
            if each["with_label"] and each["label_share"] < 0.5:
                findings[-1] += f" ({each['effect_size']:.1f} times its usual share)"
    return patterns.reset_index(drop=True).assign(finding=pd.Series(findings, dtype=object))


def remarks(
    study: Study,
    found: Discovery,
    held_out: NDArray,
    left_out: dict[Hashable, str],
    too_small: list[Any],
) -> Findings:
    """Return notes, and warnings about what could not be confirmed."""
    said, donors = Findings(), study.replication.donors
    mined, tested = (len(study.sample(marked)) for marked in (~held_out, held_out))
    n_mined, n_usable = len(found.binning.attributes), len(study.usable)
    columns = counted(n_mined, "column" if n_mined == n_usable else "leading column")
    tests = f", and tested them on {tested:,} other rows" if tested else ""
    if tested and donors is not None:
        tests += f", with one effect for each of {len(np.unique(donors[held_out])):,} donors"
    said.notes.append(f"Looked for patterns in {columns} of {counted(mined, 'row')}{tests}.")
    for kind in ("constant", "id-like"):
        if names := [name for name, reason in left_out.items() if reason.startswith(kind)]:
            said.notes.append(f"Left these {kind} columns out of the patterns: {listing(names)}.")
    if too_small:
        said.notes.append(f"These classes are too small to have patterns: {listing(too_small)}.")
    if found.stopped:
        said.notes.append(LIMITS)
    if donors is not None and len(np.unique(donors[held_out])) < LEAST_DONORS:
        said.warnings.append(
            f"With {counted(donors.max() + 1, 'donor')}, too few can be held out to confirm any "
            f"pattern: that takes {LEAST_DONORS}, and so {2 * LEAST_DONORS - 1} in all."
        )
    elif tested < LEAST_ROWS:
        said.warnings.append("Too few rows were held out to confirm any pattern.")
    elif not can_confirm_link(study, held_out):
        said.warnings.append(
            "The label belongs to the donor, and too few donors can be held out to confirm any "
            "pattern's link to it."
        )
    return said
