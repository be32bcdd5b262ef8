"""Test the regions' features on rows that are held out."""

from pathlib import Path
from typing import Any

import numpy as np

from pellucid.common.groups import REGIONS
from pellucid.common.matrix import sample_rows
from pellucid.errors import InputError
from pellucid.evnet.estimator import EVNet
from pellucid.preparation.fitted import Preparation
from pellucid.steps.facts import leave_empty, write_facts
from pellucid.steps.files import read_slot, read_values, write_table
from pellucid.study.holdout import hold_out

MAX_ROWS = 10_000


def run(
    *,
    data: Path,
    preparation: Path,
    design: Path,
    roles: Path,
    regions: Path,
    table: Path,
    facts: Path,
    evnet: dict[str, Any],
) -> None:
    """Prepare, map and explain again without one fold, and score the features on that fold.

    The published map has seen every row, so its own features would pass on noise.
    """
    folds = read_slot(design, "obs")["pellucid_fold"]
    rows = sample_rows(len(folds), MAX_ROWS, np.random.default_rng(evnet["random_state"]))
    groups = read_slot(regions, "obs")[REGIONS].iloc[rows]
    values, known = read_values(data, rows), read_slot(roles, "obs").iloc[rows]
    try:
        x, held_out = hold_out(values, folds.iloc[rows], known, Preparation.load(preparation))
        model = EVNet(**evnet).fit(x[~held_out])
        tests = model.held_out_test(x[~held_out], groups[~held_out], x[held_out], groups[held_out])
    except InputError as error:
        leave_empty(table)
        write_facts(facts, notes=[f"Did not test the regions on held-out rows: {error}."])
        return
    write_table(table, tests.rename(columns={"group": "region"}))
    note = (
        f"Tested the regions' features on {held_out.sum():,} held-out rows, after preparing, "
        f"mapping and explaining {(~held_out).sum():,} others without them."
    )
    write_facts(facts, notes=[note], held_out_tests=tests)
