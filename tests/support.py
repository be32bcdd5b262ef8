"""Small data sets with known answers, and ways to run the command."""

import re
import subprocess
import sys
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from pellucid.study.design import examine
from pellucid.study.intake import take_in
from pellucid.workflow.arguments import design_settings, intake_settings
from pellucid.workflow.settings import resolve

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="needs the data in ../shared")


def cells(n_rows=240, n_genes=120, seed=0):
    """Return counts from six donors, in which type t is raised in genes 5t to 5t + 4."""
    rng = np.random.default_rng(seed)
    types = np.arange(n_rows) % 3
    raised = np.arange(n_genes) // 5 == types[:, None]
    rates = (
        rng.uniform(0.3, 2, n_genes) * np.where(raised, 20, 1) * rng.uniform(0.8, 1.3, (n_rows, 1))
    )
    obs = pd.DataFrame(
        {
            "type": [f"type {t}" for t in types],
            "donor": [f"d{r * 6 // n_rows}" for r in range(n_rows)],
        },
        index=[f"cell{row}" for row in range(n_rows)],
    )
    var = pd.DataFrame(index=[f"G{gene}" for gene in range(n_genes)])
    return ad.AnnData(sparse.csr_matrix(rng.poisson(rates).astype(np.float32)), obs=obs, var=var)


def proteins(n_rows=40, n_features=80, seed=0):
    """Return unlogged intensities of cases and controls, with no missing values."""
    rng = np.random.default_rng(seed)
    logs = rng.normal(20, 3, n_features) + rng.normal(0, 0.3, (n_rows, n_features))
    obs = pd.DataFrame(
        {"group": ["case", "control"] * (n_rows // 2)}, index=[f"S{row}" for row in range(n_rows)]
    )
    var = pd.DataFrame(index=[f"P{10000 + at}" for at in range(n_features)])
    return ad.AnnData(2**logs, obs=obs, var=var)


def patients(n_rows=60, seed=0):
    """Return a table of numbers, categories and an ordered answer."""
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "id": [f"p{row:03}" for row in range(n_rows)],
            "age": rng.integers(20, 90, n_rows),
            "dose": rng.normal(5, 1, n_rows).round(3),
            "site": rng.choice(["north", "south", "west"], n_rows),
            "pain": rng.choice(["none", "mild", "severe"], n_rows),
            "outcome": np.arange(n_rows) % 2,
        }
    )


def saved(data, folder, name="data"):
    """Write an AnnData as h5ad, or a frame as CSV, and return the path."""
    if isinstance(data, pd.DataFrame):
        data.to_csv(path := folder / f"{name}.csv", index=False)
    else:
        with ad.settings.override(allow_write_nullable_strings=True):
            data.write_h5ad(path := folder / f"{name}.h5ad")
    return path


def study(path, **settings):
    """Return a file's intake and design, as a run with these settings makes them."""
    config = resolve({"input": str(path), **settings})
    taken = take_in(**intake_settings(config))
    return taken, examine(taken.data, taken.screened, **design_settings(config))


def said(*sources):
    """Return all notes and warnings as one text."""
    return " ".join(s for each in sources for s in (*each.findings.notes, *each.findings.warnings))


def command(*arguments, **options):
    """Run `pellucid` as a user does."""
    program = Path(sys.executable).with_name("pellucid")
    return subprocess.run(
        [program, *map(str, arguments)], capture_output=True, text=True, **options
    )


def steps_of(ended):
    """Return the steps that a successful command ran."""
    assert ended.returncode == 0, ended.stderr
    return set(re.findall(r"^\d\d:\d\d:\d\d  (\w+)", ended.stdout, re.MULTILINE))
