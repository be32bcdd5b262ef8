"""Tell from the values what kind they are."""

import numpy as np
from scipy import sparse

from pellucid.common.matrix import Matrix, stored_values, to_dense
from pellucid.errors import InputError

KINDS = {
    "counts": "counts",
    "log_counts": "counts that are already normalised and logged",
    "intensities": "intensities that are not logged",
    "log_intensities": "abundances that are already logged or normalised",
    "cytometry": "raw cytometry signals",
    "scaled": "measurements that are already on one scale",
    "table": "variables in units of their own",
}
PLANS = {
    "counts": "Scale each row to the median total, take log(1 + x), and choose variable genes.",
    "log_counts": "Choose variable genes. The values are not logged again.",
    "intensities": "Take log2, normalise, filter by missingness, impute and standardise.",
    "log_intensities": "Filter by missingness, impute and standardise, with no second log.",
    "cytometry": "Take the arcsinh of each marker.",
    "scaled": "Use the values as they are.",
    "table": "Put the variables on one scale.",
}
# Fewer features than this are a table of variables or a cytometry panel, not a profile.
PROFILE_FEATURES = 50
SAMPLED_VALUES = 2_000_000
# No logarithm of a real measurement reaches this.
LOG_CEILING = 50
# Logs above this are absolute abundances, not ratios.
LEAST_ABSOLUTE_LOG = 8


def has_negatives(x: Matrix) -> bool:
    """Tell whether any value is below zero."""
    return bool(x.dtype.kind in "if" and np.fmin.reduce(stored_values(x), None, initial=0) < 0)


def check_values(x: Matrix, kind: str) -> None:
    """Refuse values that cannot be of the given kind."""
    if np.isinf(stored_values(x)).any():
        raise InputError("the data has infinite values; leave them empty")
    if kind.endswith("counts") and (has_negatives(x) or np.isnan(stored_values(x)).any()):
        raise InputError(f"{KINDS[kind]} cannot be negative or missing; choose another kind")
    if kind == "intensities" and np.mean(to_dense(x) < 0) > 0.01:
        raise InputError("many values are negative, so they have no logarithm; choose another kind")


def detect_kind(x: Matrix) -> str:
    """Return the key in `KINDS` that fits the values."""
    kind = _kind_of_values(x)
    # The other kinds are centred, which a large sparse matrix cannot afford.
    is_vast = isinstance(x, sparse.csr_matrix) and x.shape[0] * x.shape[1] > 10**8
    return "scaled" if is_vast and not kind.endswith("counts") else kind


def _kind_of_values(x: Matrix) -> str:
    n_rows, n_features = x.shape
    values = to_dense(x[:: max(1, n_rows // max(200, SAMPLED_VALUES // n_features))])
    missing = np.isnan(values)
    nonzero = values[~missing & (values != 0)]
    if not len(nonzero):
        return "table"
    zero_share = 1 - len(nonzero) / (~missing).sum()
    is_small = np.abs(nonzero).max() < LOG_CEILING
    is_whole = bool((np.abs(nonzero - nonzero.round()) < 1e-4).all())
    if has_negatives(x):
        if not missing.any() and _is_standardised(values):
            return "scaled"
        if n_features < 2 * PROFILE_FEATURES and n_rows >= 1000 and is_small and not missing.any():
            return "scaled"
        return "log_intensities" if is_small and n_features >= PROFILE_FEATURES else "table"
    if n_features < PROFILE_FEATURES and not isinstance(x, sparse.csr_matrix):
        return "table"
    # A count of one is common wherever zeros are; an instrument's least intensity is far above it.
    starts_low = np.quantile(nonzero, 0.02) < 20
    if not missing.any() and starts_low:
        if is_whole:
            # Counts have a long tail. Scores, pixels and yes/no answers stop at a ceiling.
            has_tail = nonzero.max() > 1.5 * np.quantile(nonzero, 0.9)
            return "counts" if has_tail else "table"
        if zero_share > 0.25:
            return _kind_of_fractions(values, nonzero) if is_small else "counts"
    if is_small:
        return "table" if is_whole else "log_intensities"
    low, middle, high = np.quantile(nonzero, [0.01, 0.5, 0.99])
    return "intensities" if high > 10 * low and high - middle > 2 * (middle - low) else "table"


def _kind_of_fractions(values: np.ndarray, nonzero: np.ndarray) -> str:
    """Tell apart the kinds that have many zeros beside small numbers that are not whole."""
    totals = values.sum(axis=1)
    if totals.std() < 1e-3 * totals.mean() or nonzero.max() > 8 * np.quantile(nonzero, 0.9):
        return "counts"
    # Many genes have a count of one, and so share a cell's least value. Intensities never do.
    least = np.where(values > 0, values, np.inf).min(axis=1, keepdims=True)
    has_ties = (values == least).sum() > 2 * len(values)
    return "log_intensities" if zeros_mean_missing(nonzero) and not has_ties else "log_counts"


def zeros_mean_missing(logs: np.ndarray) -> bool:
    """Tell whether the other logs lie so far above zero that a zero cannot be one of them."""
    others = logs[(logs != 0) & ~np.isnan(logs)]
    return bool(len(others) and np.quantile(others, 0.01) > LEAST_ABSOLUTE_LOG)


def _is_standardised(values: np.ndarray) -> bool:
    spread = values.std(axis=0)
    return bool(np.median(np.abs(values.mean(axis=0))) < 0.1 and 0.5 < np.median(spread) < 1.2)
