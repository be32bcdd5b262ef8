"""Find the columns that look like donors, in a study that names none."""

import re

import numpy as np
import pandas as pd

from pellucid.errors import InputError
from pellucid.study.columns import as_groups, is_classes

DONOR_WORDS = r"(?i)donor|patient|subject|individual|participant|mouse|animal"
SAMPLE_WORDS = r"(?i)^(sample([ ._]?(id|name))?|file|library|orig.ident)$"
# A column of any other name must repeat in this share of rows, and agree beyond this chance.
REPEATED_SHARE, CHANCE = 0.5, 0.01


def repeated_donors(obs: pd.DataFrame) -> list[str]:
    """Return the columns that are named like donors, and whose values repeat."""
    return [
        name
        for name in obs.columns[obs.columns.astype(str).str.contains(DONOR_WORDS)]
        if 1 < obs[name].nunique() < obs[name].count()
        and not pd.api.types.is_float_dtype(obs[name])
    ]


def refuse_replicates(obs: pd.DataFrame, label: pd.Series) -> None:
    """Stop if a column's values repeat, and each has one label, as a donor's replicates do."""
    obs, label = obs[label.notna()], label.dropna()
    found = {name: n for name in obs if (n := _replicated_values(obs[name], label))}
    if found:
        name = max(found, key=lambda name: (bool(re.search(DONOR_WORDS, name)), found[name]))
        raise InputError(
            f"the {found[name]:,} values of {name!r} repeat, each with one label, so its rows "
            f"may be replicates, which would fake a signal; give --donor {name!r}, or declare the "
            "rows independent with --donor none"
        )


def _replicated_values(column: pd.Series, label: pd.Series) -> int:
    """Return the number of a column's values if it looks like a unit of replication, and else 0."""
    groups = column if pd.api.types.is_numeric_dtype(column) else as_groups(column)
    by_value = label.groupby(groups, observed=True)
    sizes = by_value.size()
    if len(sizes) < 2 or sizes.max() == 1 or by_value.nunique().max() > 1:
        return 0
    name = str(column.name)
    if re.search(SAMPLE_WORDS, name) or name in repeated_donors(column.to_frame()):
        return len(sizes)
    counts = label[groups.notna()].value_counts()
    agreement = np.square(counts / counts.sum()).sum()
    if is_classes(label) or pd.api.types.is_numeric_dtype(column):
        # A value that covers a whole class only says the label again.
        repeated = sizes[(sizes > 1) & (sizes < counts.loc[list(by_value.first())].to_numpy())]
    else:
        repeated = sizes[sizes > 1]
    is_telling = agreement ** (sizes - 1).sum() <= CHANCE
    return len(sizes) if is_telling and repeated.sum() >= REPEATED_SHARE * len(label) else 0
