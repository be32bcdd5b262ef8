"""Held-out accuracy and neighbour recall of EVNet and its rivals: means over five shared splits.

Where a set holds copies of a row under different classes, the accuracy of the other rows follows
in brackets.
"""

import numpy as np
import pandas as pd
from common import correct, heading, load, recall, row, splits
from methods import METHODS, chosen

from pellucid.common.copies import copy_groups

sets, methods = chosen(__doc__, ",".join(METHODS))
heading("data", "method", "accuracy", "recall")
for name in sets:
    x, classes = load(name)
    consistent = pd.Series(classes).groupby(copy_groups(x)).transform("nunique").to_numpy() == 1
    for key, method in methods.items():
        scores = []
        for seed, (train, test) in enumerate(splits(len(classes))):
            embedding, place = method(x[train], seed)
            right = correct(embedding, classes[train], place(x[test]), classes[test])
            scores.append(
                (right.mean(), right[consistent[test]].mean(), recall(x[train], embedding))
            )
        overall, others, kept = (f"{mean:.3f}" for mean in np.mean(scores, axis=0))
        row(name, key, overall if consistent.all() else f"{overall} ({others})", kept)
