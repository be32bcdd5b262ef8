"""A score and a verdict in plain sentences."""

from collections.abc import Mapping
from typing import Any

from pellucid.common.findings import counted
from pellucid.common.metrics import METRIC_TITLES
from pellucid.panel.testing import batch_predicts


def in_words(found: Mapping[str, Any]) -> str:
    """Return a score with its interval."""
    return (
        f"{METRIC_TITLES[found['metric']]} {found['score']:.2f}, 95% interval {found['low']:.2f} "
        f"to {found['high']:.2f}, where chance gives {found['chance']:.2g}"
    )


def explained(verdict: str, found: Mapping[str, Any], noun: str) -> str:
    """Return the verdict as a plain sentence."""
    score = in_words(found)
    p, who = f"p = {found['p_value']:.2g}", counted(found["n_donors"], noun)
    by_batch = batch_predicts(found["p_values"])
    if verdict == "confounded":
        return (
            f"The batch predicts the label (p = {found['p_values']['batch']:.2g}), and within "
            f"batches the features do no better than chance ({p}), so a marker may be the batch's."
        )
    if verdict == "no signal":
        return (
            f"Among these {who}, the features predict the label no better than they do shuffled "
            f"labels ({p}; {score})."
        )
    shuffled = "labels shuffled within batches" if by_batch else "shuffled labels"
    return (
        f"The label can be predicted for unseen {noun}s ({score}; {p} against {shuffled}, {who})."
    )
