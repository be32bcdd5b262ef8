"""Quality control of rows. It never sees the label."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pellucid.common.matrix import Matrix, count_positive, row_sums

# A cell is dropped only if it fails a customary limit and is also an outlier in its own sample.
CUSTOMARY_GENES = 200
CUSTOMARY_COUNTS = 500
CUSTOMARY_MITOCHONDRIAL = 0.2
MIN_SAMPLE_ROWS = 30
LEAST_SHARE_OF_MEDIAN_PROTEINS = 0.2
MAD_TO_DEVIATION = 1.4826


def failures(x: Matrix, kind: str, symbols: pd.Series, samples: NDArray, n_mads: float) -> NDArray:
    """Return why each row fails, or "". `samples` numbers the rows' samples."""
    reasons = np.full(x.shape[0], "", dtype=object)
    if kind == "counts":
        _fail_cells(reasons, x, symbols, samples, n_mads)
    if kind.endswith("counts"):
        reasons[count_positive(x, axis=1) == 0] = "no counts"
    elif isinstance(x, np.ndarray):
        measured = is_measured(x, kind).sum(axis=1)
        if kind.endswith("intensities") and n_mads:
            least = LEAST_SHARE_OF_MEDIAN_PROTEINS * np.median(measured)
            reasons[measured < least] = f"fewer than {np.ceil(least):,.0f} features measured"
        reasons[measured == 0] = "no values"
    return reasons


def is_measured(x: NDArray, kind: str) -> NDArray:
    """Return which values were measured. An intensity of zero was not."""
    return x > 0 if kind == "intensities" else ~np.isnan(x)


def _fail_cells(
    reasons: NDArray, x: Matrix, symbols: pd.Series, samples: NDArray, n_mads: float
) -> None:
    if not n_mads:
        return
    totals, genes = row_sums(x), count_positive(x, axis=1)
    is_mitochondrial = symbols.str.match(r"(?i)(.*_)?mt-").to_numpy(dtype=x.dtype)
    mitochondrial = x @ is_mitochondrial / np.maximum(totals, 1e-9)
    # Samples too small to have a usual range are judged together.
    samples = np.where(np.bincount(samples)[samples] < MIN_SAMPLE_ROWS, -1, samples)
    for rows in pd.Series(samples).groupby(samples).indices.values():
        limit = max(CUSTOMARY_MITOCHONDRIAL, _bound(mitochondrial[rows], n_mads))
        reasons[rows[mitochondrial[rows] > limit]] = f"over {limit:.0%} mitochondrial counts"
        few_counts = _least(totals[rows], CUSTOMARY_COUNTS, n_mads)
        few_genes = _least(genes[rows], CUSTOMARY_GENES, n_mads)
        # Both must be low: a red cell or a platelet has many counts of a few genes.
        poor = (totals[rows] < few_counts) & (genes[rows] < few_genes)
        reasons[rows[poor]] = f"fewer than {few_counts:,} counts and fewer than {few_genes:,} genes"


def _least(values: NDArray, customary: int, n_mads: float) -> int:
    # In a very even sample, a few deviations below the median is still a healthy cell.
    usual = min(np.expm1(_bound(np.log1p(values), -n_mads)), np.median(values) / 2)
    return int(np.ceil(min(customary, usual)))


def _bound(values: NDArray, n_mads: float) -> float:
    median = np.median(values)
    return float(median + n_mads * MAD_TO_DEVIATION * np.median(np.abs(values - median)))
