"""What the estimators' tests share. Like the estimators, it needs no anndata."""

import numpy as np
import pytest

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]


def clusters(n_rows=300, n_features=40, n_groups=3, seed=0):
    """Return noise in which group g is raised in features 3g to 3g + 2, and the groups."""
    groups = np.arange(n_rows) % n_groups
    x = np.random.default_rng(seed).normal(size=(n_rows, n_features))
    x += 6 * (np.arange(n_features) // 3 == groups[:, None])
    return x.astype(np.float32), groups
