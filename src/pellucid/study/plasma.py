"""Scores for platelets and red cells carried into plasma while it was drawn and spun.

The idea is that of Geyer et al. 2019, EMBO Mol Med 11:e10427. The markers are abundant proteins of
each kind of cell.
"""

import warnings

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pellucid.common.names import display_names
from pellucid.study.columns import is_classes

# Gene symbol to UniProt accession, since a table may give either.
PANELS = {
    "platelet": {
        **{"FLNA": "P21333", "TLN1": "Q9Y490", "MYH9": "P35579", "VCL": "P18206"},
        **{"ACTN1": "P12814", "TPM4": "P67936", "THBS1": "P07996", "TUBB1": "Q9H4B7"},
        **{"PPBP": "P02775", "PF4": "P02776", "ITGA2B": "P08514", "FERMT3": "Q86UX7"},
    },
    "red_cell": {
        **{"HBA1": "P69905", "HBB": "P68871", "HBD": "P02042", "CA1": "P00915"},
        **{"CA2": "P00918", "PRDX2": "P32119", "CAT": "P04040", "BLVRB": "P30043"},
        **{"SLC4A1": "P02730", "SPTA1": "P02549"},
    },
}
# Lipoproteins and the largest proteins dominate plasma, but barely pass into other fluids.
PLASMA_PROTEINS = {"APOA1": "P02647", "APOB": "P04114", "A2M": "P01023", "C3": "P01024"}
TOP_PROTEINS = 50
MIN_MARKERS = 3


def is_plasma(logs: NDArray, var: pd.DataFrame) -> bool:
    """Tell whether the most abundant proteins are those of plasma or serum."""
    levels = np.nan_to_num(logs, nan=np.nanmin(logs)).mean(axis=0)
    top = var.iloc[np.argsort(-levels)[:TOP_PROTEINS]]
    return all(
        _members(top, {symbol: accession}).any() for symbol, accession in PLASMA_PROTEINS.items()
    )


def contamination(logs: NDArray, var: pd.DataFrame) -> dict[str, NDArray]:
    """Return, for each panel, how many doublings its markers lie above their usual level."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "All-NaN")
        relative = logs - np.nanmedian(logs, axis=0)
        loading = np.nanmedian(relative, axis=1, keepdims=True)
    scores = {}
    for name, panel in PANELS.items():
        markers = (relative - loading)[:, _members(var, panel) & ~np.isnan(logs).all(axis=0)]
        if markers.shape[1] >= MIN_MARKERS:
            # A marker that was not detected is low.
            filled = np.where(np.isnan(markers), np.nanmin(markers, axis=0) - 1, markers)
            scores[name] = filled.mean(axis=1) - np.median(filled.mean(axis=1))
    return scores


def p_value_against(score: NDArray, label: pd.Series, units: NDArray) -> float:
    """Test by ranks whether a score follows the label, counting a donor once in each class."""
    from scipy import stats

    rows = pd.DataFrame({"score": score, "label": label.array, "unit": units}).dropna()
    if is_classes(label):
        means = rows.groupby(["label", "unit"], observed=True)["score"].mean()
        groups = [group for _, group in means.groupby("label", observed=True)]
        return float(stats.kruskal(*groups).pvalue) if means.nunique() > 1 < len(groups) else 1.0
    means = rows.groupby("unit").mean()
    return float(stats.spearmanr(means["score"], means["label"]).pvalue)


def _members(var: pd.DataFrame, panel: dict[str, str]) -> NDArray:
    by_accession = var.index.str.contains(rf"\b(?:{'|'.join(panel.values())})\b")
    return display_names(var).str.upper().isin(panel).to_numpy() | by_accession
