"""Each feature's effect, interval and q-value, from one linear model a feature."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from pellucid.common.matrix import Matrix, as_matrix, row_blocks, to_dense
from pellucid.panel.samples import summed
from pellucid.panel.target import Target

COLUMNS = ("effect", "low", "high", "p_value", "n")


def differential(x: Matrix, target: Target, donors: NDArray, others: NDArray) -> NDArray:
    """Return `COLUMNS` for each feature and contrast, of shape (columns, features, contrasts).

    A row of `x` is a donor's mean for one label, with NaN for what was not measured. The contrast
    is case against control, a class against the mean of the others, or one unit of an outcome. It
    is adjusted for the columns of `others` and, if most donors have several rows, for the donor.
    """
    if np.median(np.bincount(donors)) > 1:
        rows, groups = np.arange(len(target)), donors
    else:
        # Where few donors are paired, each gives its row of the rarest class, and so counts once.
        order = np.argsort(-target.weights, kind="stable")
        rows = np.sort(order[np.unique(donors[order], return_index=True)[1]])
        groups = np.zeros(len(rows), dtype=int)
    terms = np.hstack([target.columns, others])[rows]
    spreads = np.where(np.ptp(terms, axis=0) > 0, terms.std(axis=0), 1)
    n_columns = target.columns.shape[1]
    contrasts = np.eye(terms.shape[1], n_columns)
    if n_columns > 1:
        contrasts[:n_columns] = (n_columns * np.eye(n_columns) - 1) / (n_columns - 1)
    terms, contrasts = (terms - terms.mean(axis=0)) / spreads, contrasts / spreads[:, None]
    x = x[rows] if isinstance(x, np.ndarray) else x[rows].tocsc()
    width = terms.size if isinstance(x, np.ndarray) and np.isnan(x).any() else 2 * len(rows)
    parts = [
        _fit(to_dense(as_matrix(x[:, block], np.float64)), terms, groups, contrasts)
        for block in row_blocks(x.shape[1], width)
    ]
    return np.concatenate(parts, axis=1)


def q_values(p: pd.Series) -> pd.Series:
    """Return Benjamini and Hochberg's adjusted p-values."""
    falling = p.dropna().sort_values(ascending=False)
    return (falling * len(falling) / np.arange(len(falling), 0, -1)).cummin().reindex(p.index)


def _fit(y: NDArray, terms: NDArray, groups: NDArray, contrasts: NDArray) -> NDArray:
    is_known = ~np.isnan(y)
    # Complete features share one design, and any other has that of its own measured rows.
    known = 1.0 * (is_known[:, :1] if is_known.all() else is_known)
    sizes = summed(known, groups)
    inverse_sizes = (1 / np.maximum(sizes, 1))[groups] * known

    def centred(values: NDArray) -> NDArray:
        return values * known - summed(values * known, groups)[groups] * inverse_sizes

    design = np.stack([centred(term[:, None]).T for term in terms.T], axis=2)
    gram = design.mT @ design
    inverse = np.linalg.pinv(gram, 1e-9, hermitian=True)
    projector = inverse @ gram
    is_estimable = (
        np.abs(projector @ contrasts - contrasts).max(axis=1) < 1e-5 * np.abs(contrasts).max()
    )
    freedom = known.sum(axis=0) - (sizes > 0).sum(axis=0) - np.trace(projector, axis1=1, axis2=2)
    freedom, solver = freedom.round()[:, None], design @ inverse
    leverage = (solver * design).sum(axis=2) + inverse_sizes.T
    own = centred(np.nan_to_num(y)).T
    coefficients = _each(own, solver)
    effect, squares = coefficients @ contrasts, np.square(own - _each(coefficients, design.mT))
    reach = np.square(solver @ contrasts)
    with np.errstate(invalid="ignore", divide="ignore"):
        residual = squares.sum(axis=1, keepdims=True)
        variance = residual / freedom * reach.sum(axis=1)
        # The sandwich's is larger where a small class is the more variable, as rare values make it.
        variance = np.maximum(variance, _each(squares / np.maximum(1 - leverage, 1e-6), reach))
        # A yes-or-no feature can fit a few donors perfectly by chance, so it gets the score test.
        null = (residual * reach.sum(axis=1) + effect**2) / (freedom + 1)
        error = np.sqrt(np.where(_is_coarse(y)[:, None], np.maximum(variance, null), variance))
        is_tested = is_estimable & (freedom > 0) & (np.fmax.reduce(y) > np.fmin.reduce(y))[:, None]
        effect, half = np.where(is_tested, effect, np.nan), stdtrit(freedom, 0.975) * error
        p = 2 * stdtr(freedom, -np.abs(effect) / error)
    n = np.broadcast_to(is_known.sum(axis=0)[:, None], effect.shape)
    return np.array([effect, effect - half, effect + half, p, n])


def _each(rows: NDArray, matrices: NDArray) -> NDArray:
    """Multiply each row by its own matrix, or all by the only one."""
    return rows @ matrices[0] if len(matrices) == 1 else (rows[:, None] @ matrices)[:, 0]


def _is_coarse(y: NDArray) -> NDArray:
    """Mark the features that mostly take their least or their greatest value."""
    at_ends = ((y == np.fmin.reduce(y)) | (y == np.fmax.reduce(y))).sum(axis=0)
    return at_ends > np.maximum(2, (~np.isnan(y)).sum(axis=0) / 2)
