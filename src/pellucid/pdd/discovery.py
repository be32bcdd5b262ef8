"""Mine some rows, and confirm what they show on the others."""

from dataclasses import dataclass
from math import comb

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pellucid.pdd.address import Address, class_sets, overlaps, packed, sizes_of
from pellucid.pdd.binning import Binning
from pellucid.pdd.confirming import HeldOut
from pellucid.pdd.entities import sharing
from pellucid.pdd.growth import MAX_PATTERNS
from pellucid.pdd.mining import Miner, Unit
from pellucid.pdd.residuals import SIGNIFICANT, pair_residual
from pellucid.pdd.significance import holm
from pellucid.pdd.spaces import MAX_SEARCHED
from pellucid.pdd.study import Study

ALPHA = 0.05
# Units whose sharing correlates more closely than this describe the same rows.
SAME_ROWS = 0.8
LEADS_SHARE = 0.8
TEST_COLUMNS = ["held_out_support", "effect_size", "p_value", "label_share", "label_p_value"]


@dataclass
class Discovery:
    """The `units` of both runs, and in `tests` a row for each of their patterns.

    `distinct` marks the units that repeat no earlier one. `free_items` never saw the label.
    """

    binning: Binning
    free_items: NDArray
    units: list[Unit]
    distinct: NDArray
    tests: pd.DataFrame
    stopped: bool


def discover(study: Study, held_out: NDArray) -> Discovery:
    """Find patterns in the rows that are not `held_out`, and test them on those that are."""
    rows, rng = study.sample(~held_out), np.random.default_rng(study.seed)
    classes, n_classes = study.classes[rows], len(study.class_names)
    runs = [False, True] if len(np.unique(classes[classes >= 0])) > 1 else [False]
    chosen = [study.leading(rows, with_label=each) for each in runs]
    binning = study.binning(rows, np.unique(np.concatenate(chosen)))
    address = Address.of(binning, study.table, rows)
    names = [{study.table.names[at] for at in columns} for columns in chosen]
    items = [np.flatnonzero([name in own for name, _ in binning.items]) for own in names]
    miners = [Miner(address, own, study.search, rng) for own in items]
    units = miners[0].without_label()
    units += miners[1].with_label(classes, n_classes) if miners[1:] else []
    distinct = _distinct(units, address, classes)
    tests = _candidates(units, distinct, address, classes, n_classes)
    if len(tests) and held_out.any():
        _confirm(
            tests, HeldOut(binning, study.table, study.sample(held_out), study.replication), study
        )
    found = Discovery(
        binning, items[0], units, distinct, tests, any(each.stopped for each in miners)
    )
    found.stopped |= any(
        len(unit.members) > MAX_SEARCHED or len(unit.patterns) >= MAX_PATTERNS for unit in units
    )
    return found


def can_confirm_link(study: Study, held_out: NDArray) -> bool:
    """Tell whether the held-out donors could show any link to a label that belongs to the donor."""
    donors, rows = study.replication.donors, held_out & (study.classes >= 0)
    if donors is None or not study.replication.label_is_the_donors(study.classes):
        return True
    sizes = np.bincount(pd.Series(study.classes[rows]).groupby(donors[rows]).first())
    # Each class's leading pattern is tested, so one gets its share of the level at best.
    least = 1 / (ALPHA * LEADS_SHARE / len(study.class_names))
    return any(comb(int(sizes.sum()), int(size)) >= least for size in sizes)


def _distinct(units: list[Unit], address: Address, classes: NDArray) -> NDArray:
    """Mark the units that describe other rows than the earlier ones of their run and class do."""
    shares = np.array([sharing(address, unit.members) for unit in units]).reshape(
        -1, address.n_rows
    )
    shares -= shares.mean(axis=1, keepdims=True)
    shares /= np.linalg.norm(shares, axis=1, keepdims=True).clip(1e-12)
    leads = address.covers([unit.patterns[0].items for unit in units])
    of_class, distinct = np.array([unit.class_ for unit in units]), np.zeros(len(units), dtype=bool)
    for at, unit in enumerate(units):
        earlier = distinct & (of_class == unit.class_)
        if unit.class_ < 0:
            distinct[at] = not (shares[earlier] @ shares[at] > SAME_ROWS).any()
        else:
            own = leads[at] & packed(classes == unit.class_)
            distinct[at] = 2 * sizes_of(own & np.bitwise_or.reduce(leads[earlier])) < sizes_of(own)
    return distinct


def _candidates(
    units: list[Unit], distinct: NDArray, address: Address, classes: NDArray, n_classes: int
) -> pd.DataFrame:
    """List the patterns. One that was found without the label takes the class that it favours."""
    tests = pd.DataFrame(
        [
            (
                at,
                each.items,
                each.residual,
                unit.class_ >= 0,
                unit.class_,
                distinct[at] and not rank,
            )
            for at, unit in enumerate(units)
            for rank, each in enumerate(unit.patterns)
        ],
        columns=["unit", "items", "residual", "with_label", "class_", "leads"],
    ).astype({"unit": int, "residual": float, "with_label": bool, "class_": int, "leads": bool})
    if n_classes and len(tests):
        inside = class_sets(classes, n_classes)
        hits, sizes = overlaps(address.covers(list(tests["items"])), inside), sizes_of(inside)
        residuals = pair_residual(hits, hits.sum(axis=1)[:, None], sizes, sizes.sum())
        favoured = np.where(residuals.max(axis=1) > SIGNIFICANT, residuals.argmax(axis=1), -1)
        tests["class_"] = tests["class_"].where(tests["with_label"], favoured)
    return tests.assign(**dict.fromkeys(TEST_COLUMNS, np.nan))


def _confirm(tests: pd.DataFrame, held_out: HeldOut, study: Study) -> None:
    """Fill in two families of tests: that values go together, and that they go with a class."""
    free, linked = tests[~tests["with_label"]], tests[tests["class_"] >= 0]
    if len(linked):
        found = held_out.links(list(linked["items"]), linked["class_"].to_numpy(), study.classes)
        p = _corrected(found["p"], linked["leads"])
        columns = [found["support"], found["lift"], p, found["share"], p]
        tests.loc[linked.index, TEST_COLUMNS] = np.column_stack(columns)
    if len(free):
        found = held_out.associations(list(free["items"]))
        columns = [found["support"], found["lift"], _corrected(found["p"], free["leads"])]
        tests.loc[free.index, TEST_COLUMNS[:3]] = np.column_stack(columns)


def _corrected(p: pd.Series, leads: pd.Series) -> NDArray:
    """Give most of the level to the units' leading patterns, which the summary shows."""
    shares = leads.map({True: LEADS_SHARE, False: 1 - LEADS_SHARE})
    return holm(p.to_numpy(), (shares / leads.map(leads.value_counts())).to_numpy())
