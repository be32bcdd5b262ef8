"""The record of quality control, and the check that it has not cut into a sample or a class."""

import re

import pandas as pd

from pellucid.errors import InputError
from pellucid.study.columns import as_label, is_classes

# In the table of screened rows: why a row was dropped, and which sample it was judged in.
FAILURE, SAMPLE = "pellucid_failure", "pellucid_sample"
# Losing one or two rows of a tiny group says nothing about the limits.
FEWEST_LOSSES = 3


def count_reasons(reasons: pd.Series) -> pd.Series:
    """Count reasons, taking as one those that differ only in a sample's own limit."""
    counts = reasons.astype(object).value_counts()
    general = [
        re.sub(r"over \d+%", "too many", re.sub(r"fewer than [\d,]+", "too few", text))
        for text in counts.index
    ]
    return counts.groupby(general).sum().sort_values(ascending=False)


def tally(reasons: pd.Series) -> str:
    """Return `count_reasons` in words."""
    return ", ".join(f"{count:,} ({reason})" for reason, count in count_reasons(reasons).items())


def check_losses(screened: pd.DataFrame, label: str | None, max_dropped: float) -> None:
    """Stop if quality control drops more than a share of any sample or class."""
    failed = screened[FAILURE].astype(object) != ""
    groupings = {"sample": screened[SAMPLE]}
    if label is not None and is_classes(classes := as_label(screened[label])):
        groupings["class"] = classes
    for noun, groups in groupings.items():
        losses = failed.groupby(groups, observed=True).agg(["sum", "mean"])
        heavy = losses[(losses["mean"] > max_dropped) & (losses["sum"] >= FEWEST_LOSSES)]
        if len(heavy):
            name = heavy["mean"].idxmax()
            raise InputError(
                f"quality control would drop {heavy['mean'].max():.0%} of the {noun} {name!r}: "
                f"{tally(screened[FAILURE][failed & (groups == name)])}; leave it out with "
                "--exclude, use a filtered matrix, or change quality.n_mads or design.max_dropped"
            )
