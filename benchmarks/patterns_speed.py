"""PDD against FP-growth, and its growth with the rows: `python benchmarks/patterns_speed.py`."""

import sys
import time

import numpy as np
import pandas as pd
from common import DATA, FILES, heading, row, timed

import pellucid
from pellucid import PDD
from pellucid.pdd.address import Address
from pellucid.pdd.binning import Binning
from pellucid.pdd.table import Table


def seconds(function):
    started = time.perf_counter()
    return function(), time.perf_counter() - started


def against_fp_growth():
    from mlxtend.frequent_patterns import fpgrowth

    data = pellucid.read(DATA / FILES["kang"])
    frame = pd.DataFrame(pellucid.Preparation(n_variable=30).fit_transform(data).toarray())
    heading(
        "Kang's 30 most variable genes, by",
        "FP-growth, s",
        "Itemsets",
        "PDD, s",
        "With the label, s",
        "Ratios",
    )
    x = pellucid.Preparation().fit(data).normalise(data).toarray()
    by_variance = pd.DataFrame(x[:, np.argsort(-x.var(axis=0))[:30]])
    for name, genes in (("scanpy's dispersion", frame), ("variance", by_variance)):
        # FP-growth gets the same bins, and the time to make them is not counted against it.
        table = Table.of(genes)
        address = Address.of(Binning.fit(table, np.arange(len(genes)), np.arange(30), 3), table)
        items = pd.DataFrame(address.rows_in(address.bits).T)
        itemsets, rival = seconds(lambda items=items: fpgrowth(items, min_support=0.05, max_len=4))
        ours = [
            np.median([seconds(lambda g=genes, y=y: PDD().fit(g, y))[1] for _ in range(3)])
            for y in (None, data.obs["cell_type"])
        ]
        ratios = " and ".join(f"{rival / each:.0f}" for each in ours)
        row(name, f"{rival:.1f}", f"{len(itemsets):,}", *(f"{each:.2f}" for each in ours), ratios)


def fit_large(n_rows, labelled):
    rng = np.random.default_rng(0)
    x, classes = rng.normal(size=(n_rows, 200)), rng.integers(5, size=n_rows)
    x[:, :40] += 2 * (np.arange(40) // 8 == classes[:, None])
    model = PDD().fit(pd.DataFrame(x, copy=False), classes if labelled else None)
    assert len(model.patterns_) >= 5


def growth():
    heading("Rows of 200 features", "Label", "Seconds, with start-up", "GB")
    for n_rows in (20_000, 50_000, 100_000, 200_000, 400_000):
        for labelled in (0, 1):
            elapsed, memory = timed([sys.executable, __file__, str(n_rows), str(labelled)])
            row(f"{n_rows:,}", bool(labelled), f"{elapsed:.1f}", f"{memory:.1f}")


if __name__ == "__main__":
    if sys.argv[1:]:
        fit_large(*map(int, sys.argv[1:]))
    else:
        against_fp_growth()
        print()
        growth()
