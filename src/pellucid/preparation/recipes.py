"""Fit the stages that each kind of values calls for."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from pellucid.common.findings import counted
from pellucid.common.matrix import Matrix, count_positive, row_sums, varying_columns
from pellucid.preparation import stages
from pellucid.preparation.kinds import LEAST_ABSOLUTE_LOG, zeros_mean_missing
from pellucid.preparation.stages import Stage

MIN_DETECTIONS = 3
# Low enough to keep a protein that only a small group of cases has.
MIN_MEASURED_SHARE = 0.05
REFERENCE_SHARE = 0.7
MIN_REFERENCE_FEATURES = 20
ROWS_FOR_VARIABLE_GENES = 100_000


@dataclass(frozen=True)
class Features:
    """What a recipe knows of the columns besides their values.

    `is_assay` is false for an annotation that was made a feature. `is_level` marks a category's.
    """

    weights: NDArray
    is_assay: NDArray
    is_level: NDArray
    is_mixed: bool


@dataclass
class Recipe:
    """Fitted stages. Rows pass through `normalise`, and then one of the other two lists.

    `complete` gives every feature's unscaled value, and `scale` gives the maps' input.
    """

    used: NDArray
    normalise: list[Stage] = field(default_factory=list)
    complete: list[Stage] = field(default_factory=list)
    scale: list[Stage] = field(default_factory=list)


def for_counts(x: Matrix, n_variable: int, notes: list[str], *, logged: bool) -> Recipe:
    """Normalise and log as scanpy does, and choose variable genes. Nothing is centred."""
    normalise: list[Stage] = []
    if not logged:
        totals = row_sums(x)
        target = np.median(totals[totals > 0])
        normalise.append(stages.LogDepth(np.asarray(target)))
        notes.append(f"Scaled each row to {target:,.0f} counts, the median, and took log(1 + x).")
    detected = count_positive(x, axis=0) >= MIN_DETECTIONS
    used = np.flatnonzero(detected & varying_columns(x))
    choice = f"detected in at least {MIN_DETECTIONS} rows"
    if len(used) > n_variable:
        sample = stages.apply(normalise, x[:: -(-x.shape[0] // ROWS_FOR_VARIABLE_GENES)])
        used = used[_variable_genes(sample[:, used], n_variable)]
        choice = "that scanpy finds most variable"
    notes.append(f"The map uses the {counted(len(used), 'feature')} {choice}, unscaled.")
    return Recipe(used, normalise, scale=[stages.Select(used)])


def for_intensities(x: NDArray, features: Features, notes: list[str], *, logged: bool) -> Recipe:
    """Log, normalise, filter by missingness, impute and standardise, all without the label."""
    normalise: list[Stage] = []
    assay = features.is_assay
    if not logged:
        normalise.append(stages.Log2(assay))
        notes.append("Took log2, with zero as missing.")
        logs = normalise[0](x)
        common = np.flatnonzero(assay & ((~np.isnan(logs)).mean(axis=0) >= REFERENCE_SHARE))
        if len(common) >= MIN_REFERENCE_FEATURES:
            profile = np.nanmedian(logs[:, common], axis=0)
            normalise.append(stages.MatchProfile(assay, common, profile))
            notes.append(f"Matched each row to the median profile of {len(common):,} features.")
    elif (x[:, assay] == 0).any() and zeros_mean_missing(x[:, assay]):
        normalise.append(stages.ZeroAsMissing(assay))
        notes.append("Took zero as missing, since all other values lie far above it.")
    x = stages.apply(normalise, x)
    least = max(MIN_DETECTIONS, int(np.ceil(MIN_MEASURED_SHARE * len(x))))
    enough = (~np.isnan(x)).sum(axis=0) >= least
    if not enough.all():
        notes.append(
            f"Left {counted((~enough).sum(), 'feature')} out of the map for having a value in "
            f"fewer than {least} rows."
        )
    # An absolute abundance is mostly missing because it is low. A ratio is missing with its plex.
    is_absolute = not logged or np.nanmedian(x) > LEAST_ABSOLUTE_LOG
    fill = np.where(assay & is_absolute, by_column(np.nanmin, x) - 1, by_column(np.nanmedian, x))
    _note_imputation(
        x, "half its feature's least value" if is_absolute else "its feature's median", notes
    )
    return _standardised(x, normalise, fill, enough, features, notes)


def for_one_scale(x: Matrix, cofactor: float | None, notes: list[str]) -> Recipe:
    """Leave features on the scale that they share, after an arcsinh if there is a `cofactor`."""
    normalise: list[Stage] = []
    if cofactor:
        normalise.append(stages.Arcsinh(np.asarray(cofactor)))
        notes.append(f"Took arcsinh(x / {cofactor:g}).")
    x = stages.apply(normalise, x)
    complete: list[Stage] = []
    if isinstance(x, np.ndarray):
        _note_imputation(x, "its feature's median", notes)
        complete.append(stages.Fill(by_column(np.nanmedian, x)))
    used = np.flatnonzero(varying_columns(stages.apply(complete, x)))
    notes.append(f"The map uses {counted(len(used), 'feature')}, unscaled.")
    return Recipe(used, normalise, complete, [*complete, stages.Select(used)])


def for_table(x: NDArray, features: Features, notes: list[str]) -> Recipe:
    """Standardise a table of numbers, or give each variable of a mixed one a range of 1."""
    fill = by_column(np.nanmedian, x)
    if not features.is_mixed:
        _note_imputation(x, "its column's median", notes)
        return _standardised(x, [], fill, np.ones(x.shape[1], dtype=bool), features, notes)
    low, high = by_column(np.nanmin, x), by_column(np.nanmax, x)
    used = np.flatnonzero((high > low) & (features.weights > 0))
    # Rows of two categories differ in two columns, and so lie 1 apart, as a range's ends do.
    weights = (features.weights * np.where(features.is_level, 0.5**0.5, 1))[used]
    scale: list[Stage] = [
        stages.Select(used),
        stages.Rescale(low[used], weights / (high - low)[used]),
        stages.Fill(np.where(features.is_level[used], 0, -weights)),
    ]
    notes.append(
        "Scaled each variable to a range of 1, times its weight, with categories 1 apart. In the "
        "map a missing number lies one range below the least, and a missing category is none."
    )
    return Recipe(used, complete=[stages.Fill(np.where(features.is_level, 0, fill))], scale=scale)


def _standardised(
    x: NDArray,
    normalise: list[Stage],
    fill: NDArray,
    eligible: NDArray,
    features: Features,
    notes: list[str],
) -> Recipe:
    impute = stages.Fill(fill)
    x = impute(x)
    used = np.flatnonzero(eligible & varying_columns(x) & (features.weights > 0))
    mean, spread = x.mean(axis=0, dtype=np.float64)[used], x.std(axis=0, dtype=np.float64)[used]
    rescale = stages.Rescale(mean, features.weights[used] / spread)
    notes.append(f"The map uses {counted(len(used), 'feature')}, each scaled to a variance of 1.")
    return Recipe(used, normalise, [impute], [impute, stages.Select(used), rescale])


def _variable_genes(logged: Matrix, n_variable: int) -> NDArray:
    # scanpy takes seconds to import, and many inputs have no genes to choose among.
    import scanpy as sc

    found = sc.pp.highly_variable_genes(sc.AnnData(logged), n_top_genes=n_variable, inplace=False)
    return found["highly_variable"].to_numpy()


def median_fill(x: Matrix) -> stages.Fill:
    """Return the stage that puts a column's median, or 0 if it has none, for a missing value."""
    if not (isinstance(x, np.ndarray) and x.size):
        return stages.Fill(np.zeros(x.shape[1]))
    return stages.Fill(np.nan_to_num(by_column(np.nanmedian, x)))


def by_column(statistic: Callable[..., NDArray], x: NDArray) -> NDArray:
    """Return a statistic of each column. A column with no values gets that of the others."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "All-NaN")
        values = statistic(x, axis=0)
        return np.where(np.isnan(values), statistic(values), values)


def _note_imputation(x: NDArray, rule: str, notes: list[str]) -> None:
    if share := np.isnan(x).mean():
        notes.append(f"Of the values, {share:.1%} are missing; each is replaced by {rule}.")
