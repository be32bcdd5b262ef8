"""What all protein tables share: flags, and the ids of decoys and contaminants."""

import re

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from pellucid.common.names import loose
from pellucid.preparation.kinds import LOG_CEILING
from pellucid.readers.vendors import CONTAMINANT_ID, DECOY_ID


def matching(values: ArrayLike, pattern: str) -> NDArray:
    """Return which values the pattern matches in full, in any letter case."""
    codes, distinct = pd.factorize(np.asarray(values, dtype=object))
    found = [bool(re.fullmatch(pattern, str(value), re.IGNORECASE)) for value in distinct]
    return np.array([*found, False])[codes]


def flag(reasons: NDArray, rows: NDArray, reason: str) -> None:
    """Give `reason` to the marked rows that have none yet."""
    reasons[rows & (reasons == "")] = reason


def reasons_from_rules(
    axis: pd.DataFrame, rules: dict[str, tuple[str, str]], earlier: NDArray | None = None
) -> NDArray:
    """Return each row's flag. A rule maps a column, or "" for the names, to (pattern, reason)."""
    reasons = np.full(len(axis), "", dtype=object) if earlier is None else earlier
    columns = {loose(name): name for name in axis}
    for name, (pattern, reason) in rules.items():
        column = name if name in axis else columns.get(loose(name))
        if not name or column is not None:
            flag(reasons, matching(axis[column] if name else axis.index, pattern), reason)
    return reasons


def reasons_from_ids(groups: ArrayLike) -> NDArray:
    """Return "decoy" or "contaminant" for each protein group whose ids say so, and else ""."""
    reasons = []
    for group in np.asarray(groups, dtype=object):
        members = re.split("[;,]", str(group))
        if all(re.match(DECOY_ID, member) for member in members):
            reasons.append("decoy")
        else:
            reasons.append("" if is_native(str(group)) else "contaminant")
    return np.array(reasons, dtype=object)


def is_native(group: str) -> bool:
    """Tell whether a protein group holds a protein from the study's own sequence database.

    Contaminant lists include human proteins, albumin among them, which share a group with the
    database's entry for the same protein. The lists' ENSEMBL and REFSEQ entries are bovine.
    """
    members = re.split("[;,]", group)
    if members[0].startswith(("CON__ENSEMBL", "CON__REFSEQ")):
        return False
    names = (re.sub(r"^(sp|tr)\|", "", member) for member in members)
    return any(
        not re.match(CONTAMINANT_ID, name) and not re.match(DECOY_ID, name) for name in names
    )


def intensity_kind(values: NDArray) -> str:
    """Notice a table whose values were logged after it left the program."""
    return (
        "log_intensities"
        if 0 < np.nanmax(np.abs(values), initial=0) < LOG_CEILING
        else "intensities"
    )
