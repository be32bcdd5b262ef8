"""SteppedTSNE against openTSNE, and the rows' trust: `python benchmarks/tsne.py [PART...]`."""

import sys
import time
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import DATA, heading, load, mantel, recall, row, timed
from sklearn.metrics import roc_auc_score

import pellucid
from pellucid.common.pca import PrincipalAxes
from pellucid.scoreboard.trust import Trust
from pellucid.study.intake import take_in
from pellucid.workflow.arguments import intake_settings
from pellucid.workflow.settings import read_config, resolve

SMALL = ("zheng", "worm", "kang", "mnist20")


def points(name):
    """Return what both methods map, which is 50 principal components of wider data, and classes."""
    if name == "diamonds":
        example = read_config(Path(__file__).parents[1] / "config/examples/diamonds.yaml")
        config = resolve(example | {"input": str(DATA / "tab_diamonds.csv.gz")})
        return pellucid.Preparation("table").fit_transform(
            take_in(**intake_settings(config)).data
        ), None
    if name.startswith("mnist"):
        images, rows = np.load(DATA / "img_mnist.npz"), slice(20_000 if name == "mnist20" else None)
        x, classes = images["X"][rows].astype(np.float32) / 255, images["y"][rows]
    else:
        x, classes = load(name)
    return PrincipalAxes.fit(x, 50).transform(x), classes


def mapped(method, x, seed, **options):
    if method == "ours":
        return pellucid.SteppedTSNE(random_state=seed, **options).fit_transform(x)
    from openTSNE import TSNE

    return np.asarray(TSNE(n_jobs=2, random_state=seed).fit(x))


def quality():
    heading("Data", "Seconds", "openTSNE's", "Distances", "openTSNE's", "Recall", "openTSNE's")
    for name in SMALL:
        x, scores = points(name)[0], {"ours": [], "open": []}
        for seed in range(3):
            for method, own in scores.items():
                started = time.perf_counter()
                places = mapped(method, x, seed)
                own.append(
                    (time.perf_counter() - started, mantel(x, places, 3000), recall(x, places))
                )
        means = np.column_stack([np.mean(each, axis=0) for each in scores.values()])
        row(name, *(f"{each:.3f}" for each in means.ravel()))


def large():
    """Each method gets a process of its own, so its time includes its imports."""
    heading("Data", "Method", "Seconds", "GB", "Distances", "Recall")
    for name in ("diamonds", "mnist"):
        with TemporaryDirectory() as folder:
            np.save(given := f"{folder}/x.npy", x := points(name)[0])
            for method in ("ours", "open"):
                seconds, memory = timed(
                    [sys.executable, __file__, "--map", method, given, f"{folder}/y.npy"]
                )
                places = np.load(f"{folder}/y.npy")
                scores = mantel(x, places, 3000), recall(x, places, 5000)
                row(
                    name,
                    method,
                    f"{seconds:.1f}",
                    f"{memory:.2f}",
                    *(f"{each:.3f}" for each in scores),
                )


def seeds():
    heading("Data", "Agreement of four random starts, with steps", "Without")
    for name in SMALL:
        x, scores = points(name)[0], []
        for step_iter in (250, 0):
            maps = [
                mapped("ours", x, seed, init="random", step_iter=step_iter) for seed in range(4)
            ]
            scores.append(np.mean([mantel(*pair) for pair in combinations(maps, 2)]))
        row(name, *(f"{each:.3f}" for each in scores))


def trust():
    heading("Data", "Map", "AUC for moved rows", "Median trust of the others")
    for name in (*SMALL, "noise"):
        rng = np.random.default_rng(0)
        x, classes = (
            (rng.normal(size=(3000, 50)), np.arange(3000)) if name == "noise" else points(name)
        )
        judge, moved = Trust(x), rng.random(len(x)) < 0.02
        for method, model in (("t-SNE", pellucid.SteppedTSNE), ("EVNet", pellucid.EVNet)):
            places = model(random_state=0).fit_transform(x)
            hosts = [rng.choice(np.flatnonzero(classes != own)) for own in classes[moved]]
            places[moved] = places[hosts] + rng.normal(0, 1e-3 * places.std(), (len(hosts), 2))
            own = judge(places)
            row(name, method, f"{roc_auc_score(moved, -own):.3f}", f"{np.median(own[~moved]):.2f}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--map"]:
        np.save(sys.argv[4], mapped(sys.argv[2], np.load(sys.argv[3]), 0))
    else:
        parts = {part.__name__: part for part in (quality, large, seeds, trust)}
        for name in sys.argv[1:] or parts:
            parts[name]()
            print()
