"""Run a labelled study in this process, through the code that the command's steps call."""

import tempfile
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
from scipy import sparse

from pellucid.common.findings import Findings
from pellucid.panel.cohort import Cohort
from pellucid.panel.conclusion import Conclusion, unscored
from pellucid.panel.scores import Scores
from pellucid.panel.shares import run_share
from pellucid.panel.study import Study
from pellucid.panel.testing import too_few
from pellucid.steps.files import write_h5ad
from pellucid.study.design import examine
from pellucid.study.intake import take_in
from pellucid.workflow.arguments import (
    cohort_settings,
    design_settings,
    intake_settings,
    validation_settings,
)
from pellucid.workflow.settings import resolve


def scored(source, **settings):
    """Return the `Scores` of a file or an AnnData, or the facts of a study with too few donors."""
    with tempfile.TemporaryDirectory() as folder:
        if isinstance(source, ad.AnnData):
            write_h5ad(path := Path(folder) / "data.h5ad", source)
            source = path
        config = resolve({"input": str(source), **settings})
        taken = take_in(**intake_settings(config))
    data = taken.data
    roles = examine(data, taken.screened, **design_settings(config)).roles
    cohort = Cohort.read(data, roles, Findings(), **cohort_settings(config))
    if reason := too_few(cohort.samples, cohort.noun):
        return unscored(cohort, reason)
    recipe = {name: data.uns["pellucid"][name] for name in ("kind", "cofactor")}
    study = Study.of(cohort, data[cohort.rows].copy(), recipe)
    return Scores.of(study, [run_share(study, 0, 1, **validation_settings(config))])


def concluded(source, **settings):
    """Return the `Conclusion` that the command would write."""
    size = settings.get("panel", {}).get("size")
    return Conclusion.of(scored(source, **settings), size)


def annotated(x, **columns):
    """Return values with named rows and features, and the given annotations."""
    obs = pd.DataFrame(columns, [f"S{row}" for row in range(x.shape[0])])
    var = pd.DataFrame(index=[f"F{column}" for column in range(x.shape[1])])
    return ad.AnnData(x.astype(np.float32), obs, var)


def donors_cells(seed, *, shift=0.0, proportion=0.0, n_donors=24, n_cells=300, n_genes=600):
    """Return counts of four cell types, with effects of each donor and of each donor's type.

    In cases, genes F0 to F9 rise by `shift` in type 1, and type 2 is commoner by `proportion`,
    both in natural logs.
    """
    rng = np.random.default_rng(seed)
    profiles = rng.normal(-0.5, 1.2, n_genes) + rng.normal(0, 0.7, (4, n_genes))
    profiles[:, :10] = rng.normal(0, 0.3, (4, 10))
    parts, rows = [], []
    for donor in range(n_donors):
        is_case = donor % 2
        odds = np.exp(rng.normal([0.5, 0, -0.7 + proportion * is_case, 0], 0.2))
        types = rng.choice(4, round(n_cells * rng.uniform(0.5, 1.5)), p=odds / odds.sum())
        own = profiles + rng.normal(0, 0.2, n_genes) + rng.normal(0, 0.1, (4, n_genes))
        own[1, :10] += shift * is_case
        depths = rng.lognormal(rng.normal(0, 0.2), 0.3, (len(types), 1))
        parts.append(sparse.csr_matrix(rng.poisson(np.exp(own[types]) * depths)))
        rows += [(f"d{donor}", ("control", "case")[is_case], f"type {each}") for each in types]
    columns = dict(zip(("donor", "disease", "cell_type"), zip(*rows, strict=True), strict=True))
    return annotated(sparse.vstack(parts, "csr"), **columns)
