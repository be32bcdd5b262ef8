"""RF-PHATE beside forestgeom with phate: 100 trees each, on the same 50 principal components.

Accuracy is that of each row's 15 nearest other rows. The reference's is taken after placing each
row by its out-of-bag proximities, as ours are. Run it on an idle machine.
"""

import sys
import time
import warnings

import numpy as np
from common import NEIGHBORS, heading, load, mantel, row
from forestgeom import Proximity
from phate import PHATE
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier

from pellucid import RFPHATE
from pellucid.common.pca import PrincipalAxes
from pellucid.rfphate.phate import BETA

TREES = 100


class TeleportingPHATE(PHATE):
    """PHATE whose walk may jump anywhere, as RF-PHATE's does."""

    @property
    def diff_op(self):
        step = super().diff_op
        return BETA * step + (1 - BETA) / len(step)


def reference(x, y, seed):
    """Return the reference's seconds, its map, and that map with rows placed out of bag."""
    started = time.perf_counter()
    proximity = Proximity(RandomForestClassifier(TREES, n_jobs=-1, random_state=seed), "gap")
    kernel = proximity.fit_transform(x, y, force_symmetric=True, adjust_diagonal=True)
    options = {"knn_dist": "precomputed_affinity", "n_jobs": -1, "verbose": 0}
    places = TeleportingPHATE(random_state=seed, **options).fit_transform(kernel)
    seconds = time.perf_counter() - started
    return seconds, places, proximity.query_map() @ (proximity.reference_map().T @ places)


def ours(x, y, seed):
    time.sleep(0.3)
    started = time.perf_counter()
    places = RFPHATE(n_estimators=TREES, random_state=seed).fit_transform(x, y)
    return time.perf_counter() - started, places


def accuracy(places, y):
    return KNeighborsClassifier(NEIGHBORS).fit(places, y).score(None, y)


def components(name):
    x, y = (each[:20_000] for each in load(name))
    return PrincipalAxes.fit(x, 50).transform(x), y


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for method in (ours, reference):
        method(np.random.default_rng(0).random((300, 9), dtype=np.float32), np.arange(300) % 3, 0)
    heading("data", "seconds", "reference's", "ratio", "Mantel", "accuracy", "reference's")
    for name in sys.argv[1:] or ("zheng", "kang", "mnist"):
        x, y = components(name)
        slow, theirs, out_of_bag = reference(x, y, 0)
        runs = [ours(x, y, seed) for seed in range(3)]
        fast = np.median([seconds for seconds, _ in runs])
        scores = np.mean([(mantel(p, theirs), accuracy(p, y)) for _, p in runs], axis=0)
        scores = (f"{score:.3f}" for score in (*scores, accuracy(out_of_bag, y)))
        row(name, f"{fast:.1f}", f"{slow:.1f}", f"{slow / fast:.1f}", *scores)
