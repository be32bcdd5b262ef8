"""Find the columns that look like donors, in a study that names none."""

import pandas as pd

DONOR_WORDS = r"(?i)donor|patient|subject|individual|participant|mouse|animal"


def repeated_donors(obs: pd.DataFrame) -> list[str]:
    """Return the columns that are named like donors, and whose values repeat."""
    return [
        name
        for name in obs.columns[obs.columns.astype(str).str.contains(DONOR_WORDS)]
        if 1 < obs[name].nunique() < obs[name].count()
        and not pd.api.types.is_float_dtype(obs[name])
    ]


def donors_with_one_label(obs: pd.DataFrame, label: pd.Series) -> list[str]:
    """Return those of them that have more values than the label, and one label each."""
    return [
        name
        for name in repeated_donors(obs)
        if obs[name].nunique() > label.nunique()
        and label.groupby(obs[name].array, observed=True).nunique().max() == 1
    ]
