"""Describe a panel's markers: their direction, effect size, stability and stand-ins."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pellucid.common.matrix import Matrix, as_matrix, to_dense
from pellucid.panel.samples import Samples
from pellucid.panel.shortlist import Scale
from pellucid.panel.stability import Stability
from pellucid.panel.target import Target

STAND_INS, STAND_IN_CORRELATION = 3, 0.5


def described(
    x: Matrix,
    samples: Samples,
    chosen: NDArray,
    n_forced: int,
    stability: Stability | None,
    names: pd.Series,
) -> pd.DataFrame:
    """Return a row for each chosen column of `x`, of which the first were forced in."""
    sizes = _effect_sizes(to_dense(x[:, chosen]), samples.target)
    # Of several classes, a marker is described by the one that it stands out in most.
    best, places = np.abs(sizes).argmax(axis=1), np.arange(len(chosen))
    table = pd.DataFrame(index=chosen)
    if samples.classes:
        table["class"] = pd.Index(samples.classes[-sizes.shape[1] :])[best]
    table["direction"] = np.where(sizes[places, best] < 0, "down", "up")
    table["effect_size"] = sizes[places, best]
    if stability is not None:
        table["selection_frequency"] = stability.frequency[chosen]
        table["reliable"] = stability.reliable()[chosen] & (places >= n_forced)
    stand_ins = _stand_ins(x, samples.target, chosen, names)
    return table.assign(forced=places < n_forced, stand_ins=stand_ins)


def _effect_sizes(values: NDArray, target: Target) -> NDArray:
    """Return Cohen's d of each class against the others, or the correlation with an outcome."""
    scaled = Scale.fit(values, target.weights)(values)
    if not target.n_classes:
        return scaled.T @ (target.weights[:, None] * target.standardised)
    inside, outside = (
        target.weights[:, None] * each for each in (target.columns, 1 - target.columns)
    )
    means, squares = (
        [power.T @ side / side.sum(axis=0) for side in (inside, outside)]
        for power in (scaled, scaled**2)
    )
    spread = np.sqrt(np.maximum((sum(squares) - means[0] ** 2 - means[1] ** 2) / 2, 1e-4))
    return (means[0] - means[1]) / spread


def _stand_ins(x: Matrix, target: Target, chosen: NDArray, names: pd.Series) -> list[str]:
    """List for each marker the features outside the panel that follow it most closely."""
    scale = Scale.fit(x, target.weights)
    own = scale[chosen](as_matrix(x[:, chosen])) * target.weights[:, None]
    correlations = scale.transposed_times(x, own)
    correlations[chosen] = 0
    lists = []
    for each in correlations.T:
        best = np.argsort(-np.abs(each), kind="stable")[:STAND_INS]
        close = best[np.abs(each[best]) >= STAND_IN_CORRELATION]
        lists.append("; ".join(f"{names.iloc[at]} ({each[at]:.2f})" for at in close))
    return lists
