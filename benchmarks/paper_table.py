"""The EVNet paper's Tables I, II, IV and V, with effort="thorough" and no labels.

MNIST is scored on its own test set with three seeds, and COIL-20 on five splits.
"""

import argparse
import time

import numpy as np
from common import DATA, heading, row, splits
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.metrics.cluster import contingency_matrix
from sklearn.multiclass import OneVsOneClassifier
from sklearn.svm import LinearSVC

from pellucid import EVNet
from pellucid.scoreboard.ranks import Ranking, neighbor_scores
from pellucid.training.devices import choose_device, describe

RRE_ROWS = 2000


def matched_accuracy(clusters, classes):
    table = contingency_matrix(clusters, classes)
    return table[linear_sum_assignment(-table)].sum() / len(classes)


def rank_error(x, embedding):
    """Return the paper's mean relative rank error."""
    rows = np.arange(len(x))
    return neighbor_scores(Ranking(x, rows), Ranking(embedding, rows))["rre"]


def scores(x, y, train, test, **options):
    training = x[train]
    started = time.perf_counter()
    model = EVNet(effort="thorough", **options).fit(training)
    seconds = time.perf_counter() - started
    placed = model.transform(x[test])
    svm = OneVsOneClassifier(LinearSVC(C=100)).fit(model.embedding_, y[train])
    kmeans = KMeans(len(np.unique(y)), n_init=10, random_state=0).fit(model.embedding_)
    few = np.random.default_rng(0).permutation(len(train))[:RRE_ROWS]
    error = rank_error(training[few], model.embedding_[few])
    return (
        seconds,
        svm.score(placed, y[test]),
        matched_accuracy(kmeans.predict(placed), y[test]),
        error,
    )


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sets", nargs="*", default=["coil20", "mnist"])
parser.add_argument("--device", default="auto")
options = parser.parse_args()
print(describe(choose_device(options.device)))
EVNet(device=options.device, steps=20).fit(np.random.default_rng(0).random((500, 60)))
heading("data", "pixels", "seconds", "linear SVM (least)", "k-means (least)", "RRE")
for name in options.sets:
    images = np.load(DATA / f"img_{name}.npz")
    x, y = (images["X"] / images["X"].max()).astype(np.float32), images["y"]
    parts = [np.split(np.arange(len(y)), [60_000])] * 3 if name == "mnist" else list(splits(len(y)))
    for n_features in (None, x.shape[1] // 2):
        found = [
            scores(x, y, *part, n_features=n_features, device=options.device, random_state=seed)
            for seed, part in enumerate(parts)
        ]
        mean, least = np.mean(found, axis=0), np.min(found, axis=0)
        accuracies = [f"{mean[at]:.3f} ({least[at]:.3f})" for at in (1, 2)]
        row(name, n_features or x.shape[1], f"{mean[0]:.1f}", *accuracies, f"{mean[3]:.3f}")
